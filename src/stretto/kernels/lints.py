"""Keeps a kernel free of warnings. It allows only those of Clippy's lints that its own text calls for."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from stretto.rust import edits, syntax
from stretto.rust.edits import Replacement
from stretto.rust.syntax import descendants

_MOST_PARAMETERS = 7
# Loops over lanes are indexed so that LLVM sees their length, and each step keeps the form that the user gave it.
_CALLED_FOR_BY = {
    "needless_range_loop": r"\bfor (\w+) in [^{]*\.\.[^{]*\{[^@]*\[\1\]",
    "manual_memcpy": r"\bfor (\w+) in [^{]*\{\s*[\w\[\]]+\[\1\] = [\w\[\]]+\[\1\];",
    "assign_op_pattern": r"(?<![\w\]])([\w\[\]]+) = (\1 [-+*/%&|^]|[^;]* [+*&|^] \1;)",
    "redundant_slicing": r"\bSheet::",
    "len_zero": r"\.len\(\) [=!<>]=? [01]_usize|\b[01]_usize [=!<>]=? [\w.]+\.len\(\)",
}


def tidied(kernel: str) -> str:
    source = kernel.encode()
    function = next(node for node in syntax.parse(source).children if node.type == "function_item")
    unused = [Replacement(node.start_byte, node.start_byte, "_") for node in _unused_in(function)]
    allowed = [name for name, sign in _CALLED_FOR_BY.items() if re.search(sign, kernel)]
    allowed += ["too_many_arguments"] * (len(syntax.parts(syntax.field(function, "parameters"))) > _MOST_PARAMETERS)
    line = f"#[allow({', '.join(f'clippy::{name}' for name in allowed)})]\n" if allowed else ""
    return edits.applied(source, [Replacement(function.start_byte, function.start_byte, line), *unused]).decode()


def _unused_in(function: Node) -> Iterator[Node]:
    """Such as an element that is loaded only to show that it is there."""
    for node in descendants(function):
        if node.type == "let_declaration" and node.parent is not None:
            patterns = [syntax.field(node, "pattern")]
            scope = [each for each in node.parent.children if each.start_byte >= node.end_byte]
        elif node.type == "for_expression":
            patterns, scope = [syntax.field(node, "pattern")], [syntax.field(node, "body")]
        elif node.type in ("closure_expression", "function_item"):
            parameters = syntax.parts(syntax.field(node, "parameters"))
            patterns, scope = [e.child_by_field_name("pattern") or e for e in parameters], [syntax.field(node, "body")]
        else:
            continue
        bound = (each for pattern in patterns for each in descendants(pattern) if each.type == "identifier")
        yield from (each for each in bound if syntax.text(each)[0].islower() and not _is_used(each, scope))


def _is_used(name: Node, scope: list[Node]) -> bool:
    """Before a statement of the scope gives the name to another variable."""
    for part in scope:
        pattern = part.child_by_field_name("pattern") if part.type == "let_declaration" else None
        if any(each.type == "identifier" and each.text == name.text and each != pattern for each in descendants(part)):
            return True
        if pattern is not None and pattern.text == name.text:
            break
    return False
