"""The form of a launch with few sums that are long, such as a gradient's over a large batch.

Each sum keeps its order, so one thread has to add all its terms, and would spend most of its time waiting for memory.
Here a team of threads serves a tile of sums: while one warp adds up a stretch, the others fetch the next one's operands
into the memory that they share.
"""

from dataclasses import dataclass
from math import prod

from stretto.kernels.regions import estimate, expressions, ir, schedules
from stretto.kernels.regions.expressions import ONE, Expr, apply, bits_of, cast, constant, variable
from stretto.kernels.regions.ir import Axis, Statement, Subscript
from stretto.kernels.regions.linear import linear

_ADDERS, _FETCHERS = 32, 256
_TILE = (4, 8)
_STRETCHES = (256, 128, 64)
# Keeps the rows of a stretch in different banks.
_PADDING = 4
_MOST_SHARED_BYTES = 40_000
_MOST_SUMS, _FEWEST_TRIPS = 1 << 15, 192
# A team counts them in 32 bits.
_MOST_TRIPS = 1 << 31
_TRIPS_AT_ONCE = 16


@dataclass(frozen=True)
class _Side:
    """Of a team's tile."""

    axis: Axis
    width: int
    first: Expr

    def position(self, place: Expr) -> Expr:
        """Past the end it repeats the last."""
        return cast(apply("min", apply("+", self.first, place), cast(apply("-", self.axis.trips, ONE), "u32")), "usize")


def in_teams(launch: ir.Launch) -> tuple[Expr, ir.Launch] | None:
    """With the test for the sizes at which it pays."""
    if (found := _long_sum(launch)) is None:
        return None
    loop, loads = found
    assert loop.trips is not None
    widths = [*[1] * len(launch.axes), *_TILE][-len(launch.axes) :]
    counts = [_pieces(axis.trips, width) for axis, width in zip(launch.axes, widths, strict=True)]
    thread, size = variable("usize", "thread"), _number(_ADDERS + _FETCHERS)
    team, member, sides = apply("/", cast(thread, "u32"), size), apply("%", cast(thread, "u32"), size), list[_Side]()
    for axis, width, count in reversed(list(zip(launch.axes, widths, counts, strict=True))):
        sides.insert(0, _Side(axis, width, apply("*", apply("%", team, cast(count, "u32")), _number(width))))
        team = apply("/", team, cast(count, "u32"))
    if (body := _Team(loop, loads, sides, member).doing(launch.body)) is None:
        return None
    threads = expressions.product(counts, cast(size, "usize"))
    sums = expressions.product((each.trips for each in launch.axes), ONE)
    pays = apply(">=", loop.trips, constant("usize", _FEWEST_TRIPS))
    for count, end in ((sums, _MOST_SUMS), (loop.trips, _MOST_TRIPS)):
        pays = apply("&", pays, apply("<", count, constant("usize", end)))
    return pays, ir.Launch((Axis(thread, threads),), body, is_batched=True, team=_ADDERS + _FETCHERS)


def _long_sum(launch: ir.Launch) -> tuple[ir.Loop, list[ir.Load]] | None:
    """Its one loop, with the loads that any thread can make for another."""
    inside, positions = ir.declared_in([launch]), {axis.position for axis in launch.axes}
    match [each for each in ir.walk(launch.body) if isinstance(each, ir.Loop)]:
        case [ir.Loop(_, Expr() as trips) as loop] if loop in launch.body and trips.variables.isdisjoint(inside):
            is_short = trips.integer is not None and trips.integer < _FEWEST_TRIPS
        case _:
            return None
    if is_short or ir.has([launch], ir.Check, ir.Jump) or not estimate.is_light(loop) or ir.has([loop], ir.Store):
        return None
    loads = [
        each
        for each in ir.walk(loop.body)
        if isinstance(each, ir.Load)
        and each.buffer not in ir.stored_in([launch])
        and {loop.position} <= ir.used_in([each]) & inside <= {loop.position, *positions}
    ]
    # What all threads read alike, as in a sum over all pairs, comes from the cache in time.
    return (loop, loads) if not ir.used_in(loads).isdisjoint(positions) else None


