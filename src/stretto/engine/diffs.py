"""Patches that `git apply` takes."""

import difflib
import re


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this breaks at line feeds alone, as git and Cargo do."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def unified_diff(name: str, before: str, after: str) -> str:
    end = "\t" if " " in name else ""
    lines = difflib.unified_diff(split_lines(before), split_lines(after), f"a/{name}{end}", f"b/{name}{end}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
