"""How C's data is laid out. It is read from the source, since the typed model has neither pointers nor lengths."""

from dataclasses import dataclass

from tree_sitter import Node

from stretto.rust import syntax
from stretto.rust.edits import DeclinedError
from stretto.rust.exact.annotations import generic_names
from stretto.rust.exact.declarations import Declarations
from stretto.rust.exact.function import Function
from stretto.rust.exact.items import Item
from stretto.rust.exact.tree import Syntax


@dataclass(frozen=True)
class Scalar:
    """Whether it is a number, and which, the compiler says where one is read."""

    name: str


@dataclass(frozen=True)
class PointerTo:
    to: "Shape"


@dataclass(frozen=True)
class Array:
    of: "Shape"
    length: int
    fields: tuple[str, ...] = ()
    """If it is a struct of numbers of one type, such as a pixel."""


@dataclass(frozen=True)
class Struct:
    item: Item


Shape = Scalar | PointerTo | Array | Struct
_NAMED = ("primitive_type", "type_identifier", "scoped_type_identifier")


def innermost(shape: Shape) -> Shape:
    return innermost(shape.of) if isinstance(shape, Array) else shape


def count(shape: Shape) -> int:
    """Of its innermost items."""
    return shape.length * count(shape.of) if isinstance(shape, Array) else 1


def written_in(function: Function, written: Node) -> Shape:
    if hidden := syntax.words_in(written) & function.types.hidden:
        raise DeclinedError(f"the type `{min(hidden)}` is the function's own")
    return read(function.package, function.item, written)


def read(package: Declarations, seen_from: Item, written: Node) -> Shape:
    match written.type:
        case "pointer_type":
            return PointerTo(read(package, seen_from, syntax.field(written, "type")))
        case "array_type" if (length := written.child_by_field_name("length")) and syntax.text(length).isdigit():
            return Array(read(package, seen_from, syntax.field(written, "element")), int(syntax.text(length)))
        case kind if kind in _NAMED:
            path = syntax.path_segments(written)
            if (item := package.resolve(path, seen_from)) is None:
                return Scalar("::".join(path))
            if item.node.type == "type_item":
                return read(package, item, syntax.field(item.node, "type"))
            if item.node.type == "struct_item" and not generic_names(item.node):
                return _as_array(package, item) or Struct(item)
    raise DeclinedError(f"it has a `{syntax.text(written)[:40]}`, which is no number, pointer, array or struct of C's")


def _as_array(package: Declarations, struct: Item) -> Array | None:
    body, attributes, before = struct.node.child_by_field_name("body"), [], struct.node.prev_named_sibling
    while before is not None and before.type == "attribute_item":
        attributes.append(syntax.text(before))
        before = before.prev_named_sibling
    fields = syntax.parts(body) if body and [each for each in attributes if "repr" in each] == ["#[repr(C)]"] else []
    if not fields or any(each.type != "field_declaration" for each in fields):
        return None
    first, *others = (syntax.field(each, "type") for each in fields)
    if any(each.text != first.text for each in others) or (own := _scalar(package, struct, first)) is None:
        return None
    return Array(own, len(fields), tuple(syntax.text(syntax.field(each, "name")) for each in fields))


def _scalar(package: Declarations, seen_from: Item, written: Node) -> Scalar | None:
    if written.type not in _NAMED:
        return None
    if (item := package.resolve(path := syntax.path_segments(written), seen_from)) is None:
        return Scalar("::".join(path))
    return _scalar(package, item, syntax.field(item.node, "type")) if item.node.type == "type_item" else None


def of_field(package: Declarations, holder: Shape, name: str) -> Shape:
    body = holder.item.node.child_by_field_name("body") if isinstance(holder, Struct) else None
    declared = [each for each in syntax.parts(body) if _is_called(each, name)] if body else []
    if len(declared) != 1 or not isinstance(holder, Struct):
        raise DeclinedError(f"the source does not show what the field `{name}` is")
    return read(package, holder.item, syntax.field(declared[0], "type"))


def of_static(function: Function, name: Syntax) -> Shape | None:
    """C's may stand in the function, at the top of its file, or in an `extern` block there."""
    if not (path := function.type_of.path_of(name)):
        own = [each for each in function.nodes if each.kind.endswith("_item") and _is_called(each.raw, name.text)]
        is_in_scope = [each.kind for each in own] == ["static_item"] and own[0].parent.holds(name)
        return written_in(function, syntax.field(own[0].raw, "type")) if is_in_scope else None
    item = function.package.resolve(path, function.item)
    found = [item.node] if item else foreign_items(function, name.text)
    is_one = [each.type for each in found] == ["static_item"]
    return read(function.package, item or function.item, syntax.field(found[0], "type")) if is_one else None


def foreign_items(function: Function, name: str) -> list[Node]:
    blocks = (each for each in function.item.namespace.macros if each.type == "foreign_mod_item")
    bodies = filter(None, (each.child_by_field_name("body") for each in blocks))
    return [each for body in bodies for each in syntax.parts(body) if _is_called(each, name)]


def _is_called(node: Node, name: str) -> bool:
    own = node.child_by_field_name("name")
    return own is not None and syntax.text(own) == name
