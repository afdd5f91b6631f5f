"""Ranges and iterator chains, as a number of trips and the item at each."""

from collections.abc import Callable
from dataclasses import replace

from stretto.kernels.regions import expressions, memory, totals
from stretto.kernels.regions.arithmetic import Arithmetic
from stretto.kernels.regions.builder import Trip
from stretto.kernels.regions.expressions import NONE, ONE, Expr, apply, cast
from stretto.kernels.regions.memory import Memory
from stretto.kernels.regions.values import (
    UNIT,
    Cell,
    Closure,
    Maybe,
    Record,
    Ref,
    Rows,
    Stream,
    Value,
    referent,
    tuple_of,
)
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import types
from stretto.rust.exact.types import Type

_IS_GREATER = "(is greater)"
"""The one field of an `Ordering`."""
_ITEM_BY_ITEM = ("cloned", "copied", "map", "filter", "flatten", "flat_map")


class Streams:
    def __init__(self, held: Memory, arithmetic: Arithmetic) -> None:
        self._memory, self._builder, self._arithmetic = held, held.builder, arithmetic

    def of_range(self, start: Expr, end: Expr, *, is_inclusive: bool) -> Stream:
        if start.type not in types.INTEGERS:
            raise DeclinedError("it loops over a range of something other than integers")
        if is_inclusive:
            following = apply("+", end, expressions.constant(end.type, 1))
            self._builder.check(apply(">", following, end))
            end = following
        if start.type in types.UNSIGNED:
            trips = cast(expressions.saturating_sub(end, start), "usize")
        else:
            trips = apply("-", cast(apply("max", end, start), "usize"), cast(start, "usize"))
        return Stream(trips, lambda position: apply("+", start, cast(position, start.type)))

    def iterated(self, value: Value, site: object) -> Stream:
        if isinstance(value, Stream):
            return value

        def item(position: Expr) -> Value:
            found = self._memory.item(value, position, is_checked=False)
            return Ref(found) if isinstance(value, Ref) else self._memory.loaded(found, site)

        return Stream(self._memory.length(value), item)

    def in_pieces(self, value: Value, size: Expr, *, overlaps: bool) -> Stream:
        """A last piece that is shorter is for the original to deal with."""
        length = self._memory.length(value)
        self._builder.check(apply(">", size, NONE))
        trips = expressions.saturating_sub(length, apply("-", size, ONE)) if overlaps else apply("/", length, size)
        self._builder.check(expressions.TRUE if overlaps else apply("==", apply("%", length, size), NONE))

        def piece(position: Expr) -> Value:
            start = position if overlaps else apply("*", position, size)
            return Ref(self._memory.part(value, start, apply("+", start, size)))

        return Stream(trips, piece)

    def run(self, stream: Stream, body: Callable[[Value, Trip], object], *, done: Expr | None = None) -> None:
        def trip(own: Trip) -> None:
            if stream.flattens:
                self.run(stream.flattens(stream.item(own.position)), body)
            else:
                body(stream.item(own.position), own)

        self._builder.repeat(stream.trips, trip, done=done)

    def compared(self, name: str, first: Expr, second: Expr) -> Value:
        """Only as far as `min_by` and `max_by` look at it."""
        found = Record({_IS_GREATER: apply(">", first, second)})
        if first.is_float:
            self._builder.check(apply("&", apply("==", first, first), apply("==", second, second)))
        return found if name == "cmp" else Maybe(found)

    def call(self, name: str, stream: Stream, arguments: list[Value], site: object, result: Type) -> Value:
        item, number = stream.item, self._memory.number
        if (inner := stream.flattens) and name in _ITEM_BY_ITEM:
            return replace(
                stream,
                flattens=lambda each: self.iterated(self.call(name, inner(each), arguments, site, result), site),
                runs_code=stream.runs_code or bool(arguments),
            )
        match name, arguments:
            case "into_iter", []:
                return stream
            case "cloned" | "copied", []:
                return replace(stream, item=lambda at: self._memory.loaded(referent(item(at)), site, is_cloned=True))
            case "map", [Closure(step)]:
                return replace(stream, item=lambda at: step([item(at)]), runs_code=True)
            case "filter", [Closure(test)]:
                return replace(stream, item=lambda at: self._passing(item(at), test), runs_code=True, is_filtered=True)
            case "for_each", [Closure(step)]:
                self.run(stream, lambda each, _: step([each]))
                return UNIT
            case "fold", [first, Closure(step)]:
                return self._reduced(stream, first, lambda total, each: step([total, each]))
            case "any" | "all", [Closure(test)]:
                start, sign = (expressions.FALSE, "|") if name == "any" else (expressions.TRUE, "&")
                return self._reduced(
                    stream, start, lambda so_far, each: apply(sign, number(so_far), number(test([each])))
                )
            case "count", [] if stream.is_filtered:
                return self._reduced(stream, NONE, lambda total, _: apply("+", self._memory.number(total), ONE))
            case "count", [] if not stream.runs_code:
                return stream.trips
            case "sum" | "product", [] if result.name in types.NUMBERS:
                # The standard library starts from -0.0, which leaves a first term of -0.0 as it is.
                starts = {"sum": ("-0.0", 0), "product": ("1.0", 1)}[name]
                start = expressions.constant(result.name, starts[result.name in types.INTEGERS])
                operate, sign = self._arithmetic.operate, "+" if name == "sum" else "*"
                return self._reduced(stream, start, lambda total, each: operate(sign, number(total), number(each)))
            case "flatten", []:
                return replace(stream, flattens=lambda each: self.iterated(each, site), is_filtered=True)
            case "flat_map", [Closure(step)]:
                return replace(
                    stream, flattens=lambda each: self.iterated(step([each]), site), runs_code=True, is_filtered=True
                )
            case "chain", [given]:
                both, two = (stream, self.iterated(given, site)), expressions.constant("usize", 2)
                runs_code = any(each.runs_code for each in both)
                return Stream(two, lambda at: at, runs_code, is_filtered=True, flattens=lambda at: both[at is ONE])
            case "min" | "max", [] if result.argument().referent.name in types.INTEGERS and not stream.is_filtered:
                self._builder.check(apply(">", stream.trips, NONE))
                start = totals.neutral(name, result.argument().referent.name)
                found = number(
                    self._reduced(stream, start, lambda total, each: apply(name, number(total), number(each)))
                )
                return Maybe(_behind(result.argument(), found))
            case "min_by" | "max_by", [Closure(compare)] if not stream.is_filtered:
                if any(each.name == "&mut" for each in result.parts()):
                    raise DeclinedError("it searches for an item in order to change it")
                return Maybe(self._extreme(stream, compare, is_least=name == "min_by"))
        if stream.is_filtered or (arranged := self._arranged(name, stream, arguments, site)) is None:
            raise DeclinedError(f"it calls `{name}` on an iterator, which a region cannot")
        return arranged

    def _extreme(self, stream: Stream, compare: Callable[[list[Value]], Value], *, is_least: bool) -> Value:
        """The first of the least, or the last of the greatest."""
        self._builder.check(apply(">", stream.trips, NONE))
        cells: list[Cell] = []
        best = self._in_cells(stream.item(NONE), cells)

        def trip(own: Trip) -> None:
            others: list[Cell] = []
            other = self._in_cells(stream.item(apply("+", own.position, ONE)), others)
            is_greater = self._memory.number(memory.member(compare([Ref(best), Ref(other)]), _IS_GREATER))
            for pair in zip(cells, others, strict=True):
                old, new = map(self._memory.number, pair)
                self._memory.store(pair[0], apply("select", is_greater, *((new, old) if is_least else (old, new))))

        self._builder.repeat(apply("-", stream.trips, ONE), trip)
        return best

    def _in_cells(self, value: Value, cells: list[Cell]) -> Value:
        """A copy of the numbers that it holds or points to."""
        if isinstance(value, Ref):
            return Ref(self._in_cells(value.target, cells))
        if isinstance(value, Record):
            return replace(
                value, fields={name: self._in_cells(value.fields[name], cells) for name in sorted(value.fields)}
            )
        cells.append(Cell(self._memory.number(value)))
        return cells[-1]

    def _passing(self, item: Value, test: Callable[[list[Value]], Value]) -> Value:
        ended = self._builder.trips[-1].ended
        self._builder.branch(self._memory.number(test([Ref(item)])), lambda: UNIT, lambda: self._builder.jump(ended))
        return item

    def _arranged(self, name: str, stream: Stream, arguments: list[Value], site: object) -> Stream | None:
        """The adaptors that change which item is where."""
        item, trips = stream.item, stream.trips
        match name, arguments:
            case "enumerate", []:
                return replace(stream, item=lambda at: tuple_of(at, item(at)))
            case "rev", [] if not stream.runs_code:
                return Stream(trips, lambda at: item(apply("-", apply("-", trips, ONE), at)))
            case "zip", [given] if not (other := self.iterated(given, site)).is_filtered:
                if runs_code := stream.runs_code or other.runs_code:  # the longer may make an item in vain
                    self._builder.check(apply("==", trips, other.trips))
                return Stream(
                    apply("min", trips, other.trips), lambda at: tuple_of(item(at), other.item(at)), runs_code
                )
            case "take" | "skip" | "step_by", [given] if not stream.runs_code:
                amount = self._memory.number(given)
                if name == "take":
                    return Stream(apply("min", trips, amount), item)
                if name == "skip":
                    return Stream(expressions.saturating_sub(trips, amount), lambda at: item(apply("+", at, amount)))
                self._builder.check(apply(">", amount, NONE))
                whole = apply("+", apply("/", apply("-", trips, ONE), amount), ONE)
                return Stream(
                    apply("select", apply(">", trips, NONE), whole, NONE), lambda at: item(apply("*", at, amount))
                )
        return None

    def _reduced(self, stream: Stream, first: Value, step: Callable[[Value, Value], Value]) -> Value:
        total = self._memory.kept(first)
        if not isinstance(total, Cell | Record | Rows):
            raise DeclinedError("it folds into something other than numbers and lists")

        def trip(each: Value, _: Trip) -> None:
            self._memory.store(total, memory.dereferenced(step(self._memory.loaded(total, None), each)))

        self.run(stream, trip)
        return total


def _behind(kind: Type, number: Expr) -> Value:
    """With the references that this type has."""
    if kind.name == "&mut":
        raise DeclinedError("it searches for an item in order to change it")
    return Ref(_behind(kind.argument(), number)) if kind.is_reference else number
