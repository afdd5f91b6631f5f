"""Python's `[x] * n`, as Depyler writes it."""

from stretto.rust import prelude
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax

# What `py_mul` calls, which the crate could have given another meaning.
_CALLED = ("iter", "cloned", "cycle", "take", "flat_map", "len", "collect")


def is_written_at(function: Function, node: Syntax) -> bool:
    made = node["receiver"] if node.calls("py_mul") and len(node.arguments) == 1 else None
    is_list = made is not None and made.kind == "macro" and made.name == "vec" and len(made.children) == 1
    return is_list and "vec" not in function.package.macros


def only_repeats(function: Function, call: Syntax) -> bool:
    """And gives an empty list for a negative count."""
    callees = function.type_of.callees(call)
    is_known = bool(callees) and all(prelude.repeats_list(each.node.text or b"") for each in callees)
    return is_known and not any(map(function.type_of.may_be_shadowed, _CALLED))
