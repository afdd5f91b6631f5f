"""How much work a region is, from its inputs alone, so that a program can choose before it loads the driver."""

from collections import defaultdict
from typing import NamedTuple

from stretto.kernels.regions import expressions, ir
from stretto.kernels.regions.arithmetic import OF_THE_HOST
from stretto.kernels.regions.expressions import Expr, apply, cast, constant
from stretto.kernels.regions.ir import Statement

SLOW = {"/": 8, "sqrt": 8} | dict.fromkeys(OF_THE_HOST, 16)
_TRIPS_OF_A_WHILE = constant("usize", 50)
# In seconds: an operation that has to wait for the one before it, and one on the host.
_WAIT, _ON_HOST = 4e-9, 5e-10
# Of a function that the host applies: the round trip, and an element's share of it on all cores.
_ROUND_TRIP, _APPLIED = 4e-5, 1.5e-9
_MOST_IN_LIGHT_TRIP = 24
_ALWAYS = constant("f64", "1.0")
Sum = dict[tuple[Expr, ...], float]
"""Of products of counts, each with its factor."""


class Work(NamedTuple):
    steps: Expr
    """All its operations."""
    overhead: Expr
    """The seconds that do not shrink with more threads on the GPU."""
    launches: Expr
    trips: Expr
    """Of its outermost loop, or 1 if that is taken whole."""
    may_end_early: Expr


def work_of(statements: list[Statement], *, is_paced: bool) -> Work:
    """Each loop counts as its middle trip, and what is loaded as 0."""
    count = _Count(ir.assigned_in(statements))
    count.add(statements, (), None)
    trips, may_end_early = _ALWAYS, False
    if is_paced:
        loop = next(each for each in ir.walk(statements) if isinstance(each, ir.Loop))
        trips = cast(count.known(loop.trips), "f64") if loop.trips else constant("f64", "f64::INFINITY")
        may_end_early = ir.jumps_out([loop])
    return Work(
        as_float(count.steps),
        as_float(count.overhead),
        as_float(count.launches),
        trips,
        constant("bool", may_end_early),
    )


def steps_in(launch: ir.Launch) -> Expr:
    count = _Count(ir.assigned_in([launch]))
    count.add([launch], (), None)
    return as_float(count.steps)


def reuses_data(statements: list[Statement], around: frozenset[Expr] = frozenset()) -> bool:
    """Whether it reads numbers again in a loop that grows with its input, so that work outgrows the transfers."""
    for each in statements:
        axes = (
            each.axes
            if isinstance(each, ir.Launch)
            else [ir.Axis(each.position, each.trips)]
            if isinstance(each, ir.Loop) and each.trips
            else []
        )
        inner = around | {axis.position for axis in axes if axis.trips.integer is None}
        if isinstance(each, ir.Load) and len(around) > 1 and set() < ir.used_in([each]) & around < around:
            return True
        if any(reuses_data(body, inner) for body in ir.bodies_of(each)):
            return True
    return False


def is_light(loop: ir.Loop) -> bool:
    """Whether a trip does little but fetch a term and add it."""
    bodies = [loop.body, *(body for each in ir.walk(loop.body) for body in ir.bodies_of(each))]
    return sum(map(_operations_in, bodies)) <= _MOST_IN_LIGHT_TRIP and not ir.has(loop.body, ir.Loop)


def as_float(whole: Sum) -> Expr:
    terms = [
        expressions.product((cast(each, "f64") for each in counts), constant("f64", repr(float(f"{factor:.3g}"))))
        for counts, factor in whole.items()
        if factor
    ]
    return expressions.total(terms[1:], terms[0]) if terms else expressions.zero("f64")


class _Count:
    def __init__(self, assigned: set[Expr]) -> None:
        self.steps: Sum = defaultdict(float)
        self.overhead: Sum = defaultdict(float)
        self.launches: Sum = defaultdict(float)
        self._pauses: Expr | None = None
        self._values: dict[Expr, Expr] = {}
        self._extents: dict[Expr, tuple[Expr, ...]] = {}
        self._guessed = set(assigned)

    def known(self, value: Expr) -> Expr:
        return expressions.substituted(value, self._values)

    def add(self, body: list[Statement], repeats: tuple[Expr, ...], threads: tuple[Expr, ...] | None) -> None:
        self.overhead[repeats] += _operations_in(body) * (_ON_HOST if threads is None else _WAIT)
        self.steps[*repeats, *(threads or ())] += _operations_in(body)
        for each in body:
            match each:
                case ir.Let(own, value):
                    self._values[own] = self.known(value)
                    self._guessed |= {own} if value.variables & self._guessed else set()
                case ir.Pause(own):
                    self._guess(own, expressions.FALSE)
                    self._pauses = own
                case ir.Load(own):
                    self._guess(own, expressions.zero(own.type))
                case ir.Reserve(buffer, extents):
                    self._extents[buffer] = tuple(map(self.known, extents))
                case ir.Apply((buffer, *_)):
                    self.overhead[repeats] += _ROUND_TRIP
                    self.overhead[*repeats, *self._extents[buffer]] += _APPLIED
                    self.steps[*repeats, *self._extents[buffer]] += _operations_in([each])
                case ir.If(condition, chosen, otherwise):
                    likelihood = self._likelihood(condition)
                    self.add(chosen, (*repeats, likelihood), threads)
                    self.add(otherwise, (*repeats, apply("-", _ALWAYS, likelihood)), threads)
                case ir.Block(_, inner):
                    self.add(inner, repeats, threads)
                case ir.Loop(position, trips, inner):
                    self.add(inner, (*repeats, self._trips(ir.Axis(position, trips or _TRIPS_OF_A_WHILE))), threads)
                case ir.Launch(axes, inner):
                    self.launches[repeats] += 1
                    self.add(inner, repeats, tuple(map(self._trips, axes)))

    def _guess(self, own: Expr, value: Expr) -> None:
        self._values[own] = value
        self._guessed.add(own)

    def _trips(self, axis: ir.Axis) -> Expr:
        self._guess(axis.position, apply("/", found := self.known(axis.trips), constant("usize", 2)))
        return found

    def _likelihood(self, condition: Expr) -> Expr:
        """`step % 100 == 0` is the usual way to do something seldom."""
        if condition is self._pauses or condition.variables.isdisjoint(self._guessed):
            return apply("select", self.known(condition), _ALWAYS, expressions.zero("f64"))
        if condition.op == "|":
            return apply("min", apply("+", *map(self._likelihood, condition.operands)), _ALWAYS)
        if condition.op == "==" and condition.operands[0].op == "%":
            return apply(
                "/", _ALWAYS, apply("max", cast(self.known(condition.operands[0].operands[1]), "f64"), _ALWAYS)
            )
        return constant("f64", {"==": "0.01", "!=": "0.99"}.get(condition.op, "0.5"))


def _operations_in(body: list[Statement]) -> int:
    computed = expressions.reached(value for each in body for value in ir.read_by(each))
    count = sum(SLOW.get(each.op, 1) for each in computed if each.operands and each.is_float)
    return count + sum(isinstance(each, ir.Load | ir.Store | ir.Assign | ir.If) for each in body)
