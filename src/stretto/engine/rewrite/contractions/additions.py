"""Reads a term as something plus a sum."""

from collections.abc import Callable
from typing import NamedTuple

from stretto.engine.rewrite.vector import terms
from stretto.engine.rewrite.vector.terms import Loop, Term


class Added(NamedTuple):
    loops: tuple[Loop, ...]
    value: Term
    """It is added once for each trip of the loops."""


def is_zero(term: Term) -> bool:
    return term.op == "literal" and term.kind.is_float and not term.text.strip("-0._")


def added_to(term: Term, is_base: Callable[[Term], bool]) -> Added | None:
    if term.op == "result":
        assert term.loop is not None
        carried = term.loop.carried[int(term.text)]
        step = added_to(carried.following, lambda each: each is carried.current) if is_base(carried.first) else None
        return step and Added((term.loop, *step.loops), step.value)
    if (term.op, term.text) == ("method", "mul_add") and is_base(term.operands[2]):
        return Added((), terms.binary("*", *term.operands[:2]))
    if term.op != "binary" or term.text not in ("+", "-"):
        return None
    left, right = term.operands
    if is_base(left):
        return Added((), right if term.text == "+" else Term("unary", right.kind, (right,), "-"))
    return Added((), left) if term.text == "+" and is_base(right) else None
