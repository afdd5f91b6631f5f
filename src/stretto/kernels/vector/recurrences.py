"""Lifts a loop that fills one row of a table from the table's other elements, as dynamic programming does.

A trip may read its own element, the one that the trip before it wrote, and any that no earlier trip has written. Which
of these a read is meant to be is guessed here from its index, and checked when the kernel runs.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from stretto.kernels.vector import memory, streams, terms
from stretto.kernels.vector.inputs import NUMBERS, Inputs
from stretto.kernels.vector.lifting import Lifter, counter_name
from stretto.kernels.vector.terms import Kind, Loop, Term
from stretto.kernels.vector.trace import DependenceError, Trace
from stretto.kernels.vector.values import UNIT, Memory, Value
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import uses
from stretto.rust.exact.function import Function
from stretto.rust.exact.scopes import Binding
from stretto.rust.exact.tree import Syntax

_CELL = object()
_TRUTH = {value: Term("literal", terms.BOOL, text=str(value).lower()) for value in (False, True)}


class Tally(NamedTuple):
    first: Term
    current: Term


@dataclass(frozen=True)
class Stretch:
    """What the trips do for which the threshold has one value."""

    output: Term
    checks: list[Term]
    tallies: list[Term]
    """What becomes of each variable that the loop keeps beside the row, such as the best output so far."""

    @cached_property
    def terms(self) -> list[Term]:
        return list(terms.reached([self.output, *self.checks, *self.tallies]))


@dataclass(frozen=True)
class Recurrence:
    trace: Trace
    target: Term
    is_pushed: bool
    is_descending: bool
    """The lanes ascend all the same."""
    previous: Term
    """It stands for what the trip before wrote."""
    neighbour: Term | None
    """The element that is read for that."""
    threshold: Term | None
    """A test of the position alone, behind which the loop reads an element."""
    stretches: dict[bool, Stretch]
    tallies: dict[Binding, Tally]

    @property
    def lane(self) -> Loop:
        return self.trace.axes[0]

    @property
    def assigned(self) -> list[Binding]:
        return list(self.tallies)

    @property
    def targets(self) -> list[Term]:
        return [] if self.is_pushed else [self.target]

    @cached_property
    def terms(self) -> list[Term]:
        tests = filter(None, (self.target, self.threshold, *(each.first for each in self.tallies.values())))
        return list(
            terms.reached([self.lane.trips, *tests, *(t for each in self.stretches.values() for t in each.terms)])
        )

    def is_elsewhere_in_table(self, term: Term) -> bool:
        is_own = term.key in (self.target.key, self.neighbour and self.neighbour.key)
        is_number = term.op == "item" and term.kind.name != terms.SEQUENCE
        return is_number and terms.root_of(term) is terms.root_of(self.target) and not is_own


def lift(function: Function, loop: Syntax) -> Recurrence | None:
    """None if it is no such loop."""
    is_descending = function.is_standard_call(loop["value"], "rev")
    source = loop["value"]["receiver"] if is_descending else loop["value"]
    inputs, lane = Inputs(function, loop, lambda _: False), Loop(counter_name(loop["pattern"]), is_axis=True)
    # The first run only finds the element that is written.
    survey = _Trip(inputs, (lane,))
    survey.run(loop, source)
    if not survey.written:
        return None
    trip = _Trip(inputs, (lane,), guess=survey.written[0], is_pushed=survey.is_pushed, is_descending=is_descending)
    output, target = trip.run(loop, source), trip.written[0]
    trip.previous.kind.join(target.kind).join(trip.untouched.kind)
    if len({each.key for each in (*trip.written, *trip.own_reads)}) > 1 or not terms.is_run(target, lane):
        raise DeclinedError("it does not write one element after another")
    if trip.is_pushed and (is_descending or trip.untouched in terms.reached([output])):
        raise DeclinedError("it does not push once on each trip, from the front")
    for binding, tally in trip.tallies.items():
        tally.current.kind.join(memory.number(trip, trip.variables[binding]).kind)
    threshold = next(trip.thresholds(), None)
    stretches = {holds: trip.stretch(output, threshold, holds=holds) for holds in [True, False][: 1 + bool(threshold)]}
    neighbour = next(iter(trip.neighbours), None)
    found = Recurrence(
        trip, target, trip.is_pushed, is_descending, trip.previous, neighbour, threshold, stretches, trip.tallies
    )
    if not (neighbour or threshold or any(term.depends and found.is_elsewhere_in_table(term) for term in found.terms)):
        return None
    _require_checkable(found, trip.neighbours)
    return found


def _require_checkable(found: Recurrence, neighbours: list[Term]) -> None:
    table = terms.root_of(found.target)
    fallible = [term for term in found.terms if term.op in terms.FALLIBLE]
    if any(terms.root_of(term) is table and (term.op == "part" or term.text) for term in fallible):
        raise DeclinedError("its table is sliced, or holds more than numbers")
    if not all(term.op == "item" and terms.is_run(term, found.lane) for term in fallible if term.depends):
        raise DependenceError("it may fail in a way that cannot be ruled out before the loop")
    currents = {each.current for each in found.tallies.values()}
    for each in found.stretches.values():
        is_fed_back = not currents.isdisjoint(terms.reached([each.output, *each.checks]))
        beside = terms.reached(_substituted(tally, {each.output.key: found.target}) for tally in each.tallies)
        if is_fed_back or (currents and (found.is_pushed or found.is_descending or found.previous in beside)):
            raise DependenceError("a variable carries a value from one output to the next")
    is_in_own_row = all(each.operands[0].key == found.target.operands[0].key for each in neighbours)
    if not is_in_own_row or len({each.key for each in neighbours}) > 1:
        raise DependenceError("it is not clear which of its own outputs it reads")


@dataclass
class _Trip(Trace):
    guess: Term | None = None
    """The element that an earlier run saw written."""
    is_pushed: bool = False
    is_descending: bool = False
    written: list[Term] = field(default_factory=list)
    own_reads: list[Term] = field(default_factory=list)
    neighbours: list[Term] = field(default_factory=list)
    tallies: dict[Binding, Tally] = field(default_factory=dict)
    _under: dict[Term, tuple[Term, ...]] = field(default_factory=dict)
    """The conditions under which each check is made."""
    _begun: int = 0

    def __post_init__(self) -> None:
        lane, kind = self.axes[0], self.guess.kind if self.guess else Kind("{integer}")
        self.previous = Term("carried", kind, loop=lane, follows=frozenset(self.axes), name="previous")
        self.untouched = Term("cell", kind, follows=frozenset(self.axes))

    def run(self, loop: Syntax, source: Syntax) -> Term:
        """Gives what the trip leaves in its element."""
        lifter = _PushLifter(self, self.inputs.function)
        stream = streams.iterated(self, lifter.value(source))
        if stream.keeps is not None or stream.runs_code:
            raise DeclinedError("its items are filtered or computed")
        self.moment += 1
        self.axes[0].trips, self._begun, self.variables[_CELL] = stream.trips, self.moment, self.untouched
        self._begin_tallies(loop)
        lifter.bind(loop["pattern"], stream.item(self.axes[0].position))
        lifter.value(loop["body"])
        return memory.number(self, self.variables[_CELL])

    def check(self, term: Term) -> Term:
        self._under[term] = self._conditions
        return super().check(term)

    def repeat(self, name: str, trips: Term, body: Callable[[Term], object]) -> None:
        raise DeclinedError("it has another loop inside")

    def length(self, sequence: Term) -> Term:
        if self.is_pushed and self.guess and sequence is self.guess.operands[0]:
            raise DeclinedError("it reads the length of the list that it pushes onto")
        return super().length(sequence)

    def read(self, memory: Memory) -> Term:
        item, guess = memory.term, self.guess
        if guess is None or not item.depends or _spelling(item.operands[0]) != _spelling(guess.operands[0]):
            return item
        if memory.copied_at is not None and memory.copied_at < self._begun:
            raise DeclinedError("it reads a copy of the list that it writes to")
        distance = -1 if self.is_pushed else _distance(guess.operands[1], item.operands[1])
        if distance == -1 and not self.is_descending:
            self.neighbours.append(item)
            return self.previous
        if distance != 0:
            return item
        if memory.copied_at not in (None, self.moment):
            raise DeclinedError("it reads a copy of the list that it writes to")
        self.own_reads.append(item)
        found = self.variables[_CELL]
        assert isinstance(found, Term)
        return found

    def write(self, memory: Memory, value: Term) -> None:
        if memory.copied_at is not None or self.is_pushed:
            raise DeclinedError("it writes to a copy, or both writes and pushes")
        self._leave(memory.term, value)

    def push(self, onto: Memory, value: Term) -> None:
        is_again = self.variables[_CELL] is not self.untouched or (self.written and not self.is_pushed)
        if (
            is_again
            or onto.term.op != "input"
            or onto.copied_at is not None
            or onto.type.argument().name not in NUMBERS
        ):
            raise DeclinedError("it does not push once on each trip, from the front")
        self.is_pushed = True
        index = terms.binary("+", Term("length", terms.USIZE, (onto.term,)), self.axes[0].position)
        self._leave(Term("item", value.kind.join(Kind(onto.type.argument().name)), (onto.term, index)), value)

    def thresholds(self) -> Iterator[Term]:
        def within(test: Term) -> Iterator[Term]:
            moving = [term for term in terms.reached([test]) if term.depends]
            if moving and not any(term.op in (*terms.FALLIBLE, "carried", "cell") for term in moving):
                yield test
            elif test.kind.name == "bool" and test.text in ("!", "&", "|"):
                yield from (found for operand in test.operands for found in within(operand))

        tests = (test for check in self.checks if check.depends for test in self._under[check])
        for found in (found for test in tests for found in within(test)):
            yield found.operands[0] if found.op == "unary" else found

    def stretch(self, output: Term, threshold: Term | None, *, holds: bool) -> Stretch:
        known = {threshold.key: _TRUTH[holds]} if threshold else {}
        made = [
            check
            for check in self.checks
            if not any(_substituted(test, known) is _TRUTH[False] for test in self._under[check])
        ]
        known[self.untouched.key] = self.written[0]
        tallies = [_substituted(memory.number(self, self.variables[each]), known) for each in self.tallies]
        return Stretch(_substituted(output, known), [_substituted(check, known) for check in made], tallies)

    def _begin_tallies(self, loop: Syntax) -> None:
        function = self.inputs.function
        for binding in dict.fromkeys(function.free_variables(loop)):
            held = function.type_of.of_binding(binding)
            if held.name in NUMBERS and uses.is_changed(function, uses.Place(binding), loop.start, loop.end):
                first = self.inputs.take(binding.name, held)
                current = replace(self.previous, kind=first.kind, name=binding.name)
                self.variables[binding], self.tallies[binding] = current, Tally(first, current)

    def _leave(self, target: Term, value: Term) -> None:
        self.written.append(target)
        self.moment += 1
        if self.guess is not None:
            self.variables[_CELL] = value


class _PushLifter(Lifter):
    trace: _Trip

    def place(self, node: Syntax) -> Value:
        if self.depth or not self.function.is_standard_call(node, "push"):
            return super().place(node)
        if not isinstance(onto := self.place(node["receiver"]), Memory):
            raise DeclinedError("it pushes onto something other than a list of numbers")
        self.trace.push(onto, self.number(node.arguments[0]))
        return UNIT


def _substituted(whole: Term, known: dict[bytes, Term]) -> Term:
    """With the branches taken that this settles."""
    rebuilt: dict[Term, Term] = {}
    for term in terms.reached([whole]):
        operands = tuple(map(rebuilt.__getitem__, term.operands))
        is_same = all(new is old for new, old in zip(operands, term.operands, strict=True))
        rebuilt[term] = known.get(term.key) or (term if is_same else _settled(replace(term, operands=operands)))
    return rebuilt[whole]


def _settled(term: Term) -> Term:
    first, *others = term.operands
    if first is not _TRUTH[True] and first is not _TRUTH[False]:
        return term
    holds = first is _TRUTH[True]
    match term.op, term.text:
        case "select", _:
            return others[0 if holds else 1]
        case "unary", "!":
            return _TRUTH[not holds]
        case "binary", "&" | "|":
            return others[0] if holds == (term.text == "&") else first
    return term


def _spelling(term: Term) -> Hashable:
    """`Term.key` cannot be used while types are still open."""
    if term.op == "cast":
        return _spelling(term.operands[0])
    return term if term.op in ("input", "position") else (term.op, term.text, *map(_spelling, term.operands))


def _distance(start: Term, end: Term) -> int | None:
    """Between two indices, if they look like sums that differ only in their literals."""
    parts: Counter[Hashable] = Counter()

    def add(term: Term, sign: int) -> None:
        if term.op == "cast":
            add(term.operands[0], sign)
        elif term.op == "binary" and term.text in ("+", "-"):
            add(term.operands[0], sign)
            add(term.operands[1], sign if term.text == "+" else -sign)
        elif term.op == "literal" and term.text.lstrip("-").isdigit():
            parts[None] += sign * int(term.text)
        else:
            parts[_spelling(term)] += sign

    add(end, 1)
    add(start, -1)
    return None if any(count for part, count in parts.items() if part is not None) else parts[None]
