"""Gather what a loop prints, where each line would be a system call.

    for x in xs { println!("{x}"); }
    ->    let mut out = Printed::start(); for x in xs { writeln!(out, "{x}"); } out.finish();

Sound if nothing else in the loop, or in what it calls, deals with the outside: it reads no input, writes to no other
stream or file, starts nothing and does not exit. The text goes out when the loop ends in any way, a panic included, and
with the first piece that comes 20 ms or more after the last write. The program prints line by line as before if stdout
is a terminal or the same file as stderr, or if a panic would abort.
"""

from collections.abc import Iterator

from stretto.kernels.vector import module
from stretto.rewrite import support
from stretto.rust import edits
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact import silence, tree
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax


def sites(function: Function) -> Iterator[Syntax]:
    return iter(silence.printing_loops(function))


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    # A region prints for itself.
    if not site.is_statement or site.kind == "loop_expression" or f"{module.REGION_ENDING}(" in site.text:
        return []
    prints = [node for node in site.walk() if node.kind == "macro" and node.name in silence.PRINTS]
    for node in prints:
        if any(site.holds(outer) and (outer.kind in tree.DEFERRED or outer in prints) for outer in node.ancestors()):
            raise DeclinedError("it prints from a closure, or while it prints")
    if not {"write", "writeln"}.isdisjoint(function.package.macros):
        raise DeclinedError("the edit needs the standard `write!`, and the crate has its own")
    if (noise := silence.noise_in(function, site)) is not None:
        raise DeclinedError(f"the loop {noise}, and what it prints must not fall behind that")
    name, statement = function.fresh_name("out"), tree.statement_of(site)
    found = [edits.lines_before(function, statement, f"let mut {name} = {support.PATH}::Printed::start();")]
    for node in prints:
        opening = node.text.index("!") + 1
        opening += len(node.text[opening:]) - len(node.text[opening:].lstrip())
        text = f"{node.name.replace('print', 'write')}!{node.text[opening]}{name}{', ' * bool(node.children)}"
        found.append(Replacement(node.start, node.start + opening + 1, text))
    return [*found, edits.after(statement, f"\n{function.indent_at(statement)}{name}.finish();")]
