"""Leaves out of a trip the work that only its occasional output needs, such as a loss that is printed now and then."""

from functools import partial, reduce

from stretto.kernels.regions import expressions, ir, liveness
from stretto.kernels.regions.expressions import ONE, Expr, apply
from stretto.kernels.regions.ir import Statement


def with_occasions(loop: ir.Loop) -> list[Statement]:
    """Its body."""
    inside, lasting = ir.declared_in(loop.body), liveness.lasting(loop.body)
    occasional = [each for each in loop.body if isinstance(each, ir.If) and _is_occasional(each, inside)]
    tests = [each.condition for each in occasional]
    usual = [own for each in loop.body for own in (ir.bodies_of(each)[1] if each in occasional else [each])]
    # What the loop only leaves behind is needed from its last trip alone.
    if unread := {each for each in lasting if not each.is_buffer} - ir.used_in(loop.body) - _set_on_leaving(loop):
        tests += [each.variable for each in loop.body if isinstance(each, ir.Pause)]
        tests += [apply("==", apply("+", loop.position, ONE), loop.trips)] if loop.trips else []
    if not tests:
        return loop.body
    needed = liveness.needed_by(usual, lasting - unread)
    is_due = reduce(partial(apply, "|"), tests, expressions.FALSE)
    return [each if each in occasional else _in_two_forms(each, needed, is_due) for each in loop.body]


def _set_on_leaving(loop: ir.Loop) -> set[Expr]:
    return ir.assigned_in(each for each in loop.body if not isinstance(each, ir.Assign))


def _is_occasional(choice: ir.If, inside: set[Expr]) -> bool:
    """Whether it does next to nothing unless a test holds, which can be made as the trip begins."""
    return choice.condition.variables.isdisjoint(inside) and all(isinstance(own, ir.Assign) for own in choice.otherwise)


def _in_two_forms(statement: Statement, needed: set[Expr], is_due: Expr) -> Statement:
    lean = liveness.only(needed, [statement])
    if not ir.has([statement], ir.Loop) or _size(lean) == _size([statement]):
        return statement
    return ir.If(is_due, [statement], ir.renewed(lean))


def _size(statements: list[Statement]) -> int:
    assigned = (own for each in ir.walk(statements) if isinstance(each, ir.Assign) for own in each.variables)
    return len(ir.accesses_in(statements)) + sum(each.is_float for each in assigned)
