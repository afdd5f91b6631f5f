#!/usr/bin/env python3
"""A proposer that offers Clippy's machine-applicable suggestions about speed, for the files that are hot.

    stretto optimize --rewrite --propose 'python3 examples/proposers/clippy.py'

Each lint's suggestions for one file are one patch. It needs only the standard library and `cargo clippy`.
"""

import difflib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

LINTS = ["perf", "redundant_clone", "needless_collect", "or_fun_call", "stable_sort_primitive", "assigning_clones"]


def diagnostics(folder):
    flags = ["--cap-lints=warn", "-Aclippy::all", *(f"-Wclippy::{each}" for each in LINTS)]
    with tempfile.TemporaryDirectory() as target:
        command = ["cargo", "clippy", "--workspace", "--message-format=json", f"--target-dir={target}", "--", *flags]
        printed = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE)
    if printed.returncode:
        sys.exit("`cargo clippy` failed. `rustup component add clippy` installs it.")
    messages = (json.loads(line) for line in printed.stdout.splitlines() if line.startswith(b"{"))
    found = (each["message"] for each in messages if each.get("reason") == "compiler-message")
    return [each for each in found if each["code"] and each["code"]["code"].startswith("clippy::")]


def replacements(diagnostic):
    """Of its first suggestion that a machine may apply. The others are alternatives."""
    for child in diagnostic["children"]:
        if spans := [each for each in child["spans"] if each["suggestion_applicability"] == "MachineApplicable"]:
            return spans
    return []


def as_patch(name, source, edits):
    """`edits` has the start, the end and the new text of each, in bytes. Of two that overlap, one is left out."""
    edited, limit = source.encode(), len(source.encode())
    for start, end, text in sorted(edits, reverse=True):
        if end <= limit:
            edited, limit = edited[:start] + text.encode() + edited[end:], start
    old, new = (re.findall(r".*\n|.+", each) for each in (source, edited.decode()))
    lines = difflib.unified_diff(old, new, f"a/{name}", f"b/{name}")
    return "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)


def main():
    request = json.load(sys.stdin.buffer)
    folder, sources = request["folder"], request["sources"]
    # Clippy's paths start at the workspace's root.
    locate = ["cargo", "locate-project", "--workspace", "--message-format=plain"]
    root = Path(subprocess.check_output(locate, cwd=folder, text=True).strip()).parent
    edits = defaultdict(set)
    for diagnostic in diagnostics(folder):
        for span in replacements(diagnostic):
            if (name := os.path.relpath(root / span["file_name"], folder)) in sources:
                edit = span["byte_start"], span["byte_end"], span["suggested_replacement"]
                edits[diagnostic["code"]["code"], name].add(edit)
    # A patch that lost only because another had moved its lines is worth a second try.
    judged = {each["name"] for each in request["earlier"] if "does not apply" not in each["reason"]}
    patches = [
        {"name": f"{lint} in {name}", "patch": as_patch(name, sources[name], own)}
        for (lint, name), own in edits.items()
        if f"{lint} in {name}" not in judged
    ]
    json.dump({"patches": patches}, sys.stdout)


if __name__ == "__main__":
    main()
