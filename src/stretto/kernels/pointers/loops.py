"""Runs C's loops on symbols: finds the integers and pointers that move evenly, and from them the trips."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

from stretto.kernels.pointers import liveness
from stretto.kernels.pointers.expressions import OPPOSITES, margin_of
from stretto.kernels.pointers.polynomials import ONE, POSITION, ZERO, Polynomial
from stretto.kernels.pointers.statements import Site, Statements
from stretto.kernels.pointers.values import MOST_ELEMENTS, Data, Element, Pointer, Unset, Value, Variable, Whole
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import tree
from stretto.rust.exact.function import Function
from stretto.rust.exact.scopes import Binding
from stretto.rust.exact.tree import Syntax

_UNCOUNTED = "it has a loop whose length is not known in advance"
# Each loop is run twice, so the work doubles with every level.
_DEEPEST_LOOP, _MOST_DOUBTS = 6, 6


class UnevenError(DeclinedError):
    pass


class _Parts(NamedTuple):
    """A trip runs `before`, goes on if the comparisons are as given, and runs `after`."""

    before: list[Syntax]
    tests: list[tuple[Syntax, str]]
    after: list[Syntax]


@dataclass
class _Changes:
    """What a trip does to the variables. It is a guess, which the run that follows confirms."""

    steps: dict[Variable, Polynomial]
    carried: list[Variable]
    renewed: list[Variable]
    """Those that it sets before it reads them, if it reads them at all."""


class Nest(Statements):
    def __init__(self, function: Function, nest: Syntax, overruled: frozenset[Site] | None) -> None:
        super().__init__(function, nest, overruled)
        self._unrolled: tuple[int, ...] = ()
        """The trip at hand of each loop that is being written out."""
        self.position = self._position_of(nest)
        self.counters: dict[Binding, Whole | Pointer] = {}
        """Those from before the nest, at the start of a trip of its outermost loop."""
        self._depth = 0
        for binding in liveness.changed_in(function, nest):
            if not liveness.is_out_of_reach(binding):
                raise DeclinedError(f"a pointer may lead to `{binding.name}`")
            self.variables[binding] = self.given(binding) or Unset(f"it copies a struct into `{binding.name}`")

    def whole(self) -> "Nest":
        self.loop(self.nest)
        return self

    def loop(self, node: Syntax) -> None:
        if self.condition is not None:
            raise DeclinedError("an inner loop runs only under a condition")
        if self._depth >= _DEEPEST_LOOP:
            raise DeclinedError("its loops are nested too deeply")
        if node is not self.nest and self._picks_elements(node):
            self._unroll(_parts_of(node))
            return
        self._depth += 1
        parts, position = _parts_of(node), self._position_of(node)
        changes = self._tried(node, parts)
        first = self._entered(changes, position)
        if node is self.nest:
            if changes.carried:
                raise DeclinedError(f"`{changes.carried[0].name}` carries a value from one output to the next")
            moving = (key for key in changes.steps if isinstance(key, Binding))
            self.counters = {key: own for key in moving if isinstance(own := first[key], Whole | Pointer)}
        with self.record.loop(position):
            self.run(parts.before)
            ends, passes = self._passes(parts.tests, position)
            trips = passes if parts.after else passes + ONE
            self.record.count(position, trips, is_outermost=node is self.nest)
            self.run(parts.after)
            for key in changes.carried:
                self.record.lines.append(f"{self.data(first[key]).text} = {self.data(self.variable(key)).text};")
        self.variables = {key: self._left_in(key, first[key], changes, position, trips) for key in first}
        if parts.after:
            self._leave(parts, {test: gap.at(position, trips) for test, gap in ends.items()})
        self._depth -= 1

    def _picks_elements(self, loop: Syntax) -> bool:
        """Whether its counter indexes an array of the nest's own, as that of a loop over channels does."""
        changed = set(liveness.changed_in(self.function, loop))
        counters = changed.intersection(
            each for test, _ in _parts_of(loop).tests for each in self.function.bindings_in(test)
        )
        picks = (each for each in loop.walk() if each.kind == "index_expression" and self.is_own_array(each["value"]))
        return any(counters.intersection(self.function.bindings_in(each["index"])) for each in picks)

    def _unroll(self, parts: _Parts) -> None:
        outer = self._unrolled
        for trip in range(MOST_ELEMENTS + 1):
            self._unrolled = (*outer, trip)
            self.run(parts.before)
            outcomes = [(self.test(test, None), operator == test.name) for test, operator in parts.tests]
            if not all(isinstance(found, bool) for found, _ in outcomes):
                break
            if any(found != wanted for found, wanted in outcomes):
                self._unrolled = outer
                return
            self.run(parts.after)
        raise DeclinedError("it goes through an array of its own, in a loop whose length is not fixed")

    def _entered(self, changes: _Changes, position: str) -> dict[Variable, Value]:
        """Gives the variables what they hold at the start of any trip."""
        for key, step in changes.steps.items():
            self.variables[key] = _moved(self.variable(key), Polynomial.of(position) * step)
        for key in changes.carried:
            own = self.data(self.variable(key))
            self.variables[key] = self.record.held(key.name, own.text, own.kind, is_carried=True)
        for key in changes.renewed:
            self.variables[key] = Unset(f"`{key.name}` carries a value from one trip to the next")
        return dict(self.variables)

    def _left_in(self, key: Variable, first: Value, changes: _Changes, position: str, trips: Polynomial) -> Value:
        last = self.variables[key]
        if key in changes.renewed:  # what the kernel computes within a loop has no name after it
            return first if isinstance(last, Data) else _at(last, position, trips - ONE)
        if key not in changes.carried and _step(first, last) != changes.steps.get(key, ZERO):
            raise DeclinedError(f"`{key.name}` does not move evenly")
        return _at(first, position, trips)

    def _position_of(self, node: Syntax) -> str:
        changed = liveness.changed_in(self.function, node)
        tested = [each for test, _ in _parts_of(node).tests for each in self.function.bindings_in(test)]
        wanted = next((each.name for each in (*tested, *changed) if each in changed), "trip")
        return POSITION + self.record.symbols.name((*self.calls, node, *self._unrolled), f"{wanted}_trip")

    def _tried(self, node: Syntax, parts: _Parts) -> _Changes:
        """Runs one trip with a new symbol for each variable that the loop assigns."""
        record, variables = self.record, self.variables
        keys = [*liveness.changed_in(self.function, node), *(key for key in variables if isinstance(key, Element))]
        symbols = {key: f"{POSITION}{self._depth}.{place}" for place, key in enumerate(keys) if key in variables}
        starts = {key: _unknown(variables[key], symbol) for key, symbol in symbols.items()}
        self.record, self.variables = record.for_trial(), variables | starts
        self.run(parts.before)
        self.run(parts.after)
        changes = _Changes({}, [], [])
        for key, start in starts.items():
            if (end := self.variables[key]) is start:
                continue
            if (step := _step(start, end)) is not None and not step.positions:
                changes.steps[key] = step
            elif start in self.used and isinstance(start, Whole | Data):
                changes.carried.append(key)
            else:
                changes.renewed.append(key)
        ends, self.record, self.variables = self.variables, record, variables
        for key in [key for key in changes.renewed if starts[key] in self.used and node is not self.nest]:
            self._follow(key, ends[key], symbols, changes)
        return changes

    def _follow(self, key: Variable, end: Value, symbols: dict[Variable, str], changes: _Changes) -> None:
        """A pointer that each trip sets from the counters, for the next, moves evenly if it starts where they say."""
        first = self.variables[key]
        if not isinstance(first, Pointer) or not isinstance(end, Pointer) or first.to != end.to:
            return
        at, step = end.at, ZERO
        for counter, own in changes.steps.items():
            if symbols[counter] in at.positions:
                start = self.variables[counter]
                assert isinstance(start, Whole | Pointer)
                step += at.step(symbols[counter]) * own
                at = at.at(symbols[counter], (start.value if isinstance(start, Whole) else start.at) - own)
        are_plain = all(each.row is None and not each.root.is_lazy for each in (first, end))
        if not are_plain or (at - first.at).terms or step.positions:
            return
        if first.root != end.root:
            if not all(each.root.source != "memory" or self.record.is_defined(each.root.name) for each in (first, end)):
                return
            self.record.steps.append(f"require(std::ptr::addr_eq({first.root.address}, {end.root.address}))?;")
        self.variables = self.variables | {key: replace(first, root=end.root)}
        changes.renewed.remove(key)
        changes.steps[key] = step

    def _passes(self, tests: list[tuple[Syntax, str]], position: str) -> tuple[dict[Syntax, Polynomial], Polynomial]:
        """The gap of each comparison that can end the loop, and how often they hold. The others are assumed to."""
        ends, counts = {}, []
        for test, operator in tests:
            if (gap := self._gap_of(test)) is None or operator == "==":
                raise DeclinedError(_UNCOUNTED)
            if operator == "!=":
                if (step := gap.step(position).constant) not in (1, -1):
                    raise DeclinedError(_UNCOUNTED)
                margin = margin_of(gap, "<" if step == -1 else ">")
            else:
                margin = margin_of(gap, operator)
            fall = -margin.step(position)
            if margin.positions == [position] and (fall.constant is None or fall.constant > 0):
                ends[test] = gap
                counts.append(self._count(margin.first, fall))
            else:
                self.record.assume(margin)
        if not counts:
            raise UnevenError("an inner loop is longer for some outputs than for others")
        if len(counts) == 1:
            return ends, counts[0]
        least = counts[0].checked + "".join(f".min({each.checked})" for each in counts[1:])
        return ends, self.record.worked_out("fewest", least, *counts)

    def _count(self, margin: Polynomial, fall: Polynomial) -> Polynomial:
        """A loop without trips reaches nothing, so its pointers need not lead anywhere. It is left to the original."""
        self.record.require(margin + ONE, 1)
        if fall == ONE:
            return margin + ONE
        if margin.constant is not None and fall.constant is not None:
            return Polynomial.of(margin.constant // fall.constant + 1)
        self.record.require(fall, 1)
        return self.record.worked_out("strides", f"{margin.checked}.checked_div({fall.checked})?", margin, fall) + ONE

    def _leave(self, parts: _Parts, ends: dict[Syntax, Polynomial]) -> None:
        """The test that fails, which must not wrap either."""
        elements = len(self.record.lines)
        self.run(parts.before)
        if len(self.record.lines) > elements:
            raise DeclinedError("it has a loop that ends in the middle")
        if any(self._gap_of(test) != gap for test, gap in ends.items()):
            raise DeclinedError(_UNCOUNTED)

    def _gap_of(self, test: Syntax) -> Polynomial | None:
        return self.difference(self.value(test["left"]), self.value(test["right"]))


def translated(function: Function, node: Syntax) -> Nest:
    """Clamps are guessed at only if they must be. If a guess leaves inner loops uneven, the others are tried."""
    with suppress(DeclinedError):
        return Nest(function, node, None).whole()
    first = Nest(function, node, frozenset())
    try:
        return first.whole()
    except UnevenError:
        doubts = [*first.doubtful][:_MOST_DOUBTS]
        for overruled in (each for size in (1, 2) for each in combinations(doubts, size)):
            with suppress(DeclinedError):
                return Nest(function, node, frozenset(overruled)).whole()
        raise


def _parts_of(loop: Syntax) -> _Parts:
    """c2rust writes `while (n--)` and `do` as a `loop` with a `break`."""
    body = tree.statements(loop["body"])
    while len(body) == 1 and body[0].kind == "block":
        body = tree.statements(body[0])
    if loop.kind == "while_expression" and body:
        return _Parts([], [*_comparisons(loop["condition"], holds=True)], body)
    for place, each in enumerate(body):
        inside = tree.statements(each["consequence"]) if each.kind == "if_expression" else []
        if [own.text for own in inside] == ["break"] and not each.get("alternative"):
            return _Parts(body[:place], [*_comparisons(each["condition"], holds=False)], body[place + 1 :])
    raise DeclinedError(_UNCOUNTED)


def _comparisons(test: Syntax, *, holds: bool) -> Iterator[tuple[Syntax, str]]:
    if test.kind == "unary_expression" and test.name == "!":
        yield from _comparisons(test["value"], holds=not holds)
    elif test.kind == "binary_expression" and test.name == ("&&" if holds else "||"):
        for side in test.children:
            yield from _comparisons(side, holds=holds)
    elif (
        test.kind == "binary_expression"
        and test.name in OPPOSITES
        and not any(map(liveness.is_assignment, test.walk()))
    ):
        yield test, test.name if holds else OPPOSITES[test.name]
    else:
        raise DeclinedError(_UNCOUNTED)


def _unknown(value: Value, symbol: str) -> Value:
    match value:
        case Whole():
            return replace(value, value=Polynomial.of(symbol))
        case Pointer():
            return replace(value, at=Polynomial.of(symbol))
        case Data():
            return Data(value.text, value.kind)
    return replace(value)


def _step(start: Value, end: Value) -> Polynomial | None:
    if isinstance(start, Whole) and isinstance(end, Whole):
        return end.value - start.value
    if isinstance(start, Pointer) and isinstance(end, Pointer):
        return end.at - start.at if (start.root, start.row, start.to) == (end.root, end.row, end.to) else None
    return ZERO if start is end else None


def _moved(value: Value, by: Polynomial) -> Value:
    if isinstance(value, Whole):
        return replace(value, value=value.value + by)
    assert isinstance(value, Pointer)
    return replace(value, at=value.at + by)


def _at(value: Value, position: str, trip: Polynomial) -> Value:
    if isinstance(value, Whole) and position in value.value.positions:
        return replace(value, value=value.value.at(position, trip))
    if isinstance(value, Pointer) and position in (*value.at.positions, *(value.row or ZERO).positions):
        return replace(value, at=value.at.at(position, trip), row=value.row and value.row.at(position, trip))
    return value
