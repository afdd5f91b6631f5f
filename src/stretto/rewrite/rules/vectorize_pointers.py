"""Run a nest of C's, over raw pointers, in SIMD lanes.

    while i < n { .. while k < n { sum += *a.offset((i * n + k) as isize) * ..; k += 1; } *c.offset(..) = sum; i += 1; }
    ->    if kernel(c, a, b, i, n).is_none() { the original }

The kernel is that of `vectorize_updates`, over slices that end where the loops do. Counters and pointers may move by
any fixed step, and data may lie in structs, statics, arrays and tables of rows. Where taps are skipped or clamped at
the edges, the kernel takes the trips between them, from within the loop. Sound if every trip reaches the same elements
whatever the data, no pointer can lead to the variables that the nest assigns, and nothing but its counters is read
afterwards. Where memory that is written overlaps the rest, sizes included, or an index would wrap, the original runs.
"""

from collections.abc import Iterator

from stretto.kernels.pointers import calls, lending, liveness, loops
from stretto.kernels.pointers.lending import Lender
from stretto.kernels.pointers.loops import Nest
from stretto.kernels.pointers.safe_nest import SafeNest
from stretto.kernels.pointers.slices import Slices
from stretto.kernels.pointers.values import Whole
from stretto.kernels.vector import emission, fallbacks, in_place, module, printing
from stretto.kernels.vector.emission import Written
from stretto.rust import edits, prelude
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact import tree
from stretto.rust.exact.declarations import Declarations
from stretto.rust.exact.function import Function
from stretto.rust.exact.items import FileDeclarations
from stretto.rust.exact.tree import Syntax

_LOOPS = ("while_expression", "loop_expression")


def sites(function: Function) -> Iterator[Syntax]:
    return (node for node in function.nodes if _is_nest(function, node) and fallbacks.is_untouched(function, node))


def _is_nest(function: Function, node: Syntax) -> bool:
    """Either the inner loop or the store may be a helper's."""
    if node.kind not in _LOOPS or not node.is_statement:
        return False
    if "unsafe" not in function.item.modifiers and all(each.kind != "unsafe_block" for each in node.ancestors()):
        return False
    own = [*node["body"].walk()]
    helpers = filter(None, (calls.helper_of(function, each) for each in own))
    called = [each for helper in helpers for each in helper.nodes]
    if any(each.kind in _LOOPS for each in own):
        return any(map(_is_store, (*own, *called)))
    return any(map(_is_store, own)) and any(each.kind in _LOOPS for each in called)


def _is_store(node: Syntax) -> bool:
    if node.role != "left" or not liveness.is_assignment(node.parent):
        return False
    if node.kind == "field_expression":
        return node["value"].kind == "index_expression" or any(each.calls("offset", "add") for each in node.walk())
    return node.name == "*" or node.kind == "index_expression"


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    try:
        return _rewritten(function, site)
    except DeclinedError:
        if any(inner is not site and _is_nest(function, inner) for inner in site.walk()):
            return []
        raise


def _rewritten(function: Function, site: Syntax) -> list[Replacement]:
    if function.package.checks_overflow:
        raise DeclinedError("its integer arithmetic is checked for overflow, and a kernel's is not")
    nest = loops.translated(function, site)
    slices = Slices(nest.record)
    if not _is_partial(function, nest, slices):
        return fallbacks.behind(function, site, _written(function, nest, slices, None), [])
    if site.kind != "while_expression":
        raise DeclinedError("it has edges, or counters that are needed later, and no test at its top")
    is_ahead = function.fresh_name("is_ahead")
    return _within(function, nest, _written(function, nest, slices, is_ahead), is_ahead)


def _is_partial(function: Function, nest: Nest, slices: Slices) -> bool:
    """Whether the kernel must be called from within the loop, and move its counters on."""
    guarded = {position for each in nest.record.guards for position in each.positions}
    if guarded & (slices.axes - {nest.position}):
        raise DeclinedError("an inner loop over its outputs has edges")
    needed = [each for each in liveness.changed_in(function, nest.nest) if not liveness.is_spent_by(each, nest.nest)]
    is_partial = bool(needed) or nest.position in guarded
    for each in liveness.changed_in(function, nest.nest) if is_partial else ():
        if each not in nest.counters and (each in needed or not liveness.is_renewed_by(each, nest.nest)):
            raise DeclinedError(f"`{each.name}` is needed after the loop, or on a later trip")
    return is_partial


def _written(function: Function, nest: Nest, slices: Slices, is_ahead: str | None) -> Written:
    name, path = module.kernel_name(function), module.path_from(function)
    safe = SafeNest(nest.record, slices)
    file = FileDeclarations(safe.function(f"{name}_lent").encode())
    over_slices = Function(Declarations({"": file}, checks_overflow=False), file.functions[0])
    if (kernel := in_place.lift(over_slices, tree.statements(over_slices.root["body"])[0])) is None:
        raise DeclinedError("it writes to no element")
    inner = emission.write(over_slices, kernel)
    call = inner.call.replace(f"{prelude.KERNEL_MODULE}::", "").replace(module.ONE_THREAD, "threads")
    lender = Lender(nest, slices, safe, call, is_partial=is_ahead is not None)
    arguments = ", ".join([*lender.arguments, *[f"&mut {is_ahead}"] * bool(is_ahead), f"{path}::{module.ONE_THREAD}"])
    definitions = {
        rules: f"{lending.with_lent_rows(text)}\n\n{lender.definition(name)}"
        for rules, text in inner.definitions.items()
    }
    return Written(f"{path}::{name}({arguments})", definitions, [])


def _within(function: Function, nest: Nest, written: Written, is_ahead: str) -> list[Replacement]:
    """The loop's body becomes the `else` of the call. So all trips keep their order, whatever the edges touch."""
    body, indent, results, moves = nest.nest["body"], function.indent_at(nest.nest), [], ""
    for counter, value in nest.counters.items():
        name, is_number = counter.node.text, isinstance(value, Whole)
        results.append(result := function.fresh_name(f"{counter.name}_{'next' if is_number else 'step'}"))
        moves += f"\n{indent}        {name} = {result if is_number else f'{name}.offset({result})'};"
    test = f"if let Some({printing.tuple_of(results)}) = {written.call}"
    opening = f"{{\n{indent}    {test} {{{moves}\n{indent}    }} else "
    flag = f"let mut {is_ahead} = {module.path_from(function)}::kernel_is_ahead();"
    heading = edits.lines_before(function, tree.statement_of(nest.nest), fallbacks.WARNING, flag)
    return [
        heading._replace(kernel=written.definitions),
        Replacement(body.start, body.start, opening),
        *(edits.indented(function, body.start, body.end) if tree.can_be_indented(body) else ()),
        Replacement(body.end, body.end, f"\n{indent}}}"),
    ]
