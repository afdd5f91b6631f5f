"""Samples the call stacks of an optimized build, with `perf` or with a sampler that is linked into it."""
