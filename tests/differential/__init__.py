"""Runs generated Rust functions before and after the rewrite rules, and compares all that a caller could see."""
