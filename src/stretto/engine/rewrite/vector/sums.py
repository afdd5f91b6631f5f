"""The plain sums, whose running totals nothing else sees, and what `--float relaxed` may do to them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from stretto.engine.rewrite.vector import terms
from stretto.engine.rewrite.vector.terms import Carried, Loop, Term
from stretto.engine.rewrite.vector.trace import Trace


class AddedProduct(NamedTuple):
    factors: tuple[Term, ...]
    is_fused: bool


def added_product(carried: Carried) -> AddedProduct | None:
    """If the step adds one product of floats to the total, and does nothing else."""
    step, current = carried.following, carried.current
    if not current.kind.is_float:
        return None
    if (step.op, step.text) == ("method", "mul_add") and step.operands[2] is current:
        return AddedProduct(step.operands[:2], is_fused=True)
    added = [each for each in step.operands if each is not current]
    is_sum = (step.op, step.text) == ("binary", "+") and len(added) == 1
    is_product = is_sum and (added[0].op, added[0].text) == ("binary", "*")
    return AddedProduct(added[0].operands, is_fused=False) if is_product else None


def are_plain(loop: Loop, checks: Sequence[Term]) -> bool:
    """Whether all that the loop carries are such sums. A compensated one reads its total back, and is not."""
    currents = {each.current for each in loop.carried}

    def is_free(term: Term) -> bool:
        return currents.isdisjoint(terms.reached([term]))

    def adds_to(current: Term, term: Term) -> bool:
        if term.op == "select":
            return is_free(term.operands[0]) and all(adds_to(current, side) for side in term.operands[1:])
        if term.op != "binary" or term.text not in ("+", "-"):
            return term is current
        left, right = term.operands
        if is_free(right):
            return adds_to(current, left)
        return term.text == "+" and is_free(left) and adds_to(current, right)

    # What an inner loop leaves hides what it has read.
    has_inner = any(
        term.op == "result" and term.home is loop for each in loop.carried for term in _parts(each.following)
    )
    return (
        not has_inner
        and all(map(is_free, checks))
        and all(adds_to(each.current, each.following) for each in loop.carried)
    )


@contextmanager
def fused(trace: Trace) -> Iterator[bool]:
    """While it lasts, a product that is added to a plain sum is not rounded first. Gives whether there is any."""
    steps = [(each, each.following) for loop in trace.loops if are_plain(loop, trace.checks) for each in loop.carried]
    # A product that is used twice may be one whose rounding error the loop is keeping track of.
    users = {term.key: term for term in terms.reached(each.following for loop in trace.loops for each in loop.carried)}
    uses = Counter(operand.key for term in users.values() for operand in term.operands)
    try:
        for each, following in steps:
            each.following = _fused(following, each.current, uses) if each.current.kind.is_float else following
        yield any(each.following is not following for each, following in steps)
    finally:
        for each, following in steps:
            each.following = following


def _fused(term: Term, current: Term, uses: Counter[bytes]) -> Term:
    if term is current:
        return term
    if term.op == "select":
        condition, *sides = term.operands
        chosen, otherwise = (_fused(side, current, uses) for side in sides)
        return term if [chosen, otherwise] == sides else terms.select(condition, chosen, otherwise)
    total, added = term.operands if current in _parts(term.operands[0]) else term.operands[::-1]
    so_far = _fused(total, current, uses)
    if added.op != "binary" or added.text != "*" or uses[added.key] > 1:
        return term if so_far is total else terms.binary(term.text, so_far, added)
    first, second = added.operands
    return terms.method(
        "mul_add", first if term.text == "+" else Term("unary", first.kind, (first,), "-"), second, so_far
    )


def _parts(term: Term) -> Iterator[Term]:
    return terms.reached([term])
