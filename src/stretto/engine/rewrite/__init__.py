"""Edits to Rust source: the rules that propose them, and the search that decides which stay."""
