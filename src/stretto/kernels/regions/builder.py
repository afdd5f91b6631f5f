"""Writes statements while following what each cell holds, so that only a real change needs a variable."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NoReturn

from stretto.base import cancellation
from stretto.kernels.regions import expressions, ir, linear, values
from stretto.kernels.regions.expressions import Expr, apply, variable
from stretto.kernels.regions.values import CLOCK, UNIT, Cell, Copy, Maybe, Value
from stretto.kernels.vector.terms import WIDE
from stretto.rust.edits import DeclinedError

UNSET = variable("usize", "width")
"""The length of the rows of a list that has had none yet."""
JOINED = "(joined)"
"""The name of a variable in which paths join. The 0 that it starts with is never read."""
# A loop's body is read up to three times, and so the work grows with each level.
_MAX_STATEMENTS = 200_000
_MOST_UNROLLED = 4


class LeftError(Exception):
    """The code that is being read does not go on from here."""


class StaleCopyError(Exception):
    """Its argument is the site of a copy that has to be made after all."""


class UnshelvedError(Exception):
    """Its argument is the site of a list that is used as only rows can be."""


@dataclass
class _Exit:
    handing_on: ir.Assign
    """The last statement on its path, which is filled in once all the paths are known."""
    held: dict[Cell, Expr]
    value: Value


@dataclass(eq=False)
class Label:
    name: Expr = field(default_factory=lambda: variable("label", "end"))
    exits: list[_Exit] = field(default_factory=list)


@dataclass
class Trip:
    position: Expr
    count: Expr | None
    ended: Label
    left: Label


class Builder:
    def __init__(self, keep: Callable[[Value], Value], shelf_size: int) -> None:
        """`keep` gives a value cells of its own. A loop over a shelf has to be unrolled."""
        self._most_unrolled = max(_MOST_UNROLLED, shelf_size)
        self.statements: list[ir.Statement] = []
        self.held: dict[Cell, Expr] = {}
        self.trips: list[Trip] = []
        self.returns: list[Label] = []
        """Those of the functions and closures that are being read in place."""
        self._keep, self._written = keep, 0
        self._stored_at: dict[Expr, int] = {}
        self._copies_read: list[tuple[Expr, Copy]] = []

    def get(self, cell: Cell) -> Expr:
        return self.held.get(cell, cell.first)

    def add(self, statement: ir.Statement) -> None:
        self._written += 1
        if self._written > _MAX_STATEMENTS:
            raise DeclinedError("its loops are nested too deeply")
        if isinstance(statement, ir.Store):
            self._stored_at[statement.buffer] = next(CLOCK)
        self.statements.append(statement)

    def let(self, value: Expr, name: str) -> Expr:
        self.add(ir.Let(made := variable(value.type, name), value))
        return made

    def check(self, condition: Expr) -> None:
        if condition is not expressions.TRUE:
            self.add(ir.Check(condition))

    def give_up(self) -> NoReturn:
        self.check(expressions.FALSE)
        raise LeftError

    def note_read(self, buffer: Expr, copy: Copy) -> None:
        if self._stored_at.get(buffer, 0) > copy.made_at:
            raise StaleCopyError(copy.site)
        self._copies_read.append((buffer, copy))

    def branch(self, condition: Expr, chosen: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        if condition.integer is not None:
            return chosen() if condition.integer else otherwise()
        began, exits, bodies = next(CLOCK), [], []
        for side in (chosen, otherwise):
            with self._apart(self.held) as body, suppress(LeftError):
                exits.append(self._exit(side()))
            bodies.append(body)

        def selected(pair: list[Expr]) -> Expr:
            found = apply("select", condition, *pair)
            return self.let(found, "chosen") if found.is_buffer else found

        if len(exits) == 2 and all(len(each) == 1 for each in bodies):
            return self._joined(exits, began, set(), selected)
        for failing, other, test in zip(bodies, bodies[::-1], (apply("not", condition), condition), strict=True):
            if exits and isinstance(first := failing[0], ir.Check) and first.condition is expressions.FALSE:
                self.check(test)
                return self._in_line(other, exits[0])
        return self._after(ir.If(condition, *bodies), exits, began)

    def block(self, label: Label, body: Callable[[], Value]) -> Value:
        began = next(CLOCK)
        with self._apart(self.held) as statements, suppress(LeftError):
            value = body()
            label.exits.append(self._exit(value, keeps=bool(label.exits)))
        if statements and isinstance(last := statements[-1], ir.Jump) and last.label is label.name:
            statements.pop()
        if any(isinstance(each, ir.Jump) and each.label is label.name for each in ir.walk(statements)):
            return self._after(ir.Block(label.name, statements), label.exits, began)
        return self._in_line(statements, next(iter(label.exits), None))

    def jump(self, label: Label, value: Value = UNIT) -> NoReturn:
        label.exits.append(self._exit(value))
        self.add(ir.Jump(label.name))
        raise LeftError

    def repeat(self, trips: Expr | None, body: Callable[[Trip], object], *, done: Expr | None = None) -> None:
        """With `done`, a variable for the number of its trips, it can pause."""
        left = Label()

        def run_trip(position: Expr) -> None:
            self.trips.append(trip := Trip(position, trips, Label(), left))
            try:
                self.block(trip.ended, lambda: (body(trip), UNIT)[1])
            finally:
                self.trips.pop()

        def whole() -> Value:
            if trips is not None and trips.integer is not None and trips.integer <= self._most_unrolled:
                for position in range(trips.integer):
                    run_trip(expressions.constant("usize", position))
            else:
                self._loop(trips, run_trip, left, done)
            return UNIT

        self.block(left, whole)

    def _loop(self, trips: Expr | None, run_trip: Callable[[Expr], None], left: Label, done: Expr | None) -> None:
        """The body is read again until all that it changes is known."""
        began, position, before = next(CLOCK), variable("usize", "trip"), dict(self.held)
        carried: dict[Cell, Expr] = {}
        counted: dict[Cell, Expr] = {}
        labels = [(each, len(each.exits)) for each in self._open_labels(left)]

        def at(cell: Cell, count: Expr) -> Expr:
            return apply("+", self.get(cell), apply("*", expressions.cast(count, cell.first.type), counted[cell]))

        while True:
            cancellation.check()
            for label, known in labels:
                del label.exits[known:]
            self.held, read = before, len(self._copies_read)
            start = before | carried | {cell: at(cell, position) for cell in counted}
            with self._apart(start) as body, suppress(LeftError):
                after = start
                run_trip(position)
                after = self.held
            inside = ir.declared_in(body) | {position, *carried.values()}
            changed = [
                cell
                for cell, value in after.items()
                if cell.made_at < began and value is not start.get(cell, cell.first) and cell not in carried | counted
            ]
            for cell in changed:
                if self.get(cell) is not UNSET:
                    carried[cell] = variable(cell.first.type, cell.name)
                elif after[cell].variables.isdisjoint(inside):
                    before[cell] = after[cell]
                else:
                    raise DeclinedError("it makes rows whose lengths may differ")
            steps = {} if changed else {cell: linear.step_of(after[cell], own) for cell, own in carried.items()}
            found = {cell: step for cell, step in steps.items() if step and step.variables.isdisjoint(inside)}
            found = {cell: step for cell, step in found.items() if cell.first.type in WIDE and trips}
            counted |= found
            carried = {cell: own for cell, own in carried.items() if cell not in found}
            if not changed and not found:
                break
        for buffer, copy in self._copies_read[read:]:
            if copy.made_at < began and self._stored_at.get(buffer, 0) > began:
                raise StaleCopyError(copy.site)
        self.statements += [ir.Let(own, self.get(cell)) for cell, own in carried.items()]
        following = {own: after[cell] for cell, own in carried.items()}
        if done is not None:
            body.insert(0, ir.Pause(variable("bool", "pauses"), position))
            following[done] = apply("+", position, expressions.ONE)
        body.append(ir.Assign(tuple(following), tuple(following.values())))
        if trips is not None:
            self._reserve_ahead(body, position, trips, inside)
        self.add(ir.Loop(position, trips, body))
        if (count := done or trips) is None:
            raise LeftError
        self.held = before | carried | {cell: at(cell, count) for cell in counted}

    def _reserve_ahead(self, body: list[ir.Statement], position: Expr, trips: Expr, inside: set[Expr]) -> None:
        """A list that grows by as much on each trip gets all its room before the loop."""
        last = {position: expressions.saturating_sub(trips, expressions.ONE)}
        for statements in [body, *(own for each in ir.walk(body) for own in ir.bodies_of(each))]:
            for each in [each for each in statements if isinstance(each, ir.Reserve) and each.buffer not in inside]:
                if all(extent.variables & inside <= {position} for extent in each.extents):
                    statements.remove(each)
                    self.statements += ir.substituted([each], last)

    def _open_labels(self, left: Label) -> list[Label]:
        return [left, *self.returns, *(label for trip in self.trips for label in (trip.ended, trip.left))]

    @contextmanager
    def _apart(self, held: dict[Cell, Expr]) -> Iterator[list[ir.Statement]]:
        outer = self.statements, self.held
        self.statements, self.held = [], dict(held)
        try:
            yield self.statements
        finally:
            self.statements, self.held = outer

    def _exit(self, value: Value, *, keeps: bool = True) -> _Exit:
        kept = self._keep(value) if keeps else value
        self.add(last := ir.Assign((), ()))
        return _Exit(last, self.held, kept)

    def _in_line(self, statements: list[ir.Statement], only: _Exit | None) -> Value:
        self.statements += [each for each in statements if only is None or each is not only.handing_on]
        if only is None:
            raise LeftError
        self.held = only.held
        return only.value

    def _after(self, statement: ir.Statement, exits: list[_Exit], began: int) -> Value:
        """Adds a statement whose paths join again."""

        def through_variable(each: list[Expr]) -> Expr:
            made = self.let(expressions.zero(each[0].type), JOINED)
            for one, value in zip(exits, each, strict=True):
                one.handing_on.variables += (made,)
                one.handing_on.values += (value,)
            return made

        value = self._joined(exits, began, ir.declared_in([statement]), through_variable) if exits else None
        self.add(statement)
        if value is None:
            raise LeftError
        return value

    def _joined(self, exits: list[_Exit], began: int, inside: set[Expr], join: Callable[[list[Expr]], Expr]) -> Value:
        def common(cells: list[Cell]) -> Expr:
            each = [one.held.get(cell, cell.first) for one, cell in zip(exits, cells, strict=True)]
            known = [value for value in each if value is not UNSET] or each
            # The first row of a list says how long all must be, whichever branch adds it.
            is_new_width = cells[0].made_at < began and self.get(cells[0]) is UNSET
            if is_new_width and all(value.variables.isdisjoint(inside) for value in known):
                for other in (value for value in known if value is not known[0]):
                    self.check(apply("==", known[0], other))
                return known[0]
            if len(set(known)) == 1 and known[0].variables.isdisjoint(inside):
                return known[0]
            return join([expressions.NONE if value is UNSET else value for value in each])

        older = dict.fromkeys(cell for each in exits for cell in each.held if cell.made_at < began)
        held = {cell: common([cell] * len(exits)) for cell in older}
        if some := next(
            (each.value for each in exits if isinstance(each.value, Maybe) and each.value.inner != UNIT), None
        ):
            for each in (each for each in exits if values.form_of(each.value) == values.form_of(Maybe(UNIT))):
                each.value = values.with_cells(some, lambda cell: Cell(expressions.zero(cell.first.type)))
        if any(values.form_of(each.value) != values.form_of(exits[0].value) for each in exits):
            raise DeclinedError("its branches give values of different forms")
        parts = zip(*(values.cells_of(each.value) for each in exits), strict=True)
        made = iter([Cell(common(list(cells))) for cells in parts])
        self.held = held
        return values.with_cells(exits[0].value, lambda _: next(made))
