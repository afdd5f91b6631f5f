"""Rust values as Python has them: read from the harness's JSON, and written as its words. None is ever changed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Value = Any
"""A number, a `str`, a `list`, one of the classes below, or None for what could not be written out."""


class Char(int):
    pass


class Items(list[Value]):
    """Those of a set or a map, or the first of a list that was too long to record."""

    length = 0
    is_set = False


@dataclass(frozen=True, slots=True)
class Record:
    """A struct, a variant, or without a label a tuple."""

    label: str
    names: tuple[str, ...]
    fields: list[Value]

    @classmethod
    def tuple_of(cls, fields: list[Value]) -> "Record":
        return cls("", tuple(map(str, range(len(fields)))), fields)

    def get(self, name: str) -> Value:
        return self.fields[self.names.index(name)] if name in self.names else None


@dataclass(frozen=True, slots=True)
class Call:
    """As an argument, it stands for the value that the function makes, in each version by that version's code."""

    number: int
    fields: list[Value]


@dataclass(frozen=True, slots=True)
class Debugged:
    """What `Debug` says of a value of another crate's type."""

    text: str


def read(text: bytes) -> Value:
    return json.loads(text, object_hook=_from_object)


def words(value: Value) -> str:
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, float):
        return repr(value)
    if isinstance(value, str):
        return f"x{value.encode().hex()}"
    if isinstance(value, list):
        return " ".join([str(len(value)), *map(words, value)])
    return " ".join([f"@ {value.number}" if isinstance(value, Call) else value.label, *map(words, value.fields)])


def parts_of(value: Value) -> list[Value]:
    return value if isinstance(value, list) else value.fields if isinstance(value, Record | Call) else []


def with_parts(value: Value, parts: list[Value]) -> Value:
    if isinstance(value, Record):
        return Record(value.label, value.names, parts)
    return Call(value.number, parts) if isinstance(value, Call) else parts


def with_part(value: Value, place: int, part: Value) -> Value:
    parts = parts_of(value)
    return with_parts(value, [*parts[:place], part, *parts[place + 1 :]])


def leaves_of(value: Value) -> Iterator[Value]:
    pending = [value]
    while pending:
        if isinstance(each := pending.pop(), list | Record | Call):
            pending += parts_of(each)
        else:
            yield each


def length_of(items: list[Value]) -> int:
    return items.length if isinstance(items, Items) else len(items)


def _from_object(found: dict[str, Any]) -> Value:
    if "" in found:
        return Record(found.pop(""), tuple(found), list(found.values()))
    if "char" in found:
        return Char(found["char"])
    if "debug" in found:
        return Debugged(found["debug"])
    items = Items(found.get("set") or found.get("cut") or [])
    items.length, items.is_set = found["length"], "set" in found
    return items
