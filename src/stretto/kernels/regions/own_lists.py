"""Makes the lists that a loop's trips have for themselves the rows of one, which is made before the loop."""

from stretto.kernels.regions import ir
from stretto.kernels.regions.expressions import Expr, apply, variable, zero
from stretto.kernels.regions.ir import Axis, Statement, Subscript


def as_rows(axis: Axis, body: list[Statement], inside: set[Expr]) -> tuple[list[Statement], list[Statement]] | None:
    """What goes before the loop, and a copy of its body. None unless they all have one size, and stay in their trip."""
    body = _without_clones(body)
    inside = inside | ir.declared_in(body)
    made = {each.variable: each.value for each in ir.walk(body) if isinstance(each, ir.Let) and each.variable.is_buffer}
    assigned = ir.assigned_in(body)
    shared = {own: value for own, value in made.items() if value.op != "empty"}
    reserves = [each for each in ir.walk(body) if isinstance(each, ir.Reserve)]
    changed = ir.stored_in(body) | {each.buffer for each in reserves}
    is_fixed = all(own.op == "variable" and own not in made for own in shared.values())
    if any(own.is_buffer for own in assigned) or not is_fixed or not changed.isdisjoint({*shared, *shared.values()}):
        return None
    extents: dict[Expr, tuple[Expr, ...]] = {}
    for each in reserves:
        first, *rest = extents.get(each.buffer, each.extents)
        is_steady = all(extent.variables.isdisjoint(inside) for extent in each.extents)
        if each.buffer not in made or not is_steady or rest != list(each.extents[1:]):
            return None
        extents[each.buffer] = (apply("max", first, each.extents[0]), *rest)
    before: list[Statement] = [ir.Let(own, value) for own, value in made.items() if own not in shared]
    before += [ir.Reserve(own, (axis.trips, *sizes)) for own, sizes in extents.items()]

    def tidied(statements: list[Statement]) -> list[Statement]:
        kept: list[Statement] = [each for each in statements if not isinstance(each, ir.Reserve)]
        kept = [each for each in kept if not (isinstance(each, ir.Let) and each.variable.is_buffer)]
        for each in kept:
            for inner in ir.bodies_of(each):
                inner[:] = tidied(inner)
            if isinstance(each, ir.Load | ir.Store) and each.buffer in extents:
                each.path = (Subscript(*axis), Subscript(each.path[0].at, extents[each.buffer][0]), *each.path[1:])
        return kept

    return before, tidied(ir.substituted(body, shared))


def _without_clones(body: list[Statement]) -> list[Statement]:
    """A clone of a trip's own list is that list, unless one of the two changes afterwards. Then it is a copy."""
    order = list(ir.walk(body))
    made = {each.variable for each in order if isinstance(each, ir.Let) and each.value.op == "empty"}
    for place, clone in enumerate(order):
        if not isinstance(clone, ir.Let) or clone.value not in made or ir.assigned_in(body) & made:
            continue
        pair = clone.variable, clone.value
        if not any(
            isinstance(each, ir.Store | ir.Reserve | ir.Apply) and each.buffer in pair for each in order[place:]
        ):
            return _without_clones(ir.substituted(ir.spliced(body, {clone: []}), {clone.variable: clone.value}))
        reserved = {each.extents for each in order if isinstance(each, ir.Reserve) and each.buffer is clone.value}
        if len(reserved) == 1:
            return _without_clones(ir.spliced(body, {clone: _copying(*pair, *reserved)}))
    return body


def _copying(copy: Expr, original: Expr, extents: tuple[Expr, ...]) -> list[Statement]:
    path = tuple(Subscript(variable("usize", "trip"), extent) for extent in extents)
    element = variable(copy.type[1:-1], "element")
    body: list[Statement] = [ir.Load(element, original, path), ir.Store(element, copy, path)]
    for position, extent in reversed(path):
        body = [ir.Loop(position, extent, body)]
    return [ir.Let(copy, zero(copy.type)), ir.Reserve(copy, extents), *body]
