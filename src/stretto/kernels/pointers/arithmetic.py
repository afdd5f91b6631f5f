"""Operators and casts. An integer stays a polynomial for as long as it can, so that it may be an index or a bound."""

from stretto.kernels.pointers import values
from stretto.kernels.pointers.polynomials import ONE, Polynomial
from stretto.kernels.pointers.record import Record
from stretto.kernels.pointers.values import Data, Unset, Value, Whole
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import types

_LARGEST_FACTOR = 2**40
_CHECKED = {"/": "checked_div", "%": "checked_rem"}


def data(record: Record, value: Value) -> Data:
    if isinstance(value, Whole):
        constant = value.value.constant
        text = record.hole(value) if constant is None else f"{values.wrapped(constant, value.kind)}_{value.kind}"
        return Data(f"({text})" if text.startswith("-") else text, value.kind)
    if not isinstance(value, Data):
        raise declined(value, "it computes with a pointer")
    return value


def declined(value: Value, otherwise: str) -> DeclinedError:
    return DeclinedError(value.reason if isinstance(value, Unset) else otherwise)


def cast(record: Record, value: Value, kind: str) -> Value:
    if isinstance(value, Whole) and kind in types.INTEGERS:
        is_cut = values.bits_of(kind) <= values.bits_of(value.kind)
        return Whole(value.value if is_cut else record.exact(value), kind)
    if isinstance(value, Whole) and value.value.constant is not None:  # rustc rounds a literal as it does a cast
        return Data(f"({values.wrapped(value.value.constant, value.kind)}_{kind})", kind)
    own = data(record, value)
    return own if own.kind == kind else Data(f"({own.text} as {kind})", kind)


def prefixed(record: Record, operator: str, value: Value) -> Value:
    if isinstance(value, Whole):
        return Whole(-value.value if operator == "-" else -value.value - ONE, value.kind)
    own = data(record, value)
    return Data(f"({operator}{own.text})", own.kind, own.ahead and f"{operator}({own.ahead})")


def joined(record: Record, left: Value, operator: str, right: Value) -> Value:
    if isinstance(left, Whole) and isinstance(right, Whole):
        found = _polynomial(record, left, operator, right)
        if found is not None and found.is_straight and found.largest_factor < _LARGEST_FACTOR:
            return Whole(found, left.kind)
    first, second = data(record, left), data(record, right)
    text = f"({first.text} {operator} {second.text})"
    may_panic = operator in _CHECKED and first.kind in types.INTEGERS  # even if nothing uses the result
    return record.held("divided", text, first.kind) if may_panic else Data(text, first.kind)


def unwound(record: Record, left: Value, right: Value) -> Whole | None:
    """Between the edges, `(i - k + n) % n` is `i - k`."""
    if not (isinstance(left, Whole) and isinstance(right, Whole)) or not left.value.positions or right.value.positions:
        return None
    index, size = record.exact(left), record.exact(right)
    index = min(index, index - size, key=lambda each: (len(each.terms), each.largest_factor))
    record.assume(index)
    record.assume(size - ONE - index)
    return Whole(index, left.kind)


def chosen(record: Record, test: Data, one: Value, other: Value) -> Value:
    """`one` if the test holds."""
    if isinstance(one, Whole) and isinstance(other, Whole):
        if one.value == other.value:
            return one
        if test.ahead and not (one.value.positions or other.value.positions):
            text = f"if {test.ahead} {{ {one.value.checked} }} else {{ {other.value.checked} }}"
            return Whole(record.worked_out("chosen", text, one.value, other.value), one.kind)
    if not isinstance(one, Whole | Data) or not isinstance(other, Whole | Data):
        return Unset("it has a pointer that depends on the data, or a variable that is only set at times")
    first, second = data(record, one), data(record, other)
    return record.held("chosen", f"if {test.text} {{ {first.text} }} else {{ {second.text} }}", first.kind)


def _polynomial(record: Record, left: Whole, operator: str, right: Whole) -> Polynomial | None:
    one, other = left.value, right.value
    if max(one.largest_factor, other.largest_factor) >= _LARGEST_FACTOR:
        return None
    shift = other.constant if other.constant in range(values.bits_of(left.kind)) else None
    match operator:
        case "+":
            return one + other
        case "-":
            return one - other
        case "*":
            return one * other
        case "<<" if shift is not None:
            return one * Polynomial.of(2**shift)
        case _ if one.positions or other.positions:
            return None
        case ">>" if shift is not None:
            return record.worked_out("shifted", f"{record.exact(left).checked} >> {shift}", one)
        case "&" | "|" | "^":
            return record.worked_out("bits", f"{one.checked} {operator} {other.checked}", one, other)
        case "/" | "%":
            return _divided(record, left, operator, right)
    return None


def _divided(record: Record, left: Whole, operator: str, right: Whole) -> Polynomial:
    one, other = record.exact(left), record.exact(right)
    if one.constant is not None and one.constant >= 0 and other.constant is not None and other.constant > 0:
        return Polynomial.of(divmod(one.constant, other.constant)[operator == "%"])
    # The one quotient that overflows has a negative divisor.
    record.require(other, 1)
    return record.worked_out("divided", f"i64::{_CHECKED[operator]}({one.checked}, {other.checked})?", one, other)
