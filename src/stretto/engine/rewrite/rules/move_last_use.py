"""Move a value where it is copied and then never used again.

    rank = new_rank.clone();    ->    rank = new_rank;

Sound if it is plain data, whose drop nobody can see. The move checker proves that there is no later use.
"""

from collections.abc import Iterator

from stretto.engine.rewrite import copies, edits, lifetimes
from stretto.engine.rewrite.edits import Replacement
from stretto.engine.rust.exact import loops, tree, uses
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.scopes import Binding
from stretto.engine.rust.exact.tree import Syntax


def sites(function: Function) -> Iterator[Syntax]:
    for node in function.nodes:
        source = copies.copied_by(function, node)
        if (
            source
            and function.type_of(source) == function.type_of(node)
            and function.is_costly_to_copy(function.type_of(node))
        ):
            yield node


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    source = site["receiver"]
    if source.kind in ("method_call", "call_expression", "macro", "try_expression"):
        return [edits.replace_call(site)]
    binding = function.binding(source)
    is_taken = uses.mode(function, site) == "take" and not uses.is_projected(site)
    return (
        [edits.replace(site, source.text)] if binding and is_taken and _is_last_use(function, source, binding) else []
    )


def _is_last_use(function: Function, use: Syntax, binding: Binding) -> bool:
    statement = tree.statement_of(use)
    others = [other for other in binding.uses if other is not use]
    assignment = statement.children[0] if statement.kind == "expression_statement" else statement
    if assignment.kind == "assignment_expression" and function.binding(assignment["left"]) is binding:
        is_only_reader = [other for other in others if statement.holds(other)] == [assignment["left"]]
        is_captured = any(
            outer.kind == "closure_expression" and not outer.holds(binding.node) for outer in use.ancestors()
        )
        return is_only_reader and not is_captured and loops.repeats_after(use, statement) is None
    if loops.repeats_after(use, binding.node) or any(other.end > statement.start for other in others):
        return False
    return not any(_stays_borrowed(function, other, use.start) for other in others)


def _stays_borrowed(function: Function, use: Syntax, offset: int) -> bool:
    is_captured = any(
        outer.kind == "closure_expression" and outer.parent.kind == "let_declaration" for outer in use.ancestors()
    )
    return is_captured or lifetimes.end_of_use(function, use) > offset
