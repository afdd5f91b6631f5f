"""Reads sampled stacks as lines of the project's source, each with the cause of its time and what would help."""
