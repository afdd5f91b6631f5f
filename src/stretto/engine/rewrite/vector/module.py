"""The module that is added to the end of a file, with the runtime and the file's kernels."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stretto.engine.rewrite.routes import route
from stretto.engine.rewrite.vector.printing import Names
from stretto.engine.rust import prelude
from stretto.engine.rust.exact.declarations import FileDeclarations
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.tree import Syntax

RUNTIME, BLOCKS = Path(__file__).with_name("runtime.rs"), Path(__file__).with_name("blocks.rs")
CONTRACT = Path(__file__).parents[1] / "contractions/contract.rs"
ONE_THREAD, MANY_THREADS = "ONE_THREAD", "MANY_THREADS"
_MENTION = re.compile(rf"\b{prelude.KERNEL_MODULE}\d*::")


@dataclass(frozen=True)
class Limits:
    fewest_steps: int = 500
    most_threads: int | None = None


def name_in(file: FileDeclarations) -> str:
    """One from an earlier run stays as it is."""
    return Names(re.findall(r"\bmod\s+(\w+)", file.source.decode())).fresh(prelude.KERNEL_MODULE)


def path_from(function: Function) -> str:
    return "super::" * len(function.item.module) + name_in(function.item.file)


def kernel_name(function: Function) -> str:
    names = Names()
    stems = {item: names.fresh(item.name) for item in function.item.file.functions}
    return Names(re.findall(r"::(\w+)", function.root.text)).fresh(f"{stems[function.item]}_kernel")


def is_mentioned(node: Syntax) -> bool:
    return _MENTION.search(node.text) is not None


def runtime_for(kernels: str) -> str:
    optional = {"Blocks::<": [BLOCKS], "Order::": [BLOCKS, CONTRACT], **route.RUNTIME}
    needed = [path for sign, paths in optional.items() if sign in kernels for path in paths]
    return "\n".join(path.read_text() for path in dict.fromkeys([RUNTIME, *needed]))


def text(name: str, kernels: Sequence[str], limits: Limits) -> str:
    runtime = runtime_for("".join(kernels))
    for constant, value in (("FEWEST_STEPS", limits.fewest_steps), (MANY_THREADS, limits.most_threads or "usize::MAX")):
        runtime = re.sub(rf"(const {constant}: usize = ).*;", rf"\g<1>{value};", runtime)
    return f"\nmod {name} {{\n{textwrap.indent(chr(10).join([runtime, *kernels]), '    ')}}}\n"
