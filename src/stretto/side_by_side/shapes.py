"""The types of arguments, as the compiled program describes them."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from stretto.side_by_side.values import Call, Record, Value, parts_of


@dataclass(frozen=True)
class Shape:
    """Two types that take the same values have equal shapes, as `Vec<String>` and `&[&str]` do."""

    kind: str
    """int, float, bool, char, text, list, set, array, tuple, named or unknown."""
    name: str = ""
    """A type's, or the length of an array."""
    parts: tuple["Shape", ...] = ()
    form: str = field(default="{}", compare=False)
    """Makes an expression of this very type from a literal."""

    @property
    def short_name(self) -> str:
        return self.name.partition("<")[0].rpartition("::")[2]

    @property
    def limits(self) -> tuple[int, int]:
        """Of an integer."""
        bits = 64 if self.name.endswith("size") else int(self.name[1:])
        return (0, 2**bits - 1) if self.name[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


@dataclass(frozen=True)
class Variant:
    label: str
    names: tuple[str, ...]
    parts: tuple[Shape, ...]


class Shapes:
    """Of one executable."""

    def __init__(self, lines: list[bytes], is_sealed: Callable[[str], bool]) -> None:
        self._is_sealed = is_sealed
        self.variants: dict[str, list[Variant]] = {}
        self.parameters: dict[int, tuple[Shape, ...]] = {}
        """By the function's number."""
        self.makes: dict[int, Shape] = {}
        for number, *described in map(json.loads, lines):
            self.parameters[number] = tuple(self._read(*each) for each in described if each[0] != "makes")
            if described and described[-1][0] == "makes":
                self.makes[number] = Shape("named", described[-1][1])

    def is_sealed(self, shape: Shape) -> bool:
        return shape.kind == "named" and not shape.name.startswith("core::") and self._is_sealed(shape.short_name)

    def of_parts(self, value: Value, shape: Shape) -> tuple[Shape, ...]:
        """Those of `parts_of(value)`. A sealed struct has none that may be touched."""
        if isinstance(value, Call):
            return self.parameters[value.number]
        if isinstance(value, list):
            return shape.parts * len(value)
        if shape.kind != "named":
            return shape.parts
        return () if self.is_sealed(shape) else self._variant(value, shape).parts

    def walk(self, value: Value, shape: Shape) -> Iterator[tuple[Value, Shape]]:
        pending = [(value, shape)]
        while pending:
            yield (found := pending.pop())
            pending += zip(parts_of(found[0]), self.of_parts(*found), strict=False)

    def within(self, shapes: tuple[Shape, ...], *, opens_sealed: bool) -> list[Shape]:
        """These, and all that they hold."""
        for shape in (found := list(dict.fromkeys(shapes))):
            variants = self.variants.get(shape.name, []) if opens_sealed or not self.is_sealed(shape) else []
            held = [*shape.parts, *(part for each in variants for part in each.parts)]
            found += [each for each in dict.fromkeys(held) if each not in found]
        return found

    def fits(self, value: Value, shape: Shape) -> bool:
        """Whether a recorded value can be built again. A generic function may have had other types."""
        match shape.kind:
            case "int":
                return type(value) is int and shape.limits[0] <= value <= shape.limits[1]
            case "list" | "set" | "array":
                is_long_enough = isinstance(value, list) and (shape.kind != "array" or len(value) == int(shape.name))
                return is_long_enough and all(self.fits(each, shape.parts[0]) for each in value)
            case "tuple" | "named" if isinstance(value, Record):
                own = [
                    each.parts
                    for each in self.variants.get(shape.name, [Variant("", (), shape.parts)])
                    if each.label == value.label
                ]
                return bool(own) and len(own[0]) == len(value.fields) and all(map(self.fits, value.fields, own[0]))
        return type(value).__name__.lower() == {"text": "str"}.get(shape.kind, shape.kind)

    def _variant(self, value: Record, shape: Shape) -> Variant:
        return next(each for each in self.variants[shape.name] if each.label == value.label)

    def _read(self, kind: str, name: str, *described: list[Any]) -> Shape:
        if kind == "named":
            if described:
                self.variants[name] = [self._read_variant(*each[1:]) for each in described]
            return Shape(kind, name)
        parts = tuple(self._read(*each) for each in described)
        if kind == "wrap":
            return replace(parts[0], form=name.format(parts[0].form))
        if kind in ("text", "list", "set"):
            return Shape(kind, "", parts, "vec!{}.into_iter().collect()" if name == "collect" else name)
        return Shape(kind, name, parts)

    def _read_variant(self, heading: str, *described: list[Any]) -> Variant:
        label, *names = heading.split()
        return Variant(label, tuple(names), tuple(self._read(*each) for each in described))
