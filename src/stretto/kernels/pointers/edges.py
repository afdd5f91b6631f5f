"""Guesses how a test of indexes goes between the edges. The lender checks it, so a wrong guess only costs time."""

from collections.abc import Callable, Iterable, Sequence

from stretto.rust.exact import tree
from stretto.rust.exact.tree import Syntax

JUMPS = ("break_expression", "continue_expression")
Side = Sequence[Syntax]


def by_work(one: Side, other: Side) -> bool | None:
    """True for the first. The side that does not leave the loop, or else the one with more loops and elements."""
    weights = [
        (
            not any(each.kind in JUMPS for each in side),
            sum(each.kind in tree.LOOPS for each in _nodes(side)),
            sum(map(_is_element, _nodes(side))),
        )
        for side in (one, other)
    ]
    return None if weights[0] == weights[1] else weights[0] > weights[1]


def reaches_memory(side: Side) -> bool:
    return any(map(_is_element, _nodes(side)))


def by_movement(one: Side, other: Side, moves: Callable[[Syntax], bool]) -> bool:
    """A clamp or a mirror changes an index at the edges, and leaves it as it is between them."""
    if not other or other[0].kind == "if_expression":
        return False
    read = [
        [each for each in _nodes(side) if each.role != "left" or not each.parent.is_statement] for side in (one, other)
    ]
    first, second = ((any(map(moves, nodes)), -len(nodes)) for nodes in read)
    return first > second


def _nodes(side: Side) -> Iterable[Syntax]:
    return (node for statement in side for node in statement.walk())


def _is_element(node: Syntax) -> bool:
    if node.kind == "unary_expression" and node.name == "*":
        return node.parent.kind != "field_expression" or node["value"].kind == "method_call"
    return node.kind in ("index_expression", "call_expression")
