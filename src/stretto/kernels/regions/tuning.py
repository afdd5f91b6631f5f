"""Makes a launch faster: its checks go to the host, its totals into registers, and its loads side by side."""

from itertools import combinations

from stretto.kernels.regions import expressions, fusion, ir, liveness, schedules, teams
from stretto.kernels.regions.expressions import NONE, TRUE, Expr, apply, variable
from stretto.kernels.regions.ir import Axis, Statement, Subscript
from stretto.kernels.regions.linear import linear
from stretto.kernels.vector.terms import WIDE

IS_ON_CARD = variable("bool", "is_on_card")
_WIDEST_STRIDE_IN_PLACE = 4


def tidied(launch: ir.Launch) -> list[Statement]:
    inside, before = ir.declared_in([launch]), list[Statement]()
    body = _without_early_checks(launch.body, launch.axes, inside, before)
    body = liveness.pruned(body, liveness.lasting(body))
    body = fusion.forwarded([own for each in body for own in _with_totals_in_variables(each, inside, before)])
    return [*before, ir.Launch(launch.axes, fusion.loading_once(body))]


def scheduled(launch: ir.Launch) -> list[Statement]:
    before, for_card = list[Statement](), launch
    if not ir.has(launch.body, ir.Check):
        for_card = ir.Launch(launch.axes, _with_packed_loads(launch, launch.body, (), before))
    for_host = ir.renewed([ir.Launch(launch.axes, launch.body, is_on_host=True)])
    forms = [*before, schedules.by_size(for_card)]
    if together := teams.in_teams(launch):
        forms = [ir.If(together[0], ir.renewed([together[1]]), forms)]
    return [ir.If(IS_ON_CARD, forms, for_host)]


def _without_early_checks(
    statements: list[Statement], axes: tuple[Axis, ...], inside: set[Expr], before: list[Statement]
) -> list[Statement]:
    """A check that every trip makes, and whose operands only follow the positions, is made once for all."""
    kept: list[Statement] = []
    for each in statements:
        if isinstance(each, ir.Loop) and each.trips is not None and each.trips.variables.isdisjoint(inside):
            each.body = _without_early_checks(each.body, (*axes, Axis(each.position, each.trips)), inside, before)
        if not isinstance(each, ir.Check):
            kept.append(each)
        elif (test := each.condition).variables.isdisjoint(inside):
            for axis in axes:
                test = apply("|", test, apply("==", axis.trips, NONE))
            before.append(ir.Check(test))
        elif _is_bound(test, inside, {axis.position for axis in axes}):
            before.append(ir.Within(ir.Subscript(*test.operands), axes))
        else:
            kept.append(each)
    return kept


def _is_bound(test: Expr, inside: set[Expr], positions: set[Expr]) -> bool:
    if test.op != "<" or test.operands[0].type != "usize" or not test.operands[1].variables.isdisjoint(inside):
        return False
    moving = [each for each in expressions.reached(test.operands[:1]) if not each.variables.isdisjoint(inside)]
    # A negative `u32` does not come back when it is widened and added to.
    return all(
        each in positions or (each.op in ("+", "-", "*", "cast") and each.type in set(WIDE) - {"u32"})
        for each in moving
    ) and all(not own.is_float for each in moving for own in each.operands)


