"""Gives each sample to the innermost line of the project's own that is on its stack."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from stretto.model.diagnosis import Cause
from stretto.rust.exact.items import FileDeclarations
from stretto.search.diagnosis.causes import FREEING, cause_of, short_name
from stretto.trials.sampling.stacks import Stack
from stretto.trials.sampling.symbols import Frame

_MAKING_TEMPORARIES: tuple[Cause, ...] = ("cloning", "formatting")


@dataclass(frozen=True)
class Function:
    file: str
    number: int
    """Its place among the file's."""
    name: str
    first_line: int
    last_line: int


class Blame(NamedTuple):
    path: tuple[Function, ...]
    """The project's functions on the stack, the outermost first. It is empty if there is none."""
    line: int
    """0 if the compiler gave none."""
    cause: Cause
    calls: str | None


class Attribution:
    def __init__(self, files: Mapping[str, Path], content_of: Callable[[Path], bytes]) -> None:
        """`files` has the path of each of the project's sources, by its name in reports."""
        self._names = {path.resolve(): name for name, path in files.items()}
        self._declarations = cache(lambda name: FileDeclarations(content_of(files[name].resolve())))
        self._functions: dict[Frame, Function | None] = {}

    def lines_of(self, file: str) -> list[str]:
        text = self._declarations(file).source.decode("utf-8-sig", "replace")
        return [line.rstrip() for line in text.split("\n")]

    def blamed(self, counts: Mapping[Stack, int]) -> Counter[Blame]:
        # Last come those without a line, which go by what the same function's other frames showed.
        for frame in sorted({frame for stack in counts for frame in stack}, key=lambda each: -each.line):
            if frame not in self._functions:
                self._functions[frame] = function = self._function_of(frame)
                self._functions.setdefault(frame._replace(line=0), function)
        found = Counter[Blame]()
        for stack, count in counts.items():
            found[self._blame(stack)] += count
        return _with_temporaries(found)

    def _blame(self, stack: Stack) -> Blame:
        own = [(depth, function) for depth, frame in enumerate(stack) if (function := self._functions[frame])]
        if not own:
            return Blame((), 0, cause_of(stack[-8:], ()), None)
        depth = own[-1][0]
        callees, callers = stack[depth + 1 :], stack[own[-2][0] + 1 : depth] if own[1:] else ()
        path = tuple(each for each, _ in groupby(each for _, each in own))
        calls = short_name(callees[0].function) if callees else None
        return Blame(path, stack[depth].line, cause_of(callees, callers), calls)

    def _function_of(self, frame: Frame) -> Function | None:
        """None also for what a `derive` wrote, whose time is that of the line which uses it."""
        if not frame.file or (file := self._names.get(Path(frame.file).resolve())) is None:
            return None
        called = short_name(frame.function).rpartition("::")[2]
        found = []
        for number, item in enumerate(self._declarations(file).functions):
            first, last = item.node.start_point.row + 1, item.node.end_point.row + 1
            if first <= frame.line <= last or (not frame.line and item.name == called):
                name = f"{item.owner.split()[-1].lstrip('&')}::{item.name}" if item.owner else item.name
                found.append(Function(file, number, name, first, last))
        return min(found, key=lambda each: each.last_line - each.first_line, default=None)


def _with_temporaries(blamed: Counter[Blame]) -> Counter[Blame]:
    """A line that copies or formats also frees what that made. Removing the one removes the other."""
    by_line = Counter[tuple[tuple[Function, ...], int, Cause]]()
    for blame, count in blamed.items():
        by_line[blame.path[-1:], blame.line, blame.cause] += count
    found = Counter[Blame]()
    for blame, count in blamed.items():
        there = {cause: by_line[blame.path[-1:], blame.line, cause] for cause in _MAKING_TEMPORARIES}
        maker = max(there, key=there.__getitem__)
        is_freeing = blame.cause == "allocation" and blame.calls == FREEING and there[maker]
        found[blame._replace(cause=maker) if is_freeing else blame] += count
    return found
