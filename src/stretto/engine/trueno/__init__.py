"""The calls of Trueno that are both timed as experts and added to users' programs."""

from pathlib import Path

# 0.18 does not compile with its `gpu` feature, and later versions only pass on another crate, without its features.
VERSION = "0.17.5"
ON_CPU, ON_GPU = Path(__file__).with_name("on_cpu.rs"), Path(__file__).with_name("on_gpu.rs")
