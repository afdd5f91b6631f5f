"""Drops the statements that neither a result nor an effect comes from."""

from collections import defaultdict
from collections.abc import Iterable

from stretto.kernels.regions import ir
from stretto.kernels.regions.expressions import Expr
from stretto.kernels.regions.ir import Statement


def needed_by(statements: list[Statement], results: Iterable[Expr]) -> set[Expr]:
    """A buffer counts as a variable, which each store sets."""
    sources, pending = defaultdict[Expr, list[Expr]](list), list(results)

    def note(body: list[Statement], tests: list[Expr]) -> None:
        for each in body:
            read = [*tests, *ir.read_by(each)]
            if isinstance(each, ir.Assign):
                for own, value in zip(each.variables, each.values, strict=True):
                    sources[own] += [*tests, value]
            elif target := _set_by(each):
                sources[target] += read
            elif not ir.bodies_of(each):
                pending.extend(read)
            for inner in ir.bodies_of(each):
                note(inner, read)

    note(statements, [])
    needed: set[Expr] = set()
    for value in pending:
        pending += [source for own in value.variables - needed for source in sources.get(own, ())]
        needed |= value.variables
    return needed


def only(needed: set[Expr], statements: list[Statement]) -> list[Statement]:
    """A copy."""
    kept: list[Statement] = []
    for each in ir.copied(statements):
        for body in ir.bodies_of(each):
            body[:] = only(needed, body)
        if isinstance(each, ir.Assign):
            pairs = [pair for pair in zip(each.variables, each.values, strict=True) if pair[0] in needed]
            kept += [ir.Assign(*zip(*pairs, strict=True))] if pairs else []
        elif target := _set_by(each):
            kept += [each] * (target in needed)
        elif any(ir.bodies_of(each)) or not ir.bodies_of(each) or (isinstance(each, ir.Loop) and each.trips is None):
            kept.append(each)
    return kept


def pruned(statements: list[Statement], results: Iterable[Expr]) -> list[Statement]:
    return only(needed_by(statements, results), statements)


def lasting(statements: list[Statement]) -> set[Expr]:
    """The older variables and buffers that they change."""
    reserved = {each.buffer for each in ir.walk(statements) if isinstance(each, ir.Reserve)}
    return (ir.stored_in(statements) | ir.assigned_in(statements) | reserved) - ir.declared_in(statements)


def _set_by(statement: Statement) -> Expr | None:
    if isinstance(statement, ir.Let | ir.Load):
        return statement.variable
    return statement.buffer if isinstance(statement, ir.Store | ir.Reserve | ir.Apply) else None
