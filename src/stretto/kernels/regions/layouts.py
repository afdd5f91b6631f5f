"""The form in which a region holds a value of some type: numbers in cells, and lists in buffers."""

from collections.abc import Callable

from stretto.kernels.regions.values import VARIANT, Cell, Maybe, Opaque, Record, Rows, Shelf, Value
from stretto.kernels.vector.inputs import EXACT_NUMBERS
from stretto.rust import syntax
from stretto.rust.exact import types
from stretto.rust.exact.annotations import Annotations
from stretto.rust.exact.types import Type

EACH = "[]"
Path = tuple[str, ...]
"""The names of fields, with `EACH` for the items of a list, and such as `[2]` for a slot of a shelf or an `Option`."""
_DEEPEST = 6


def layout_of(
    found: Type,
    known: Annotations,
    number: Callable[[str, Path], Value],
    length: Callable[[Path], Cell],
    slots: Callable[[Path], int | None] = lambda _: None,
    path: Path = (),
) -> Value:
    """`slots` tells of a list that is to be a shelf."""

    def part_of(part: Type, step: str) -> Value:
        return layout_of(part, known, number, length, slots, (*path, step))

    if found.name in EXACT_NUMBERS:
        return number(found.name, path)
    if variants_of(found, known):
        return Record({VARIANT: number("u8", (*path, VARIANT))})
    if found.name == "Option" and EACH not in path and len(path) <= _DEEPEST:
        return Maybe(part_of(found.argument(), "[0]"), length(path))
    fields = fields_of(found, known)
    if len(path) > _DEEPEST or (fields is None and found.name not in types.SEQUENCES):
        return Opaque("it uses a value that is not made of numbers, lists, tuples, structs and plain enums")
    if fields is not None:
        return Record({name: part_of(part, name) for name, part in fields})
    if count := slots(path):
        return Shelf(length(path), tuple(part_of(found.argument(), f"[{place}]") for place in range(count)))
    item = part_of(found.argument(), EACH)
    return Rows(length(path), item, is_array=found.name == "array")


def is_into_list(step: str) -> bool:
    return step.startswith("[")


def type_at(found: Type, known: Annotations, path: Path) -> Type:
    for step in path:
        found = (
            Type("u8") if step == VARIANT else found.argument() if is_into_list(step) else known.field_type(found, step)
        )
    return found


def fields_of(found: Type, known: Annotations) -> list[tuple[str, Type]] | None:
    """Of a tuple, or of a struct that has no destructor."""
    if found.name == "tuple":
        return [(str(place), part) for place, part in enumerate(found.arguments)]
    item = known.definition(found)
    return known.fields_of(found) if item and item.node.type == "struct_item" and known.is_readable(found) else None


def variants_of(found: Type, known: Annotations) -> dict[str, int]:
    """With their discriminants. Empty unless it is an enum without fields that `as u8` keeps apart."""
    item = known.definition(found)
    if item is None or item.node.type != "enum_item" or b"cfg" in item.source or not known.is_copy(found):
        return {}
    variants, following = {}, 0
    for each in (each for each in syntax.parts(syntax.field(item.node, "body")) if each.type == "enum_variant"):
        written = syntax.text(value) if (value := each.child_by_field_name("value")) else str(following)
        if each.child_by_field_name("body") or not written.isdigit() or int(written) > 255:
            return {}
        variants[syntax.text(syntax.field(each, "name"))], following = int(written), int(written) + 1
    return variants
