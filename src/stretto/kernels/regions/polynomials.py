"""Multiplies out integers, which wrap, to see what is left of the difference of two."""

from collections import Counter

from stretto.kernels.regions import expressions
from stretto.kernels.regions.expressions import Expr, apply, constant
from stretto.kernels.vector.terms import WIDE

Polynomial = dict[tuple[Expr, ...], int]
"""Products of the parts that are no sums or products, each with its factor."""


def low_bits(value: Expr) -> Expr:
    """As a `u32`, which will do for an offset, since no buffer has 2³¹ elements."""
    if value.op in ("+", "-", "*") and value.type in WIDE:
        return apply(value.op, *map(low_bits, value.operands))
    if value.op == "cast" and value.type in WIDE and value.operands[0].type in WIDE:
        return low_bits(value.operands[0])
    return expressions.cast(value, "u32")


class Distances:
    def __init__(self) -> None:
        self._expanded: dict[Expr, Polynomial] = {}
        self._ranks: dict[Expr, int] = {}

    def between(self, first: Expr, second: Expr) -> Expr:
        """Without the terms that cancel."""
        terms = _sum(self._polynomial(second), self._polynomial(first), -1)
        parts = (expressions.product(factors, constant(first.type, count)) for factors, count in terms.items())
        return expressions.total(parts, expressions.zero(first.type))

    def _polynomial(self, value: Expr) -> Polynomial:
        if value not in self._expanded:
            self._expanded[value] = self._expansion(value)
        return self._expanded[value]

    def _expansion(self, value: Expr) -> Polynomial:
        if value.integer is not None:
            return {(): value.integer}
        if value.op not in ("+", "-", "*"):
            self._ranks[value] = len(self._ranks)
            return {(value,): 1}
        left, right = map(self._polynomial, value.operands)
        if value.op != "*":
            return _sum(left, right, 1 if value.op == "+" else -1)
        found = Counter[tuple[Expr, ...]]()
        for one, factor in left.items():
            for other, count in right.items():
                found[*sorted((*one, *other), key=self._ranks.__getitem__)] += factor * count
        return dict(found)


def _sum(left: Polynomial, right: Polynomial, sign: int) -> Polynomial:
    sums = {each: left.get(each, 0) + sign * right.get(each, 0) for each in left | right}
    return {each: count for each, count in sums.items() if count}
