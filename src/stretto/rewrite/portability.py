"""Checks that an edit can be built wherever the crate can: without `std`, and by its oldest compiler."""

import re

from stretto.rust import prelude
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact.function import Function

# That of edition 2021. All else that the rules write is older.
_LEAST_RUST = (1, 56)
_FOR_KERNELS = (1, 89)
_FIRST_IN = {
    "try_reserve": (1, 57),
    ") = (": (1, 59),
    "OnceCell": (1, 70),
    "is_some_and": (1, 70),
    "OnceLock": (1, 70),
    prelude.SUPPORT_MODULE: (1, 73),
    "reserve_heap": (1, 82),
    "get_disjoint_mut": (1, 86),
}


def require_portable(function: Function, replacements: list[Replacement]) -> None:
    package, written = function.package, " ".join(each.text for each in replacements)
    has_kernel = any(each.kernel for each in replacements)
    if has_kernel or re.search(rf"\b(?:std|{prelude.SUPPORT_MODULE})::", written):
        if package.may_lack_std(function.item):
            raise DeclinedError("the edit needs `std`, and the crate can be built with `no_std`")
        if not package.is_standard(["std", "mem"], function.item):
            raise DeclinedError("the edit needs `std`, which may mean something else here")
    versions = [version for word, version in _FIRST_IN.items() if word in written]
    needed = max([_FOR_KERNELS if has_kernel else _LEAST_RUST, *versions])
    if replacements and package.rust_version is not None and (*package.rust_version, 0)[:2] < needed:
        raise DeclinedError(f"the edit needs Rust {needed[0]}.{needed[1]}, which is newer than the `rust-version`")
