"""Reading, writing, copying and growing the values of a region."""

from collections.abc import Iterator, Set
from dataclasses import replace

from stretto.kernels.regions import expressions, ir, values
from stretto.kernels.regions.builder import UNSET, Builder, StaleCopyError
from stretto.kernels.regions.expressions import NONE, ONE, Expr, apply
from stretto.kernels.regions.inputs import Inputs
from stretto.kernels.regions.ir import Subscript
from stretto.kernels.regions.polynomials import Distances
from stretto.kernels.regions.shelves import Shelves
from stretto.kernels.regions.values import (
    Cell,
    Copy,
    Element,
    Maybe,
    Opaque,
    Picked,
    Record,
    Ref,
    Rows,
    Shelf,
    Value,
    referent,
)
from stretto.rust.edits import DeclinedError


class Memory:
    def __init__(self, inputs: Inputs, real_copies: Set[object]) -> None:
        """`real_copies` are the sites of those that outlast a change to their original."""
        self.builder, self._real_copies = Builder(self.kept, inputs.shapes.shelf_size), real_copies
        self.shelves = Shelves(self, inputs)

    def number(self, value: Value) -> Expr:
        """Through any references."""
        match referent(value):
            case Expr() as found:
                return found
            case Cell() as cell:
                return self.builder.get(cell)
            case Element(cell, path, copy):
                buffer = self.builder.get(cell)
                if copy is not None:
                    self.builder.note_read(buffer, copy)
                self.builder.add(ir.Load(found := expressions.variable(buffer.type[1:-1], cell.name), buffer, path))
                return found
            case Picked(index, options):
                found, *others = map(self.number, options)
                for place, other in enumerate(others, 1):
                    found = apply("select", _is_at(index, place), other, found)
                return found
        raise DeclinedError("it computes with something other than numbers")

    def loaded(self, value: Value, site: object, *, is_cloned: bool = False) -> Value:
        """What a place gives where a value is wanted. A whole list is moved, unless it is cloned."""
        match value:
            case Cell() | Element() | Picked():
                return self.number(value)
            case Record(fields):
                parts = {name: self.loaded(part, site, is_cloned=is_cloned) for name, part in fields.items()}
                return replace(value, fields=parts)
            case Shelf():
                return values.with_cells(value, self._shared if is_cloned else self._twin)
            case Rows() if value.is_whole:
                return values.with_cells(value, self._shared if is_cloned or value.is_array else self._twin)
            case Rows():
                twin = values.with_cells(value, self._twin)
                assert isinstance(twin, Rows)
                copy = replace(twin, copy=value.copy or Copy(site))
                return self.kept(copy) if site in self._real_copies else copy
            case Maybe(inner):
                return Maybe(self.loaded(inner, site, is_cloned=is_cloned), self.presence(value))
            case Opaque(reason):
                raise DeclinedError(reason)
        return value

    def presence(self, value: Maybe) -> Expr:
        found = self.number(value.is_there)
        return found if found.type == "bool" else apply("!=", found, NONE)

    def unwrapped(self, value: Maybe) -> Value:
        self.builder.check(self.presence(value))
        return value.inner

    def kept(self, value: Value) -> Value:
        """With cells and buffers of its own."""
        match value:
            case Expr() | Cell() | Element() | Picked():
                return Cell(self.number(value))
            case Record(fields):
                return replace(value, fields={name: self.kept(part) for name, part in fields.items()})
            case Maybe(inner):
                return Maybe(self.kept(inner), Cell(self.presence(value)))
            case Rows(is_whole=True) | Shelf():
                return values.with_cells(value, self._twin)
            case Rows():
                made = replace(self.sized(self.length(value), self._layout_like(value.item)), is_array=value.is_array)
                self.store_items(made, value)
                return made
        return value

    def length(self, value: Value) -> Expr:
        match referent(value):
            case Rows(window=(_, length)):
                return length
            case Rows(length):
                return self.length_or_buffer(length)
            case Shelf() as shelf:
                return expressions.constant("usize", self.shelves.count(shelf))
            case Record(fields, is_array=True):
                return expressions.constant("usize", len(fields))
        raise DeclinedError("it takes something for a list that a region cannot hold as one")

    def item(self, value: Value, index: Expr, *, is_checked: bool = True) -> Value:
        if is_checked:
            self.builder.check(apply("<", index, self.length(value)))
        listed = referent(value)
        if isinstance(listed, Shelf):
            return self.shelves.slot(listed, index)
        if isinstance(listed, Rows):
            self.shelves.note_lookup(listed, index)
            at = apply("+", listed.window[0], index) if listed.window else index
            extent = self.length(replace(listed, window=None))
            return _placed(listed.item, (*listed.path, Subscript(at, extent)), listed.copy)
        assert isinstance(listed, Record)
        if index.integer is not None:
            return listed.fields.get(index.text) or self.builder.give_up()
        return _picked(index, list(listed.fields.values())) if listed.fields else self.builder.give_up()

    def part(self, value: Value, start: Expr, end: Expr) -> Value:
        if isinstance(listed := referent(value), Shelf):
            return self.shelves.part(listed, start, end)
        if not isinstance(listed, Rows):
            raise DeclinedError("it slices something other than a list")
        self.builder.check(apply("&", apply("<=", start, end), apply("<=", end, self.length(listed))))
        first = apply("+", listed.window[0], start) if listed.window else start
        return replace(listed, window=(first, Distances().between(start, end)))

    def store(self, place: Value, value: Value) -> None:
        match place, value:
            case Cell() as cell, _:
                self.builder.held[cell] = self.number(value)
            case Picked(index, options), _:
                for position, option in enumerate(options):
                    self.store(option, apply("select", _is_at(index, position), *map(self.number, (value, option))))
            case (Element(copy=Copy(site)) | Rows(copy=Copy(site)), _):
                raise StaleCopyError(site)
            case Element(cell, path), _:
                self.builder.add(ir.Store(self.number(value), self.builder.get(cell), path))
            case Record(fields), Record(given) if fields.keys() == given.keys():
                for name, part in fields.items():
                    self.store(part, given[name])
            case Maybe(inner, Cell() as cell), Maybe():
                if (is_there := self.presence(value)) is not expressions.FALSE:
                    self.store(inner, value.inner)
                self.builder.held[cell] = expressions.cast(is_there, cell.first.type)
            case (Shelf(), _) | (_, Shelf()):
                self.shelves.store(place, value)
            case Rows(is_whole=True), Rows():
                kept = self.kept(value)
                if values.form_of(kept) != values.form_of(values.with_cells(place, lambda cell: cell)):
                    raise DeclinedError("it assigns a list of another form")
                pairs = zip(values.cells_of(place), values.cells_of(kept), strict=True)
                self.builder.held |= {own: self.length_or_buffer(other) for own, other in pairs}
            case Rows() | Record(is_array=True), Rows() | Record(is_array=True):
                self.store_items(place, value)
            case _:
                raise DeclinedError("it assigns a reference, or something that a region cannot hold")

    def length_or_buffer(self, cell: Cell) -> Expr:
        return NONE if (held := self.builder.get(cell)) is UNSET else held

    def store_items(self, place: Value, value: Value) -> None:
        """A row that gets another length would leave its list ragged."""
        lengths = self.length(place), self.length(value)
        self.builder.check(apply("==", *lengths))
        trips = min(lengths, key=lambda each: each.integer is None)

        def copy(at: Expr) -> None:
            self.store(self.item(place, at, is_checked=False), self.item(value, at, is_checked=False))

        if isinstance(place, Record) or isinstance(value, Record):
            for position in range(trips.integer or 0):
                copy(expressions.constant("usize", position))
        else:
            self.builder.repeat(trips, lambda trip: copy(trip.position))

    def filled(self, length: Expr, value: Value, *, is_array: bool = False) -> Rows:
        made = replace(self.sized(length, self._layout_like(value)), is_array=is_array)
        self.builder.repeat(length, lambda trip: self.store(self.item(made, trip.position, is_checked=False), value))
        return made

    def listed(self, items: list[Value]) -> Rows:
        made = self.sized(expressions.constant("usize", len(items)), self._layout_like(items[0]))
        self.store_items(made, values.tuple_of(*items, is_array=True))
        return made

    def sized(self, length: Expr, item: Value) -> Rows:
        made = Rows(Cell(length, "length"), item)
        self._reserve(made)
        return made

    def new_buffer(self, kind: str) -> Element:
        return Element(Cell(self.builder.let(expressions.zero(f"[{kind}]"), "list"), "list"))

    def push(self, listed: Value, value: Value) -> None:
        if isinstance(listed, Shelf):
            return self.shelves.insert(listed, self.length(listed), value)
        if not isinstance(listed, Rows) or not listed.is_whole:
            if isinstance(listed, Rows) and listed.copy:
                raise StaleCopyError(listed.copy.site)
            raise DeclinedError("it changes the length of a row")
        values.with_cells(listed, lambda cell: cell)  # it declines items with a part that would be left out
        self._take_lengths(listed.item, value := _pointees(value))
        place = self.length(listed)
        self.builder.held[listed.length] = apply("+", place, ONE)
        self._reserve(listed)
        return self.store(self.item(listed, place, is_checked=False), value)

    def _take_lengths(self, layout: Value, first: Value) -> None:
        """The first item of a list decides how long its rows are."""
        if isinstance(first, Shelf):
            self.shelves.refuse(first)
        if isinstance(layout, Rows):
            if self.builder.get(layout.length) is UNSET:
                self.builder.held[layout.length] = self.length(first)
            inner = first.item if isinstance(first, Rows) else next(iter(getattr(first, "fields", {}).values()), first)
            self._take_lengths(layout.item, inner)
        elif isinstance(layout, Record) and isinstance(first, Record):
            for name, part in layout.fields.items():
                self._take_lengths(part, first.fields[name])

    def _reserve(self, layout: Value) -> None:
        for buffer, extents in self.buffers_of(layout):
            self.builder.add(ir.Reserve(buffer, extents))

    def buffers_of(self, layout: Value, extents: tuple[Expr, ...] = ()) -> Iterator[tuple[Expr, tuple[Expr, ...]]]:
        match layout:
            case Element(cell):
                yield self.builder.get(cell), extents
            case Rows(length, item):
                yield from self.buffers_of(item, (*extents, self.length_or_buffer(length)))
            case Record(fields):
                yield from (each for part in fields.values() for each in self.buffers_of(part, extents))

    def _layout_like(self, value: Value) -> Value:
        match value:
            case Picked(_, options):
                return self._layout_like(options[0])
            case Expr() | Cell() | Element():
                kind = value.type if isinstance(value, Expr) else next(values.cells_of(value)).first.type
                return self.new_buffer(kind.strip("[]"))
            case Rows(_, item):
                return Rows(Cell(self.length(value), "width"), self._layout_like(item), is_array=value.is_array)
            case Record(fields, is_array=True) if fields:
                return Rows(Cell(self.length(value), "width"), self._layout_like(fields["0"]), is_array=True)
            case Record(fields):
                return Record({name: self._layout_like(part) for name, part in fields.items()})
            case Shelf():
                self.shelves.refuse(value)
        raise DeclinedError("it makes a list of something other than numbers")

    def _twin(self, cell: Cell) -> Cell:
        return Cell(self.builder.get(cell), cell.name)

    def _shared(self, cell: Cell) -> Cell:
        """Two variables share a buffer until one of them is written to."""
        held = self.builder.get(cell)
        return Cell(self.builder.let(held, cell.name) if held.is_buffer else held, cell.name)


