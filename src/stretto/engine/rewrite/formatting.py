"""Runs rustfmt over edited code, but only where that leaves the user's own text as it is."""

import os
from functools import cache
from pathlib import Path

from stretto.engine import processes
from stretto.engine.processes import Command
from stretto.engine.rewrite import edits
from stretto.engine.rewrite.edits import Replacement
from stretto.engine.rust.exact.declarations import FileDeclarations

_SECONDS = 60
_MAX_OUTPUT_BYTES = 256 * 2**20


class Formatter:
    def __init__(self, folder: Path, edition: str) -> None:
        """`folder` is where rustfmt starts to look for its settings."""
        self._folder, self._edition = folder, edition
        self._formatted = cache(self._run)

    def tidied(self, before: bytes, after: bytes) -> bytes:
        """`after`, with each changed function formatted if rustfmt had nothing to say about it before."""
        tidy_before = self._formatted(before) if after != before else None
        tidy_after = self._formatted(after) if tidy_before is not None else None
        if tidy_before is None or tidy_after is None:
            return after
        versions = [FileDeclarations.read(source).functions for source in (before, tidy_before, after, tidy_after)]
        if len(set(map(len, versions))) != 1:
            return after
        replacements = [
            Replacement(new.node.start_byte, new.node.end_byte, (tidy_new.node.text or b"").decode())
            for old, tidy_old, new, tidy_new in zip(*versions, strict=True)
            if old.node.text == tidy_old.node.text != new.node.text
        ]
        return edits.applied(after, replacements)

    def added(self, source: bytes, text: str) -> bytes:
        """`source` with new items after it, formatted and with its line endings."""
        items = text.strip().encode() + b"\n"
        tidy = (self._formatted(items) or items).replace(b"\r\n", b"\n")
        ending = b"\n" * (1 if source.endswith(b"\n") else 2) + tidy
        return source + (ending.replace(b"\n", b"\r\n") if b"\r\n" in source else ending)

    def _run(self, source: bytes) -> bytes | None:
        newlines = "Windows" if b"\r\n" in source else "Unix"
        command = ["rustfmt", "--edition", self._edition, "--config", f"newline_style={newlines}"]
        try:
            done = processes.run(Command(command, self._folder, os.environ, _SECONDS, _MAX_OUTPUT_BYTES, source))
        except OSError:
            return None
        return done.stdout if done.status == 0 and done.stdout and not done.stopped else None
