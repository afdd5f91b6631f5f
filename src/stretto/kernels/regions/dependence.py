"""Tells which loops of a nest have trips that touch no element that another trip writes."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import combinations
from typing import NamedTuple

from stretto.kernels.regions import expressions, ir
from stretto.kernels.regions.expressions import ONE, Expr, apply, constant
from stretto.kernels.regions.ir import Axis, Distinct, Statement
from stretto.kernels.regions.linear import Linear, linear
from stretto.kernels.regions.polynomials import Distances, low_bits


class Independence(NamedTuple):
    axes: list[Axis]
    """They can be moved outside the others, whose order stays."""
    conditions: list[Distinct]


def independence(axes: Sequence[Axis], body: list[Statement]) -> Independence:
    """An axis is independent if, for each buffer that is written, some subscript tells its positions apart."""
    free, found = list(axes), []
    for own in _by_buffer(axes, body).values():
        free = [axis for axis in free if any(axis in each.axes for each in own)]
        found += own
    conditions = [each for one in found if not set(one.axes).isdisjoint(free) for each in one.conditions]
    return Independence(free, conditions)


def shared_buffers(axis: Axis, body: list[Statement]) -> dict[Expr, list[Distinct] | None]:
    """Those in which one trip may touch an element that another writes, each with any checks that would rule it out."""
    found = {buffer: [each.conditions for each in own] for buffer, own in _by_buffer([axis], body).items()}
    return {buffer: own[0] if own else None for buffer, own in found.items() if all(own)}


def with_fixed_pivots(axes: Sequence[Axis], body: list[Statement]) -> tuple[list[Statement], list[Statement]]:
    """For a sweep that reads one row or column of what it writes, as an elimination or Floyd-Warshall does.

    Gives a copy in which a store to those only checks that it would change nothing, and that copy without their loads.
    """
    moving, pivots = ir.declared_in(body) | {axis.position for axis in axes}, list[Statement]()
    body = ir.substituted(body, {})
    accesses = ir.accesses_in(body)

    def guarded(store: ir.Store) -> list[Statement]:
        others = [each for each in accesses if each.buffer is store.buffer and each.path != store.path]
        clashes = [clash for each in others if (clash := _clash_of(each.path, store.path, moving))]
        if not others or len(clashes) < len(others) or ir.has(others, ir.Store):
            return [store]
        pivots.extend(others)
        old = expressions.variable(store.value.type, "old")
        is_same = apply("==", *map(expressions.as_bits, (old, store.value)))
        is_pivot = reduce(partial(apply, "|"), clashes)
        return [ir.If(is_pivot, [ir.Load(old, store.buffer, store.path), ir.Check(is_same)], [store])]

    for own in [body, *(inner for each in ir.walk(body) for inner in ir.bodies_of(each))]:
        own[:] = [new for each in own for new in (guarded(each) if isinstance(each, ir.Store) else [each])]
    unknown = (ir.Let(each, expressions.zero(each.type)) for each in ir.declared_in(pivots))
    return body, [*unknown, *ir.without(body, pivots.__contains__)]


def _clash_of(read: tuple[ir.Subscript, ...], written: tuple[ir.Subscript, ...], moving: set[Expr]) -> Expr | None:
    """What must hold for the two to be one element, if that hangs on the written one alone."""
    pairs = [(one.at, other.at) for one, other in zip(read, written, strict=True) if one.at is not other.at]
    fixed = [pair for pair in pairs if pair[0].variables.isdisjoint(moving)]
    return apply("==", *fixed[0]) if fixed else None


def _by_buffer(axes: Sequence[Axis], body: list[Statement]) -> dict[Expr, list[Independence]]:
    """For each one that is written, what each of its subscripts shows."""
    moving = ir.declared_in(body) | {axis.position for axis in axes}
    loops = (each for each in ir.walk(body) if isinstance(each, ir.Loop))
    inner = {each.position: each.trips for each in loops if each.trips and each.trips.variables.isdisjoint(moving)}
    # A number that every trip shows to be below a fixed end reaches no further than a loop up to there.
    bounds = (each.condition.operands for each in body if isinstance(each, ir.Check) and each.condition.op == "<")
    loaded = {each.variable for each in body if isinstance(each, ir.Load) and each.variable.type == "usize"}
    inner |= {own: end for own, end in bounds if own in loaded and end.variables.isdisjoint(moving)}
    accesses, found, changing = ir.accesses_in(body), {}, moving | ir.assigned_in(body)
    for buffer in dict.fromkeys(each.buffer for each in accesses if isinstance(each, ir.Store)):
        own = [each for each in accesses if each.buffer is buffer]
        written = [each.path for each in own if isinstance(each, ir.Store)]
        paths = [each.path for each in own if not all(_are_apart(each.path, other, changing) for other in written)]
        forms = ([linear(each.at, moving) for each in subscripts] for subscripts in zip(*paths, strict=True))
        found[buffer] = [each for dimension in forms for each in _told_apart(dimension, axes, inner)]
    return found


def _are_apart(one: tuple[ir.Subscript, ...], other: tuple[ir.Subscript, ...], moving: set[Expr]) -> bool:
    """Whether they stay in different rows, as the states of steps `t` and `t + 1` do."""
    fixed = (
        (a.at, b.at) for a, b in zip(one, other, strict=True) if moving.isdisjoint(a.at.variables | b.at.variables)
    )
    return any(Distances().between(low_bits(a), low_bits(b)).integer for a, b in fixed)


def _told_apart(forms: list[Linear | None], axes: Sequence[Axis], inner: dict[Expr, Expr]) -> Iterator[Independence]:
    known = [each for each in forms if each is not None]
    if len(known) < len(forms):
        return
    first, positions = known[0], {axis.position for axis in axes}
    strides = {own: stride for own, stride in first.strides.items() if own in positions}
    lowest, span = min(each.offset for each in known), ONE
    for each in known:
        rest = {own: stride.integer or 0 for own, stride in each.strides.items() if own not in positions}
        is_alike = each.others == first.others and each.strides.items() >= strides.items()
        if not is_alike or len(each.strides) != len(strides) + len(rest):
            return
        if not all(own in inner and stride > 0 for own, stride in rest.items()):
            return
        reaches = (
            apply("*", expressions.saturating_sub(inner[own], ONE), constant("usize", n)) for own, n in rest.items()
        )
        span = apply("max", span, expressions.total(reaches, constant("usize", each.offset - lowest + 1)))
    told = [axis for axis in axes if axis.position in strides]
    steps = [(strides[axis.position], axis.trips) for axis in told] + [(constant("i32", 1), span)] * (span is not ONE)
    if told and not _surely_overlap(steps):
        is_plain = len(steps) == 1 and steps[0][0].integer in (1, -1)
        yield Independence(told, [] if is_plain else [Distinct(tuple(steps))])


def _surely_overlap(steps: list[tuple[Expr, Expr]]) -> bool:
    """What is in doubt is checked when the program runs."""
    fixed = sorted((abs(stride.integer), count.integer or 2) for stride, count in steps if stride.integer is not None)
    is_still = any(not stride for stride, _ in fixed)
    return is_still or any(small * count > large for (small, count), (large, _) in combinations(fixed, 2))
