"""How an index moves from lane to lane or from trip to trip, where that is not by one."""

from stretto.kernels.vector import terms
from stretto.kernels.vector.terms import Loop, Term

MOST_SHUFFLED = 4
"""Past this stride, shuffling whole vectors saves too little."""


def stride_of(index: Term, loop: Loop) -> Term | None:
    """The factor, if the index is one times the loop's position plus something that stays the same, unless it wraps."""
    moving = [operand for operand in index.operands if loop in operand.depends]
    if index.kind.name not in terms.WIDE or len(moving) != 1:
        return None
    if (index.op, index.text) == ("binary", "*"):
        factor = next(operand for operand in index.operands if operand is not moving[0])
        return factor if not factor.depends and terms.steps_by_one(moving[0], loop) else None
    return stride_of(moving[0], loop) if terms.passes_on(index, moving[0]) else None


def steps_back_by_one(index: Term, loop: Loop) -> bool:
    """Whether it is something that stays the same less the loop's position, unless it wraps."""
    moving = [operand for operand in index.operands if loop in operand.depends]
    if index.kind.name not in terms.WIDE or len(moving) != 1:
        return False
    if terms.passes_on(index, moving[0]):
        return steps_back_by_one(moving[0], loop)
    return (index.op, index.text) == ("binary", "-") and terms.steps_by_one(moving[0], loop)


def is_shuffled(stride: Term) -> bool:
    return 0 < (literal_of(stride) or 0) <= MOST_SHUFFLED


def has_known_reach(load: Term) -> bool:
    """Whether its list, and its index on any trip, can be worked out before the loops."""
    sequence, index = load.operands
    moving = (term for term in terms.reached([index]) if term.depends)
    is_plain = all(term.op in ("position", "binary", "cast") and term.text != "%" for term in moving)
    return is_plain and not sequence.depends and not any(loop.trips.depends for loop in index.depends)


def is_at_least(trips: Term, least: int) -> bool:
    """For all that is known before it runs."""
    return (literal_of(trips) or least) >= least


def literal_of(term: Term) -> int | None:
    if term.op == "checked" and term.text == "nonzero":
        return literal_of(term.operands[0])
    if term.op == "trips" and term.operands[0].is_zero:
        return literal_of(term.operands[1])
    return int(term.text) if term.op == "literal" and term.text.isdigit() else None
