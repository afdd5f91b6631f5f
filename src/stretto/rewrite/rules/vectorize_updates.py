"""Run a nest that accumulates into a list in SIMD lanes, with each output in a register until it is complete.

    for i in 0..n { for k in 0..m { for j in 0..p { c[i][j] += a[i][k] * b[k][j]; } } }
    ->    if kernel(&mut c, &a, &b).is_none() { the original }

The loops may come in any order, and several over the same outputs are fused. Sound if the nest does nothing else, and
no output reads or writes another's element. The kernel writes nothing until every check has passed.
"""

from collections.abc import Iterator

from stretto.kernels.vector import emission, fallbacks, in_place
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact import tree
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax


def sites(function: Function) -> Iterator[Syntax]:
    for node in function.nodes:
        if _is_nest(function, node) and fallbacks.is_untouched(function, node):
            yield node


def _is_nest(function: Function, node: Syntax) -> bool:
    if node.kind not in tree.LOOPS or not node.is_statement:
        return False
    inside = list(node["body"].walk())
    has_loop = any(part.kind in tree.LOOPS or part.calls("for_each") for part in inside)
    lends = any(part.name == "&mut" and part.role == "argument" for part in inside)
    return lends or (has_loop and any(in_place.is_stored(function, part) for part in inside))


def rewrite(function: Function, nest: Syntax) -> list[Replacement]:
    try:
        if (kernel := in_place.lift(function, nest)) is None:
            return []
        written = emission.write(function, kernel, tree.statement_of(nest))
    except DeclinedError:
        has_inner = any(inner is not nest and _is_nest(function, inner) for inner in nest.walk())
        if has_inner or not any(in_place.is_stored(function, part) for part in nest.walk()):
            return []
        raise
    return fallbacks.behind(function, nest, written, [])
