"""Keeps the original code behind a kernel's call, for where the kernel gives up."""

from stretto.kernels.vector import module
from stretto.kernels.vector.ahead import Around
from stretto.kernels.vector.emission import Written
from stretto.rust import edits
from stretto.rust.edits import Replacement
from stretto.rust.exact import tree
from stretto.rust.exact.function import Function
from stretto.rust.exact.scopes import Binding
from stretto.rust.exact.tree import Syntax

WARNING = "// The kernel stands in for the code below, for as long as that stays as it is."


def behind(function: Function, site: Syntax, written: Written, assigned: list[Binding]) -> list[Replacement]:
    warning = edits.lines_before(function, tree.statement_of(site), WARNING)._replace(kernel=written.definitions)
    if site.kind in tree.LOOPS and not assigned:
        return [warning, *written.pinned, *_wrapped(function, site, f"if {written.call}.is_none()")]
    return [warning, *written.pinned, *taken_from(function, site, written.call, assigned)]


def behind_pushes(function: Function, loop: Syntax, written: Written, onto: str) -> list[Replacement]:
    """For a kernel that gives what the loop would push."""
    value = function.fresh_name("ready")
    warning = edits.lines_before(function, tree.statement_of(loop), WARNING)._replace(kernel=written.definitions)
    test = f"if let Some({value}) = {written.call}"
    return [warning, *written.pinned, *_wrapped(function, loop, test, f"{onto}.extend({value});")]


def ahead_of(
    function: Function, openings: list[tuple[Around, str]], source: str, written: Written
) -> tuple[list[Replacement], list[Replacement]]:
    """Calls the kernel before some loops, and starts each one's body with a statement. They come innermost first.

    Gives what goes before the edits inside the loops, and what goes after those.
    """
    statement = tree.statement_of(openings[-1][0].node)
    call = edits.lines_before(function, statement, WARNING, f"let mut {source} = {written.call};")
    starts, ends = [call._replace(kernel=written.definitions)], list[Replacement]()
    for each, opening in reversed(openings):
        if each.body.kind == "block" and each.body.children[0].kind != "label":
            starts.append(edits.lines_before(function, each.body.children[0], opening))
        else:
            starts.append(edits.before(each.body, f"{{ {opening} "))
            ends.insert(0, edits.after(each.body, " }"))
    if tree.statements_after(statement):  # or its loans would last to the end of the block
        ends.append(edits.after(statement, f"\n{function.indent_at(statement)}std::mem::drop({source});"))
    return starts, ends


def taken_from(function: Function, site: Syntax, option: str, assigned: list[Binding]) -> list[Replacement]:
    """The value of an expression, or of the variables that a loop assigns."""
    value = function.fresh_name("ready")
    test = f"if let Some({value}) = {option}"
    if assigned:
        names = ", ".join(binding.node.text for binding in assigned)
        return _wrapped(function, site, test, f"{names if len(assigned) == 1 else f'({names})'} = {value};")
    stands_alone = site.has_parentheses or site.role in ("tail", "argument", "body")
    stands_alone |= site.parent.kind in ("let_declaration", "assignment_expression", "compound_assignment_expr")
    opening, closing = ("", "") if stands_alone else ("(", ")")
    return [
        Replacement(site.start, site.start, f"{opening}{test} {{ {value} }} else {{ "),
        Replacement(site.end, site.end, f" }}{closing}"),
    ]


def holds(function: Function, node: Syntax) -> bool:
    """Whether it runs only where a kernel has given up."""
    ready = (function.binding(test["value"]) for test in _tests_over(node) if test.kind == "let_condition")
    return holds_behind_call(node) or any(each and each.value and module.is_mentioned(each.value) for each in ready)


def is_untouched(function: Function, node: Syntax) -> bool:
    """It neither calls a kernel nor stands behind one."""
    return not module.is_mentioned(node) and not holds(function, node)


def holds_behind_call(node: Syntax) -> bool:
    """The same, leaving out kernels that compute ahead."""
    return any(map(module.is_mentioned, _tests_over(node)))


def _tests_over(node: Syntax) -> list[Syntax]:
    tests = (outer["condition"] for outer in node.ancestors() if outer.kind == "if_expression")
    return [test for test in tests if not test.holds(node)]


def _wrapped(function: Function, loop: Syntax, test: str, chosen: str = "") -> list[Replacement]:
    """`test { chosen } else { loop }`, or `test { loop }`. The loop's own text only moves to the right."""
    indent = function.indent_at(loop)
    opening = f"{test} {{\n{indent}    " + (f"{chosen}\n{indent}}} else {{\n{indent}    " if chosen else "")
    return [
        Replacement(loop.start, loop.start, opening),
        *(edits.indented(function, loop.start, loop.end) if tree.can_be_indented(loop) else ()),
        Replacement(loop.end, loop.end, f"\n{indent}}}"),
    ]
