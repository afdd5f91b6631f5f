"""Expressions that cannot fail and have no effect. Two that are written alike are one object."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakValueDictionary

from stretto.kernels.vector.inputs import EXACT_NUMBERS
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import types
from stretto.rust.exact.inference import COMPARISONS


@dataclass(frozen=True, eq=False)
class Expr:
    """`op` is `variable`, `constant`, `cast`, `select`, an operator, `neg`, `not` or the name of a method.

    Integers wrap, and a division by zero gives 0. A variable of the type `[T]` is a buffer.
    """

    op: str
    type: str
    operands: tuple["Expr", ...] = ()
    text: str = ""

    @cached_property
    def variables(self) -> frozenset["Expr"]:
        own = frozenset([self] if self.op == "variable" else [])
        return own.union(*(each.variables for each in self.operands))

    @property
    def integer(self) -> int | None:
        """The value of a constant that is no float."""
        return int(self.text) if self.op == "constant" and not self.is_float else None

    @property
    def is_float(self) -> bool:
        return self.type in types.FLOATS

    @property
    def is_buffer(self) -> bool:
        return self.type.startswith("[")


_MADE: WeakValueDictionary[tuple[str, str, tuple[Expr, ...], str], Expr] = WeakValueDictionary()


def variable(kind: str, name: str) -> Expr:
    return Expr("variable", kind, text=name)


def constant(kind: str, value: int | str) -> Expr:
    """A float is given as Rust's text for it."""
    if isinstance(value, int) and kind in types.INTEGERS:
        width = bits_of(kind)
        value %= 1 << width
        value -= (kind in types.SIGNED and value >> (width - 1)) << width
    return _made("constant", kind, (), str(int(value) if isinstance(value, int) else value))


def literal(text: str, kind: str) -> Expr:
    if kind not in EXACT_NUMBERS:
        raise DeclinedError(f"the type of `{text}` is not one that a region can hold")
    digits = text.removesuffix(kind).replace("_", "")
    if kind in types.FLOATS:
        return constant(kind, digits if re.search(r"\.\d|[eE]", digits) else f"{digits.rstrip('.')}.0")
    return constant(kind, text == "true" if kind == "bool" else int(digits, 10 if digits.isdigit() else 0))


def zero(kind: str) -> Expr:
    """For a buffer, an empty one."""
    return _made("empty", kind, (), "") if kind.startswith("[") else constant(kind, "0.0" if kind[0] == "f" else 0)


def limit(kind: str, *, is_greatest: bool) -> Expr:
    """Of an integer type. The greatest is what one less than the least wraps to."""
    return constant(kind, ((kind in types.SIGNED) << (bits_of(kind) - 1)) - is_greatest)


def bits_of(kind: str) -> int:
    return 8 if kind == "bool" else 64 if kind.endswith("size") else int(kind[1:])


def apply(op: str, *operands: Expr) -> Expr:
    kind = "bool" if op in COMPARISONS else operands[-1].type if op == "select" else operands[0].type
    return _folded(op, kind, operands) or _made(op, kind, operands, "")


def cast(value: Expr, kind: str) -> Expr:
    if value.type == kind:
        return value
    if value.integer is not None and kind in types.INTEGERS:
        return constant(kind, value.integer)
    if value.integer is not None and kind in types.FLOATS and abs(value.integer) < 1 << 24:
        return constant(kind, f"{value.integer}.0")
    return _made("cast", kind, (value,), "")


def as_bits(value: Expr) -> Expr:
    return _made("to_bits", f"u{bits_of(value.type)}", (value,), "") if value.is_float else value


def saturating_sub(value: Expr, less: Expr) -> Expr:
    """Of unsigned integers."""
    return value if less.integer == 0 else apply("-", apply("max", value, less), less)


def total(parts: Iterable[Expr], start: Expr) -> Expr:
    for part in parts:
        start = apply("+", start, part)
    return start


def product(parts: Iterable[Expr], start: Expr) -> Expr:
    for part in parts:
        start = apply("*", start, part)
    return start


def reached(roots: Iterable[Expr], seen: set[Expr] | None = None) -> Iterator[Expr]:
    """Each part once, after its operands."""
    seen = set() if seen is None else seen
    for root in roots:
        if root not in seen:
            seen.add(root)
            yield from reached(root.operands, seen)
            yield root


def substituted(whole: Expr, values: Mapping[Expr, Expr]) -> Expr:
    return whole if whole.variables.isdisjoint(values) else replaced(whole, values)


def replaced(whole: Expr, parts: Mapping[Expr, Expr]) -> Expr:
    """They need not be variables."""
    made: dict[Expr, Expr] = {}
    for each in reached([whole]):
        operands = tuple(map(made.__getitem__, each.operands))
        made[each] = parts.get(each) or (each if operands == each.operands else rebuilt(each, operands))
    return made[whole]


def rebuilt(value: Expr, operands: tuple[Expr, ...]) -> Expr:
    if value.op == "to_bits":
        return as_bits(operands[0])
    return cast(operands[0], value.type) if value.op == "cast" else apply(value.op, *operands)


def _made(op: str, kind: str, operands: tuple[Expr, ...], text: str) -> Expr:
    return _MADE.setdefault((op, kind, operands, text), Expr(op, kind, operands, text))


def _folded(op: str, kind: str, operands: tuple[Expr, ...]) -> Expr | None:
    """Only integers and truths are, so that floats round as the program has them."""
    first, last = operands[0], operands[-1]
    a, b = first.integer, last.integer
    if op == "select":
        return operands[1] if a == 1 or operands[1] is last else last if a == 0 else None
    if first.is_float:
        return None
    if a is not None and b is not None:
        known = {"+": a + b, "-": a - b, "*": a * b, "neg": -a, "min": min(a, b), "max": max(a, b)}
        known |= {"==": a == b, "!=": a != b, "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b}
        known |= {"&": a & b, "|": a | b, "not": 1 - a if kind == "bool" else ~a}
        if op in known:
            return constant(kind, known[op])
    if first is last and op in ("==", "<=", ">=", "min", "max"):
        return constant("bool", 1) if kind == "bool" else first
    neutral = {"+": 0, "-": 0, "*": 1}.get(op, {"&": 1, "|": 0}.get(op) if kind == "bool" else None)
    if neutral is not None and (b == neutral or (a == neutral and op != "-")):
        return first if b == neutral else last
    return zero(kind) if op == "*" and 0 in (a, b) else None


NONE, ONE = constant("usize", 0), constant("usize", 1)
FALSE, TRUE = constant("bool", 0), constant("bool", 1)
