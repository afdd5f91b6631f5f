"""Reads written types, and says which of them are plain data."""

from collections.abc import Callable, Collection, Container
from itertools import chain, repeat

from tree_sitter import Node

from stretto.rust.exact import library, types
from stretto.rust.exact.declarations import Declarations
from stretto.rust.exact.items import Item
from stretto.rust.exact.translation import translated
from stretto.rust.exact.types import UNKNOWN, Type
from stretto.rust.syntax import field, parts, path_segments, text

_MAX_ALIAS_DEPTH, _MAX_PARTS = 8, 200
_PLAIN_CONTAINERS = frozenset((*types.STANDARD, "tuple", "array", "slice", "str", "&", "fn"))
_DATA_CONTAINERS = {*_PLAIN_CONTAINERS, "&mut"} - {"fn"}
_LEAVES = types.SCALARS | library.PATTERNS | library.ORDERINGS
_DERIVED = frozenset(("Clone", "Copy", "Debug", "Default", "PartialEq", "Eq", "PartialOrd", "Ord", "Hash"))
_UNRELATED = frozenset(("", "Serialize", "Deserialize", "serde::Serialize", "serde::Deserialize"))


class Annotations:
    """Types as they are read from inside one item."""

    def __init__(self, package: Declarations, item: Item, hidden: Collection[str] = ()) -> None:
        self._package, self._item = package, item
        self.generics = {*generic_names(item.node), *(generic_names(item.impl) if item.impl else ())} - {*hidden}
        self.hidden = {*hidden, *self.generics}
        """Names that do not mean the package's item here: nested items and generic parameters."""

    def read(self, node: Node | None, depth: int = 0) -> Type:
        if node is None or depth > _MAX_ALIAS_DEPTH:
            return UNKNOWN
        match node.type:
            case "primitive_type":
                return Type(text(node)) if self._is_primitive(text(node)) else UNKNOWN
            case "unit_type":
                return types.UNIT
            case "reference_type":
                is_mutable = any(part.type == "mutable_specifier" for part in node.children)
                return Type("&mut" if is_mutable else "&", (self.read(field(node, "type"), depth),))
            case "array_type":
                kind = "array" if node.child_by_field_name("length") else "slice"
                return Type(kind, (self.read(field(node, "element"), depth),))
            case "function_type" if text(node).startswith("fn"):
                return Type("fn")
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
            return Type(f"generic::{name}") if path == [name] and name in self.generics else UNKNOWN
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

    def _is_primitive(self, name: str) -> bool:
        """`use std::f64;` hides nothing, but an alias does."""
        return name not in self.hidden and self._package.is_standard([name], self._item)

    def _derives(self, item: Item, trait: str) -> bool:
        return trait in item.attributes.derives and self._package.is_standard([trait], item)

    def _declared(self, item: Item, arguments: tuple[Type, ...], depth: int) -> Type:
        inside = Annotations(self._package, item)
        if item.node.type == "type_item":
            aliased = inside.read(field(item.node, "type"), depth + 1)
            return Type("Result", arguments[:1]) if _passes_result_on(item) else aliased.without_generics
        if item.node.type not in ("struct_item", "enum_item") or self._package.only_item(item.name) is not item:
            return UNKNOWN
        count = len(generic_names(item.node))
        return Type(f"crate::{item.name}", (*arguments, *[UNKNOWN] * count)[:count])

    def field_type(self, owner: Type, name: str) -> Type:
        if owner.name == "tuple":
            return owner.argument(int(name)) if name.isdigit() else UNKNOWN
        item = self.definition(owner)
        return dict(self.fields_of(owner)).get(name, UNKNOWN) if item and item.node.type == "struct_item" else UNKNOWN

    def is_plain(self, found: Type) -> bool:
        """Whether copying and dropping it do nothing else, and nothing can change it behind a shared reference."""
        return self._holds_only(found, lambda item: self._derives(item, "Clone"))

    def is_readable(self, found: Type) -> bool:
        """Whether it only holds data, as a plain one does. Its `Clone`, if any, may do anything."""
        return self._holds_only(found.argument() if found.name == "&mut" else found, lambda _: True)

    def is_data(self, found: Type) -> bool:
        """Readable, and with no pointer to a function."""
        return self._holds_only(found, lambda _: True, _DATA_CONTAINERS)

    def is_builtin(self, found: Type) -> bool:
        """Plain, and with no code of the crate's behind its comparisons, operators or formatting."""

        def is_derived(item: Item) -> bool:
            is_standard = all(self._derives(item, each) for each in item.attributes.derives & _DERIVED)
            has_others = item.attributes.derives - _DERIVED - _UNRELATED
            return is_standard and not has_others and self._package.customised.isdisjoint((item.name, "$"))

        return self._holds_only(found, is_derived, _DATA_CONTAINERS)

    def is_told_by_hash(self, found: Type) -> bool:
        """Whether its `Hash` writes something else for each value, as the standard and the derived ones do."""
        containers = {*types.TEXTS, *types.SEQUENCES, "tuple", "Option", "&"}
        return self._holds_only(
            found, lambda item: self._derives(item, "Hash"), containers, leaves=types.INTEGERS | {"bool", "char"}
        )

    def is_empty_by_default(self, found: Type) -> bool:
        """Whether its `Default` is made of zeros, empty lists and `None`s alone."""
        if (item := self.definition(found)) is None:
            parts_are = found.name == "tuple" and all(map(self.is_empty_by_default, found.arguments))
            return parts_are or found.name in {*types.NUMBERS, "bool", "Vec", "Option"}
        is_derived = item.node.type == "struct_item" and self._derives(item, "Default")
        return is_derived and all(self.is_empty_by_default(each) for _, each in self.fields_of(found))

    def is_copy(self, found: Type) -> bool:
        item = self.definition(found)
        if found.name in ("tuple", "array", "Option", *library.ORDERINGS) or (
            item is not None and self._derives(item, "Copy")
        ):
            return all(map(self.is_copy, found.arguments))
        return found.name in types.SCALARS or found.name in ("&", "fn")

    def definition(self, found: Type) -> Item | None:
        return self._package.only_item(found.name.removeprefix("crate::")) if found.name.startswith("crate::") else None

    def _holds_only(
        self,
        found: Type,
        is_allowed: Callable[[Item], bool],
        containers: Container[str] = _PLAIN_CONTAINERS,
        leaves: Container[str] = _LEAVES,
    ) -> bool:
        """Numbers, the containers, and allowed types of the package's that have no destructor."""
        for each in (pending := [found]):
            if each.is_generic:
                inner = self.instances(each)
            elif each.name in leaves or each.name in containers:
                inner = list(each.arguments)
            elif (item := self.definition(each)) and is_allowed(item) and not {item.name, "$"} & self._package.dropped:
                inner = [member for _, member in self.fields_of(each)]
            else:
                return False
            pending += [new for new in dict.fromkeys(inner) if new not in pending]
            if len(pending) > _MAX_PARTS:  # a type can hold ever larger versions of itself
                return False
        return True

    def instances(self, parameter: Type) -> list[Type]:
        """All that the workspace's code, its tests included, puts in its place."""
        package, own = self._package, self._package.definitions_of(self._item)
        if package.facts is None or not own:
            return [UNKNOWN]
        given = package.facts.instances(package.place_of(self._item), parameter.name.removeprefix("generic::"))
        original, units = package.before_edits(self._item), {each.unit for each in own}
        # The callers' own parameters have been followed, so each stands for nothing more.
        found = (
            translated(each, package.as_compiled, original if caller.unit in units else None, caller.crate)
            for caller, each in given
        )
        return [each.substituted({part.name: types.UNIT for part in each.parts() if part.is_generic}) for each in found]

    def fields_of(self, owner: Type) -> list[tuple[str, Type]]:
        item = self.definition(owner)
        assert item is not None
        given = zip(generic_names(item.node), chain(owner.arguments, repeat(UNKNOWN)), strict=False)
        arguments = {f"generic::{name}": each for name, each in given}
        body, inside = item.node.child_by_field_name("body"), Annotations(self._package, item)
        variants = parts(body) if body and item.node.type == "enum_item" else [item.node]
        fields = []
        for members in filter(None, (variant.child_by_field_name("body") for variant in variants)):
            fields += [(str(place), part) for place, part in enumerate(members.children_by_field_name("type"))]
            named = [part for part in parts(members) if part.type == "field_declaration"]
            fields += [(text(field(part, "name")), field(part, "type")) for part in named]
        is_conditional = b"cfg" in (item.node.text or b"")
        return [
            (name, UNKNOWN if is_conditional else inside.read(written).substituted(arguments))
            for name, written in fields
        ]


def generic_names(item: Node) -> list[str]:
    parameters = item.child_by_field_name("type_parameters")
    typed = [part for part in parts(parameters) if part.type != "lifetime_parameter"] if parameters else []
    return [text(part.child_by_field_name("name") or part) for part in typed]


def _passes_result_on(alias: Item) -> bool:
    """As in `type Result<T> = std::result::Result<T, Error>`."""
    aliased, parameters = field(alias.node, "type"), generic_names(alias.node)
    if aliased.type != "generic_type" or path_segments(aliased)[-1] != "Result":
        return False
    return [text(parts(field(aliased, "type_arguments"))[0])] == parameters[:1]
