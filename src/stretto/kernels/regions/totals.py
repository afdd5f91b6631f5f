"""What in a loop hangs on its running totals, and whether those can be taken in stretches."""

from stretto.kernels.regions import expressions, ir
from stretto.kernels.regions.builder import JOINED
from stretto.kernels.regions.expressions import Expr, apply, constant
from stretto.kernels.regions.ir import Statement
from stretto.rust.exact import types


def fed_by(totals: set[Expr], body: list[Statement]) -> set[Expr]:
    """With them, the variables whose values come from theirs."""
    found, size = set(totals), 0
    while size < (size := len(found)):
        for each in ir.walk(body):
            if isinstance(each, ir.Assign):
                pairs = zip(each.variables, each.values, strict=True)
                found |= {own for own, value in pairs if not value.variables.isdisjoint(found)}
            elif isinstance(each, ir.Let | ir.Load) and touches(each, found):
                found.add(each.variable)
    return found


def touches(statement: Statement, totals: set[Expr]) -> bool:
    own = [statement]
    return not totals.isdisjoint(ir.declared_in(own) | ir.assigned_in(own) | ir.used_in(own))


def statements_of(totals: set[Expr], body: list[Statement]) -> list[Statement]:
    """Those that touch the totals, or anything else that such a statement sets."""
    found, size = set(totals), 0
    while size < (size := len(found)):
        touching = [each for each in body if touches(each, found)]
        found |= ir.assigned_in(touching) | ir.declared_in(touching)
    return [each for each in body if touches(each, found)]


def way_of(total: Expr, body: list[Statement]) -> str | None:
    """The one operation by which other values join this total, if nothing else reads it and any grouping will do."""
    totals, ways = fed_by({total}, body), set[str | None]()
    if totals - ir.declared_in(body) != {total}:
        return None
    for each in ir.walk(body):
        if isinstance(each, ir.Let | ir.Assign):
            targets = each.variables if isinstance(each, ir.Assign) else (each.variable,)
            for own, value in zip(targets, ir.read_by(each), strict=True):
                is_placeholder = isinstance(each, ir.Let) and own.text == JOINED
                ways |= _ways_in(value, totals) if own in totals and not is_placeholder else set()
        elif any(not value.variables.isdisjoint(totals) for value in ir.read_by(each)):
            return None
    way = ways.pop() if len(ways) == 1 else None
    return None if (way == "+" and total.is_float) or (way not in ("|", "&") and total.type == "bool") else way


def neutral(way: str, kind: str) -> Expr:
    if kind in types.FLOATS:
        return constant(kind, f"{kind}::{ {'>': 'NEG_INFINITY', '<': 'INFINITY'}.get(way, 'NAN') }")
    if way in ("+", "|", "&"):
        return apply("not", expressions.zero(kind)) if way == "&" else expressions.zero(kind)
    return expressions.limit(kind, is_greatest=way in ("<", "min"))


def joined(way: str, total: Expr, part: Expr) -> Expr:
    return apply("select", apply(way, part, total), part, total) if way in ("<", ">") else apply(way, total, part)


def _ways_in(value: Expr, totals: set[Expr]) -> set[str | None]:
    if value in totals:
        return set()
    fed = [each for each in value.operands if not each.variables.isdisjoint(totals)]
    if value.op in ("+", "min", "max", "|", "&") and len(fed) == 1:
        return {value.op, *_ways_in(fed[0], totals)}
    if value.op != "select":
        return {None}
    test, chosen, otherwise = value.operands
    if test not in fed and chosen is expressions.TRUE:
        return {"|", *_ways_in(otherwise, totals)}
    if test not in fed:
        return _ways_in(chosen, totals) | _ways_in(otherwise, totals)
    turned = {"<": ">", ">": "<"}.get(test.op) if test.operands == (otherwise, chosen) else None
    way = test.op if test.operands == (chosen, otherwise) else turned
    return {way, *_ways_in(otherwise, totals)} if way in ("<", ">") and chosen not in fed else {None}
