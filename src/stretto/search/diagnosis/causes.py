"""Tells from the library functions on a stack what kind of work it is doing."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from stretto.model.diagnosis import Cause
from stretto.trials.sampling.symbols import Frame

# Each is looked for in "path file name". The first that fits wins: a copy allocates, and the copy is what to remove.
_SIGNS: dict[Cause, str] = {
    "system calls": r"/std/src/sys/(?:pal/\w+/)?(?:fd|fs|net|stdio|process|thread|time|futex|pipe|random)\b"
    r"|\bstd::sys::(?:pal::\w+::)?(?:fd|fs|net|stdio|process|thread|time|futex|pipe|random)\b",
    "cloning": r"/(?:alloc|std|hashbrown[^/]*)/src/.* (?:clone|clone_from|to_vec|to_vec_in|to_owned)$",
    "sorting": r"/core/src/slice/sort\b|/alloc/src/collections/(?:binary_heap|btree)/",
    "formatting": r"/(?:core|alloc)/src/fmt\b|/core/src/num/(?:imp/)?(?:flt2dec|dec2flt)/|/std/src/io/stdio\.rs",
    "hashing": r"/hashbrown[^/]*/src/|/(?:core|std)/src/hash/|/std/src/collections/hash/|\bhashbrown::",
    "allocation": r"/alloc/src/alloc\.rs|/std/src/(?:sys/)?alloc\b|/alloc/src/raw_vec\b.* \w*(?:grow|alloc|reserve)\w*$"
    r"|\b__r(?:dl|ust)_(?:de|re)?alloc",
}
_PATTERNS = {cause: re.compile(signs) for cause, signs in _SIGNS.items()}
# Code of the project's that these call back, such as a comparison, is a part of their work.
_CALLING_BACK = re.compile(r"/core/src/(?:slice/sort|hash|fmt)/|/binary_heap/|/alloc/src/(?:vec/mod|slice)\.rs")
FREEING = "ptr::drop_in_place"
_ARGUMENTS = re.compile(r"(?<=\w)(?:::)?<(?!impl )[^<>]*>")
_QUALIFIED = re.compile(r"<(?:impl (?:[^<>]* for )?)?([^<>]*?)(?: as [^<>]*)?>")


def cause_of(callees: Sequence[Frame], callers: Iterable[Frame]) -> Cause:
    """Of a line, given the library frames inside it, and those between it and the project's code further out."""
    found = {cause for frame in callees for cause in _signs_in(frame)}
    if callees and short_name(callees[0].function) == FREEING and "system calls" not in found:
        return "allocation"
    found = found or {cause for frame in callers if _CALLING_BACK.search(frame.file) for cause in _signs_in(frame)}
    return next((cause for cause in _PATTERNS if cause in found), "arithmetic")


@lru_cache(2**14)
def short_name(function: str) -> str:
    """`<alloc::vec::Vec<T,A> as core::clone::Clone>::clone` is `Vec::clone`."""
    name, last = re.sub(r"\[[0-9a-f]+\]|::h[0-9a-f]{16}.*|::\{+closure[^}]*\}+", "", function).replace("->", ""), None
    while name != last:
        last, name = name, _ARGUMENTS.sub("", name)
        name = _QUALIFIED.sub(r"\1", name, count=1) if name == last else name
    return "::".join(name.split("::")[-2:])


@lru_cache(2**14)
def _signs_in(frame: Frame) -> list[Cause]:
    """Without generic arguments, since a `Vec<HashMap>` does no hashing."""
    name = short_name(frame.function)
    described = f"{frame.function.partition('<')[0]} {frame.file} {name.rpartition('::')[2]}"
    return [cause for cause, pattern in _PATTERNS.items() if pattern.search(described)]
