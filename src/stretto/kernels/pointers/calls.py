"""What a nest of C's may call: the crate's own functions, and some of the C library's."""

import re

from stretto.kernels.pointers import shapes
from stretto.rust.exact.annotations import generic_names
from stretto.rust.exact.function import Function, analysed
from stretto.rust.exact.tree import Syntax

_MAY_FAIL = ("sqrt", "exp", "sin", "cos", "tanh")
_OF_TWO = ("min", "max")
# Rust's methods for the last few call these very functions.
_METHODS = {
    **dict.fromkeys(("abs", "labs", "llabs", "fabs", "fabsf"), "abs"),
    **{f"f{name}{size}": name for name in _OF_TWO for size in ("", "f")},
    **{name + size: name for name in ("floor", "ceil", "round", "trunc", *_MAY_FAIL) for size in ("", "f")},
}
_READS_ERRNO = re.compile(rb"errno|__error\b|\bperror\b|last_os_error|%m")


def helper_of(function: Function, call: Syntax) -> Function | None:
    callees = function.type_of.callees(call) if call.kind == "call_expression" else []
    if len(callees) != 1 or callees[0].node.has_error or generic_names(callees[0].node):
        return None
    helper = analysed(function.package, callees[0])
    is_plain = not (
        helper.obstacle_to_reading or callees[0].attributes.is_conditional or "async" in callees[0].modifiers
    )
    return helper if is_plain else None


def method_for(function: Function, call: Syntax) -> str | None:
    """Rust's, if it is a call of the C library's. Where that fails, it also sets `errno`."""
    name, package = call["function"].text, function.package
    is_foreign = function.type_of.path_of(call["function"]) and shapes.foreign_items(function, name)
    if name not in _METHODS or not is_foreign or package.declares(name):
        return None
    if len(call.arguments) != 1 + (_METHODS[name] in _OF_TWO):
        return None
    may_tell = name.startswith(_MAY_FAIL) and any(_READS_ERRNO.search(each.code) for each in package.files.values())
    return None if may_tell else _METHODS[name]
