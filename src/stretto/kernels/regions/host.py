"""Prints a region as Rust: what stays on the host, and each launch as a call of its kernel or as work for threads."""

from collections.abc import Iterable

from stretto.kernels.regions import estimate, expressions, ir, ptx
from stretto.kernels.regions.expressions import Expr
from stretto.kernels.regions.ir import Statement
from stretto.kernels.vector.printing import Names

_WRAPPING = {"+": "add", "-": "sub", "*": "mul", "neg": "neg", "<<": "shl", ">>": "shr"}
# A longer expression gets a variable, or one that is used twice at each level would double with each.
_LONGEST = 50
# A loop of fewer trips moves its numbers one by one, and not whole buffers.
_FEWEST_TRIPS_OVER_SLICES = 16


def stored_as(kind: str) -> str:
    """Not every byte is a `bool`."""
    return "u8" if kind == "bool" else kind


class Host:
    def __init__(self, names: Names) -> None:
        self.lines: list[str] = []
        self.kernels: dict[str, int] = {}
        """Each text once, with its number."""
        self._elements: dict[Expr, str] = {}
        """For a buffer that is reached directly, the place of an element, with `{}` for its offset."""
        self._names = names
        self.known: dict[Expr, str] = {}

    def declare(self, own: Expr) -> str:
        self.known[own] = self._names.fresh(own.text)
        return self.known[own]

    def print(self, statements: list[Statement]) -> None:
        assigned = ir.assigned_in(statements)
        checked: set[tuple[Expr, ...]] = set()
        for each in statements:
            if isinstance(each, ir.Check | ir.Within):
                if (read := tuple(ir.read_by(each))) in checked:
                    continue
                checked.add(read)
            changed = {own for own in ir.assigned_in([each]) if own in self.known}
            self._forget(changed if isinstance(each, ir.Loop) else set())
            self._statement(each, assigned)
            self._forget(changed)
            checked = {own for own in checked if all(value.variables.isdisjoint(changed) for value in own)}

    def _forget(self, changed: set[Expr]) -> None:
        """What was worked out from these variables."""
        if changed:
            self.known = {
                own: at for own, at in self.known.items() if own in changed or changed.isdisjoint(own.variables)
            }

    def text(self, value: Expr) -> str:
        """Fit to stand before a dot."""
        if value not in self.known:
            found = self._written(value, *map(self.text, value.operands))
            if len(found) <= _LONGEST or value.is_buffer:
                return found
            self.known[value] = self._names.fresh("value")
            self.lines.append(f"let {self.known[value]} = {_bare(found)};")
        return self.known[value]

    def argument(self, value: Expr) -> str:
        is_held = value.is_buffer and value.op == "variable"
        return f"{self.text(value)}.clone()" if is_held else _bare(self.text(value))

    def listed(self, values: Iterable[Expr]) -> str:
        return f"&[{', '.join(map(self.argument, values))}]"

    def _statement(self, statement: Statement, assigned: set[Expr]) -> None:
        match statement:
            case ir.Let(own, value):
                given = self.argument(value)
                line = f"let {'mut ' * (own in assigned or own.is_buffer)}{self.declare(own)} = {given};"
            case ir.Assign(variables, values):
                sides = [", ".join(map(self.text, variables)), ", ".join(map(self.argument, values))]
                line = " = ".join(f"({each})" if len(values) > 1 else each for each in sides) + ";"
            case ir.Load(own, buffer, path):
                place, held = self.argument(ir.offset_of(path)), self._elements.get(buffer)
                read = held.format(place) if held else f"{self.text(buffer)}.load(&gpu, {place})?"
                line = f"let {self.declare(own)} = {read}{' != 0' * (own.type == 'bool')};"
            case ir.Store(value, buffer, path):
                number = self.argument(expressions.cast(value, stored_as(value.type)))
                place, held = self.argument(ir.offset_of(path)), self._elements.get(buffer)
                line = (
                    f"{held.format(place)} = {number};"
                    if held
                    else f"{self.text(buffer)}.store(&gpu, {place}, {number})?;"
                )
            case ir.Apply(buffers, elements, value):
                outer, self.known = self.known, dict(self.known)
                (first, *others), names = map(self.text, buffers), list(map(self.declare, elements))
                self.lines.append(f"{first}.apply(&gpu, [{', '.join(f'{each}.read_here(&gpu)?' for each in others)}],")
                self.lines.append(f"|{names[0]}, [{', '.join(names[1:])}]| {{")
                line, self.known = f"{self.argument(value)}\n}})?;", outer
            case ir.Pause(own, position):
                line = f"let {self.declare(own)} = gpu.pauses_at({self.argument(position)});"
            case ir.Reserve(buffer, extents):
                line = f"{self.text(buffer)}.make_room(&gpu, {self.listed(extents)})?;"
            case ir.Check(condition):
                line = f"require({self.argument(condition)})?;"
            case ir.Within((at, extent), axes):
                trips = self.listed(axis.trips for axis in axes)
                line = f"{self._span(at, dict(axes))}.within({self.argument(extent)}, {trips})?;"
            case ir.Distinct(strides):
                pairs = ", ".join(f"({self.argument(stride)}, {self.argument(count)})" for stride, count in strides)
                line = f"distinct([{pairs}])?;"
            case ir.Print(pieces, macro):
                made = "".join(each if isinstance(each, str) else self.argument(each) for each in pieces)
                is_error, ending = str(macro.startswith("e")).lower(), "\\n" * macro.endswith("ln")
                line = f'printed.push(({is_error}, {made} + "{ending}"));'
            case ir.Jump(label):
                line = f"break '{self.text(label)};"
            case ir.Launch(is_on_host=True):
                return self._on_threads(statement)
            case ir.Launch():
                line = self._launch(statement)
            case ir.Loop(_, Expr() as trips) if not self._elements and _can_take_slices(statement):
                return self._over_slices(statement, trips)
            case ir.If() | ir.Loop() | ir.Block():
                return self._compound(statement)
        return self.lines.append(line)

    def _over_slices(self, loop: ir.Loop, trips: Expr) -> None:
        accesses, stored = ir.accesses_in([loop]), ir.stored_in([loop])
        is_whole = all(each.path[0].extent is trips for each in accesses)
        self.lines.append("{" if is_whole else f"if {self.text(trips)} >= {_FEWEST_TRIPS_OVER_SLICES} {{")
        outer, self.known = self.known, dict(self.known)
        for buffer in dict.fromkeys(each.buffer for each in accesses):
            name = self._names.fresh(f"{buffer.text}_here")
            self._elements[buffer] = f"*{name}.get{'_mut' * (buffer in stored)}({{}})?"
            self.lines.append(
                f"let {name} = {self.text(buffer)}.{'change' if buffer in stored else 'read'}_here(&gpu)?;"
            )
        self._compound(loop)
        if not is_whole:
            self.lines.append("} else {")
            self._elements, self.known = dict.fromkeys(self._elements, ""), dict(outer)
            self._compound(loop)
        self.lines.append("}")
        self._elements, self.known = {}, outer

    def _compound(self, statement: ir.If | ir.Loop | ir.Block) -> None:
        if isinstance(statement, ir.If):
            head = f"if {self.argument(statement.condition)}"
        elif isinstance(statement, ir.Block):
            head = f"'{self.declare(statement.label)}:"
        else:
            trips = self.text(statement.trips) if statement.trips else ""
            head = f"for {self.declare(statement.position)} in 0_usize..{trips}"
        for body, opening in zip(ir.bodies_of(statement), (f"{head} {{", "else {"), strict=False):
            if body or opening != "else {":
                outer, self.known = self.known, dict(self.known)
                self.lines.append(opening)
                self.print(body)
                pauses = (self.text(own.variable) for own in body if isinstance(own, ir.Pause))
                self.lines += [f"if {each} {{ gpu.pause(); break; }}" for each in pauses]
                self.lines.append("}")
                self.known = outer

    def _on_threads(self, launch: ir.Launch) -> None:
        (first, *others), stored, outer = launch.axes, ir.stored_in([launch]), self.known
        self.known = dict(outer)
        for buffer in dict.fromkeys(each.buffer for each in ir.accesses_in([launch])):
            name = self._names.fresh(f"{buffer.text}_at")
            self.lines.append(f"let {name} = {self._address(buffer, stored)};")
            self._elements[buffer] = f"*({name} as *mut {stored_as(buffer.type[1:-1])}).add({{}})"
        sizes = f"{self.argument(first.trips)}, {self.argument(estimate.steps_in(launch))}"
        body = launch.body
        for axis in reversed(others):
            body = [ir.Loop(*axis, body)]
        self.lines.append("// SAFETY: each subscript has been checked, and no two trips write to one element.")
        self.lines.append(f"gpu.on_threads({sizes}, #[inline(always)] move |share| unsafe {{")
        self.lines.append(f"for {self.declare(first.position)} in share {{")
        self.print(body)
        self.lines.append("}\nSome(())\n})?;")
        self._elements, self.known = {}, outer

    def _address(self, buffer: Expr, stored: set[Expr]) -> str:
        return f"{self.text(buffer)}.for_{'writing' if buffer in stored else 'reading'}(&gpu)?"

    def _launch(self, launch: ir.Launch) -> str:
        kernel, stored = ptx.Kernel(launch), ir.stored_in([launch])
        number = self.kernels.setdefault(kernel.text, len(self.kernels))

        def word(value: Expr) -> str:
            if value.is_buffer:
                return self._address(value, stored)
            if value.is_float:
                return f"{self.text(value)}.to_bits(){'.into()' * (value.type == 'f32')}"
            return self.argument(expressions.cast(value, "u64"))

        words = ", ".join(map(word, kernel.arguments))
        if launch.team:
            return (
                f"gpu.launch_teams(&NEST{number}, {self.argument(launch.axes[0].trips)}, {launch.team}, &[{words}])?;"
            )
        return f"gpu.launch(&NEST{number}, {self.listed(axis.trips for axis in launch.axes)}, &[{words}])?;"

    def _span(self, value: Expr, trips: dict[Expr, Expr]) -> str:
        if value in trips:
            return f"Span::below({self.argument(trips[value])})"
        if value.variables.isdisjoint(trips):
            return f"Span::of({self.argument(expressions.cast(value, 'i64'))})"
        first, *rest = (self._span(each, trips) for each in value.operands)
        return f"{first}.{ {'+': 'plus', '-': 'minus', '*': 'times'}[value.op] }({rest[0]})" if rest else first

    def _written(self, value: Expr, *operands: str) -> str:
        op, kind = value.op, value.type
        if op == "empty":
            return f"buffers::Buffer::<{stored_as(kind[1:-1])}>::default()"
        if op == "constant":
            if kind == "bool" or "::" in value.text:
                return {"0": "false", "1": "true"}.get(value.text, value.text)
            return f"({value.text}_{kind})" if value.text.startswith("-") else f"{value.text}_{kind}"
        first, rest = operands[0], ", ".join(map(_bare, operands[1:]))
        if op == "cast":
            return f"({first} as {kind})"
        if op == "select":
            chosen, otherwise = (f"{_bare(each)}{'.clone()' * value.is_buffer}" for each in operands[1:])
            return f"(if {_bare(first)} {{ {chosen} }} else {{ {otherwise} }})"
        if not value.is_float and op in _WRAPPING:
            return f"{first}.wrapping_{_WRAPPING[op]}({rest})"
        if not value.is_float and op in ("/", "%") and (value.operands[1].integer or 0) <= 0:
            return f"{first}.checked_{'div' if op == '/' else 'rem'}({rest}).unwrap_or(0)"
        if op in ("neg", "not"):
            return f"({'-' if op == 'neg' else '!'}{first})"
        return f"{first}.{op}({rest})" if op[0].isalpha() else f"({first} {op} {operands[1]})"


def _can_take_slices(loop: ir.Loop) -> bool:
    moves_buffers = any(each.is_buffer for each in ir.declared_in([loop]) | ir.assigned_in([loop]))
    return bool(ir.accesses_in([loop])) and not moves_buffers and not ir.has([loop], ir.Launch, ir.Apply, ir.Reserve)


def _bare(text: str) -> str:
    """Without parentheses around all of it."""
    depth = 0
    for place, each in enumerate(text):
        depth += (each == "(") - (each == ")")
        if not depth:
            return text[1:-1] if 0 < place == len(text) - 1 else text
    return text
