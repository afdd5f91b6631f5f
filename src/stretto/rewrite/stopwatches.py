"""Puts a probe around what a stretch of the original has become, once the rules have edited it as they would ship."""

from collections.abc import Callable
from typing import NamedTuple

from stretto.rust import edits
from stretto.rust.edits import Replacement
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax


class Stopwatch(NamedTuple):
    file: str
    function: int
    span: range
    """Of the original file."""
    slot: int

    def around(self, function: Function, origin: Callable[[int], int]) -> list[Replacement]:
        """What an edit has put before the stretch, such as a kernel's call, counts as a part of it."""

        def is_within(statement: Syntax) -> bool:
            return all(
                self.span.start <= origin(each) <= self.span.stop for each in (statement.start, statement.end - 1)
            )

        for block in (each for each in function.nodes if each.kind == "block"):
            if own := [each for each in block.children if each.kind != "label" and is_within(each)]:
                name = f"_stretto_{self.slot}"
                closing = "" if own[-1].role == "tail" else f" {name}.end();"
                opening = f"let {name} = stretto_probe::kernel({self.slot}, 0); "
                return [edits.before(own[0], opening), edits.after(own[-1], closing)]
        return []
