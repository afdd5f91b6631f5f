"""The module that is added to the end of a file, with the runtime and the file's kernels."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stretto.engine.rewrite.edits import Replacement
from stretto.engine.rewrite.vector.printing import Names
from stretto.engine.rust import prelude
from stretto.engine.rust.exact.declarations import FileDeclarations
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.tree import Syntax

RUNTIME = Path(__file__).with_name("runtime.rs")
ONE_THREAD, MANY_THREADS = "ONE_THREAD", "MANY_THREADS"
WARNING = "// The kernel stands in for the code below. If you change that, take the kernel out."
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


def with_fallback(function: Function, loop: Syntax, test: str, chosen: str = "") -> list[Replacement]:
    """`test { chosen } else { loop }`, or `test { loop }`. The loop's own text only moves to the right."""
    indent = function.indent_at(loop)
    opening = f"{test} {{\n{indent}    " + (f"{chosen}\n{indent}}} else {{\n{indent}    " if chosen else "")
    is_movable = not any("\n" in part.text for part in loop.walk() if "string_literal" in part.kind)
    breaks = re.finditer(rb"\n(?=[ \t]*\S)", loop.raw.text or b"") if is_movable else ()
    return [
        Replacement(loop.start, loop.start, opening),
        *(Replacement(loop.start + each.end(), loop.start + each.end(), "    ") for each in breaks),
        Replacement(loop.end, loop.end, f"\n{indent}}}"),
    ]


def is_fallback(function: Function, node: Syntax) -> bool:
    """Whether it runs only where a kernel has given up."""
    for outer in node.ancestors():
        if outer.kind == "if_expression" and not (test := outer["condition"]).holds(node):
            binding = function.binding(test["value"]) if test.kind == "let_condition" else None
            if is_mentioned(binding.value if binding and binding.value else test):
                return True
    return False


def text(name: str, kernels: Sequence[str], limits: Limits) -> str:
    runtime = RUNTIME.read_text()
    for constant, value in (("FEWEST_STEPS", limits.fewest_steps), (MANY_THREADS, limits.most_threads or "usize::MAX")):
        runtime = re.sub(rf"(const {constant}: usize = ).*;", rf"\g<1>{value};", runtime)
    return f"\nmod {name} {{\n{textwrap.indent(chr(10).join([runtime, *kernels]), '    ')}}}\n"
