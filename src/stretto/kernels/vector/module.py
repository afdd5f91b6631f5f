"""The names by which a user's function calls its kernels."""

import re
from functools import lru_cache

from stretto.kernels.vector.printing import Names
from stretto.rust import prelude
from stretto.rust.exact.function import Function
from stretto.rust.exact.items import FileDeclarations, Item
from stretto.rust.exact.tree import Syntax

ONE_THREAD, MANY_THREADS = "ONE_THREAD", "MANY_THREADS"
REGION_ENDING = "_on_gpu"
# The loop behind a region's call is the one that runs on the CPU, so it still wants kernels of its own.
_MENTION = re.compile(rf"\b{prelude.KERNEL_MODULE}\d*::(?!\w+{REGION_ENDING}\(|(?:whole|paced)_loop\()")


@lru_cache(maxsize=16)
def name_in(file: FileDeclarations) -> str:
    """One from an earlier run stays as it is."""
    return Names(re.findall(r"\bmod\s+(\w+)", file.source.decode())).fresh(prelude.KERNEL_MODULE)


def path_from(function: Function) -> str:
    return "super::" * len(function.item.module) + name_in(function.item.file)


def kernel_name(function: Function) -> str:
    stem = _stems_in(function.item.file)[function.item]
    return Names(re.findall(r"::(\w+)", function.root.text)).fresh(f"{stem}_kernel")


def region_name(function: Function, loop: int) -> str:
    return f"{_stems_in(function.item.file)[function.item]}_loop{loop + 1}{REGION_ENDING}"


@lru_cache(maxsize=16)
def _stems_in(file: FileDeclarations) -> dict[Item, str]:
    names = Names()
    return {item: names.fresh(item.name) for item in file.functions}


def is_mentioned(node: Syntax) -> bool:
    return _MENTION.search(node.text) is not None
