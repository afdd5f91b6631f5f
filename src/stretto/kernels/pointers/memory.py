"""Reads and writes through C's pointers. What stays the same, such as a struct's field, is read once, by the lender."""

import re
from dataclasses import replace

from stretto.kernels.pointers import arithmetic, shapes
from stretto.kernels.pointers.polynomials import ZERO, Polynomial
from stretto.kernels.pointers.record import Record
from stretto.kernels.pointers.shapes import Array, PointerTo, Scalar, Shape, Struct
from stretto.kernels.pointers.values import Address, Data, Pointer, Root, StructPointer, Value, Whole
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import types

AT_TIMES = "it has an element that is only read or written at times"
_IRREGULAR = "it has an index that does not follow the loops"


def of_variable(record: Record, name: str, to: Shape) -> Address:
    if isinstance(shapes.innermost(to), Struct):
        return StructPointer(f"(*{name})", to)
    return Pointer(record.symbols.root(Root(name, "variable", name, isinstance(to, Array))), ZERO, to)


def of_place(record: Record, text: str, shape: Shape) -> Address:
    if isinstance(shapes.innermost(shape), Struct):
        return StructPointer(text, shape)
    is_array = isinstance(shape, Array)
    return Pointer(record.symbols.root(Root(text + "_at" * (not is_array), "place", text, is_array)), ZERO, shape)


def moved(pointer: Pointer, by: Value) -> Pointer:
    """An index that has wrapped leads to the same address as its polynomial."""
    if not isinstance(by, Whole):
        raise arithmetic.declined(by, _IRREGULAR)
    return replace(pointer, at=pointer.at + by.value * Polynomial.of(shapes.count(pointer.to)))


def recast(pointer: Value, to: Shape) -> Address:
    if isinstance(pointer, StructPointer) and pointer.to == to:
        return pointer
    if isinstance(pointer, Pointer) and not isinstance(shapes.innermost(to), Struct):
        if shapes.innermost(pointer.to) == shapes.innermost(to):
            return replace(pointer, to=to)
        if pointer.at == ZERO and pointer.row is None:
            return Pointer(replace(pointer.root, cast_to=shapes.innermost(to)), ZERO, to)
    raise arithmetic.declined(pointer, "it casts a pointer to another type")


def number(record: Record, pointer: Pointer, kind: str, *, is_certain: bool) -> Whole | Data:
    if pointer.at.positions or pointer.row is not None:
        element = record.access(pointer, kind, is_written=False)
        return record.held(f"{pointer.root.name}_value", element, kind)
    if kind not in types.INTEGERS:
        name = _read_once(record, pointer, kind, "{}", is_certain=is_certain)
        record.symbols.floats[name] = kind
        return Data(name, kind)
    return record.ranging(_read_once(record, pointer, kind, "exactly::<_, i64>({})?", is_certain=is_certain), kind)


def stored_pointer(record: Record, pointer: Pointer, shape: PointerTo, *, is_certain: bool) -> Address:
    if isinstance(shapes.innermost(shape.to), Struct):
        if pointer.root.source != "place" or pointer.root.is_array or pointer.root.cast_to or pointer.at != ZERO:
            raise DeclinedError("it picks a struct from a table")
        _read_once(record, pointer, "*const u8", "{}", is_certain=is_certain)
        return StructPointer(f"(*{pointer.root.text})", shape.to)
    if pointer.row is not None:
        raise DeclinedError("it has a table of tables of pointers")
    if pointer.at.positions:
        return Pointer(pointer.root, ZERO, shape.to, row=pointer.at)
    return Pointer(
        Root(_read_once(record, pointer, "*const u8", "{}", is_certain=is_certain), "memory"), ZERO, shape.to
    )


def store(record: Record, pointer: Address, value: Data, condition: str | None) -> None:
    if not isinstance(pointer, Pointer) or not isinstance(pointer.to, Scalar):
        raise DeclinedError("it writes something other than a number")
    if not pointer.at.positions:
        raise DeclinedError("its outputs do not lie side by side, in one or two dimensions")
    element = record.access(pointer, value.kind, is_written=True)
    text = f"if {condition} {{ {value.text} }} else {{ {element} }}" if condition else value.text
    record.lines.append(f"{element} = {text};")


def distance(record: Record, start: Pointer, end: Pointer) -> Polynomial:
    if start.root == end.root and start.row == end.row:
        return end.at - start.at
    are_plain = all(each.root == Root(each.root.name, "variable", each.root.text) for each in (start, end))
    if not are_plain or start.row is not None or end.row is not None:
        raise DeclinedError("it compares pointers that are not known to lead into one array")
    return record.worked_out("span", f"distance({start.root.name}, {end.root.name})?") + end.at - start.at


def _read_once(record: Record, pointer: Pointer, kind: str, around: str, *, is_certain: bool) -> str:
    root = pointer.root
    wanted = re.sub(r"_at\d*$", "", root.name) if root.source == "place" else f"{root.name}_item"
    name = record.symbols.name((root, pointer.at, kind), wanted)
    is_always_there = root.source == "place" and not root.is_lazy and pointer.at == ZERO
    if not (is_certain or is_always_there or record.is_defined(name)):
        raise DeclinedError(AT_TIMES)
    found = f"unsafe {{ lent.read::<{kind}, _>({root.address}, {pointer.at.checked}) }}?"
    record.define(name, around.format(found), pointer.at)
    return name
