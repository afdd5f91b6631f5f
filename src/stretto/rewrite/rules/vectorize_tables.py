"""Fill a row of a table of dynamic programming in SIMD lanes: alignments, edit distances, knapsacks.

    for j in 1..n { d[i][j] = (d[i - 1][j] + 1).min(d[i][j - 1] + 1); }
    ->    if kernel(&mut d, i, n).is_none() { the original }

The loop may also push its outputs, run backwards, or keep the best so far. A test such as `weight <= j` splits it in
two. Sound if each trip writes the next element, and reads no earlier output but the last. Where it takes the best of
that and others, the kernel guesses the row by a scan, checks every step against the guess, and goes on one by one from
where any differs.
"""

from collections.abc import Iterator

from stretto.kernels.vector import emission, fallbacks, in_place, recurrences, single, terms
from stretto.kernels.vector.trace import DependenceError
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax


def sites(function: Function) -> Iterator[Syntax]:
    for node in function.nodes:
        is_open = node.kind == "for_expression" and single.is_innermost(node) and fallbacks.is_untouched(function, node)
        if is_open and any(_fills(function, part) for part in node["body"].walk()):
            yield node


def _fills(function: Function, node: Syntax) -> bool:
    is_flag = node.kind == "index_expression" and node.role == "left" and function.type_of(node).name == "bool"
    return is_flag or in_place.is_stored(function, node) or function.is_standard_call(node, "push")


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    """Most loops are no kernels, so it gives a reason only for one that does get as far as its checks."""
    try:
        if (lifted := recurrences.lift(function, site)) is None:
            return []
        written = emission.write_recurrence(function, lifted)
    except DependenceError:
        raise
    except DeclinedError:
        return []
    if not lifted.is_pushed:
        return fallbacks.behind(function, site, written, lifted.assigned)
    return fallbacks.behind_pushes(
        function, site, written, lifted.trace.inputs.all[terms.root_of(lifted.target)].argument
    )
