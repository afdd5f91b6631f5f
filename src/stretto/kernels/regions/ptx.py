"""Prints a launch as PTX. Each operation on floats names its rounding, which keeps the driver from fusing any."""

from collections import Counter

from stretto.kernels.regions import expressions, ir
from stretto.kernels.regions.expressions import Expr, bits_of
from stretto.kernels.regions.ir import Statement
from stretto.kernels.regions.polynomials import Distances, low_bits
from stretto.rust.exact import types

_HEAD = ".version 6.0\n.target sm_50\n.address_size 64\n"
_FARTHEST_IMMEDIATE = 1 << 16
# Without it the assembler saves registers, and makes a thread wait for one load after another.
_FREE_WITH_REGISTERS = " .maxntid {}, 1, 1 .minnctapersm 1"
_MOST_THREADS = 256
_REGISTERS = {"pred": "p", "b32": "r", "b64": "d", "f32": "f", "f64": "g"}
_TESTS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_OF_FLOATS = {"+": "add.rn", "-": "sub.rn", "*": "mul.rn", "/": "div.rn", "sqrt": "sqrt.rn", "mul_add": "fma.rn"}
_OF_INTEGERS = {"+": "add", "-": "sub", "*": "mul.lo", "/": "div", "%": "rem", ">>": "shr"}
_OF_BITS = {"&": "and", "|": "or", "^": "xor", "not": "not", "<<": "shl"}
_ROUNDINGS = {"floor": "rmi", "ceil": "rpi", "trunc": "rzi"}


def _held_as(kind: str) -> str:
    """A narrow integer lies in 32 bits, with its sign extended."""
    if kind == "bool" or kind in types.FLOATS:
        return "pred" if kind == "bool" else kind
    return "u64" if kind[0] == "[" else f"{'s' if kind in types.SIGNED else 'u'}{max(32, bits_of(kind))}"


def _as_bits(kind: str) -> str:
    return held if (held := _held_as(kind))[0] in "pf" else f"b{held[1:]}"


def _in_memory(kind: str) -> str:
    return kind if kind in types.FLOATS else f"{'s' if kind in types.SIGNED else 'u'}{bits_of(kind)}"


