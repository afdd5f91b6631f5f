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
            is_spelled_out = not any(_computes(function, node) for node in value.walk())
            is_constant = is_spelled_out and not function.free_variables(value)
            if is_constant and not copies.is_empty_collection(function, value):
                yield let


def _computes(function: Function, node: Syntax) -> bool:
    is_own_call = node.kind == "call_expression" and not function.type_of.standard_function(node)
    return is_own_call or node.kind in tree.LOOPS or node.kind == "range_expression"


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    value = site["value"]
    if (binding := function.variable_given(value)) is None:
        return []
    owned = function.types.read(site["type"].raw)  # a `static` cannot leave a part of its type open
    if owned.name not in _TABLES or not function.types.is_plain(owned) or not effects.is_quiet(function, value):
        return []
    try:
        adapted = Borrower(function).variable(binding, Loan(owned))
    except DeclinedError:
        return []  # it is a starting value, and no table
    name = function.fresh_name(binding.name, is_constant=True)
    static = f"static {name}: std::sync::LazyLock<{site['type'].text}> = std::sync::LazyLock::new(|| {value.text});"
    return [edits.lines_before(function, site, static), edits.replace(value, f"&{name}"), *adapted]
