"""The tree-sitter parser and the few accessors that everything else uses."""

import re
import sys
import threading
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import accumulate

import tree_sitter_rust
from tree_sitter import Language, Node, Parser, Query, QueryCursor

_RUST = Language(tree_sitter_rust.language())
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_CAST_AND_AT_MOST = re.compile(rb"(\bas\s+(?:\*\w+\s+)*[\w:]+\s*)<=")
WORD = re.compile(rb"[\w\x80-\xff]+")


class _Parsers(threading.local):
    """A parser holds state and Dask workers scan on threads, so each thread has its own."""

    def __init__(self) -> None:
        self.parser = Parser(_RUST)


_parsers = _Parsers()


class MalformedError(Exception):
    """A node lacks a part that the grammar requires, because the parser recovered from an error."""


def parse(source: bytes) -> Node:
    # Transpilers put every term of a sum in its own parentheses, and whatever reads the tree recurses into each.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))
    tree = _parsers.parser.parse(source)
    if tree.root_node.has_error and (stand_in := _within_the_grammar(source)) != source:
        # The last parse takes over the stand-in's tree, with the real text.
        tree = _parsers.parser.parse(source, _parsers.parser.parse(stand_in))
    return tree.root_node


def _within_the_grammar(source: bytes) -> bytes:
    """It lacks a macro of 2015, and takes `x as c_int <= y` for the start of a list of type arguments."""
    return _CAST_AND_AT_MOST.sub(rb"\1>=", source.replace(b"try!", b"trY!"))


def parse_without_comments(source: bytes) -> tuple[bytes, Node]:
    """The code and its tree, with spaces for comments and a byte order mark, so that every offset and line stays."""
    code = b"   " + source[3:] if source.startswith(_BYTE_ORDER_MARK) else source
    root = parse(code)
    if not (b"//" in code or b"/*" in code):
        return code, root
    blanked = bytearray(code)
    for comment in QueryCursor(_comments()).captures(root).get("comment", ()):
        blanked[comment.start_byte : comment.end_byte] = re.sub(rb"[^\r\n]", b" ", comment.text or b"")
    return bytes(blanked), parse(bytes(blanked))


@cache
def _comments() -> Query:
    return Query(_RUST, "[(line_comment) (block_comment)] @comment")


def words_in(node: Node) -> set[str]:
    return {word.decode(errors="replace") for word in WORD.findall(node.text or b"")}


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


class Positions:
    def __init__(self, source: bytes) -> None:
        self._source = source

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self._source.split(b"\n"))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def of(self, offset: int) -> tuple[int, int]:
        return (line := self.line_of(offset)), offset - self._line_starts[line - 1] + 1

    def offset_of(self, line: int, column: int) -> int:
        return self._line_starts[line - 1] + column - 1

    def in_characters(self, offset: int) -> tuple[int, int]:
        """As the compiler counts columns."""
        line = self.line_of(offset)
        return line, len(self._source[self._start_of(line) : offset].decode(errors="replace")) + 1

    def offset_at(self, line: int, column: int) -> int:
        """The reverse."""
        start = self._start_of(line)
        before = self._source[start : start + 4 * column].decode(errors="ignore")[: column - 1]
        return start + len(before.encode())

    def _start_of(self, line: int) -> int:
        has_mark = line == 1 and self._source.startswith(_BYTE_ORDER_MARK)
        return self._line_starts[line - 1] + len(_BYTE_ORDER_MARK) * has_mark


def descendants(node: Node) -> Iterator[Node]:
    """It, and the named nodes below it."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += node.named_children
