"""Short lists whose items differ in size. Each index into one must be known as the region is read."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

from stretto.kernels.regions import expressions, values
from stretto.kernels.regions.builder import UnshelvedError
from stretto.kernels.regions.expressions import NONE, Expr, apply, constant
from stretto.kernels.regions.inputs import Inputs
from stretto.kernels.regions.values import Cell, Element, Record, Rows, Shelf, Value
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import types

if TYPE_CHECKING:
    from stretto.kernels.regions.memory import Memory


class Shelves:
    def __init__(self, memory: "Memory", inputs: Inputs) -> None:
        self._memory, self._builder, self._inputs = memory, memory.builder, inputs

    def made(self, site: object, length: Expr, blank_item: Callable[[], Value]) -> Shelf | None:
        """An empty one, if a new list of about this length may be one."""
        shapes = self._inputs.shapes
        if site in shapes.as_rows or length.integer is None or not length.integer < shapes.shelf_size:
            return None
        slots = tuple(blank_item() for _ in range(shapes.shelf_size))
        return Shelf(Cell(NONE, "length"), slots, site) if _has_list(slots[0]) else None

    def count(self, shelf: Shelf) -> int:
        """An input that was seen to grow, as a list of results from the last trip does, must be full."""
        if (length := self._builder.get(shelf.length)).integer is not None:
            return length.integer
        if shelf.site is not None:
            self.refuse(shelf)
        self._builder.check(apply("==", length, constant("usize", len(shelf.slots))))
        return len(shelf.slots)

    def slot(self, shelf: Shelf, index: Expr) -> Value:
        place = self._known(shelf, index)
        return shelf.slots[place] if place < self.count(shelf) else self._builder.give_up()

    def part(self, shelf: Shelf, start: Expr, end: Expr) -> Record:
        first, last = self._known(shelf, start), self._known(shelf, end)
        if not first <= last <= self.count(shelf):
            self._builder.give_up()
        return values.tuple_of(*shelf.slots[first:last], is_array=True)

    def items(self, shelf: Shelf) -> list[Value]:
        return [self._memory.kept(each) for each in shelf.slots[: self.count(shelf)]]

    def refill(self, shelf: Shelf, items: list[Value], first: int = 0) -> None:
        """The items before `first` are in their slots already."""
        if len(items) > len(shelf.slots):
            self.refuse(shelf)
        for slot, item in zip(shelf.slots[first:], items[first:], strict=False):
            self._memory.store(slot, item)
        self._builder.held[shelf.length] = constant("usize", len(items))

    def insert(self, shelf: Shelf, index: Expr, item: Value) -> None:
        items, place = self.items(shelf), self._known(shelf, index)
        if place > len(items):
            self._builder.give_up()
        self.refill(shelf, [*items[:place], item, *items[place:]], place)

    def remove(self, shelf: Shelf, index: Expr) -> Value:
        items, place = self.items(shelf), self._known(shelf, index)
        if place >= len(items):
            self._builder.give_up()
        self.refill(shelf, [*items[:place], *items[place + 1 :]], place)
        return self._memory.loaded(items[place], None)

    def store(self, place: Value, value: Value) -> None:
        if not isinstance(place, Shelf) or not isinstance(value, Shelf):
            self.refuse(place if isinstance(place, Shelf) else value)
        self.refill(place, self.items(value))

    def note_lookup(self, listed: Rows, index: Expr) -> None:
        """The sizes in a list such as `[784, 100, 10]` count loops, so the program must know them before it chooses."""
        is_of_sizes = isinstance(listed.item, Element) and listed.item.buffer.first.type[1:-1] in types.INTEGERS
        if is_of_sizes and index.integer is not None and self._inputs.shapes.fixed:
            self._inputs.shapes.fix(self._inputs.counted_by({listed.length.first}))

    def refuse(self, shelf: Value) -> NoReturn:
        if isinstance(shelf, Shelf) and shelf.site is not None:
            raise UnshelvedError(shelf.site)
        raise DeclinedError("it has a list whose items differ in size, and does more than go through them in turn")

    def _known(self, shelf: Shelf, index: Expr) -> int:
        if index.integer is None and shelf.site is None:
            counts = (each.count for each in self._builder.trips if each.count and each.position in index.variables)
            variables = {each for each in expressions.reached([index, *counts]) if each.op == "variable"}
            self._inputs.shapes.fix(self._inputs.counted_by(variables))
        return self.refuse(shelf) if index.integer is None else index.integer


def _has_list(item: Value) -> bool:
    if isinstance(item, Record):
        return any(map(_has_list, item.fields.values()))
    return isinstance(item, Rows) and not item.is_array