def member(value: Value, name: str) -> Value:
    if not isinstance(found := referent(value), Record) or name not in found.fields:
        raise DeclinedError("it uses a field of a value that a region cannot hold")
    return found.fields[name]


def dereferenced(value: Value) -> Value:
    return value.target if isinstance(value, Ref) else value


def _pointees(value: Value) -> Value:
    if isinstance(found := referent(value), Record):
        return replace(found, fields={name: _pointees(part) for name, part in found.fields.items()})
    return found


def _is_at(index: Expr, place: int) -> Expr:
    return apply("==", index, expressions.constant("usize", place))


def _picked(index: Expr, options: list[Value]) -> Value:
    if records := [each for each in options if isinstance(each, Record)]:
        parts = {name: _picked(index, [each.fields[name] for each in records]) for name in records[0].fields}
        return replace(records[0], fields=parts)
    if not all(isinstance(each, Expr | Cell | Picked) for each in options):
        raise DeclinedError("it chooses among lists or references as it runs")
    return Picked(index, tuple(options))


def _placed(layout: Value, path: tuple[Subscript, ...], copy: Copy | None) -> Value:
    if isinstance(layout, Record):
        return Record({name: _placed(part, path, copy) for name, part in layout.fields.items()})
    return replace(layout, path=path, copy=copy) if isinstance(layout, Element | Rows) else layout
