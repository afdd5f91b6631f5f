"""The types of numbers. Once a function has one kernel, the compiler's facts no longer tell one `1` from another."""

import re

from stretto.kernels.pointers.polynomials import Polynomial
from stretto.kernels.pointers.values import Data, Whole
from stretto.kernels.vector.inputs import EXACT_NUMBERS
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import types
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax


def kind_of(function: Function, node: Syntax) -> str:
    kind = function.type_of.exactly(node).name
    if kind not in EXACT_NUMBERS and node.kind in ("integer_literal", "float_literal"):
        kind = _from_context(function, node)
    if kind not in EXACT_NUMBERS:
        raise DeclinedError(f"`{node.text[:40]}` is not known to be a number")
    return kind


def value_of(function: Function, literal: Syntax) -> Whole | Data:
    kind = kind_of(function, literal)
    digits = literal.text.removesuffix(kind).replace("_", "")
    if kind in types.INTEGERS:
        return Whole(Polynomial.of(int(digits, 10 if digits.isdigit() else 0)), kind)
    return Data(f"{digits.rstrip('.')}_{kind}", kind)


def _from_context(function: Function, literal: Syntax) -> str:
    node, is_integer = literal, literal.kind == "integer_literal"
    while node.parent.kind == "unary_expression":
        node = node.parent
    user = node.parent
    if user.kind == "type_cast_expression":
        target = kind_of(function, user)
        return target if (target in types.INTEGERS) == is_integer else "i32" if is_integer else "f64"
    if user.calls("offset", "add", "sub"):
        return "isize" if user.name == "offset" else "usize"
    is_alike = re.fullmatch(r"wrapping_(add|sub|mul|div|rem)|[-+*/%&|^]=?|[<>=!]=|[<>]", user.name)
    if is_alike or user.kind == "assignment_expression":
        return function.type_of.exactly(next(each for each in user.children if each is not node)).name
    declared = user.kind == "let_declaration" and function.variable_given(node)
    return function.type_of.exactly(declared.node).name if declared else "?"
