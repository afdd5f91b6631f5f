"""Build a constant table once, where a function builds it on every call.

    let pairs: HashMap<..> = { .. };    ->    static PAIRS: LazyLock<HashMap<..>> = LazyLock::new(|| { .. });
                                              let pairs: &HashMap<..> = &PAIRS;

Sound if the value reads no variable, has no effect and cannot panic, and every use only reads it.
"""

from collections.abc import Iterator

from stretto.engine.rewrite import copies, edits
from stretto.engine.rewrite.borrowing import Borrower, Loan
from stretto.engine.rewrite.edits import DeclinedError, Replacement
from stretto.engine.rust.exact import effects, tree, types
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.tree import Syntax

_TABLES = ("Vec", *types.MAPS, *types.SETS)


def sites(function: Function) -> Iterator[Syntax]:
    if function.item.name == "main":
        return
    for let in function.nodes:
        if let.kind == "let_declaration" and let.get("type") and (value := let.get("value")):
            is_closed = all(value.holds(binding.node) for binding in filter(None, map(function.binding, value.walk())))
            is_spelled_out = not any(
                node.kind in tree.LOOPS
                or node.kind == "range_expression"
                or (node.kind == "call_expression" and not function.type_of.standard_function(node))
                for node in value.walk()
            )
            if is_closed and is_spelled_out and not copies.is_empty_collection(function, value):
                yield let


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    binding, value = function.binding(site["pattern"]), site["value"]
    if binding is None or binding.value is not value:
        return []
    owned = function.type_of.of_binding(binding)
    if owned.name not in _TABLES or not function.types.is_plain(owned) or not effects.is_quiet(function, value):
        return []
    try:
        adapted = Borrower(function).variable(binding, Loan(owned))
    except DeclinedError:
        return []  # it is a starting value, and no table
    name = function.fresh_name(binding.name, is_constant=True)
    static = f"static {name}: std::sync::LazyLock<{site['type'].text}> = std::sync::LazyLock::new(|| {value.text});"
    return [edits.lines_before(function, site, static), edits.replace(value, f"&{name}"), *adapted]
