"""Takes a nest that visits each pair once and updates both, as forces are often summed, as two that update one each.

An element gets all its updates as the later of a pair before any as the earlier, or the other way round. So the two
nests keep the order of its sum, at the price of working out each pair twice.
"""

from functools import partial, reduce

from stretto.kernels.regions import expressions, ir, liveness
from stretto.kernels.regions.expressions import NONE, Expr, apply, cast, variable
from stretto.kernels.regions.ir import Statement
from stretto.kernels.regions.linear import Linear, linear


def split(loop: ir.Loop) -> list[Statement] | None:
    inner = [each for each in loop.body if isinstance(each, ir.Loop) and ir.has([each], ir.Store)]
    moving, stored = ir.declared_in([loop]), liveness.lasting([loop])
    if len(inner) != 1 or inner[0].trips is None or loop.trips is None or ir.stored_in([loop]) != stored:
        return None
    pairs, accesses = inner[0], [each for each in ir.accesses_in([loop]) if each.buffer in stored]
    forms = {each: linear(each.path[0].at, moving) for each in accesses}
    others = [each for each, form in forms.items() if form and pairs.position in form.strides]
    owns, partners = ({_key(forms[each]) for each in accesses if (each in others) == side} for side in (False, True))
    if len(owns) != 1 or len(partners) != 1 or not ir.has(others, ir.Store):
        return None
    own, partner = forms[next(each for each in accesses if each not in others)], others[0].path[0].at
    is_later = _is_partner_later(own, forms[others[0]], loop.position, pairs)
    for_owns = _keeping(loop, [each for each in accesses if each not in others], accesses)
    for_partners = _keeping(loop, others, accesses)
    if is_later is None or for_owns is None or for_partners is None:
        return None
    gathering = _by_partner(for_partners, pairs.position, partner)
    if gathering is None:
        return None
    return [gathering, for_owns] if is_later else [for_owns, gathering]


def _key(form: Linear | None) -> object:
    return form and (frozenset(form.strides.items()), frozenset(form.others.items()), form.offset)


def _is_partner_later(own: Linear | None, partner: Linear | None, outer: Expr, pairs: ir.Loop) -> bool | None:
    """None unless the two are `i` and a `j` that starts above it, or that stays below it."""
    one = expressions.constant("i32", 1)
    if own is None or partner is None or own.strides != {outer: one} or own.others != partner.others:
        return None
    if partner.strides == {outer: one, pairs.position: one}:
        return True if partner.offset > own.offset else None
    assert pairs.trips is not None
    is_below = partner.strides == {pairs.position: one} and _key(linear(pairs.trips, {outer})) == _key(
        own._replace(others={}, offset=own.offset - partner.offset)
    )
    return False if is_below else None


def _keeping(loop: ir.Loop, kept: list[ir.Load | ir.Store], accesses: list[ir.Load | ir.Store]) -> ir.Loop | None:
    """None if they need what the other accesses load."""
    dropped = [each for each in accesses if each not in kept]
    found = liveness.pruned(ir.without([loop], dropped.__contains__), liveness.lasting([loop]))
    is_whole = ir.used_in(found).isdisjoint(ir.declared_in(dropped))
    return found[0] if is_whole and found and isinstance(found[0], ir.Loop) else None


def _by_partner(loop: ir.Loop, position: Expr, partner: Expr) -> ir.Loop | None:
    """For each element, the outer loop, with only the inner trip that has it as the partner."""
    place = next(n for n, each in enumerate(loop.body) if isinstance(each, ir.Loop) and each.position is position)
    lead, pairs = loop.body[:place], loop.body[place]
    assert isinstance(pairs, ir.Loop) and pairs.trips is not None
    extents = dict.fromkeys(each.path[0].extent for each in ir.walk([pairs]) if isinstance(each, ir.Store))
    count = reduce(partial(apply, "max"), extents)
    if not ir.is_closed([pairs]) or ir.has(lead, ir.Loop) or not count.variables.isdisjoint(ir.declared_in([loop])):
        return None
    # An element below the first partner gives a trip that is far too high.
    element, first = variable("usize", "element"), expressions.substituted(partner, {position: NONE})
    trip = cast(cast(apply("-", element, first), "u32"), "usize")
    body = ir.changed(pairs.body, lambda each: expressions.replaced(each, {partner: element, position: trip}))
    guarded = ir.If(apply("<", trip, pairs.trips), body)
    return ir.renewed_loop(ir.Loop(element, count, [ir.Loop(loop.position, loop.trips, [*lead, guarded])]))
