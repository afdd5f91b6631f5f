"""Have the heap grow once, in huge pages, where a program spends its time on page faults.

    fn main() { .. }    ->    fn main() { reserve_heap(); .. }

Sound because the allocator stays the same, and only where its memory comes from changes. With glibc it takes 60 MiB of
address space at the start, fills that 2 MiB at a time, and keeps up to 64 MiB of freed memory in each arena. Elsewhere
the call does nothing. It is tried only with `--tune`, on a binary of which a workload takes 160 page faults or more.
"""

from collections.abc import Iterator

from stretto.rewrite import support
from stretto.rust import edits
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax

_CALL = f"{support.PATH}::reserve_heap();"


def sites(function: Function) -> Iterator[Syntax]:
    item = function.item
    is_entry = item.name == "main" and not (item.module or item.impl or item.outer or item.file.is_library)
    if is_entry and _CALL not in function.root.text:
        yield from function.root["body"].children[:1]


def rewrite(function: Function, first: Syntax) -> list[Replacement]:
    if not function.item.is_as_written or function.item.modifiers:
        raise DeclinedError("`main` has an attribute or a qualifier, and may not be what runs first")
    if first.kind == "inner_attribute_item":
        raise DeclinedError("`main` starts with an inner attribute, which no statement may come before")
    return [edits.lines_before(function, first, _CALL)]
