"""Reads written types, and says which of them are plain data."""

import re
from collections.abc import Collection

from tree_sitter import Node

from stretto.engine.rust.exact import types
from stretto.engine.rust.exact.declarations import Declarations, Item
from stretto.engine.rust.exact.types import UNKNOWN, Type
from stretto.engine.rust.syntax import field, parts, path_segments, text

_MAX_ALIAS_DEPTH = 8
_PLAIN_CONTAINERS = frozenset((*types.STANDARD, "tuple", "array", "slice", "str", "&"))


class Annotations:
    """Types as they are read from inside one item."""

    def __init__(self, package: Declarations, item: Item, hidden: Collection[str] = ()) -> None:
        self._package, self._item = package, item
        self.hidden = {*hidden, *generic_names(item.node), *(generic_names(item.impl) if item.impl else ())}
        """Names that do not mean the package's item here: nested items and generic parameters."""

    def read(self, node: Node | None, depth: int = 0) -> Type:
        if node is None or depth > _MAX_ALIAS_DEPTH:
            return UNKNOWN
        match node.type:
            case "primitive_type":
                return UNKNOWN if self._package.declares(text(node)) else Type(text(node))
            case "unit_type":
                return types.UNIT
            case "reference_type":
                is_mutable = any(part.type == "mutable_specifier" for part in node.children)
                return Type("&mut" if is_mutable else "&", (self.read(field(node, "type"), depth),))
            case "array_type":
                kind = "array" if node.child_by_field_name("length") else "slice"
                return Type(kind, (self.read(field(node, "element"), depth),))
            case "tuple_type":
                return Type("tuple", tuple(self.read(part, depth) for part in parts(node)))
            case "type_identifier" | "scoped_type_identifier":
                return self.named(path_segments(node), (), depth)
            case "generic_type":
                written = [part for part in parts(field(node, "type_arguments")) if part.type != "lifetime"]
                return self.named(path_segments(node), tuple(self.read(part, depth) for part in written), depth)
        return UNKNOWN

    def named(self, path: list[str], arguments: tuple[Type, ...] = (), depth: int = 0) -> Type:
        name, impl = path[-1], self._item.impl
        if path[0] in self.hidden:
            return UNKNOWN
        if path[0] == "Self" and impl is not None:
            own = [part for part in parts(field(impl, "body")) if part.type == "type_item"]
            associated = [part for part in own if [text(field(part, "name"))] == path[1:]]
            holder = impl if len(path) == 1 else next(iter(associated), None)
            return self.read(field(holder, "type"), depth + 1) if holder else UNKNOWN
        if (item := self._package.resolve(path, self._item)) is not None:
            return self._declared(item, arguments, depth)
        if name == "Result" and arguments:  # whoever's it is, it is only ever unwrapped, and never plain
            return Type(name, arguments[:1])
        is_standard = types.STANDARD.get(name) == len(arguments) and self._package.is_standard(path, self._item)
        return Type(name, arguments) if is_standard else UNKNOWN

    def _declared(self, item: Item, arguments: tuple[Type, ...], depth: int) -> Type:
        inside = Annotations(self._package, item)
        if item.node.type == "type_item":
            aliased = inside.read(field(item.node, "type"), depth + 1)
            return Type("Result", arguments[:1]) if _passes_result_on(item) else aliased
        is_data = item.node.type in ("struct_item", "enum_item") and not generic_names(item.node)
        return Type(f"crate::{item.name}") if is_data and self._package.only_item(item.name) is item else UNKNOWN

    def field_type(self, owner: Type, name: str) -> Type:
        if owner.name == "tuple":
            return owner.argument(int(name)) if name.isdigit() else UNKNOWN
        item = self._definition(owner)
        return dict(self._fields(item)).get(name, UNKNOWN) if item and item.node.type == "struct_item" else UNKNOWN

    def is_plain(self, found: Type, open_types: frozenset[str] = frozenset()) -> bool:
        """Whether copying and dropping it do nothing else, and nothing can change it behind a shared reference."""
        if found.name in types.SCALARS or found.name in open_types:
            return True
        if found.name in _PLAIN_CONTAINERS:
            return all(self.is_plain(argument, open_types) for argument in found.arguments)
        item = self._definition(found)
        if item is None or not _derives(item, "Clone") or {item.name, "$"} & self._package.dropped:
            return False
        return all(self.is_plain(member, open_types | {found.name}) for _, member in self._fields(item))

    def is_readable(self, found: Type) -> bool:
        """Whether reading a variable of this type reads plain data."""
        return self.is_plain(found.argument() if found.name == "&mut" else found)

    def is_copy(self, found: Type) -> bool:
        if found.name in ("tuple", "array", "Option"):
            return all(map(self.is_copy, found.arguments))
        item = self._definition(found)
        return found.name in types.SCALARS or found.name == "&" or (item is not None and _derives(item, "Copy"))

    def is_builtin(self, found: Type) -> bool:
        """Plain, and with no type of the crate's in it, whose comparisons and formatting could do anything."""
        is_standard = found.name in types.SCALARS or found.name in _PLAIN_CONTAINERS or found.name == "&mut"
        return is_standard and all(map(self.is_builtin, found.arguments))

    def _definition(self, found: Type) -> Item | None:
        return self._package.only_item(found.name.removeprefix("crate::")) if found.name.startswith("crate::") else None

    def _fields(self, item: Item) -> list[tuple[str, Type]]:
        body, inside = item.node.child_by_field_name("body"), Annotations(self._package, item)
        variants = parts(body) if body and item.node.type == "enum_item" else [item.node]
        fields = []
        for members in filter(None, (variant.child_by_field_name("body") for variant in variants)):
            fields += [(str(place), part) for place, part in enumerate(members.children_by_field_name("type"))]
            named = [part for part in parts(members) if part.type == "field_declaration"]
            fields += [(text(field(part, "name")), field(part, "type")) for part in named]
        is_conditional = b"cfg" in (item.node.text or b"")
        return [(name, UNKNOWN if is_conditional else inside.read(written)) for name, written in fields]


def generic_names(item: Node) -> list[str]:
    parameters = item.child_by_field_name("type_parameters")
    typed = [part for part in parts(parameters) if part.type != "lifetime_parameter"] if parameters else []
    return [text(part.child_by_field_name("name") or part) for part in typed]


def _derives(item: Item, trait: str) -> bool:
    return bool(re.search(rf"#\s*\[\s*derive\s*\([^)]*\b{trait}\b", item.attributes))


def _passes_result_on(alias: Item) -> bool:
    """As in `type Result<T> = std::result::Result<T, Error>`."""
    aliased, parameters = field(alias.node, "type"), generic_names(alias.node)
    if aliased.type != "generic_type" or path_segments(aliased)[-1] != "Result":
        return False
    return [text(parts(field(aliased, "type_arguments"))[0])] == parameters[:1]
