"""The crate's structs and enums: which may be built field by field, and which only by their own functions."""

import re
from collections.abc import Iterable
from functools import cache

from tree_sitter import Node

from stretto.rust.syntax import field, parts, text
from stretto.side_by_side.items import Item, is_pub
from stretto.side_by_side.program import Program
from stretto.side_by_side.signatures import parameters_of


class OwnTypes:
    """A sealed struct keeps promises among its private fields that made-up ones would break."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self.is_sealed, self.hidden_fields = cache(self._is_sealed), cache(self._hidden_fields)

    def reached_from(self, words: Iterable[str]) -> list[Item]:
        """The structs and enums with these names, and those that they hold."""
        found: list[Item] = []
        for word in (pending := sorted(words)):
            for item in self._program.named(word, "struct", "enum", "type"):
                found += [item] if item.key.kind != "type" else []
                pending += sorted(item.words.difference(pending))
        return found

    def makers(self, name: str) -> list[Item]:
        """The functions by which its users make one, or change one."""
        return [each for each in self._entries(name) if _gives(each, name) or _changes(each, name)]

    def observers(self, name: str) -> list[Item]:
        return [
            each for each in self._entries(name) if any(_names(kind, each, name) for _, kind in parameters_of(each))
        ]

    def _entries(self, name: str) -> list[Item]:
        program = self._program
        functions = [each for each in program.naming(name) if each.key.kind == "fn" and not each.node.has_error]
        is_public = any(each.is_pub and each.file.is_library for each in program.named(name, "struct"))
        if is_public and (exported := list(filter(program.is_exported, functions))):
            return exported
        return [
            each
            for each in functions
            if each.is_pub or each.key.trait or any(caller.key.owner != name for caller in program.callers(each))
        ]

    def _is_sealed(self, name: str) -> bool:
        for item in self._program.named(name, "struct"):
            if _private_fields(item):
                literal = re.compile(rf"(?<!-> )\b{name}\s*[{{(]")
                others = (
                    each for each in self._program.naming(name) if each.key.kind == "fn" and each.key.owner != name
                )
                is_made_freely = any(literal.search(each.code) for each in others)
                has_maker = any(each.key.owner == name and _gives(each, name) for each in self._entries(name))
                if (item.is_pub and item.file.is_library) or (has_maker and not is_made_freely):
                    return True
        return False

    def _hidden_fields(self, name: str) -> frozenset[str]:
        """Those that only its own methods read, so that they may differ without anybody seeing it."""
        structs = self._program.named(name, "struct")
        if not self.is_sealed(name) or any("PartialEq" in each for item in structs for each in item.attributes):
            return frozenset()
        return frozenset(each for item in structs for each in _private_fields(item) if not _is_read_outside(item, each))


def variants_of(item: Item) -> list[tuple[str, list[tuple[str, Node]]]]:
    """Each one's path, and the names and nodes of its fields' types. A struct has one."""
    body = item.node.child_by_field_name("body")
    if item.key.kind == "struct":
        return [(item.name, _fields(body))]
    variants = [each for each in parts(body) if each.type == "enum_variant"] if body else []
    return [
        (f"{item.name}::{text(field(each, 'name'))}", _fields(each.child_by_field_name("body"))) for each in variants
    ]


def _fields(body: Node | None) -> list[tuple[str, Node]]:
    if body is None:
        return []
    if body.type == "ordered_field_declaration_list":
        return [(str(place), each) for place, each in enumerate(body.children_by_field_name("type"))]
    return [
        (text(field(each, "name")), field(each, "type")) for each in parts(body) if each.type == "field_declaration"
    ]


def _private_fields(struct: Item) -> list[str]:
    def is_public(kind: Node) -> bool:
        before, holder = kind.prev_named_sibling, kind.parent
        return (before is not None and before.text == b"pub") or (
            holder is not None and holder.type == "field_declaration" and is_pub(holder)
        )

    return [name for name, kind in variants_of(struct)[0][1] if not is_public(kind)]


def _names(written: str, function: Item, name: str) -> bool:
    words = re.findall(r"\w+", written)
    return name in words or ("Self" in words and function.key.owner == name)


def _gives(function: Item, name: str) -> bool:
    result = function.node.child_by_field_name("return_type")
    own = f"{name}|Self" if function.key.owner == name else name
    form = rf"(?:(?:\w+::)*(?:Option|\w*Result)<\s*)?(?:\w+::)*(?:{own})\b(?!::)"
    return result is not None and re.match(form, text(result)) is not None


def _changes(function: Item, name: str) -> bool:
    return function.key.owner == name and parameters_of(function)[:1] == [("self", "&mut Self")]


def _is_read_outside(struct: Item, field_name: str) -> bool:
    """By a function of its module that is no method of it. Any tuple has a field `0`."""
    module, reading = struct.key.module, re.compile(rf"(?<!self)\.{field_name}\b(?!\()")
    functions = (each for each in struct.file.items if each.key.kind == "fn" and each.key.owner != struct.name)
    near = (each for each in functions if each.key.module[: len(module)] == module)
    return any(reading.search(each.code) for each in near if struct.name in each.words or not field_name.isdigit())