class Kernel:
    """Its first parameter is the address of a word that a failed check sets. The host works out the `arguments`."""

    def __init__(self, launch: ir.Launch) -> None:
        self.arguments: dict[Expr, str] = {}
        self._inside, self._stored = ir.declared_in([launch]), ir.stored_in([launch])
        self._counts, self._held = Counter[str](), dict[Expr, str]()
        self._distances, self._addresses = Distances(), dict[tuple[Expr, Expr], str]()
        self._shared: set[Expr] = set()
        self._opening: list[str] = []
        self._lines: list[str] = []
        # After a failure there may be anything in the buffers, even the trips of a loop that would never end.
        flag = self._made("u64", "ld.param.u64", "[flag]")
        has_failed = self._made("bool", "setp.ne.u32", self._made("u32", "ld.global.u32", f"[{flag}]"), "0")
        self._lines.append(f"@{has_failed} bra DONE;")
        self._find_positions(launch.axes)
        self._print(launch.body)
        declared = (
            f".param .{'u32' if each.type == 'bool' else _held_as(each.type)} a{n}"
            for n, each in enumerate(self.arguments)
        )
        parameters = ", ".join([".param .u64 flag", *declared])
        limits = _FREE_WITH_REGISTERS.format(launch.team or _MOST_THREADS) * launch.is_batched
        lines = [
            f"{_HEAD}.visible .entry nest({parameters}){limits} {{",
            *(f".reg .{kind} %{letter}<{self._counts[letter] + 1}>;" for kind, letter in _REGISTERS.items()),
            *self._opening,
            *self._lines,
            *("DONE:", "ret;", "FAILED:", f"st.global.u32 [{flag}], 1;", "ret;", "}"),
        ]
        self.text = "\n".join(lines) + "\n"

    def _find_positions(self, axes: tuple[ir.Axis, ...]) -> None:
        """A block spans the last two axes. The grid's `x` is for the last, and its `y` and `z` for all the others."""
        x, y, z, height = (
            self._made("u32", "mov.u32", f"%{each}") for each in ("ctaid.x", "ctaid.y", "ctaid.z", "nctaid.y")
        )
        others = self._made("u32", "add.u32", self._made("u32", "mul.lo.u32", z, height), y)
        for axis, side in zip(reversed(axes), ["x", "y", *[""] * len(axes)], strict=False):
            count = trips = self._in_register(expressions.cast(axis.trips, "u32"))
            position, width = x if side == "x" else others, side and self._made("u32", "mov.u32", f"%ntid.{side}")
            if side != "x" and axis is not axes[0]:
                if side:
                    count = self._made("u32", "add.u32", self._made("u32", "sub.u32", trips, "1"), width)
                    count = self._made("u32", "div.u32", count, width)
                position, others = (self._made("u32", f"{each}.u32", others, count) for each in ("rem", "div"))
            if side:
                position = self._made("u32", "mul.lo.u32", position, width)
                position = self._made("u32", "add.u32", position, self._made("u32", "mov.u32", f"%tid.{side}"))
            self._lines.append(f"@{self._made('bool', 'setp.ge.u32', position, trips)} bra DONE;")
            self._held[axis.position] = self._made("usize", "cvt.u64.u32", position)

    def _print(self, statements: list[Statement]) -> None:
        for each in statements:
            match each:
                case ir.Let(own, value):
                    self._held[own] = self._copy(own.type, self._in_register(value))
                case ir.Assign(variables, values):
                    held = [self._copy(value.type, self._in_register(value)) for value in values]
                    for own, source in zip(variables, held, strict=True):
                        self._lines.append(f"mov.{_as_bits(own.type)} {self._held[own]}, {source};")
                case ir.Load(own, buffer, path):
                    name = f"ld.{self._space(buffer)}{'.nc' * (buffer not in self._stored)}.{_in_memory(own.type)}"
                    found = self._made("u8" if own.type == "bool" else own.type, name, self._address(buffer, path))
                    self._held[own] = self._made("bool", "setp.ne.u32", found, "0") if own.type == "bool" else found
                case ir.Store(value, buffer, path):
                    number = self._in_register(expressions.cast(value, "u8") if value.type == "bool" else value)
                    self._lines.append(
                        f"st.{self._space(buffer)}.{_in_memory(value.type)} {self._address(buffer, path)}, {number};"
                    )
                case ir.Shared(own, length):
                    name, size = f"shared{len(self._shared)}", length * bits_of(own.type[1:-1]) // 8
                    self._shared.add(own)
                    self._opening.append(f".shared .align 16 .b8 {name}[{size}];")
                    self._held[own] = self._made("usize", "mov.u64", name)
                case ir.Barrier():
                    self._lines.append("bar.sync 0;")
                case ir.Check(condition):
                    self._lines.append(f"@!{self._in_register(condition)} bra FAILED;")
                case ir.If():
                    self._choose(each)
                case ir.Loop():
                    self._repeat(each)
                case ir.Block(label, body):
                    self._held[label] = end = self._label()
                    self._print_within(body)
                    self._lines.append(f"{end}:")
                case ir.Jump(label):
                    self._lines.append(f"bra {self._held[label]};")
                case _:
                    raise AssertionError(each)
            if changed := ir.assigned_in([each]):
                self._forget(changed)

    def _space(self, buffer: Expr) -> str:
        return "shared" if buffer in self._shared else "global"

    def _choose(self, choice: ir.If) -> None:
        otherwise, end = self._label(), self._label()
        self._lines.append(f"@!{self._in_register(choice.condition)} bra {otherwise};")
        self._print_within(choice.body)
        self._lines += [f"bra {end};", f"{otherwise}:"]
        self._print_within(choice.otherwise)
        self._lines.append(f"{end}:")

    def _repeat(self, loop: ir.Loop) -> None:
        start, end = self._label(), self._label()
        trips = loop.trips and self._in_register(loop.trips)
        self._forget(ir.assigned_in([loop]))
        self._work_out_ahead(loop)
        self._held[loop.position] = position = self._copy("usize", "0")
        self._lines.append(f"{start}:")
        if trips:
            self._lines.append(f"@{self._made('bool', 'setp.ge.u64', position, trips)} bra {end};")
        self._print_within(loop.body)
        self._lines += [f"add.u64 {position}, {position}, 1;", f"bra {start};", f"{end}:"]

    def _work_out_ahead(self, loop: ir.Loop) -> None:
        """What the offsets of all its trips share. The assembler would leave much of that in the loop."""
        changing = ir.declared_in([loop]) | ir.assigned_in([loop])
        for value in expressions.reached(low_bits(ir.offset_of(each.path)) for each in ir.accesses_in([loop])):
            if value.variables.isdisjoint(changing) and not value.variables.isdisjoint(self._inside):
                self._in_register(value)

    def _print_within(self, statements: list[Statement]) -> None:
        outer = self._held, self._addresses
        self._held, self._addresses = dict(self._held), dict(self._addresses)
        self._print(statements)
        self._held, self._addresses = outer

    def _address(self, buffer: Expr, path: tuple[ir.Subscript, ...]) -> str:
        """From that of an earlier access if it can, since both are known to be in the buffer."""
        size, offset = bits_of(buffer.type[1:-1]) // 8, low_bits(ir.offset_of(path))
        earlier = [
            (expressions.cast(self._distances.between(own, offset), "i32"), at)
            for (of, own), at in self._addresses.items()
            if of is buffer
        ]
        for distance, address in earlier:
            if distance.integer is not None and abs(distance.integer) < _FARTHEST_IMMEDIATE:
                return f"[{address}+{distance.integer * size}]"
        near = next((each for each in earlier if each[0].variables.isdisjoint(self._inside)), None)
        step, start = near or (expressions.cast(offset, "i32"), self._in_register(buffer))
        # The assembler takes two instructions for a size that it knows, and one otherwise.
        width = str(size) if buffer in self._shared else self._argument(expressions.constant("i32", size))
        self._addresses[buffer, offset] = found = self._made(
            "usize", "mad.wide.s32", self._in_register(step), width, start
        )
        return f"[{found}]"

    def _forget(self, changed: set[Expr]) -> None:
        """What was worked out from these variables."""
        self._held = {own: at for own, at in self._held.items() if own in changed or own.variables.isdisjoint(changed)}
        self._addresses = {own: at for own, at in self._addresses.items() if own[1].variables.isdisjoint(changed)}

    def _in_register(self, value: Expr) -> str:
        if value not in self._held:
            if value.integer is not None:
                number = self._copy(
                    "u8" if value.type == "bool" else value.type, value.text + "U" * (value.integer >> 63 > 0)
                )
                self._held[value] = self._made("bool", "setp.ne.u32", number, "0") if value.type == "bool" else number
            elif value.variables.isdisjoint(self._inside):
                return self._argument(value)
            else:
                self._held[value] = self._computed(value, *map(self._in_register, value.operands))
        return self._held[value]

    def _argument(self, value: Expr) -> str:
        if value not in self.arguments:
            lines, self._lines, kind = self._lines, self._opening, "u8" if value.type == "bool" else value.type
            found = self._made(kind, f"ld.param.{_held_as(kind)}", f"[a{len(self.arguments)}]")
            self.arguments[value] = self._made("bool", "setp.ne.u32", found, "0") if value.type == "bool" else found
            self._lines = lines
        return self.arguments[value]

    def _computed(self, value: Expr, *operands: str) -> str:
        op, kind, source = (
            value.op,
            value.type,
            value.operands[-1].type if value.op == "select" else value.operands[0].type,
        )
        held = _held_as(source)
        if op == "to_bits":
            return self._made(kind, f"mov.{_as_bits(kind)}", *operands)
        if op == "copysign":
            return self._made(kind, f"copysign.{held}", *reversed(operands))
        if op == "cast":
            return self._cast(operands[0], source, kind)
        if source == "bool" and (op in _TESTS or op == "select"):
            numbers = [self._cast(each, "bool", "u32") for each in operands[-2:]]
            if op in _TESTS:
                return self._made(kind, f"setp.{_TESTS[op]}.u32", *numbers)
            return self._made(kind, "setp.ne.u32", self._made("u32", "selp.b32", *numbers, operands[0]), "0")
        if op == "select":
            return self._made(kind, f"selp.{_as_bits(kind)}", *operands[1:], operands[0])
        if op in _TESTS:
            is_unordered = op == "!=" and source in types.FLOATS  # a NaN differs from everything
            return self._made(kind, f"setp.{_TESTS[op]}{'u' * is_unordered}.{held}", *operands)
        if op in _ROUNDINGS:
            return self._made(kind, f"cvt.{_ROUNDINGS[op]}.{held}.{held}", *operands)
        if value.is_float:
            return self._made(kind, f"{_OF_FLOATS.get(op, op)}.{held}", *operands)
        if op in ("/", "%") and bits_of(kind) == 64 and value.operands[1].integer is None:
            return self._divided(_OF_INTEGERS[op], kind, *operands)
        if op in ("<<", ">>"):
            operands = (operands[0], self._made("u32", "and.b32", operands[1], str(bits_of(kind) - 1)))
        name = f"{_OF_BITS[op]}.{_as_bits(kind)}" if op in _OF_BITS else f"{_OF_INTEGERS.get(op, op)}.{held}"
        return self._narrowed(self._made(kind, name, *operands), kind)

    def _divided(self, name: str, kind: str, *operands: str) -> str:
        """In 32 bits where those will do, which is ten times as fast."""
        found, wide, end = self._register(kind), self._label(), self._label()
        is_wide = self._made("bool", "setp.gt.u64", self._made(kind, "or.b64", *operands), str(2**32 - 1))
        self._lines.append(f"@{is_wide} bra {wide};")
        narrow = self._made("u32", f"{name}.u32", *(self._made("u32", "cvt.u32.u64", each) for each in operands))
        self._lines += [f"cvt.u64.u32 {found}, {narrow};", f"bra {end};", f"{wide}:"]
        self._lines += [f"{name}.{_held_as(kind)} {', '.join([found, *operands])};", f"{end}:"]
        return found

    def _cast(self, value: str, source: str, kind: str) -> str:
        held, wanted = _held_as(source), _held_as(kind)
        if source == "bool":
            return self._cast(self._made("u32", "selp.b32", "1", "0", value), "u32", kind)
        if kind in types.FLOATS:
            return self._made(kind, f"cvt{'.rn' * ((held, wanted) != ('f32', 'f64'))}.{wanted}.{held}", value)
        if source not in types.FLOATS:
            return self._narrowed(
                value if held[1:] == wanted[1:] else self._made(kind, f"cvt.{wanted}.{held}", value), kind
            )
        # As in Rust it saturates, and a NaN gives 0.
        found, width = self._made(kind, f"cvt.rzi.{wanted}.{held}", value), bits_of(kind) - (kind in types.SIGNED)
        if bits_of(kind) < 32:
            found = self._made(kind, f"min.{wanted}", found, str((1 << width) - 1))
            found = self._made(kind, f"max.{wanted}", found, str(-(1 << width) if kind in types.SIGNED else 0))
        return self._made(
            kind, f"selp.{_as_bits(kind)}", found, "0", self._made("bool", f"setp.eq.{held}", value, value)
        )

    def _narrowed(self, value: str, kind: str) -> str:
        if kind == "bool" or bits_of(kind) >= 32:
            return value
        spare = str(32 - bits_of(kind))
        return self._made(kind, f"shr.{_held_as(kind)}", self._made(kind, "shl.b32", value, spare), spare)

    def _copy(self, kind: str, value: str) -> str:
        return self._made(kind, f"mov.{_as_bits(kind)}", value)

    def _made(self, kind: str, instruction: str, *operands: str) -> str:
        self._lines.append(f"{instruction} {', '.join([found := self._register(kind), *operands])};")
        return found

    def _register(self, kind: str) -> str:
        self._counts[letter := _REGISTERS[_as_bits(kind)]] += 1
        return f"%{letter}{self._counts[letter]}"

    def _label(self) -> str:
        self._counts["L"] += 1
        return f"L{self._counts['L']}"
