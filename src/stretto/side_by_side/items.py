"""The functions and other items of one file, each under a key that it keeps from one version to the next."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from stretto.rust import prelude, syntax
from stretto.rust.exact.items import imported
from stretto.rust.outline import marks_test
from stretto.rust.syntax import parts, text

_KINDS = {"function_item": "fn", "struct_item": "struct", "enum_item": "enum", "macro_definition": "macro"}
_KINDS |= {f"{kind}_item": kind for kind in ("const", "static", "type", "union")}
_OF_NO_EFFECT = re.compile(r"#\[(?:doc|allow|warn|deny|expect|must_use|rustfmt|deprecated)\b")


class Key(NamedTuple):
    path: Path
    module: tuple[str, ...]
    """Within the file."""
    owner: str
    """The type of its `impl`, or its trait."""
    trait: str
    kind: str
    name: str
    ordinal: int


@dataclass(frozen=True, eq=False)
class Item:
    key: Key
    node: Node
    file: "File"
    impl: Node | None
    """Or the trait that it is written in."""
    attributes: tuple[str, ...]
    """With those of its `impl`."""

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def title(self) -> str:
        return f"{self.key.owner}::{self.name}" if self.key.owner else self.name

    @property
    def line(self) -> int:
        return self.node.start_point.row + 1

    @cached_property
    def code(self) -> str:
        """Without comments."""
        return text(self.node)

    @cached_property
    def words(self) -> set[str]:
        return syntax.words_in(self.node)

    @cached_property
    def tokens(self) -> list[Node]:
        return list(_tokens(self.node))

    @cached_property
    def spelling(self) -> tuple[object, ...]:
        """Equal for two versions that differ only in layout and comments."""
        return self.attributes, [each.text for each in self.tokens]

    @property
    def is_pub(self) -> bool:
        return is_pub(self.node)

    @property
    def modifiers(self) -> list[str]:
        return [word for part in self.node.children if part.type == "function_modifiers" for word in text(part).split()]

    @property
    def conditions(self) -> str:
        return " ".join(each for each in self.attributes if each.startswith("#[cfg("))

    @property
    def end_of_module(self) -> int:
        """Where an item can be added that sees all that this one does."""
        holder = (self.impl or self.node).parent
        return holder.end_byte - 1 if holder and holder.type == "declaration_list" else len(self.file.source)


class File:
    def __init__(self, path: Path, source: bytes, *, is_library: bool) -> None:
        self.path, self.source, self.is_library = path, source, is_library
        self.items: list[Item] = []
        """Without tests."""
        self.imports: list[tuple[str, tuple[str, ...], bool]] = []
        """Each name or `*`, its whole path, and whether it is `pub`."""
        self.private_modules: set[str] = set()
        self.test_modules: set[str] = set()
        self.foreign: set[str] = set()
        """The words of its `extern` blocks."""
        self._counts: Counter[Key] = Counter()
        self._add_all(syntax.parse_without_comments(source)[1], (), None, ())

    def _add_all(self, holder: Node, module: tuple[str, ...], impl: Node | None, outer: tuple[str, ...]) -> None:
        written: list[Node] = []
        for node in parts(holder):
            if node.type == "attribute_item":
                written.append(node)
                continue
            name, is_test = text(node.child_by_field_name("name") or node), any(map(marks_test, written))
            attributes, written = (*outer, *_that_matter(written)), []
            if is_test:
                self.test_modules.update([name] * (node.type == "mod_item"))
            elif node.type == "inner_attribute_item" and marks_test(node):
                return
            else:
                self._add(node, name, module, impl, attributes)

    def _add(self, node: Node, name: str, module: tuple[str, ...], impl: Node | None, marks: tuple[str, ...]) -> None:
        body = node.child_by_field_name("body")
        if node.type == "mod_item":
            self.private_modules.update([name] * (not is_pub(node)))
            if body is not None and not prelude.is_kernel_module(name):
                self._add_all(body, (*module, name), None, ())
        elif node.type in ("impl_item", "trait_item") and body is not None:
            self._add_all(body, module, node, marks)
        elif node.type == "use_declaration" and (tree := node.child_by_field_name("argument")):
            self.imports += [(own, path, is_pub(node)) for own, path in imported(tree, ())]
        elif node.type == "foreign_mod_item":
            self.foreign |= set(re.findall(r"\bfn\s+(\w+)", text(node)))
        elif node.type in _KINDS or node.type in ("macro_invocation", "expression_statement", "ERROR"):
            kind = _KINDS.get(node.type, "invocation")
            key = Key(self.path, module, *_owner_of(impl), kind, name if node.type in _KINDS else _macro_name(node), 0)
            self.items.append(Item(key._replace(ordinal=self._counts[key]), node, self, impl, marks))
            self._counts[key] += 1


def is_pub(node: Node) -> bool:
    return any(each.type == "visibility_modifier" and each.text == b"pub" for each in node.children)


def outermost_name(written: str) -> str:
    """Of a type, such as `Grid` for `&mut shapes::Grid<T>`."""
    found = re.match(r"(?:&\s*(?:'\w+\s+)?(?:mut\s+)?)*(?:\w+::)*(\w+)", written)
    return found[1] if found else written


def _owner_of(impl: Node | None) -> tuple[str, str]:
    if impl is None:
        return "", ""
    own, trait = impl.child_by_field_name("type") or syntax.field(impl, "name"), impl.child_by_field_name("trait")
    return outermost_name(text(own)), "".join(text(trait).split()) if trait else ""


def _macro_name(node: Node) -> str:
    return f"{outermost_name(text(node))[:40]}!"


def _that_matter(attributes: list[Node]) -> Iterator[str]:
    return (line for each in attributes if not _OF_NO_EFFECT.match(line := " ".join(text(each).split())))


def _tokens(top: Node) -> Iterator[Node]:
    pending = [top]
    while pending:
        node = pending.pop()
        if not node.children or node.type.endswith("_literal"):
            yield node
        else:
            pending += reversed(node.children)
