"""The forms of a launch that sums, from which the program chooses by the number of its outputs.

With many, a thread takes a tile of them, so that each load serves several. With few, nothing else hides the wait for
memory, so a thread asks for the operands of many trips at once. Each sum keeps its order.
"""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import product

from stretto.kernels.regions import expressions, fusion, ir
from stretto.kernels.regions.estimate import SLOW
from stretto.kernels.regions.expressions import ONE, Expr, apply, constant, variable
from stretto.kernels.regions.ir import Axis, Statement
from stretto.kernels.regions.polynomials import low_bits

# From so many outputs on: the side of a tile, and the trips whose loads go together.
_WITH_TILES = ((1 << 19, 4, 2), (1 << 16, 2, 8), (0, 1, 32))
_WITHOUT_TILES = ((1 << 17, 1, 1), (0, 1, 32))
_MOST_TILED_STATEMENTS = 24
_MOST_LOADS_AT_ONCE, _MOST_OPERATIONS_AT_ONCE = 64, 256


def by_size(launch: ir.Launch) -> Statement:
    inside = ir.declared_in([launch])
    forms = _WITH_TILES if _can_be_tiled(launch, inside) else _WITHOUT_TILES
    if forms is _WITHOUT_TILES and not any(_is_straight(each) for each in ir.walk(launch.body)):
        return launch
    outputs, found = expressions.product((each.trips for each in launch.axes), ONE), None
    for fewest, side, depth in reversed(forms):
        own = _tiled(launch, side) if side > 1 else launch
        form = ir.renewed([ir.Launch(own.axes, unrolled(own.body, depth), is_batched=depth > 1)])
        found = form if found is None else [ir.If(apply(">=", outputs, constant("usize", fewest)), form, found)]
    assert found is not None
    return found[0]


def _can_be_tiled(launch: ir.Launch, inside: set[Expr]) -> bool:
    loops = [each for each in launch.body if isinstance(each, ir.Loop)]
    loads = [ir.offset_of(each.path).variables for each in ir.walk(loops) if isinstance(each, ir.Load)]
    last_two = launch.axes[-2:]
    is_reused = len(last_two) > 1 and all(any(axis.position not in each for each in loads) for axis in last_two)
    is_small = sum(1 for _ in ir.walk(loops)) <= _MOST_TILED_STATEMENTS
    # A tile's outputs past the end repeat the last one, which must not see what that has stored.
    return is_reused and is_small and _runs_in_step(launch.body, inside) and not _loads_after_storing(launch.body)


def _loads_after_storing(body: list[Statement]) -> bool:
    return any(
        ir.stored_in(body[: place + isinstance(each, ir.Loop)]) & ir.loaded_in([each])
        for place, each in enumerate(body)
    )


def _tiled(launch: ir.Launch, side: int) -> ir.Launch:
    axes, body, tile = launch.axes, launch.body, constant("usize", side)
    groups = [
        Axis(variable("usize", "group"), apply("/", apply("+", each.trips, constant("usize", side - 1)), tile))
        for each in axes[-2:]
    ]
    own = ir.declared_in(body) - {each.position for each in ir.walk(body) if isinstance(each, ir.Loop)}
    copies = []
    for places in product(range(side), repeat=2):
        values, is_real = {each: variable(each.type, each.text) for each in own}, expressions.TRUE
        for axis, group, place in zip(axes[-2:], groups, places, strict=True):
            # Past the end it repeats the last output, and stores nothing.
            position = apply("+", group.position, apply("*", group.trips, constant("usize", place)))
            values[axis.position] = apply("min", position, apply("-", axis.trips, ONE))
            is_real = apply("&", is_real, apply("<", position, axis.trips))
        copies.append(storing_only_if(is_real, ir.substituted(body, values)))
    return ir.Launch((*axes[:-2], *groups), fusion.loading_once(list(_in_step(copies))))


def _runs_in_step(statements: list[Statement], inside: set[Expr]) -> bool:
    """Whether all outputs take the same trips."""
    return all(
        each.trips is not None and each.trips.variables.isdisjoint(inside) and _runs_in_step(each.body, inside)
        if isinstance(each, ir.Loop)
        else not ir.has([each], ir.Loop)
        for each in statements
    )


def storing_only_if(condition: Expr, statements: list[Statement]) -> list[Statement]:
    for body in (body for each in statements for body in ir.bodies_of(each)):
        body[:] = storing_only_if(condition, body)
    return [ir.If(condition, [each]) if isinstance(each, ir.Store) else each for each in statements]


def _in_step(copies: list[list[Statement]]) -> Iterator[Statement]:
    for alike in zip(*copies, strict=True):
        if isinstance(first := alike[0], ir.Loop):
            yield ir.Loop(first.position, first.trips, list(_in_step([ir.bodies_of(each)[0] for each in alike])))
        else:
            yield from alike


def _is_straight(loop: Statement) -> bool:
    if not isinstance(loop, ir.Loop) or loop.trips is None or loop.trips.integer is not None:
        return False
    return bool(_early_loads(loop)) and not ir.has(loop.body, ir.Loop, ir.Store, ir.Jump)


def _early_loads(loop: ir.Loop) -> list[ir.Load]:
    changing = ir.declared_in(loop.body) | ir.assigned_in(loop.body)
    loads = (each for each in ir.walk(loop.body) if isinstance(each, ir.Load))
    return [each for each in loads if ir.used_in([each]).isdisjoint(changing)]


def ahead_of_tests(load: ir.Load, loop: ir.Loop) -> ir.Load:
    """Where a test would have kept it from an element that is not there, it gets the first, which every buffer has."""
    if load in loop.body and not ir.has(loop.body, ir.Check):
        return load
    is_there = reduce(partial(apply, "&"), (apply("<", *each) for each in load.path))
    offset = apply("select", is_there, low_bits(ir.offset_of(load.path)), expressions.zero("u32"))
    return ir.Load(load.variable, load.buffer, (ir.Subscript(expressions.cast(offset, "usize"), ONE),))


def unrolled(statements: list[Statement], most: int) -> list[Statement]:
    found: list[Statement] = []
    for each in ir.copied(statements):
        if not isinstance(each, ir.Loop) or each.trips is None or not _is_straight(each):
            for body in ir.bodies_of(each):
                body[:] = unrolled(body, most)
            found.append(each)
            continue
        early = _early_loads(each)
        computed = expressions.reached(value for own in ir.walk(each.body) for value in ir.read_by(own))
        operations = sum(SLOW.get(own.op, 1) for own in computed if own.is_float and own.operands)
        if (depth := min(most, _MOST_LOADS_AT_ONCE // len(early), _MOST_OPERATIONS_AT_ONCE // max(1, operations))) < 2:
            found.append(each)
            continue
        size, batch, left = constant("usize", depth), variable("usize", "batch"), variable("usize", "trip")
        ordered: list[Statement] = [ahead_of_tests(own, each) for own in early]
        ordered, batches = ordered + ir.without(each.body, early.__contains__), apply("/", each.trips, size)
        positions = (apply("+", apply("*", batch, size), constant("usize", n)) for n in range(depth))
        copies = [ir.renewed(ir.substituted(ordered, {each.position: own})) for own in positions]
        together = [own for copy in copies for own in copy[: len(early)]]
        found.append(ir.Loop(batch, batches, [*together, *(own for copy in copies for own in copy[len(early) :])]))
        rest = ir.substituted(each.body, {each.position: apply("+", apply("*", batches, size), left)})
        found.append(ir.Loop(left, apply("%", each.trips, size), rest))
    return found
