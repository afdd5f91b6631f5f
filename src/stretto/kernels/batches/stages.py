"""A trace of one sample's work, in which each outermost loop is a stage that a whole batch goes through at once.

A list starts empty or filled with one value. One stage gives it an element on each trip, and only later ones read it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from stretto.kernels.vector import terms
from stretto.kernels.vector.terms import Kind, Loop, Term
from stretto.kernels.vector.trace import Trace
from stretto.kernels.vector.values import Memory, Unknown
from stretto.rust.edits import DeclinedError
from stretto.rust.exact.types import Type

_MOST_RESERVED = 2**24
_UNFINISHED = "it uses a list before that is complete"
_UNEVEN = "it does not give a list one element on each trip"


@dataclass(frozen=True)
class Stage:
    loop: Loop
    inner: list[Loop]
    checks: list[Term]
    lists: dict[Term, Term]
    """For each table that it fills, the element of one trip. A table has a row for each sample."""
    numbers: dict[Term, Term]
    """Tables of one column, each with the `result` that goes there."""


@dataclass(frozen=True)
class _List:
    kind: Kind
    blank: Term | Unknown
    """What each element holds at first."""
    length: Term | None
    is_complete: bool = False


@dataclass
class Staging(Trace):
    """Its one axis runs over the samples."""

    stages: list[Stage] = field(default_factory=list)
    lists: dict[Term, _List] = field(default_factory=dict)
    """By the row of its table that holds it."""

    def new_list(self, element: str, filled: tuple[Term, Term] | None = None) -> Memory:
        """`filled` is a value, and how many of it."""
        if self._current is not None or self._conditions:
            raise DeclinedError("it makes a list inside a loop, or under a condition")
        row, kind = self._new_row("list"), Kind(element)
        if filled is not None:
            kind.join(filled[0].kind)
            self.require_small(filled[1])
        self.lists[row] = _List(kind, *(filled or (Unknown(_UNEVEN), None)))
        return Memory(row, Type("Vec", (Type(element),)))

    def push(self, onto: Memory, value: Term) -> None:
        own = self.lists.get(onto.term)
        is_due = self._current is not None and self._current.parent is None and onto.term in self.variables
        if own is None or not is_due or not isinstance(self.variables[onto.term], Unknown):
            raise DeclinedError(_UNEVEN)
        own.kind.join(value.kind)
        self.variables[onto.term] = value

    def require_small(self, capacity: Term) -> None:
        """Reserving too much would have panicked."""
        self.require(terms.binary("<=", capacity, terms.count(_MOST_RESERVED)))

    def is_unfinished(self, sequence: Term) -> bool:
        return sequence in self.lists and not self.lists[sequence].is_complete

    def check(self, term: Term) -> Term:
        if term.op not in ("item", "part") or not self.is_unfinished(term.operands[0]):
            return super().check(term)
        stage, index = self._current, term.operands[1]
        while stage is not None and stage.parent is not None:
            stage = stage.parent
        while (index.op == "cast" and index.kind.name in terms.WIDE) or (index.op, index.text) == ("method", "clone"):
            index = index.operands[0]
        length = self.lists[term.operands[0]].length
        if term.op == "part" or stage is None or length is None or index is not stage.position:
            raise DeclinedError(_UNFINISHED)
        self.require(terms.binary("==", length, stage.trips))
        return term

    def length(self, sequence: Term) -> Term:
        if sequence not in self.lists:
            return super().length(sequence)
        if (length := self.lists[sequence].length) is None:
            raise DeclinedError(_UNFINISHED)
        return length

    def read(self, memory: Memory) -> Term:
        if not self.is_unfinished(row := memory.term.operands[0]):
            return memory.term
        if not isinstance(found := self.variables.get(row), Term):
            raise DeclinedError(_UNFINISHED)
        return found

    def write(self, memory: Memory, value: Term) -> None:
        row = memory.term.operands[0]
        if not self.is_unfinished(row) or row not in self.variables:
            raise DeclinedError("it writes to a list that is complete")
        self.variables[row] = value

    def repeat(self, name: str, trips: Term, body: Callable[[Term], object]) -> None:
        if trips.depends:
            raise DeclinedError("a loop is longer for some samples than for others")
        if self._current is not None:
            super().repeat(name, trips, body)
            return
        waiting = {row: each for row, each in self.lists.items() if not each.is_complete}
        elements: dict[Term, Term] = {}

        def trip(position: Term) -> None:
            self.variables.update({row: each.blank for row, each in waiting.items()})
            body(position)
            elements.clear()
            for row, each in waiting.items():
                if (found := self.variables.pop(row)) is not each.blank and isinstance(found, Term):
                    elements[row] = found

        loops, checks = len(self.loops), len(self.checks)
        super().repeat(name, trips, trip)
        loop, *inner = self.loops[loops:]
        self.lists.update({row: replace(waiting[row], length=loop.trips, is_complete=True) for row in elements})
        lists = {terms.root_of(row): value for row, value in elements.items()}
        self.stages.append(Stage(loop, inner, self.checks[checks:], lists, self._with_results_stored(loop)))

    @contextmanager
    def undone(self, *, only_on_failure: bool = False) -> Iterator[None]:
        assert not only_on_failure
        lists, stages = dict(self.lists), len(self.stages)
        with super().undone():
            yield
        self.lists = lists
        del self.stages[stages:]

    def _with_results_stored(self, loop: Loop) -> dict[Term, Term]:
        numbers = {}
        for key, value in self.variables.items():
            if isinstance(value, Term) and value.op == "result" and value.loop is loop:
                row = self._new_row(getattr(key, "name", "total"))
                numbers[terms.root_of(row)] = value
                self.variables[key] = Term("item", value.kind, (row, terms.count(0)))
        return numbers

    def _new_row(self, name: str) -> Term:
        table = Term("input", Kind(terms.SEQUENCE), name=name)
        return Term("item", Kind(terms.SEQUENCE), (table, self.axes[0].position))
