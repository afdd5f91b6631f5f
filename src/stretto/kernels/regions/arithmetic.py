"""Operators and methods of numbers. What can panic becomes a check, and what is not listed is declined."""

from stretto.kernels.regions import expressions
from stretto.kernels.regions.builder import Builder
from stretto.kernels.regions.expressions import Expr, apply, constant
from stretto.kernels.regions.inputs import Inputs
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import types

_UNARY_OF_THE_HOST = (
    *("exp", "exp2", "exp_m1", "ln", "ln_1p", "log2", "log10", "cbrt"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
)
OF_THE_HOST = frozenset((*_UNARY_OF_THE_HOST, "powf", "powi", "atan2", "hypot"))
"""No GPU rounds these as the host's library does, so the host works them out."""
# By name, with the number of arguments.
_OF_FLOATS = {
    **dict.fromkeys(("abs", "sqrt", "floor", "ceil", "trunc", *_UNARY_OF_THE_HOST), 0),
    **dict.fromkeys(("min", "max", "copysign", "powf", "powi", "atan2", "hypot"), 1),
    "mul_add": 2,
}
_HIGHEST_POWER = 32
_WRAPPING = {"wrapping_add": "+", "wrapping_sub": "-", "wrapping_mul": "*"}


class Arithmetic:
    def __init__(self, builder: Builder, inputs: Inputs, *, checks_overflow: bool) -> None:
        self._builder, self._inputs, self._checks_overflow = builder, inputs, checks_overflow

    def operate(self, operator: str, left: Expr, right: Expr) -> Expr:
        is_integer = left.type in types.INTEGERS
        if operator in ("<<", ">>"):
            self._require_wrapping()
            return apply(operator, left, expressions.cast(right, "u32"))
        if left.type != right.type:
            raise DeclinedError(f"it has a `{operator}` that a region cannot hold")
        if operator == "%" and not is_integer:
            return self._remainder(left, right)
        if is_integer and operator in ("+", "-", "*"):
            self._require_wrapping()
        if is_integer and operator in ("/", "%"):
            self._builder.check(apply("!=", right, expressions.zero(right.type)))
            if left.type in types.SIGNED and right.integer in (None, -1):
                least = expressions.limit(left.type, is_greatest=False)
                self._builder.check(apply("|", apply("!=", left, least), apply("!=", right, constant(left.type, -1))))
        return apply(operator, left, right)

    def negated(self, value: Expr) -> Expr:
        if not value.is_float and value.integer is None:
            self._require_wrapping()
        return apply("neg", value)

    def call(self, name: str, value: Expr, arguments: list[Expr]) -> Expr:
        match name, arguments:
            case "powi" | "pow", [power] if (exponent := power.integer) and abs(exponent) <= _HIGHEST_POWER:
                if not value.is_float or exponent == 2:
                    return self._power(value, exponent)
                call = apply(name, value, power)
                return self._as_folded(call, self._power(value, exponent)) if call.variables else call
            case "clamp", [low, high]:
                self._builder.check(apply("<=", low, high))
                raised = apply("select", apply("<", value, low), low, value)
                return apply("select", apply(">", raised, high), high, raised)
            case _ if value.is_float:
                if found := self._of_float(name, value, arguments):
                    return found
            case "min" | "max", [other]:
                return apply(name, value, other)
            case "wrapping_add" | "wrapping_sub" | "wrapping_mul", [other]:
                return apply(_WRAPPING[name], value, other)
            case "saturating_sub", [other] if value.type in types.UNSIGNED:
                return expressions.saturating_sub(value, other)
            case "wrapping_add_signed", [other]:
                return apply("+", value, expressions.cast(other, value.type))
            case "saturating_add_signed", [other]:
                total, fits = self.checked("checked_add_signed", value, other)
                is_down = apply("<", other, expressions.zero(other.type))
                ends = expressions.zero(value.type), expressions.limit(value.type, is_greatest=True)
                return apply("select", fits, total, apply("select", is_down, *ends))
            case "is_multiple_of", [other]:
                return apply("==", self.operate("%", value, other), expressions.zero(value.type))
            case "div_ceil", [other] if value.type in types.UNSIGNED:
                rest = apply("min", self.operate("%", value, other), constant(value.type, 1))
                return apply("+", apply("/", value, other), rest)
            case "abs", []:
                return apply("max", value, self.negated(value))
            case "abs_diff", [other] if value.type in types.UNSIGNED:
                return apply("-", apply("max", value, other), apply("min", value, other))
            case "signum", []:
                return apply("max", apply("min", value, constant(value.type, 1)), constant(value.type, -1))
            case "rem_euclid", [other]:
                self._builder.check(apply(">", other, none := expressions.zero(value.type)))
                rest = apply("%", value, other)
                return apply("select", apply("<", rest, none), apply("+", rest, other), rest)
        raise DeclinedError(f"it calls `{name}`, which a region cannot")

    def checked(self, name: str, value: Expr, other: Expr) -> tuple[Expr, Expr]:
        """The wrapped result, and whether it is the true one."""
        if value.type in types.UNSIGNED and name == "checked_sub":
            return apply("-", value, other), apply(">=", value, other)
        if value.type in types.UNSIGNED and name in ("checked_add", "checked_add_signed"):
            total, none = apply("+", value, expressions.cast(other, value.type)), expressions.zero(other.type)
            return total, apply("select", apply("<", other, none), apply("<", total, value), apply(">=", total, value))
        raise DeclinedError(f"it calls `{name}`, which a region cannot")

    def _of_float(self, name: str, value: Expr, arguments: list[Expr]) -> Expr | None:
        kind = value.type
        one, infinity = constant(kind, "1.0"), constant(kind, f"{kind}::INFINITY")
        match name, arguments:
            case "recip", []:
                return apply("/", one, value)
            case "fract", []:
                return apply("-", value, apply("trunc", value))
            case "round", []:
                whole = apply("trunc", value)
                is_half = apply(">=", apply("abs", apply("-", value, whole)), constant(kind, "0.5"))
                return apply("select", is_half, apply("+", whole, apply("copysign", one, value)), whole)
            case "signum", []:
                return apply("select", apply("==", value, value), apply("copysign", one, value), value)
            case "is_nan", []:
                return apply("!=", value, value)
            case "is_finite" | "is_infinite", []:
                return apply("<" if name == "is_finite" else "==", apply("abs", value), infinity)
            case "rem_euclid", [other]:
                rest = self._remainder(value, other)
                is_negative = apply("<", rest, expressions.zero(kind))
                return apply("select", is_negative, apply("+", rest, apply("abs", other)), rest)
            case "powf", [power] if power is constant(kind, "2.0"):  # as the compiler does
                return apply("*", value, value)
            case "powf", [power] if power is constant(kind, "0.5") and not self._may_be_known(value):
                return apply(
                    "select", apply("==", value, apply("neg", infinity)), infinity, apply("abs", apply("sqrt", value))
                )
        if _OF_FLOATS.get(name) != len(arguments):
            return None
        if name == "powf":
            self._require_plain_power(value, arguments[0])
        call = apply(name, value, *arguments)
        return self._as_folded(call, call) if name in OF_THE_HOST and call.variables else call

    def _as_folded(self, call: Expr, result: Expr) -> Expr:
        """The compiler may know the operands in the program's own loop. It then calls the library's `f64` function."""
        if self._may_be_known(call):
            operands = (expressions.cast(each, "f64") for each in call.operands)
            folded = expressions.cast(apply("powf" if call.op == "powi" else call.op, *operands), call.type)
            self._builder.check(apply("==", *map(expressions.as_bits, (result, folded))))
        return result

    def _require_plain_power(self, base: Expr, power: Expr) -> None:
        """The compiler has other ways for some bases and powers. Only for a literal is it sure to know of one."""
        kind, bits = base.type, expressions.as_bits(base)
        if base.variables and self._may_be_known(base):
            fraction = apply("&", bits, constant(bits.type, (1 << (23 if kind == "f32" else 52)) - 1))
            self._builder.check(apply("!=", fraction, expressions.zero(bits.type)))
            self._builder.check(apply("!=", base, constant(kind, "10.0")))
        for special in ("2.0", "0.5", "-1.0") if power.variables and self._may_be_known(power) else ():
            self._builder.check(apply("!=", power, constant(kind, special)))

    def _may_be_known(self, value: Expr) -> bool:
        return value.variables <= {each for one in self._inputs.all.values() for each in one.variables}

    def _power(self, value: Expr, exponent: int) -> Expr:
        """By squaring, in the order of LLVM and of its `__powidf2`."""
        found = None
        for bit in reversed(f"{abs(exponent):b}"):
            if bit == "1":
                found = value if found is None else self.operate("*", found, value)
            value = apply("*", value, value)
        assert found is not None
        return found if exponent > 0 else apply("/", constant(value.type, "1.0"), found)

    def _remainder(self, value: Expr, divisor: Expr) -> Expr:
        """It is exact, for as long as the rounded quotient is at most 1 too large."""
        kind, whole, part = value.type, apply("abs", value), apply("abs", divisor)
        quotient = apply("floor", apply("/", whole, part))
        self._builder.check(apply("<", quotient, constant(kind, "8e6" if kind == "f32" else "4e15")))
        self._builder.check(apply("<", part, constant(kind, f"{kind}::INFINITY")))
        rest = apply("mul_add", apply("neg", quotient), part, whole)
        rest = apply("select", apply("<", rest, expressions.zero(kind)), apply("+", rest, part), rest)
        return apply("copysign", rest, value)

    def _require_wrapping(self) -> None:
        if self._checks_overflow:
            raise DeclinedError("its integer arithmetic is checked for overflow, and a region's is not")
