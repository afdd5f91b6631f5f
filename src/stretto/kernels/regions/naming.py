"""How the kernels' module, which lies at the top of a file, reaches the crate's types and their fields."""

from pathlib import PurePosixPath

from stretto.kernels.regions import layouts
from stretto.kernels.regions.layouts import Path
from stretto.kernels.regions.values import VARIANT
from stretto.rust import syntax
from stretto.rust.exact.function import Function
from stretto.rust.exact.items import Item, Namespace
from stretto.rust.exact.types import Type

_FROM_THE_MODULE = {"self": "super", "crate": "crate"}


def path_to(item: Item, function: Function) -> str | None:
    package, top = function.package, function.item.file.top
    if package.resolve_in([item.name], top) is item:
        return f"super::{item.name}"
    # A guess, which is then looked up.
    file = PurePosixPath(package.name_of(item.file))
    folders = [*file.parent.parts, *([] if file.stem in ("mod", "lib", "main") else [file.stem])]
    endings = [[*folders[start:], *item.module, item.name] for start in range(len(folders) + 1)]
    paths = ([root, *ending] for ending in endings for root in ("self", "crate", *package.own_libraries))
    path = next((each for each in paths if package.resolve_in(each, top) is item), None)
    return None if path is None else "::".join([_FROM_THE_MODULE.get(path[0], f"::{path[0]}"), *path[1:]])


def hidden_field(function: Function, found: Type, outer: Path, inner: Path) -> str | None:
    """The user's function follows `outer`, and the kernels' module goes on from there."""
    for place, step in enumerate(path := (*outer, *inner)):
        owner = function.types.definition(layouts.type_at(found, function.types, path[:place]))
        seen_from = function.item.namespace if place < len(outer) else function.item.file.top
        if owner is not None and step != VARIANT and not is_visible(owner, step, function, seen_from):
            return f"{owner.name}::{step}"
    return None


def is_visible(owner: Item, field: str, function: Function, seen_from: Namespace) -> bool:
    if owner.namespace in function.package.modules_from(seen_from):
        return True
    parts, is_public, place = syntax.parts(syntax.field(owner.node, "body")), False, 0
    for each in parts:
        if each.type == "field_declaration" and syntax.text(syntax.field(each, "name")) == field:
            return each.children[0].type == "visibility_modifier"
        # The fields of a tuple struct stand side by side with their modifiers.
        if each.type not in ("visibility_modifier", "attribute_item", "field_declaration"):
            if str(place) == field:
                return is_public
            place += 1
        is_public = each.type == "visibility_modifier"
    return False