class _Team:
    def __init__(self, loop: ir.Loop, loads: list[ir.Load], sides: list[_Side], member: Expr) -> None:
        assert loop.trips is not None
        self._loop, self._trips, self._sides, self._member = loop, loop.trips, sides, member
        self._spans = {load: [each for each in sides if each.axis.position in ir.used_in([load])] for load in loads}
        self._shared = {load: variable(load.buffer.type, "shared") for load in loads}
        row_bytes = sum(2 * self._rows(load) * bits_of(load.variable.type) // 8 for load in loads)
        self._stretch = next((each for each in _STRETCHES if (each + _PADDING) * row_bytes <= _MOST_SHARED_BYTES), 0)

    def doing(self, body: list[Statement]) -> list[Statement] | None:
        if not self._stretch:
            return None
        places = _places(self._member, self._sides)
        is_real = apply("<", self._member, _number(prod(each.width for each in self._sides)))
        for side, place in places.items():
            is_real = apply("&", is_real, apply("<", apply("+", side.first, place), cast(side.axis.trips, "u32")))
        turn, stretches = variable("usize", "turn"), _pieces(self._trips, self._stretch)
        fetching = ir.If(apply("<", turn, stretches), self._fetching(turn))
        adding = ir.If(apply(">", turn, expressions.NONE), self._adding(apply("-", turn, ONE), places))
        either = ir.If(apply("<", self._member, _number(_ADDERS)), [adding], [fetching])
        cut = body.index(self._loop)
        before, after = (schedules.storing_only_if(is_real, ir.copied(own)) for own in (body[:cut], body[cut + 1 :]))
        room = [ir.Shared(own, 2 * self._rows(load) * (self._stretch + _PADDING)) for load, own in self._shared.items()]
        whole = [*room, *before, ir.Loop(turn, apply("+", stretches, ONE), [either, ir.Barrier()]), *after]
        return ir.substituted(whole, {side.axis.position: side.position(place) for side, place in places.items()})

    def _fetching(self, stretch: Expr) -> list[Statement]:
        """All loads come before the first store, which has to wait."""
        loads, stores = list[Statement](), list[Statement]()
        fetcher, first = apply("-", self._member, _number(_ADDERS)), self._first_trip(stretch)
        for load, sides in self._spans.items():
            rows, form = self._rows(load), linear(ir.offset_of(load.path), {self._loop.position})
            is_along_trips = form is not None and form.strides.get(self._loop.position) is constant("i32", 1)
            for number in range(0, rows * self._stretch, _FETCHERS):
                # Neighbouring threads take neighbouring elements. Spare ones repeat some.
                step, rest = _divided(fetcher, number, self._stretch if is_along_trips else rows)
                row, step = (rest, step) if is_along_trips else (step, rest)
                if rows * self._stretch < _FETCHERS:
                    row, step = apply("%", row, _number(rows)), apply("%", step, _number(self._stretch))
                trip = apply("min", apply("+", first, step), cast(apply("-", self._trips, ONE), "u32"))
                values = {side.axis.position: side.position(place) for side, place in _places(row, sides).items()}
                values |= {
                    self._loop.position: cast(trip, "usize"),
                    load.variable: variable(load.variable.type, "item"),
                }
                loads += ir.substituted([schedules.ahead_of_tests(load, self._loop)], values)
                stores.append(ir.Store(values[load.variable], self._shared[load], self._path(load, stretch, row, step)))
        return [*loads, *stores]

    def _adding(self, stretch: Expr, places: dict[_Side, Expr]) -> list[Statement]:
        step, first = variable("usize", "step"), cast(self._first_trip(stretch), "usize")
        body: list[Statement] = []
        for load, sides in self._spans.items():
            row = _number(0)
            for side in sides:
                row = apply("+", apply("*", row, _number(side.width)), places[side])
            path = self._path(load, stretch, row, cast(step, "u32"))
            body.append(ir.Load(load.variable, self._shared[load], path))
        body += ir.without(self._loop.body, self._spans.__contains__)
        body = ir.substituted(body, {self._loop.position: apply("+", first, step)})
        steps = apply("min", constant("usize", self._stretch), apply("-", self._trips, first))
        return schedules.unrolled([ir.Loop(step, steps, body)], _TRIPS_AT_ONCE)

    def _rows(self, load: ir.Load) -> int:
        return prod(each.width for each in self._spans[load])

    def _first_trip(self, stretch: Expr) -> Expr:
        return apply("*", cast(stretch, "u32"), _number(self._stretch))

    def _path(self, load: ir.Load, stretch: Expr, row: Expr, step: Expr) -> tuple[Subscript, ...]:
        """Two stretches take turns in the shared memory."""
        half = apply("&", cast(stretch, "u32"), _number(1))
        parts = ((half, 2), (row, self._rows(load)), (step, self._stretch + _PADDING))
        return tuple(Subscript(cast(at, "usize"), constant("usize", extent)) for at, extent in parts)


def _places(number: Expr, sides: list[_Side]) -> dict[_Side, Expr]:
    """In a tile, whose last side comes first."""
    found = {}
    for side in reversed(sides):
        found[side] = apply("%", number, _number(side.width)) if side.width > 1 else _number(0)
        number = apply("/", number, _number(side.width))
    return found


def _divided(fetcher: Expr, start: int, size: int) -> tuple[Expr, Expr]:
    """The remainder and the quotient of their sum. `size` divides `start`, so all starts share the work."""
    return apply("%", fetcher, _number(size)), apply("+", apply("/", fetcher, _number(size)), _number(start // size))


def _pieces(whole: Expr, size: int) -> Expr:
    return apply("/", apply("+", whole, constant("usize", size - 1)), constant("usize", size))


def _number(value: int) -> Expr:
    return constant("u32", value)
