"""Reserve room in a `Vec` that a counted loop pushes onto.

    for i in 0..n { out.push(..); }    ->    let _ = out.try_reserve((0..n).size_hint().0);

Sound because `try_reserve` cannot fail the program, even for a count that the loop would never have reached, and
an empty or backward range reserves nothing.
"""

from collections.abc import Iterator

from stretto.engine.rewrite import copies, edits
from stretto.engine.rewrite.edits import Replacement
from stretto.engine.rust.exact import effects, loops, tree
from stretto.engine.rust.exact.effects import Effect
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.tree import Syntax


def sites(function: Function) -> Iterator[Syntax]:
    for loop in function.nodes:
        if (
            loop.kind == "for_expression"
            and loop["value"].kind == "range_expression"
            and len(loop["value"].children) == 2
        ):
            for statement in tree.statements(loop["body"]):
                if (
                    function.is_standard_call(statement, "push")
                    and function.type_of(statement["receiver"]).name == "Vec"
                ):
                    yield statement


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    loop, binding = tree.statement_of(site).parent.parent, function.binding(site["receiver"])
    if binding is None or binding.value is None or not copies.is_empty_collection(function, binding.value):
        return []
    is_first_use = binding.uses[0] is site["receiver"] and loops.repeats_after(site, binding.node) is loop
    ends_early = any(
        node.kind in ("break_expression", "continue_expression", "return_expression") for node in loop.walk()
    )
    statement, counted = tree.statement_of(loop), loop["value"]
    if not is_first_use or ends_early or loop not in (statement, *statement.children):
        return []
    # The range is evaluated once more, just before the loop does so.
    if effects.effects_of(function, counted) & ~Effect.PANICS:
        return []
    return [
        edits.lines_before(function, statement, f"let _ = {binding.name}.try_reserve(({counted.text}).size_hint().0);")
    ]
