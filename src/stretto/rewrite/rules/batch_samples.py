"""Take a loop's samples through its helpers in batches, so that each product with a vector becomes one of matrices.

    for x in samples {                      ->    let mut y_ahead = kernel(&samples, &w1, &w2);
        let h = relu(&layer(&w1, x));             for x in samples {
        let y = layer(&w2, &h);                       let y_ready = next_value(&mut y_ahead);
        ..                                            let y = y_ready, or else the original;
    }                                                 ..
                                                  }

Each outermost loop of the helpers must be such a product, or have no loop inside. Sound if they write only lists of
their own, each in one loop, and read nothing that the loop changes. Everything else in the loop stays, in its order.
From the batch on in which a sample would panic, the original runs.
"""

from collections.abc import Iterator

from stretto.kernels.batches import batch, emission
from stretto.kernels.vector import ahead, fallbacks, module
from stretto.kernels.vector.trace import DependenceError
from stretto.rewrite.rules import vectorize_reductions
from stretto.rust import edits
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact import library, tree, types
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax


def sites(function: Function) -> Iterator[Syntax]:
    """Later ones first, since they take in the earlier."""
    found = [node for node in function.nodes if _computes(function, node) and fallbacks.is_untouched(function, node)]
    for node in sorted(found, key=lambda node: (-node.end, node.start)):
        if (around := ahead.loops_around(function, node)) and not (around[0].counted or around[0].likely_length):
            yield node


def _computes(function: Function, node: Syntax) -> bool:
    call = node.children[0] if node.kind == "try_expression" or node.calls(*library.UNWRAPS) else node
    if not vectorize_reductions.calls_a_loop(function, call):
        return False
    given = function.type_of(node)
    return (given.argument() if given.name == "Vec" else given).name in types.NUMBERS


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    """Most calls in a loop are no kernels, so it gives a reason only for one that has a product."""
    around = ahead.loops_around(function, site)[0]
    try:
        lifted = batch.lift(function, site, around)
        written = emission.write(function, lifted)
    except DependenceError:
        raise
    except DeclinedError:
        return []
    stem = variable.name if (variable := function.variable_given(site)) else "value"
    source, ready = function.fresh_name(f"{stem}_ahead"), function.fresh_name(f"{stem}_ready")
    taking = f"let {ready} = {module.path_from(function)}::next_value(&mut {source});"
    starts, ends = fallbacks.ahead_of(function, [(around, taking)], source, written)
    if not lifted.replaced:
        return [*starts, *written.pinned, *fallbacks.taken_from(function, site, ready, []), *ends]
    return [*starts, *written.pinned, *_with_statements_inside(function, site, lifted.replaced[0], ready), *ends]


def _with_statements_inside(function: Function, site: Syntax, first: Syntax, ready: str) -> list[Replacement]:
    """The `let` of the site moves up, and takes the statements from `first` on into its fallback."""
    declaration, start, value = site.parent, tree.statement_of(first), function.fresh_name("ready")
    head, indent = function.source(declaration.start, site.outer_start), function.indent_at(declaration)
    return [
        edits.before(start, f"{head}if let Some({value}) = {ready} {{ {value} }} else {{\n{indent}"),
        Replacement(declaration.start, site.outer_start, ""),
        edits.after(site, f"\n{indent}}}"),
    ]
