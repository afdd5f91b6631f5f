"""Operators and methods of numbers. Those that can panic become checks, and any that is not listed is declined."""

from stretto.kernels.vector import terms
from stretto.kernels.vector.terms import Kind, Term
from stretto.kernels.vector.trace import Trace
from stretto.rust.edits import DeclinedError

# The compiler works these out itself where it knows the argument, and may round otherwise than the library.
_OF_LIBM = ("exp", "ln", "sin", "cos", "tanh")
# By name, with the number of arguments. Each argument has the receiver's type.
_OF_FLOATS = {
    **dict.fromkeys(("abs", "sqrt", "floor", "ceil", "round", "trunc", *_OF_LIBM), 0),
    **dict.fromkeys(("min", "max", "copysign"), 1),
    "mul_add": 2,
}
_OF_INTEGERS = {
    **dict.fromkeys(("abs", "signum"), 0),
    **dict.fromkeys(("min", "max", "wrapping_add", "wrapping_sub", "wrapping_mul"), 1),
    **dict.fromkeys(("saturating_add", "saturating_sub"), 1),
}
_CHECKED = {"/": "checked_div", "%": "checked_rem"}


def operate(trace: Trace, operator: str, left: Term, right: Term) -> Term:
    if left.kind.is_integer and operator in ("+", "-", "*"):
        require_wrapping(trace)
    is_constant = right.op == "literal" and right.text.isdigit()
    if operator in ("<<", ">>") and not is_constant:
        if right.depends or left.kind.is_open or right.kind.name.endswith("128"):
            raise DeclinedError("it shifts by an amount that may be too large")
        amount = terms.cast(right, Kind("u64"))
        trace.require(terms.binary("<", amount, Term("limit", amount.kind, text=f"u64::from({left.kind.name}::BITS)")))
    if left.kind.is_integer and operator in _CHECKED and not (is_constant and int(right.text)):
        return trace.check(Term("checked", left.kind.join(right.kind), (left, right), _CHECKED[operator]))
    return terms.binary(operator, left, right)


def negated(trace: Trace, operand: Term) -> Term:
    if operand.op == "literal" and operand.text[0].isdigit():
        return Term("literal", operand.kind, text=f"-{operand.text}")
    if operand.kind.is_integer:
        require_wrapping(trace)
        return terms.method("wrapping_neg", operand)
    return Term("unary", operand.kind, (operand,), "-")


def call(trace: Trace, name: str, receiver: Term, arguments: list[Term]) -> Term:
    table = _OF_FLOATS if receiver.kind.is_float else _OF_INTEGERS if receiver.kind.is_integer else {}
    may_be_constant = name in _OF_LIBM and not _is_of_data(receiver)
    if table.get(name) == len(arguments) and not may_be_constant:
        for argument in arguments:
            receiver.kind.join(argument.kind)
        if receiver.kind.is_integer and name == "abs":
            require_wrapping(trace)
            name = "wrapping_abs"
        return terms.method(name, receiver, *arguments)
    # Rust leaves the rounding of other powers to the compiler.
    is_square = name in ("powi", "pow") and [(each.op, each.text) for each in arguments] == [("literal", "2")]
    if is_square:
        arguments[0].kind.join(Kind("i32" if name == "powi" else "u32"))
        return operate(trace, "*", receiver, receiver)
    raise DeclinedError(f"it calls `{name}`, which a kernel cannot")


def _is_of_data(term: Term) -> bool:
    loops = (each.loop for each in terms.reached([term]) if each.op == "result" and each.loop)
    steps = [each.following for loop in loops for each in loop.carried if len(loop.carried) == 1]
    return any(each.op == "item" for each in terms.reached([term, *steps]))


def require_wrapping(trace: Trace) -> None:
    if trace.inputs.function.package.checks_overflow:
        raise DeclinedError("its integer arithmetic is checked for overflow, and a kernel's is not")
