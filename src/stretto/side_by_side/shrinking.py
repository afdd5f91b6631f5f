"""Simpler arguments than those of a call, the boldest first."""

import math
from collections.abc import Iterator

from stretto.side_by_side import values
from stretto.side_by_side.shapes import Shape, Shapes
from stretto.side_by_side.values import Call, Char, Record, Value

_SINGLE_CUTS, _SHORT = 24, 12


def weight_of(value: Value) -> tuple[int, float]:
    """Its size, and then how far its leaves are from the simplest. Each step of shrinking lowers it."""
    if isinstance(value, list | Record | Call):
        weights = list(map(weight_of, values.parts_of(value)))
        return 1 + sum(size for size, _ in weights), sum(distance for _, distance in weights)
    if isinstance(value, str):
        return 1 + len(value), sum(weight_of(Char(ord(each)))[1] for each in value)
    if isinstance(value, Char):
        return 1, math.log2(1 + (value - ord("a")) % 0x110000)
    if isinstance(value, float):
        return 1, len(repr(value)) + math.log2(1 + abs(value)) + (value < 0) if math.isfinite(value) else 2000
    return 1, math.log2(1 + abs(value or 0)) + 0.1 * ((value or 0) < 0)


def simpler_calls(call: Call, shapes: Shapes) -> Iterator[Call]:
    """Those that change all lists, or all equal values, at once keep what a difference often rests on."""
    lengths = {len(each) for each, _ in shapes.walk(call, Shape("call")) if isinstance(each, list) and each}
    for length in sorted(lengths, reverse=True)[:3]:
        for start, end in _cuts(length):
            yield from (
                _cut_everywhere(call, Shape("call"), shapes, length, start, end, counts) for counts in (True, False)
            )
    yield from _simpler(call, Shape("call"), shapes)
    leaves = [each for each in shapes.walk(call, Shape("call")) if each[1].kind in ("int", "float", "text", "char")]
    for leaf, shape in list(dict.fromkeys(leaves))[:_SINGLE_CUTS]:
        yield from (_replaced(call, Shape("call"), shapes, (leaf, shape), new) for new in _simpler(leaf, shape, shapes))


def shortened(value: Value, shape: Shape, shapes: Shapes) -> Value:
    """With only the start of each list and text."""
    if shape.kind in ("list", "set", "text"):
        value = value[: _SHORT * (10 if shape.kind == "text" else 1)]
    if not (inner := shapes.of_parts(value, shape)):
        return value
    parts = zip(values.parts_of(value), inner, strict=True)
    return values.with_parts(value, [shortened(*each, shapes) for each in parts])


def _cuts(length: int) -> Iterator[tuple[int, int]]:
    size = length
    while size and length // size <= _SINGLE_CUTS:
        yield from ((start, min(length, start + size)) for start in range(0, length, size))
        size //= 2
    yield from [(0, 1), (length - 1, length)] * (size > 0)


def _simpler(value: Value, shape: Shape, shapes: Shapes) -> Iterator[Value]:
    parts, inner = values.parts_of(value), shapes.of_parts(value, shape)
    if shape.kind in ("list", "set", "text"):
        yield from (value[:start] + value[end:] for start, end in _cuts(len(value)))
    match shape.kind:
        case "text":
            yield from (value.replace(each, new) for each in list(dict.fromkeys(value))[:_SINGLE_CUTS] for new in "ab")
        case "int":
            nearer = (value - int(value / 2**shift) for shift in range(1, min(value.bit_length(), 12)))
            others = (0, 1, 2, -1, -value, value >> value.bit_length() // 2, *nearer, value - (value > 0) + (value < 0))
            yield from (each for each in others if shapes.fits(each, shape))
        case "float":
            yield from (0.0, 1.0, 2.0, -1.0, 0.5)
            yield from (
                (float(round(value)), float(round(value / 2)), round(value, 1), abs(value))
                if math.isfinite(value)
                else ()
            )
        case "char":
            yield from map(Char, b"ab")
        case "bool":
            yield False
        case "named":
            yield from (part for part, own in zip(parts, inner, strict=False) if own == shape)
            variants = [] if shapes.is_sealed(shape) else shapes.variants[shape.name]
            yield from (Record(each.label, (), []) for each in variants if not each.parts)
    for place, (part, own) in enumerate(zip(parts, inner, strict=False)):
        yield from (values.with_part(value, place, each) for each in _simpler(part, own, shapes))


def _cut_everywhere(
    value: Value, shape: Shape, shapes: Shapes, length: int, start: int, end: int, counts: bool
) -> Value:
    """From each list of that length. With `counts`, a number that is that length follows."""
    if shape.kind == "int":
        return value - (end - start) if counts and value == length else value
    if not (inner := shapes.of_parts(value, shape)):
        return value
    is_list = isinstance(value, list)
    parts = [
        _cut_everywhere(*each, shapes, length, start, end, counts and not is_list)
        for each in zip(values.parts_of(value), inner, strict=True)
    ]
    return values.with_parts(
        value, parts[:start] + parts[end:] if shape.kind == "list" and len(parts) == length else parts
    )


def _replaced(value: Value, shape: Shape, shapes: Shapes, old: tuple[Value, Shape], new: Value) -> Value:
    if not (inner := shapes.of_parts(value, shape)):
        return new if (value, shape) == old else value
    parts = zip(values.parts_of(value), inner, strict=True)
    return values.with_parts(value, [_replaced(*each, shapes, old, new) for each in parts])
