"""Turns a loop, with all that it calls, into a program whose nests run on the GPU or on threads, and keep their data.

`lowering` reads the Rust into the statements of `ir`. `nests` finds the loops among those whose trips are independent,
`ptx` prints each as a kernel, and `host` prints the rest as Rust. That works on copies, and hands back its results and
its output only once it has succeeded. Wherever the original might panic, it gives up, and the original runs.
"""
