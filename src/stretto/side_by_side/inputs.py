"""Makes the arguments of a call: from nothing, or by varying those of another."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random

from stretto.side_by_side import values
from stretto.side_by_side.scalars import Scalars, clamped
from stretto.side_by_side.shapes import Shape, Shapes
from stretto.side_by_side.stock import Literals, Stock
from stretto.side_by_side.values import Call, Record, Value

_SIZES = (0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 9)
# Around the widths of vectors and words, and where sorts change their method.
_LONG = (12, 15, 16, 17, 21, 31, 32, 33, 63, 64, 65, 100, 129, 255, 256, 257, 300)
_LONGEST, _DEEPEST = 5000, 9


class UnbuildableError(Exception):
    """The message names the type."""


@dataclass(frozen=True)
class Materials:
    shapes: Shapes
    makers: Mapping[Shape, Sequence[int]]
    """The functions that give a sealed struct, whether new or changed."""
    literals: Literals
    stock: Stock
    hints: Stock
    """From the arguments on which a function that this one calls differs."""
    is_tame: bool


class Draw:
    """One call's. Its lists tend to have the same few lengths, as those of real arguments do."""

    def __init__(self, random: Random, materials: Materials, *, sorts: bool) -> None:
        self._random, self._materials, self._shapes = random, materials, materials.shapes
        first = random.choice(_SIZES)
        if random.random() < 0.12:
            named = [each for each in materials.literals.integers if _SIZES[-1] < each <= _LONGEST]
            first = (
                random.choice(named) + random.randint(-1, 2)
                if named and random.random() < 0.5
                else random.choice(_LONG)
            )
        self._sizes = [first, first if first < 20 and random.random() < 0.5 else random.choice(_SIZES)]
        self._is_regular, self._is_flat = random.random() < 0.65, random.random() < 0.2
        self._sorts = sorts or random.random() < 0.12
        self._borrowing = random.choice((0.0, 0.0, 0.1, 0.5))
        self._scalars = Scalars(random, materials.literals, self._sizes, is_tame=materials.is_tame)
        self._room = 400 + 4 * first
        """How many more items it may have."""
        self._arguments: list[tuple[Value, Shape]] = []
        """Of the call that is varied. An item of one list is often compared with another argument."""

    def call(self, number: int) -> Call:
        """Raises `UnbuildableError`."""
        return Call(number, self._several(self._shapes.parameters[number], 0, 0))

    def variation(self, call: Call) -> Call:
        for leaf in islice(values.leaves_of(call), 40):
            self._scalars.note(leaf)
        self._sizes[:] = [len(each) for each in call.fields if isinstance(each, list)][:2] * 2 or self._sizes
        self._arguments = list(zip(call.fields, self._shapes.parameters[call.number], strict=True))
        for _ in range(self._random.choice((1, 1, 1, 2, 3))):
            call = self._varied(call, Shape("call"), 0)
        return call

    def _several(self, shapes: Sequence[Shape], depth: int, lists: int) -> list[Value]:
        """Lists come first, so that a number can be one of their items."""
        order = sorted(range(len(shapes)), key=lambda place: not shapes[place].parts)
        drawn = {place: self._fresh(shapes[place], depth + 1, lists) for place in order}
        return [drawn[place] for place in range(len(shapes))]

    def _fresh(self, shape: Shape, depth: int, lists: int) -> Value:
        """`lists` is how many it is in."""
        random, materials = self._random, self._materials
        for stock, chance in ((materials.hints, 0.25), (materials.stock, self._borrowing)):
            is_taken = (seen := stock.values.get(shape, [])) and random.random() < chance
            if is_taken and len(values.parts_of(value := random.choice(seen))) <= self._room:
                self._room -= len(values.parts_of(value))
                self._scalars.note(value)
                return value
        if shape.kind == "unknown" or depth > 3 * _DEEPEST:
            raise UnbuildableError(shape.name)
        match shape.kind:
            case "list" | "set":
                return self._list(shape.parts[0], self._length(shape, depth, lists), depth, lists)
            case "array":
                return self._list(shape.parts[0], int(shape.name), depth, lists)
            case "tuple":
                return Record.tuple_of(self._several(shape.parts, depth, lists))
            case "named":
                return self._made(shape, depth) if self._shapes.is_sealed(shape) else self._record(shape, depth, lists)
        return self._scalars.drawn(shape, is_alone=not lists)

    def _length(self, shape: Shape, depth: int, lists: int) -> int:
        random, sizes = self._random, self._sizes
        if not self._is_regular:
            length = random.choice((sizes[min(lists, 1)], random.choice(_SIZES)))
        elif lists or shape.parts[0].kind == "list":
            length = sizes[min(lists, 1)]
        else:
            length = sizes[0] * sizes[1] if self._is_flat else sizes[random.random() < 0.2]
        length = 0 if depth > _DEEPEST else max(0, min(length, self._room))
        self._room -= length
        return length

    def _list(self, item: Shape, length: int, depth: int, lists: int) -> list[Value]:
        items = [self._fresh(item, depth + 1, lists + 1) for _ in range(length)]
        return sorted(items) if self._sorts and item.kind in ("int", "float", "char", "text") else items

    def _record(self, shape: Shape, depth: int, lists: int) -> Record:
        variants = self._shapes.variants.get(shape.name) or []
        if depth > _DEEPEST // 2:  # a tree must end
            variants = [each for each in variants if all(part.kind != "named" for part in each.parts)] or variants
        if not variants:
            raise UnbuildableError(shape.name)
        variant = self._random.choice(variants)
        return Record(variant.label, variant.names, self._several(variant.parts, depth, lists))

    def _made(self, shape: Shape, depth: int) -> Value:
        """By a constructor or from a workload, and then by a few of its methods."""
        random, parameters = self._random, self._shapes.parameters
        makers, seen = self._materials.makers.get(shape, ()), self._materials.stock.values.get(shape)
        starts = [each for each in makers if shape not in parameters[each]]
        steps = [each for each in makers if parameters[each][:1] == (shape,)]
        if not (starts or seen):
            raise UnbuildableError(shape.name)
        start = random.choice(starts) if starts and (not seen or random.random() < 0.85) else None
        value = random.choice(seen or ()) if start is None else Call(start, self._several(parameters[start], depth, 0))
        usual = random.choices(steps, k=2) if steps else []
        for _ in range(random.choice((0, 1, 2, 3, 5, min(self._sizes[0], 40))) if steps and depth < 3 else 0):
            step = random.choice(random.choice((usual, steps)))
            value = Call(step, [value, *self._several(parameters[step][1:], depth + 2, 0)])
        return value

    def _varied(self, value: Value, shape: Shape, lists: int) -> Value:
        random, parts, shapes = self._random, values.parts_of(value), self._shapes.of_parts(value, shape)
        is_list = shape.kind in ("list", "set")
        if shapes and (shape.kind == "call" or random.random() < (0.55 if is_list else 0.9)):
            place = random.choice((0, len(parts) - 1, random.randrange(len(parts)), random.randrange(len(parts))))
            return values.with_part(value, place, self._varied(parts[place], shapes[place], lists + is_list))
        if shape.kind == "call":
            return value
        if (peers := [each for each, own in self._arguments if own == shape and lists]) and random.random() < 0.3:
            return random.choice(peers)
        if random.random() < 0.75:
            if is_list and value:
                return self._rearranged(value, shape.parts[0], lists)
            if shape.kind == "text":
                return self._scalars.edited(value)
            if shape.kind == "int" and random.random() < 0.6:
                return clamped(random.choice((value + 1, value - 1, -value, value * 2, value // 2, 0)), shape)
            if shape.kind == "float" and math.isfinite(value) and random.random() < 0.5:
                return random.choice((-value, value / 2, value + 1, float(round(value)), 0.0))
        return self._fresh(shape, 1, lists)

    def _rearranged(self, items: list[Value], shape: Shape, lists: int) -> list[Value]:
        random = self._random
        start = random.randrange(len(items))
        end = random.choice((start + 1, start + 1, len(items), random.randint(start, len(items))))
        piece, other = items[start:end], random.choice(items)
        new = random.choice(([], [], piece * 2, piece[::-1], [other], [other] * len(piece), None))
        if new is None:
            new = [self._fresh(shape, 2, lists + 1), *piece]
        return piece if random.random() < 0.15 else [*items[:start], *new, *items[end:]]
