"""Writes the code that computes a tile of outputs: a few rows, by one vector's lanes.

Each term is placed in the outermost scope that has what it changes with, so the innermost loop is left with arithmetic
on arrays of a fixed size, which LLVM keeps in vector registers.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from stretto.kernels.vector import printing, strides, terms
from stretto.kernels.vector.kernel import Kernel
from stretto.kernels.vector.printing import Names, Printer
from stretto.kernels.vector.terms import Carried, Loop, Term

_DIVIDED_AS_FLOATS = ("i8", "u8", "i16", "u16", "i32", "u32")


@dataclass
class _Scope:
    lines: list[str] = field(default_factory=list)
    stored: dict[bytes, str] = field(default_factory=dict)
    turns: list[str] = field(default_factory=list)
    """What a loop transposes for several trips at once."""
    in_turn: dict[str, str] = field(default_factory=dict)
    """What stands in for some of the lines on those trips."""


class Tiles:
    """`setup` runs once, and `job()` is the body of the closure that computes one block of lanes."""

    def __init__(self, kernel: Kernel, names: Names, inputs: Mapping[Term, str]) -> None:
        self._kernel, self._names, self._lane, self._row = kernel, names, kernel.lane, kernel.row
        self._setup, self._job = _Scope(stored={term.key: name for term, name in inputs.items()}), _Scope()
        self._tile = _Scope() if self._row else self._job
        self._in_tile: dict[Loop, _Scope] = {}
        # What does not change with the row is looked up once for all the tiles, in loops of its own.
        self._in_packing: dict[Loop, _Scope] = {}
        self._is_packing = False
        self._results: dict[Loop, list[str]] = {}
        self._planes: dict[tuple[bytes, bytes], str] = {}
        self.copies: list[str] = []
        """The statements that make them, once there is a plan."""
        self._done: set[tuple[bytes, ...]] = set()
        self._counters = {loop: names.fresh(loop.name) for loop in (*kernel.trace.axes, *kernel.trace.loops)}
        self.first_lane = self._counters[self._lane]
        self._positions = self._counters | {self._lane: f"{self.first_lane} + lane"}
        if self._row:
            self._positions[self._row] += "[row]"

    @property
    def setup(self) -> list[str]:
        if not any(scope.turns for scope in self._in_tile.values()):
            return self._setup.lines
        return [f"const TURN: usize = {self._kernel.lanes // 2};", *self._setup.lines]

    def printer(self, positions: Mapping[Loop, str] | None = None) -> Printer:
        return Printer(self._stored, {**self._positions, **(positions or {})}, self._names)

    def job(self) -> list[str]:
        self._finish(None)
        printer = self.printer()
        lets = printer.share(self._kernel.outputs)
        values = [printer.text(output) for output in self._kernel.outputs]
        zeros = printing.tuple_of(printer.text(terms.default(each.kind)) for each in self._kernel.outputs)
        # A long closure would not be compiled into the job, and so not for its instructions.
        fill = [f"let mut found = [{zeros}; LANES];", "for lane in 0..LANES {", *lets]
        fill += [f"found[lane] = {printing.tuple_of(values)};", "}"]
        if self._row is None:
            return [*self._job.lines, *fill, "slots[0] = Some(found);"]
        self._is_packing = True
        for check in self._kernel.trace.checks[::-1]:
            self._check(check)
        rows = "from_fn(|row| top + tile * ROWS + row.min(slots.len() - 1))"
        return [
            *self._job.lines,
            *self._packing_loops(None),
            "for (tile, slots) in slots.chunks_mut(ROWS).enumerate() {",
            "// Past the last row, a tile repeats it.",
            f"let {self._counters[self._row]}: [usize; ROWS] = {rows};",
            *self._tile.lines,
            "let mut tile = [None; ROWS];",
            *_for_rows([*fill, "tile[row] = Some(found);"]),
            "slots.copy_from_slice(&tile[..slots.len()]);",
            "}",
        ]

    def _finish(self, loop: Loop | None) -> None:
        """The inner loops and the checks that nothing has asked for, since they could have panicked all the same."""
        for inner in self._kernel.trace.loops:
            if inner.parent is loop:
                self._write_loop(inner)
        for check in self._kernel.trace.checks[::-1]:
            if check.home is loop and (self._row is None or self._row in check.depends):
                self._check(check)

    def _check(self, check: Term) -> None:
        if _identity(check) not in self._done and not terms.is_trivial(check):
            self._stored(check)

    def _stored(self, term: Term) -> str | None:
        if term.op == "result":
            assert term.loop is not None
            return self._write_loop(term.loop)[int(term.text)]
        if term.op not in ("input", "carried", *terms.FALLIBLE):
            return None
        scope = self._scope_of(term.home, term.depends)
        if term.key not in scope.stored:
            self._done.add(_identity(term))
            scope.stored[term.key] = self._packed(term) if self._is_packed(term) else self._declared(term, scope)
        return scope.stored[term.key]

    def _scope_of(self, home: Loop | None, depends: frozenset[Loop]) -> _Scope:
        if home is not None:
            return self._in_packing.setdefault(home, _Scope()) if self._is_packing else self._in_tile[home]
        return self._tile if self._row in depends else self._job if self._lane in depends else self._setup

    def _declared(self, term: Term, scope: _Scope) -> str:
        """Adds the statement that computes it, and gives the expression that reads it."""
        axes = self._axes_of(term)
        if term.op == "item" and self._kernel.slides(term):
            return self._sliding(term, scope)
        if term.op == "item" and self._kernel.is_window(term):
            found = f"window::<_, LANES>({self._span(term)})"
            return self._let(scope, terms.name_for(term), found, axes, whole="lane")
        if term.op == "item" and (stride := self._kernel.stride_of(term)) is not None:
            found = f"strided::<_, LANES, {strides.literal_of(stride)}>({self._span(term)})"
            if self._kernel.is_in_planes(term):
                found = f"{self._planes_of(term, stride)}.lanes_at::<LANES>({self._ends(term)})"
            elif term.text:
                found = f"run({self._span(term)}, LANES).map(|own| from_fn::<_, LANES, _>(|lane| own[lane]{term.text}))"
            return self._let(scope, terms.name_for(term), found, axes, whole="lane")
        if term.op == "item" and self._kernel.is_turned(term):
            return self._turned(term, scope)
        if term.op == "item" and (home := term.home) is not None and terms.is_run(term, home):
            is_hoisted, counter = self._kernel.is_gathered_once(term), self._counters[home]
            run = self._run(term, home, None if is_hoisted else home.parent)
            found = f"{run}[{counter}]{term.text}"
            if axes and not is_hoisted and term.kind.name.endswith(("8", "16")):
                return found  # an array of these would be shifted together in one register
            for axis in reversed(axes):
                found = f"from_fn::<_, {axis.upper()}S, _>(|{axis}| {found})"
            if is_hoisted:
                panel, trips = self._names.fresh(f"{terms.root_name(term)}_panel"), self.printer().text(home.trips)
                self._job.lines.append(
                    f"let {panel} = &gathered({trips}, #[inline(always)] |{counter}| {found})?[..{trips}];"
                )
                found = f"{panel}[{counter}]"
            scope.lines.append(line := f"let {(name := self._names.fresh(terms.name_for(term)))} = {found};")
            if not axes and any(load.home is home and self._kernel.is_turned(load) for load in self._kernel.loads):
                scope.turns.append(f"let {run} = {run}.get(turn * TURN..)?.get(..TURN)?;")
                scope.in_turn[line] = f"let {name} = {run}[place]{term.text};"
            return name + _subscripts(axes)
        printer = self.printer()
        lets = printer.share(term.operands)
        if term.op == "require":
            scope.lines.append(f"{_for_each(axes, _block(lets, printing.attempt(term, printer)))}?;")
            return "()"
        if term.text == "checked_div" and "lane" in axes and term.kind.name in _DIVIDED_AS_FLOATS:
            pair = printing.tuple_of(f"f64::from({printer.text(each)})" for each in term.operands)
            found = f"quotients::<LANES>(|lane| {_block(lets, pair)})"
            found = self._let(scope, terms.name_for(term), found, axes, whole="lane")
            return found if term.kind.name == "i32" else f"({found} as {term.kind.name})"
        return self._let(scope, terms.name_for(term), _block(lets, printing.attempt(term, printer)), axes)

    def _span(self, item: Term) -> str:
        """Its list, and the first lane's index and the last's."""
        return f"{self.printer().text(item.operands[0])}, {self._ends(item)}"

    def _ends(self, item: Term) -> str:
        lanes = (self.first_lane, f"{self.first_lane} + LANES - 1")
        return ", ".join(self.printer({self._lane: lane}).text(item.operands[1]) for lane in lanes)

    def _planes_of(self, item: Term, stride: Term) -> str:
        """One copy serves all that is read of a list by that stride."""
        kernel, sequence = self._kernel, item.operands[0]
        if (key := (sequence.key, stride.key)) not in self._planes:
            spaced = ((load.operands, kernel.stride_of(load)) for load in kernel.loads if kernel.is_in_planes(load))
            indexes = {index.key: index for (own, index), by in spaced if by and (own.key, by.key) == key}.values()
            loops = [loop for loop in self._counters if any(loop in index.depends for index in indexes)]
            printer, self._planes[key] = (
                self.printer(self._counters),
                self._names.fresh(f"{terms.root_name(item)}_planes"),
            )
            counts, counters = (
                ", ".join(printer.text(loop.trips) for loop in loops),
                ", ".join(map(self._counters.__getitem__, loops)),
            )
            reach = f"reach_of([{counts}], |[{counters}]| [{', '.join(map(printer.text, indexes))}])"
            given = f"{printer.text(sequence)}, {reach}, {printer.text(terms.cast(stride, terms.USIZE))}, &plan"
            self.copies.append(f"let {self._planes[key]} = Planes::of_list({given})?;")
        return self._planes[key]

    def _sliding(self, item: Term, scope: _Scope) -> str:
        """All that its window passes over is cut out before the loop."""
        (sequence, index), loop, axes = item.operands, item.home, self._axes_of(item)
        assert loop is not None
        trips, at = self.printer().text(loop.trips), self._counters[loop]
        ends = ["0_usize", f"{trips} - 1"]
        if strides.steps_back_by_one(index, loop):
            ends, at = ends[::-1], f"{trips} - 1 - {at}"
        lanes = (self.first_lane, f"{self.first_lane} + LANES - 1")
        corners = (
            self.printer({self._lane: lane, loop: end}).text(index) for lane, end in zip(lanes, ends, strict=True)
        )
        stride = self._kernel.stride_of(item)
        opening = f"{self._planes_of(item, stride)}.run_at(" if stride else f"run({self.printer().text(sequence)}, "
        found = f"{opening}{', '.join(corners)}, {trips}.checked_add(LANES - 1)?)"
        around = self._scope_of(loop.parent, item.depends)
        run = self._let(around, f"{terms.root_name(item)}_run", found, axes, whole="lane").removesuffix("[lane]")
        return self._let(scope, terms.name_for(item), f"window_at::<_, LANES>({run}, {at})", axes, whole="lane")

    def _turned(self, item: Term, scope: _Scope) -> str:
        loop, root = item.home, terms.root_name(item)
        assert loop is not None
        runs, trips = self._run(item, loop, loop.parent).removesuffix("[lane]"), self.printer().text(loop.trips)
        name, rows, turned = map(self._names.fresh, (terms.name_for(item), f"{root}_rows", f"{root}_turned"))
        self._around(loop).lines.append(f"let {rows} = LaneRows::of_lanes({runs})?;")
        at, first, place = self._counters[loop], "turn * TURN", "place"
        if not terms.is_run(item, loop):
            at, first, place = f"{trips} - 1 - {at}", f"{trips} - TURN - {first}", "TURN - 1 - place"
        scope.lines.append(line := f"let {name} = from_fn::<_, LANES, _>(|lane| {runs}[lane][{at}]);")
        scope.turns.append(f"let {turned} = {rows}.turned::<TURN>({first})?;")
        scope.in_turn[line] = f"let {name} = {turned}[{place}];"
        return f"{name}[lane]"

    def _around(self, loop: Loop) -> _Scope:
        return self._in_tile[loop.parent] if loop.parent else self._tile

    def _run(self, item: Term, loop: Loop, within: Loop | None) -> str:
        """All that the loop reads of a list, cut out before it, so that there is nothing to check inside."""
        (sequence, index), printer = item.operands, self.printer()
        trips = printer.text(loop.trips)
        ends = [self.printer({loop: end}).text(index) for end in ("0_usize", f"{trips} - 1")]
        ends = ends if terms.is_run(item, loop) else ends[::-1]
        found = f"run({printer.text(sequence)}, {', '.join(ends)}, {trips})"
        scope = self._scope_of(within, item.depends | {self._lane})
        return self._let(scope, f"{terms.root_name(item)}_run", found, self._axes_of(item))

    def _let(self, scope: _Scope, wanted: str, attempt: str, axes: list[str], whole: str = "") -> str:
        name = self._names.fresh(wanted)
        scope.lines.append(f"let {name} = {_for_each([axis for axis in axes if axis != whole], attempt)}?;")
        return name + _subscripts(axes)

    def _is_packed(self, term: Term) -> bool:
        is_number = term.op == "item" and term.kind.name not in (terms.SEQUENCE, terms.RECORD)
        is_reused = self._row is not None and self._axes_of(term) == ["lane"] and term.home is not None
        return is_number and is_reused and not self._is_packing and not self._kernel.is_row_by_row

    def _packed(self, term: Term) -> str:
        """Its values are copied side by side, in the order in which the loops will want them."""
        loop, name = term.home, self._names.fresh(terms.name_for(term))
        assert loop is not None
        panel, rest, run = (self._names.fresh(f"{terms.root_name(term)}_{word}") for word in ("panel", "rest", "run"))
        self._is_packing = True
        lanes = (self._stored(term) or "").removesuffix("[lane]")
        self._is_packing = False
        self._job.lines.append(f"let mut {panel} = Vec::new();")
        self._in_packing[loop].lines.append(f"pack(&mut {panel}, {lanes})?;")
        self._tile.lines.append(f"let mut {rest} = &{panel}[..];")
        around = self._around(loop)
        around.lines.append(f"let {run} = front(&mut {rest}, {self.printer().text(loop.trips)})?;")
        self._in_tile[loop].lines.append(f"let {name} = {run}[{self._counters[loop]}];")
        return f"{name}[lane]"

    def _packing_loops(self, parent: Loop | None) -> list[str]:
        lines = []
        for loop in [loop for loop in self._kernel.trace.loops if loop.parent is parent]:
            inner = self._packing_loops(loop)
            if body := [*self._in_packing.get(loop, _Scope()).lines, *inner]:
                lines += [self._header(loop), *body, "}"]
        return lines

    def _header(self, loop: Loop) -> str:
        return f"for {self._counters[loop]} in 0..{self.printer().text(loop.trips)} {{"

    def _write_loop(self, loop: Loop) -> list[str]:
        """Gives the expressions that read its results."""
        if loop not in self._results:
            around = self._around(loop)
            header, axes = self._header(loop), ["row", "lane"] if self._row else ["lane"]
            self._in_tile[loop] = scope = _Scope()
            self._results[loop] = [self._start(each, around, axes) + _subscripts(axes) for each in loop.carried]
            scope.stored = {
                each.current.key: name for each, name in zip(loop.carried, self._results[loop], strict=True)
            }
            update = self._update(loop)
            self._finish(loop)
            if update:
                update = ["for lane in 0..LANES {", *update, "}"]
                update = _for_rows(update) if self._row else update
            if scope.turns:
                around.lines += self._in_turns(loop, [*scope.lines, *update])
            elif scope.lines or update:
                around.lines += [header, *scope.lines, *update, "}"]
        return self._results[loop]

    def _in_turns(self, loop: Loop, body: list[str]) -> list[str]:
        """The trips that fill whole turns, and then the rest."""
        scope, counter, trips = self._in_tile[loop], self._counters[loop], self.printer().text(loop.trips)
        return [
            f"for turn in 0..{trips} / TURN {{",
            *scope.turns,
            "for place in 0..TURN {",
            f"let {counter} = turn * TURN + place;",
            *(scope.in_turn.get(line, line) for line in body),
            "}",
            "}",
            f"for {counter} in {trips} / TURN * TURN..{trips} {{",
            *body,
            "}",
        ]

    def _start(self, carried: Carried, around: _Scope, axes: list[str]) -> str:
        printer = self.printer()
        first = _block(printer.share([carried.first]), printer.text(carried.first))
        for axis in reversed(axes):
            size, varies = f"{axis.upper()}S", axis in self._axes_of(carried.first)
            first = f"from_fn::<_, {size}, _>(|{axis}| {first})" if varies else f"[{first}; {size}]"
        name = self._names.fresh(carried.current.name)
        around.lines.append(f"let mut {name} = {first};")
        return name

    def _update(self, loop: Loop) -> list[str]:
        printer, targets = self.printer(), self._results[loop]
        lines = printer.share(each.following for each in loop.carried)
        currents = {each.current for each in loop.carried}
        if any((currents - {each.current}) & set(terms.reached([each.following])) for each in loop.carried):
            values = printing.tuple_of(printer.text(each.following) for each in loop.carried)
            return [*lines, f"{printing.tuple_of(targets)} = {values};"]
        for each, target in zip(loop.carried, targets, strict=True):
            step = each.following
            if step.op == "binary" and step.kind.is_float and step.operands[0] is each.current:
                lines.append(f"{target} {step.text}= {printer.text(step.operands[1])};")
            else:
                lines.append(f"{target} = {printer.text(step)};")
        return lines

    def _axes_of(self, term: Term) -> list[str]:
        return [name for name, axis in (("row", self._row), ("lane", self._lane)) if axis in term.depends]


def _identity(check: Term) -> tuple[bytes, ...]:
    """One check serves for all the fields of an element."""
    return tuple(operand.key for operand in check.operands) if check.op == "item" else (check.key,)


def _for_each(axes: list[str], attempt: str) -> str:
    for axis in reversed(axes):
        inlined = "#[inline(always)] " * (attempt.startswith("strided") or ".lanes_at::" in attempt)
        attempt = f"each::<_, {axis.upper()}S>({inlined}|{axis}| {attempt})"
    return f"({attempt})" if attempt.startswith("{") else attempt


def _for_rows(body: list[str]) -> list[str]:
    return ["for_rows::<ROWS>(#[inline(always)] |row| {", *body, "});"]


def _subscripts(axes: list[str]) -> str:
    return "".join(f"[{axis}]" for axis in axes)


def _block(lets: list[str], value: str) -> str:
    return f"{{ {' '.join(lets)} {value} }}" if lets else value
