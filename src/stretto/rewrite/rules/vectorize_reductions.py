"""Compute an inner loop's result for many outputs at once, in SIMD lanes, ahead of the loops that use it.

    for j in 0..n {                           ->    let mut sums = kernel(&a, &b);
        let mut t = 0.0;                            for j in 0..n {
        for k in 0..m { t += a[k] * b[k][j]; }          let sum = next_value(&mut sums);
        out.push(t);                                    let mut t = 0.0;
    }                                                   if let Some(ready) = sum { t = ready; } else { the original }
                                                        out.push(t);
                                                    }

The inner loop may be an iterator chain, or lie in a helper. Sound if it changes only its own variables, is equally long
for every output, and reads nothing that the loops around it change. Everything else in those loops stays, in its order.
"""

from collections.abc import Iterator

from stretto.kernels.vector import ahead, emission, fallbacks, module, streams
from stretto.kernels.vector.ahead import Around
from stretto.kernels.vector.kernel import Kernel
from stretto.rust import edits
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact import library, tree, types, uses
from stretto.rust.exact.counting import counting
from stretto.rust.exact.function import Function, analysed
from stretto.rust.exact.scopes import Binding
from stretto.rust.exact.tree import Syntax


def sites(function: Function) -> Iterator[Syntax]:
    """Outer ones first. Later ones come before earlier ones, since they may need to run those too."""
    found = [node for node in function.nodes if reduces(function, node) and not fallbacks.holds(function, node)]
    for node in sorted(found, key=lambda node: (-node.end, node.start)):
        if not module.is_mentioned(node) and ahead.loops_around(function, node):
            yield node


def reduces(function: Function, node: Syntax) -> bool:
    if node.kind in tree.LOOPS:
        counted = counting(function, node)
        written = (use for use in node.walk() if uses.mode(function, use) == "write" and function.binding(use))
        outer = set(function.free_variables(node)) - {counted.counter if counted else None}
        return any(function.binding(use) in outer and function.type_of(use).name in types.NUMBERS for use in written)
    if node.kind == "try_expression" or node.calls(*library.UNWRAPS):
        return calls_a_loop(function, node.children[0]) and function.type_of(node).name in types.NUMBERS
    return node.calls(*streams.REDUCTIONS[:3]) or (
        calls_a_loop(function, node) and function.type_of(node).name in types.NUMBERS
    )


def calls_a_loop(function: Function, node: Syntax, depth: int = 2) -> bool:
    callees = function.type_of.callees(node) if node.kind in ("call_expression", "method_call") else []
    if len(callees) != 1 or not callees[0].is_users or callees[0].node.has_error:
        return False
    helper = analysed(function.package, callees[0])
    return any(
        part.kind in tree.LOOPS or part.calls(*streams.REDUCTIONS) or (depth and calls_a_loop(helper, part, depth - 1))
        for part in helper.nodes
    )


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    around = ahead.loops_around(function, site)
    while True:
        try:
            return _rewritten(function, site, around, *ahead.lift(function, site, around))
        except DeclinedError:
            if len(around) == 1:
                if any(inner is not site and reduces(function, inner) for inner in site.walk()):
                    return []  # the inner one has its turn
                raise
            around = around[:1]


def _only_pushed_onto(function: Function, loop: Syntax, site: Syntax, assigned: list[Binding]) -> Syntax | None:
    """The list, if the loop is over a range and does nothing but push the site's result onto it."""
    if loop.kind != "for_expression" or loop["value"].kind != "range_expression" or loop["value"].has_parentheses:
        return None
    *earlier, push = tree.statements(loop["body"])
    if not function.is_standard_call(push, "push") or len(push.arguments) != 1:
        return None
    (value,), pushed = push.arguments, push["receiver"]
    total, owner = function.binding(value), function.binding(pushed)
    if owner is None or loop.holds(owner.node) or function.type_of(pushed).referent.name != "Vec":
        return None
    if not earlier:
        return pushed if value is site else None
    if total is None or total.value is None or total.value.parent is not earlier[0]:
        return None
    is_named = total.value is site and len(earlier) == 1
    is_summed = total.value.kind in ("float_literal", "integer_literal") and earlier[1:] == [site]
    return pushed if is_named or (is_summed and assigned == [total]) else None


def _rewritten(
    function: Function, site: Syntax, around: list[Around], kernel: Kernel, assigned: list[Binding]
) -> list[Replacement]:
    statement = tree.statement_of(around[-1].node)
    written, path = emission.write(function, kernel, statement), module.path_from(function)
    stem = assigned[0].name if len(assigned) == 1 else "sum"
    source, ready = function.fresh_name(f"{stem}_ahead"), function.fresh_name(f"{stem}_ready")
    openings = [f"let {ready} = {path}::next_value(&mut {source});", f"{path}::next_row(&mut {source});"]
    starts, ends = fallbacks.ahead_of(function, list(zip(around, openings, strict=False)), source, written)
    is_blocked = frozenset([emission.BLOCKED]) in written.definitions
    if is_blocked and (pushed := _only_pushed_onto(function, around[0].node, site, assigned)) is not None:
        lent = pushed.text if function.type_of(pushed).is_reference else f"&mut {pushed.text}"
        starts.append(edits.before(around[0].source, f"{path}::push_ready("))
        ends.insert(0, edits.after(around[0].source, f", &mut {source}, {lent})"))
    return [*starts, *written.pinned, *fallbacks.taken_from(function, site, ready, assigned), *ends]