def _with_totals_in_variables(loop: Statement, inside: set[Expr], before: list[Statement]) -> list[Statement]:
    """An element that the trips read and write is read before the loop, and written after it."""
    if not isinstance(loop, ir.Loop) or loop.trips is None or ir.jumps_out([loop]):
        return [loop]
    changing, accesses = ir.declared_in([loop]) | ir.assigned_in([loop]), ir.accesses_in([loop])
    is_sure = loop.trips.variables.isdisjoint(inside) and not ir.has(loop.body, ir.Check, ir.Jump)
    opening, closing, totals = list[Statement](), list[Statement](), dict[object, Expr]()
    for buffer in dict.fromkeys(each.buffer for each in accesses if isinstance(each, ir.Store)):
        own = [each for each in accesses if each.buffer is buffer]
        paths = dict.fromkeys(each.path for each in own)
        if not all(_differ(*pair) for pair in combinations(paths, 2)) or any(
            ir.offset_of(path).variables & changing for path in paths
        ):
            continue
        for path in dict.fromkeys(each.path for each in own if isinstance(each, ir.Store)):
            first, total = (variable(buffer.type[1:-1], buffer.text) for _ in range(2))
            totals[buffer, path], load, store = total, ir.Load(first, buffer, path), ir.Store(total, buffer, path)
            if is_sure and any(each.path == path and each in loop.body for each in own):
                # Without a trip, nothing has shown that the element is there.
                before.append(ir.Check(apply(">", loop.trips, NONE)))
                opening, closing = [*opening, load, ir.Let(total, first)], [*closing, store]
                continue
            is_there = TRUE
            for at, extent in path:
                is_there = apply("&", is_there, apply("<", at, extent))
            opening += [
                ir.Let(total, expressions.zero(total.type)),
                ir.If(is_there, [load, ir.Assign((total,), (first,))]),
            ]
            closing.append(ir.If(is_there, [store]))
    return [*opening, ir.Loop(loop.position, loop.trips, _in_variables(loop.body, totals)), *closing]


def _differ(one: tuple[Subscript, ...], other: tuple[Subscript, ...]) -> bool:
    known = ((a.at.integer, b.at.integer) for a, b in zip(one, other, strict=True))
    return any(None not in pair and pair[0] != pair[1] for pair in known)


def _in_variables(statements: list[Statement], totals: dict[object, Expr]) -> list[Statement]:
    found: list[Statement] = []
    for each in statements:
        for body in ir.bodies_of(each):
            body[:] = _in_variables(body, totals)
        if isinstance(each, ir.Load | ir.Store) and (total := totals.get((each.buffer, each.path))):
            found.append(
                ir.Let(each.variable, total) if isinstance(each, ir.Load) else ir.Assign((total,), (each.value,))
            )
        else:
            found.append(each)
    return found


def _with_packed_loads(
    launch: ir.Launch, statements: list[Statement], loops: tuple[Axis, ...], before: list[Statement]
) -> list[Statement]:
    """Where neighbouring threads each walk a row of their own, and more than once, the rows are first transposed."""
    inside, lanes, found = ir.declared_in([launch]), launch.axes[-1], list[Statement]()
    for each in statements:
        if isinstance(each, ir.Loop) and each.trips and each.trips.variables.isdisjoint(inside):
            inner = _with_packed_loads(launch, each.body, (*loops, Axis(each.position, each.trips)), before)
            each = ir.Loop(each.position, each.trips, inner)
        elif isinstance(each, ir.Load) and not ir.has([launch], ir.Jump) and each.buffer not in ir.stored_in([launch]):
            offset, every = ir.offset_of(each.path), (*launch.axes[:-1], *loops, lanes)
            axes = tuple(axis for axis in every if axis.position in offset.variables)
            form = linear(offset, inside) if offset.variables & inside == {axis.position for axis in axes} else None
            stride = form and form.strides.get(lanes.position)
            is_scattered = stride and (stride.integer is None or abs(stride.integer) > _WIDEST_STRIDE_IN_PLACE)
            if is_scattered and not set(loops).isdisjoint(axes) and len(axes) < len(every):
                packed, path = variable(each.buffer.type, "packed"), tuple(Subscript(*axis) for axis in axes)
                before += [
                    ir.Let(packed, expressions.zero(packed.type)),
                    ir.Reserve(packed, tuple(own.trips for own in axes)),
                ]
                # A loop that has no trip has shown nothing about the load.
                before += [ir.Check(apply(">", axis.trips, NONE)) for axis in every if axis not in axes]
                before += ir.renewed([ir.Launch(axes, [each, ir.Store(each.variable, packed, path)])])
                each = ir.Load(each.variable, packed, path)
        found.append(each)
    return found
