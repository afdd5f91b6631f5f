"""A patch as a reviewer wants it: the user's own code first, numbered, and without what only moved in or out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from stretto.base.diffs import split_lines
from stretto.model.generated import is_generated

# A browser freezes on a page of many more.
_MOST_LINES = 6000
_CONTEXT = 4
_WORD = re.compile(r"\w+|\W")
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class Line(NamedTuple):
    kind: Literal["same", "indented", "added", "removed", "gap"]
    old: int | None = None
    new: int | None = None
    text: str = ""
    changed: range = range(0)
    """If it takes the place of one line: the characters after its indentation that differ from that."""


@dataclass
class ChangedFile:
    name: str
    is_binary: bool = False
    hunks: list[list[Line]] = field(default_factory=list)
    """As the patch has them."""

    @property
    def is_generated(self) -> bool:
        path = PurePosixPath(self.name)
        return is_generated(path) or path.name == "Cargo.lock" or self.is_binary


@dataclass(frozen=True)
class Reviewed:
    name: str
    is_generated: bool
    lines: list[Line]
    added: int
    removed: int
    indented: int
    left_out: int


def reviewed(patch: str) -> list[Reviewed]:
    """Sources, then build files, then what is generated, which is thus the first to be cut short."""
    found, room = [], _MOST_LINES
    for file in sorted(_files_in(patch), key=lambda each: (each.is_generated, not each.name.endswith(".rs"))):
        lines: list[Line] = []
        for hunk in file.hunks:
            # In Python or YAML, indentation has a meaning. And matching takes quadratic time.
            is_matched = file.name.endswith((".rs", ".toml")) and len(lines) + len(hunk) <= room
            lines += [Line("gap")] * bool(lines) + (list(_without_indentation(hunk)) if is_matched else hunk)
        added, removed, indented = (
            sum(each.kind == kind for each in lines) for kind in ("added", "removed", "indented")
        )
        lines = list(_with_short_context(lines))
        found.append(Reviewed(file.name, file.is_generated, lines[:room], added, removed, indented, len(lines[room:])))
        room = max(0, room - len(lines))
    return found


def _files_in(patch: str) -> list[ChangedFile]:
    """A hunk is read by its counts, since a removed line can look like a heading."""
    files: list[ChangedFile] = []
    lines, has_heading = iter(split_lines(patch)), False
    for line in lines:
        if line.startswith("diff --git "):
            names = line.removeprefix("diff --git ").rstrip("\n")
            files.append(ChangedFile(names[len("a/") : len(names) // 2]))
            has_heading = True
        elif line.startswith("--- "):
            files += [] if has_heading and line[4:].rstrip("\t\n") in _sides(files[-1]) else [_named_by(line)]
            has_heading = False
        elif line.startswith("GIT binary patch") and files:
            files[-1].is_binary = True
        elif (heading := _HUNK.match(line)) and files:
            files[-1].hunks.append(list(_hunk(*(int(each or 1) for each in heading.groups()), lines=lines)))
    return files


def _sides(file: ChangedFile) -> tuple[str, str]:
    return "/dev/null", f"a/{file.name}"


def _named_by(line: str) -> ChangedFile:
    return ChangedFile(line.removeprefix("--- a/").rstrip("\t\n"))


def _hunk(*counts: int, lines: Iterator[str]) -> Iterator[Line]:
    old, old_count, new, new_count = counts
    old_end, new_end = old + old_count, new + new_count
    while (old < old_end or new < new_end) and (line := next(lines, "")):
        mark, text = line[0], line[1:].rstrip("\r\n")
        if mark == "+":
            yield Line("added", None, new, text)
        elif mark == "-":
            yield Line("removed", old, None, text)
        elif mark == " ":
            yield Line("same", old, new, text)
        old, new = old + (mark in " -"), new + (mark in " +")


def _without_indentation(hunk: list[Line]) -> Iterator[Line]:
    old, new = [each for each in hunk if each.old], [each for each in hunk if each.new]
    old_code, new_code = ([each.text.lstrip() for each in side] for side in (old, new))
    matcher = SequenceMatcher(None, old_code, new_code, autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        before, after = old[old_start:old_end], new[new_start:new_end]
        if kind == "equal":
            for was, now in zip(before, after, strict=True):
                yield Line("same" if was.text == now.text else "indented", was.old, now.new, now.text)
        elif len(before) == len(after) == 1:
            yield Line(
                "removed", before[0].old, None, before[0].text, _differing(old_code[old_start], new_code[new_start])
            )
            yield Line("added", None, after[0].new, after[0].text, _differing(new_code[new_start], old_code[old_start]))
        else:
            yield from (Line("removed", each.old, None, each.text) for each in before)
            yield from (Line("added", None, each.new, each.text) for each in after)


def _differing(code: str, other: str) -> range:
    """In whole words, between the start and the end that the two share."""
    words, others = _WORD.findall(code), _WORD.findall(other)
    first = _shared(words, others)
    last = len(words) - _shared(words[first:][::-1], others[first:][::-1])
    return range(len("".join(words[:first])), len("".join(words[:last])))


def _shared(words: list[str], others: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, words, others)))


def _with_short_context(lines: list[Line]) -> Iterator[Line]:
    for is_context, group in groupby(lines, key=lambda each: each.kind in ("same", "indented")):
        run = list(group)
        is_long = is_context and len(run) > 4 * _CONTEXT
        yield from [*run[:_CONTEXT], Line("gap"), *run[-_CONTEXT:]] if is_long else run
