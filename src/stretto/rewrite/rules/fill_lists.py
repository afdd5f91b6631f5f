"""Make a list of one repeated value at once, where Python's `[0] * n` grows it an element at a time.

    vec![0].py_mul(n)    ->    vec![0; i32::max(n, 0) as usize]

Sound if the value is plain data, and the crate's `py_mul` is one that is known to repeat the list and do nothing else.
"""

from collections.abc import Iterator

from stretto.rust import edits
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact import repetition
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax


def sites(function: Function) -> Iterator[Syntax]:
    return (node for node in function.nodes if repetition.is_written_at(function, node))


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    value, count = site["receiver"].children[0], site.arguments[0]
    if not repetition.only_repeats(function, site):
        raise DeclinedError("the source does not show that `py_mul` only repeats the list")
    if not function.types.is_plain(function.type_of(value)):
        raise DeclinedError("the value is not known to be plain data")
    kind = function.type_of(count).name
    if kind == "usize" or (count.kind == "integer_literal" and count.text.isdigit()):
        length = count.text
    elif kind in ("i32", "i64"):
        length = f"{kind}::max({count.text}, 0) as usize"
    else:
        raise DeclinedError("the source does not show the count's type")
    return [edits.replace(site, f"vec![{value.text}; {length}]")]
