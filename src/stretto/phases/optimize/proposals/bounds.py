"""What a proposed patch may touch: the crate's own code, and nothing by which that code is judged."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from tree_sitter import Node

from stretto.base.files import is_text
from stretto.cargo.build import LIBRARY_KINDS
from stretto.rust import syntax
from stretto.search.sources import Sources

_SHIPPED = (LIBRARY_KINDS - {"proc-macro"}) | {"bin"}
_CONDITIONAL = re.compile(rb"#\s*!?\s*\[[^\]]*?(?:\b(?:cfg|bench|quickcheck)\b|test(?:_case)?\b)")
_EXAMPLE = re.compile(rb"```|~~~|^\s*(?://[/!]|\*)?(?<=[/!*])(?: {4}|\t)|\A#", re.MULTILINE)
_DOCUMENTING = re.compile(rb"//[/!]|/\*[*!]|#\s*!?\s*\[\s*doc\b")
# These bring in code that is not in the patch, or can replace another crate's function with no `unsafe`.
_REACHING = (b"include", b"include_str", b"include_bytes", b"no_mangle", b"export_name", b"link_section", b"extern")
TESTS, DOCTESTS, MODULES, UNSAFE, OUTSIDE = (
    "changes a test, or code under `cfg`",
    "changes documentation that holds an example, which is a test",
    "changes which modules there are",
    "adds or changes `unsafe` code",
    "adds an `include!`, an `extern` or an exported name",
)


def obstacle_to_file(sources: Sources, path: Path, content: bytes | None) -> str | None:
    """The end of a sentence about the file."""
    name = next((name for name, file in sources.files.items() if file.path == path), None)
    if name is None:
        return "is not one of the crate's sources. Tests, build scripts, manifests and new files are out of bounds"
    if content is None or not is_text(content):
        return "would be removed, or be no text"
    package, outside = sources.files[name].package, sources.testbed.sandbox.outside
    roots, is_conditional = package.roots_over(name)
    shipped = {outside(each.root).resolve() for each in package.package.targets if each.kinds <= _SHIPPED}
    others = {outside(each.root).resolve() for each in package.package.targets if not each.kinds <= _SHIPPED}
    if not shipped.intersection(roots) or others.intersection(roots):
        return "belongs to an example, a test, a bench, a macro or a build script, or to no crate"
    return "is a module under `cfg`, as one of tests is" if is_conditional else package.obstacle_for(name)


def obstacle_to_change(before: bytes, after: bytes) -> str | None:
    """The end of a sentence about the patch. Code that cannot be parsed could hide anything."""
    old_root, new_root = syntax.parse(before), syntax.parse(after)
    if new_root.has_error:
        return "leaves syntax that Stretto cannot read"
    old, new = Counter(_guarded(old_root)), Counter(_guarded(new_root))
    lost = (kind for kind, _ in old - new if kind not in (UNSAFE, OUTSIDE))
    return next(lost, None) or next((kind for kind, _ in new - old), None)


def _guarded(root: Node) -> Iterator[tuple[str, bytes]]:
    pending = [root]
    while pending:
        node = pending.pop()
        pending += node.children
        text, outer = node.text or b"", node.parent or node
        if node.type == "attribute_item" and _CONDITIONAL.match(text):
            yield TESTS, _with_attributes(node)
        elif node.type == "inner_attribute_item" and _CONDITIONAL.match(text):
            yield TESTS, (outer.text or b"") if re.match(rb"#\s*!\s*\[\s*cfg\b", text) else text
        elif node.type in ("macro_invocation", "macro_definition") and _bears_on_tests(text):
            yield TESTS, text
        elif node.type == "mod_item":
            yield MODULES, _with_attributes(node).partition(b"{")[0]
        elif not node.children and text == b"unsafe" and node.type != "string_content":
            yield UNSAFE, ((outer.parent if outer.type == "function_modifiers" else None) or outer).text or b""
        elif not node.children and text in _REACHING and node.type != "string_content":
            yield OUTSIDE, outer.text or b""
        yield from _examples_among(node.children)


def _bears_on_tests(macro: bytes) -> bool:
    return bool(_CONDITIONAL.search(macro) or re.search(rb"\bcfg\s*!|\Amacro_rules\s*!\s*(debug_)?assert", macro))


def _with_attributes(node: Node) -> bytes:
    """The item that it is, or that it is an attribute of."""
    parts, extras = [node], ("attribute_item", "line_comment", "block_comment")
    while parts[-1].type in extras and (following := parts[-1].next_named_sibling):
        parts.append(following)
    while (previous := parts[0].prev_named_sibling) and previous.type in extras:
        parts.insert(0, previous)
    return b"\n".join(each.text or b"" for each in parts if not each.type.endswith("comment"))


def _examples_among(siblings: list[Node]) -> Iterator[tuple[str, bytes]]:
    def is_documentation(node: Node) -> bool:
        return node.type.endswith(("comment", "attribute_item")) and bool(_DOCUMENTING.match(node.text or b""))

    for is_wanted, run in groupby(siblings, is_documentation):
        if is_wanted and _EXAMPLE.search(text := b"\n".join(each.text or b"" for each in run)):
            yield DOCTESTS, text
