"""What a nest of C's may assume about the variables around it, which pointers can reach."""

import re

from stretto.kernels.vector import module
from stretto.rust.exact import tree
from stretto.rust.exact.function import Function
from stretto.rust.exact.scopes import Binding
from stretto.rust.exact.tree import Syntax


def is_out_of_reach(binding: Binding) -> bool:
    """Whether no pointer or closure can lead to it."""

    def is_lent(use: Syntax) -> bool:
        is_method = use.role == "receiver" and not re.fullmatch(
            r"wrapping_\w+|offset|offset_from|add|sub|is_null", use.parent.name
        )
        return is_method or use.parent.kind == "reference_expression" or use.parent.is_unread_macro

    is_by_reference = binding.node.parent.kind.startswith("ref_")
    # A kernel's call has closures, which do not outlive it.
    captors = (each for use in binding.uses for each in binding.captors(use))
    is_captured = not all(each.role == "argument" and module.is_mentioned(each.parent.children[0]) for each in captors)
    return not (is_by_reference or is_captured or any(map(is_lent, binding.uses)))


def is_assignment(node: Syntax) -> bool:
    return node.kind in ("assignment_expression", "compound_assignment_expr")


def changed_in(function: Function, loop: Syntax) -> list[Binding]:
    """The variables from before it that it assigns."""
    assigned = (use for use in function.free_uses(loop) if use.role == "left" and is_assignment(use.parent))
    return [*dict.fromkeys(function.scopes.of[use] for use in assigned)]


def is_spent_by(binding: Binding, nest: Syntax) -> bool:
    """Whether nothing reads what the nest leaves in it, the nest's own next run included."""
    return all(is_set(use) or _gets_a_later_value(binding, use, nest) for use in binding.uses)


def is_renewed_by(binding: Binding, loop: Syntax) -> bool:
    """Whether every trip sets it before it reads it, whichever way its tests go."""
    reads = (use for use in binding.uses if loop.holds(use) and not is_set(use))
    return all((setting := _setting_of(binding, each)) and loop.holds(setting) for each in reads)


def is_set(use: Syntax) -> bool:
    return use.role == "left" and use.parent.kind == "assignment_expression"


def _setting_of(binding: Binding, read: Syntax) -> Syntax | None:
    """The last one that is certain to have run before."""
    settings = [use.parent for use in binding.uses if is_set(use) and use.parent.is_statement] + [binding.owner]
    before = [each for each in settings if each.end <= read.start and tree.statement_of(each).parent.holds(read)]
    return max(before, key=lambda each: each.start, default=None)


def _gets_a_later_value(binding: Binding, read: Syntax, nest: Syntax) -> bool:
    if (setting := _setting_of(binding, read)) is None:
        return False
    loops = (each for each in read.ancestors() if each.kind in tree.LOOPS and not each.holds(setting))
    comes_round = any(each.holds(nest) and each is not nest for each in loops)
    return not comes_round and not (setting.end <= nest.start and nest.end <= read.start)
