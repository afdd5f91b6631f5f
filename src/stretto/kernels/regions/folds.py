"""Takes the totals out of a loop whose trips are otherwise independent, as when a sweep also finds its largest change.

The trips leave their parts in a list, and a second loop folds those in their order.
"""

from stretto.kernels.regions import expressions, ir, liveness, own_lists, totals
from stretto.kernels.regions.builder import JOINED
from stretto.kernels.regions.expressions import Expr, apply, constant, variable
from stretto.kernels.regions.ir import Statement, Subscript

_PARTS = "(parts)"
_CHUNK = 64


def split(loop: ir.Loop) -> list[Statement] | None:
    """The lists, the loop without its totals, and the fold. None unless a total only ever goes into totals."""
    carried = ir.assigned_in(loop.body) - ir.declared_in(loop.body)
    if loop.trips is None or not carried or ir.jumps_out(loop.body):
        return None
    is_free = all(totals.way_of(each, loop.body) for each in carried)
    body = [own for each in ir.substituted(loop.body, {}) for own in _with_inner_split(each, carried, loop, is_free)]
    if is_free and (partial := _of_partial_totals(loop, body, carried)) is not None:
        return partial
    axis = ir.Axis(loop.position, loop.trips)
    if (private := own_lists.as_rows(axis, body, ir.declared_in(body) | carried | {loop.position})) is None:
        return None
    before, body = private
    fed = totals.fed_by(carried, body)
    body = [own for each in body for own in _with_totals_after(each, fed)]
    folding = totals.statements_of(carried, body)
    rest = [each for each in body if each not in folding]
    # What the fold reads must be as it was then. The parts of an inner loop are written only once.
    is_steady = {each for each in ir.loaded_in(folding) if each.text != _PARTS}.isdisjoint(ir.stored_in(rest))
    if ir.has(folding, ir.Store, ir.Print, ir.Reserve) or not is_steady:
        return None
    made = ir.declared_in(rest)
    read = [value for each in ir.walk(folding) for value in ir.read_by(each)]
    parts = dict.fromkeys(part for value in read for part in _parts_of(value, made, ir.declared_in(folding) | carried))
    if any(each.is_buffer for each in parts) or not (parts or ir.has(rest, ir.Store)):
        return None
    return before + _through_lists(loop, rest, list(parts), folding)


def apart(loop: ir.Loop) -> list[Statement] | None:
    """The loop twice: once for its stores, and once for its totals. None if either needs the other."""
    lasting = liveness.lasting([loop])
    buffers = {each for each in lasting if each.is_buffer}
    # The first makes the checks for both, unless one may be all that ends a loop.
    is_endless = any(isinstance(each, ir.Loop) and each.trips is None for each in ir.walk([loop]))
    unchecked = ir.without([loop], lambda each: isinstance(each, ir.Check) and not is_endless)
    for_stores, for_totals = liveness.needed_by([loop], buffers), liveness.needed_by(unchecked, lasting - buffers)
    if (
        buffers in (set(), lasting)
        or not for_stores.isdisjoint(lasting - buffers)
        or not for_totals.isdisjoint(buffers)
    ):
        return None
    return [*liveness.only(for_stores, [loop]), *ir.renewed(liveness.only(for_totals, unchecked))]


def in_chunks(loop: ir.Loop) -> list[Statement] | None:
    """As `split`, for a loop that has nothing but totals, which can be taken in stretches."""
    carried = liveness.lasting([loop])
    if loop.trips is None or not carried or ir.has(loop.body, ir.Store, ir.Loop, ir.Print, ir.Pause, ir.Reserve):
        return None
    if ir.jumps_out(loop.body) or not all(totals.way_of(each, loop.body) for each in carried):
        return None
    order, size = tuple(each for each in _assigned(loop.body) if each in carried), constant("usize", _CHUNK)
    chunk, within = variable("usize", "chunk"), variable("usize", "trip")
    own, first = {each: variable(each.type, each.text) for each in order}, apply("*", chunk, size)
    inner = ir.substituted(loop.body, own | {loop.position: apply("+", first, within)})
    body: list[Statement] = [
        *(ir.Let(own[each], each) for each in order),
        ir.Loop(within, apply("min", size, apply("-", loop.trips, first)), inner),
        ir.Assign(order, tuple(own.values())),
    ]
    chunks = apply("/", apply("+", loop.trips, constant("usize", _CHUNK - 1)), size)
    return _of_partial_totals(ir.Loop(chunk, chunks, body), body, carried)


def _assigned(body: list[Statement]) -> dict[Expr, None]:
    return {own: None for each in ir.walk(body) if isinstance(each, ir.Assign) for own in each.variables}


