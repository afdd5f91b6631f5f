"""Work out once what a loop works out again and again.

    for x in xs { x / xs.iter().sum::<f64>() }    ->    let sum = std::cell::OnceCell::new();
                                                        for x in xs { x / *sum.get_or_init(|| xs.iter().sum::<f64>()) }

Sound if the expression has no effect and its variables do not change in the loop. It still runs where it first did,
so a loop that never reaches it never runs it, and a panic comes at the same moment.
"""

from collections.abc import Iterator

from stretto.engine.rewrite import edits
from stretto.engine.rewrite.borrowing import Borrower, Loan
from stretto.engine.rewrite.edits import DeclinedError, Replacement
from stretto.engine.rust.exact import effects, loops, uses
from stretto.engine.rust.exact.effects import Effect
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.tree import Syntax

_KINDS = ("method_call", "call_expression", "try_expression", "macro")


def sites(function: Function) -> Iterator[Syntax]:
    for node in function.nodes:
        is_value = node.kind in _KINDS and node.children and function.is_plain(node) and not _is_cached(node)
        if is_value and loops.hoisting_point(function, node, node) and _is_costly_and_pure(function, node):
            yield node


def _is_costly_and_pure(function: Function, node: Syntax) -> bool:
    found = effects.effects_of(function, node["value"] if node.kind == "try_expression" else node)
    return found & ~Effect.PANICS == Effect.COSTS


def _is_cached(node: Syntax) -> bool:
    return any(
        outer.kind == "match_expression" and outer["value"].calls("get") and not outer["value"].arguments
        for outer in node.ancestors()
    )


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    statement, owned = loops.hoisting_point(function, site, site), function.type_of(site)
    if statement is None or (owned.name == "tuple" and not owned.arguments):
        return []
    adapted = []
    if function.types.is_copy(owned):
        if uses.mode(function, site) != "read":
            return []
    else:
        try:
            adapted = Borrower(function).value(site, Loan(owned))
        except DeclinedError:
            return []  # each pass needs a value of its own
    name = function.fresh_name(_name_for(function, site))
    cached = f"{name}.get_or_init(|| {site.text})"
    if site.kind == "try_expression":
        first = f"let first = {site.text}; {name}.get_or_init(|| first)"
        cached = f"match {name}.get() {{ Some(known) => known, None => {{ {first} }} }}"
    replacement = edits.fitted(site, f"*{cached}" if function.types.is_copy(owned) else cached)
    return [edits.lines_before(function, statement, f"let {name} = std::cell::OnceCell::new();"), *adapted, replacement]


def _name_for(function: Function, site: Syntax) -> str:
    binding = function.variable_given(site)
    steps = [(node.get("function") or node).name for node in site.walk() if node.kind in _KINDS]
    telling = [step for step in steps if step and not step.startswith(("expect", "unwrap"))]
    return f"cached_{binding.name if binding else next(iter(telling), 'value')}"
