"""The tree-sitter parser and the few accessors that everything else uses."""

import threading
from collections.abc import Iterator

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

_RUST = Language(tree_sitter_rust.language())


class _Parsers(threading.local):
    """A parser holds state and Dask workers scan on threads, so each thread has its own."""

    def __init__(self) -> None:
        self.parser = Parser(_RUST)


_parsers = _Parsers()


class MalformedError(Exception):
    """A node lacks a part that the grammar requires, because the parser recovered from an error."""


def parse(source: bytes) -> Node:
    return _parsers.parser.parse(source).root_node


def text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def field(node: Node, name: str) -> Node:
    child = node.child_by_field_name(name)
    if child is None:
        raise MalformedError(f"{node.type} has no {name}")
    return child


def parts(node: Node) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if not child.is_extra]


def first_part(node: Node) -> Node:
    for child in node.named_children:
        if not child.is_extra:
            return child
    raise MalformedError(f"{node.type} is empty")


def path_segments(node: Node) -> list[str]:
    """`a::B::<T>::c` as `["a", "B", "c"]`."""
    kind = node.type
    if kind in ("scoped_identifier", "scoped_type_identifier"):
        prefix = node.child_by_field_name("path")
        return [*(path_segments(prefix) if prefix else []), text(field(node, "name"))]
    if kind in ("generic_type", "generic_type_with_turbofish"):
        return path_segments(field(node, "type"))
    return [text(node)]


def syntax_errors(root: Node) -> Iterator[Node]:
    """Error nodes in source order.

    `extern` blocks are passed over: they hold no code, and the grammar lags behind what Rust allows there.
    """
    stack = [root]
    while stack:
        node = stack.pop()
        if node.is_error or node.is_missing:
            yield node
        elif node.has_error and node.type != "foreign_mod_item":
            stack.extend(reversed(node.children))