def _with_totals_after(choice: Statement, fed: set[Expr]) -> list[Statement]:
    """An `if` whose branches end by adding to totals becomes one that leaves the parts, and one that adds them."""
    if not isinstance(choice, ir.If) or not choice.condition.variables.isdisjoint(fed):
        return [choice]
    ends = [body[-1] if body else ir.Assign((), ()) for body in ir.bodies_of(choice)]
    leads = [body[:-1] for body in ir.bodies_of(choice)]
    if not all(isinstance(each, ir.Assign) for each in ends) or any(
        totals.touches(own, fed) for each in leads for own in each
    ):
        return [choice]
    starts, adding = list[Statement](), list[list[Statement]]()
    for lead, end in zip(leads, ends, strict=True):
        assert isinstance(end, ir.Assign)
        pairs = dict(zip(end.variables, end.values, strict=True))
        added = {own: pairs.pop(own) for own in end.variables if own in fed}
        parts = (part for value in added.values() for part in _parts_of(value, ir.declared_in(lead), fed))
        kept = {part: variable(part.type, JOINED) for part in parts}
        starts += [ir.Let(own, expressions.zero(own.type)) for own in kept.values()]
        lead.append(ir.Assign((*pairs, *kept.values()), (*pairs.values(), *kept)))
        adding.append([ir.Assign(tuple(added), tuple(expressions.replaced(each, kept) for each in added.values()))])
    return (
        [*starts, ir.If(choice.condition, *leads), ir.If(choice.condition, *adding)]
        if totals.touches(choice, fed)
        else [choice]
    )


def _with_inner_split(statement: Statement, carried: set[Expr], outer: ir.Loop, is_free: bool) -> list[Statement]:
    if not isinstance(statement, ir.Loop) or not totals.touches(statement, totals.fed_by(carried, outer.body)):
        return [statement]
    if statement.trips is None or not statement.trips.variables.isdisjoint(ir.declared_in([outer])):
        return [statement]
    shares_lists = ir.has([statement], ir.Store) or not ir.loaded_in([statement]).isdisjoint(ir.stored_in(outer.body))
    # All pairs would leave far more parts than there is data.
    offsets = (ir.offset_of(each.path).variables for each in ir.accesses_in([statement]))
    has_own_data = any(statement.position in each and outer.position in each for each in offsets)
    is_table = has_own_data or not ir.loaded_in([statement]).isdisjoint(ir.declared_in(outer.body))
    is_worth_it = shares_lists and is_table and (not is_free or ir.has([statement], ir.Store))
    *first, last = (split(statement) if is_worth_it else None) or [statement]
    is_long = is_free and isinstance(last, ir.Loop) and (statement.trips.integer or _CHUNK + 1) > _CHUNK
    return [*first, *((is_long and isinstance(last, ir.Loop) and in_chunks(last)) or [last])]


def _of_partial_totals(loop: ir.Loop, body: list[Statement], carried: set[Expr]) -> list[Statement] | None:
    """Where the grouping does not matter, each trip has a total of its own."""
    *rest, last = body
    if not isinstance(last, ir.Assign) or set(last.variables) != carried or not ir.has(rest, ir.Loop):
        return None
    ways = {own: way for own in last.variables if (way := totals.way_of(own, body))}
    if ways.keys() != carried or not carried.isdisjoint(ir.assigned_in(rest)):
        return None
    starts = {own: totals.neutral(way, own.type) for own, way in ways.items()}
    parts = [expressions.substituted(each, starts) for each in last.values]
    joined = tuple(totals.joined(way, own, part) for (own, way), part in zip(ways.items(), parts, strict=True))
    return _through_lists(loop, ir.substituted(rest, starts), parts, [ir.Assign(last.variables, joined)])


def _through_lists(
    loop: ir.Loop, rest: list[Statement], parts: list[Expr], folding: list[Statement]
) -> list[Statement]:
    assert loop.trips is not None
    lists = {part: variable(f"[{part.type}]", _PARTS) for part in parts}
    loaded, path = {part: variable(part.type, "part") for part in parts}, (Subscript(loop.position, loop.trips),)
    fold: list[Statement] = [ir.Load(loaded[part], own, path) for part, own in lists.items()]
    fold += ir.changed(folding, lambda value: expressions.replaced(value, loaded))
    return [
        *(ir.Let(own, expressions.zero(own.type)) for own in lists.values()),
        *(ir.Reserve(own, (loop.trips,)) for own in lists.values()),
        ir.Loop(loop.position, loop.trips, [*rest, *(ir.Store(part, own, path) for part, own in lists.items())]),
        *ir.substituted([ir.Loop(loop.position, loop.trips, fold)], {loop.position: variable("usize", "trip")}),
    ]


def _parts_of(value: Expr, made: set[Expr], folded: set[Expr]) -> list[Expr]:
    """The largest that the first loop can work out, and the fold cannot."""
    if value.variables.isdisjoint(made):
        return []
    if value.variables.isdisjoint(folded):
        return [value]
    return [part for each in value.operands for part in _parts_of(each, made, folded)]
