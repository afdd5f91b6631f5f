"""Writes a kernel as a function of the module that `runtime.rs` begins, and the call of it."""

import re
from dataclasses import dataclass

from stretto.engine.rewrite import edits
from stretto.engine.rewrite.edits import Replacement
from stretto.engine.rewrite.vector import in_place, memory, module, terms
from stretto.engine.rewrite.vector.inputs import Input
from stretto.engine.rewrite.vector.kernel import Kernel
from stretto.engine.rewrite.vector.printing import Names, Printer
from stretto.engine.rewrite.vector.terms import Term
from stretto.engine.rewrite.vector.tiles import Tiles
from stretto.engine.rust.exact import types
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.tree import Syntax
from stretto.engine.rust.exact.types import Type


@dataclass(frozen=True)
class Written:
    call: str
    definition: str


def write(function: Function, kernel: Kernel) -> Written:
    names, inputs, name = Names(), kernel.inputs, module.kernel_name(function)
    changed = {memory.root_of(target) for target in kernel.targets}
    parameters = {each.term: names.fresh(each.term.name) for each in inputs}
    readable = {term: names.fresh(f"{own}_before") if term in changed else own for term, own in parameters.items()}
    for term, own in parameters.items():
        term.name = own
    tiles = Tiles(kernel, names, readable)
    job, plan = tiles.job(), _plan(kernel, tiles.printer())
    ending = _write_back(kernel, tiles, parameters) if kernel.targets else []
    outputs = ", ".join(output.kind.name for output in kernel.outputs)
    output = outputs if len(kernel.outputs) == 1 else f"({outputs})"
    closure = [
        f"#[inline(always)] move |top: usize, {tiles.first_lane}: usize, slots: &mut [Slot<{output}, LANES>]| {{",
        *job,
        "Some(())",
        "}",
    ]
    generics, lifetime = ([], "") if kernel.targets else (["'a"], "'a ")
    declared = [
        f"{parameters[each.term]}: {_type(each, 'mut ' if each.term in changed else lifetime, generics)}"
        for each in inputs
    ]
    returned = "()" if kernel.targets else f"Ahead<{output}, impl Job<{output}, {kernel.lanes}> + 'a, {kernel.lanes}>"
    lines = [
        f"/// Does the work of a loop in `{function.item.name}`.",
        f"pub(super) fn {name}{f'<{_listed(generics)}>' if generics else ''}"
        f"({_listed([*declared, 'threads: usize'])}) -> Option<{returned}> {{",
        f"const LANES: usize = {kernel.lanes};",
        *(f"let {readable[term]} = &*{own};" for term, own in parameters.items() if term in changed),
        *tiles.setup,
        *plan,
        *(["let table = complete(plan,", *closure, ")?;", *ending] if ending else ["ahead(plan,", *closure, ")"]),
        "}",
    ]
    path = module.path_from(function)
    arguments = [_argument(each, is_changed=each.term in changed) for each in inputs]
    return Written(f"{path}::{name}({_listed([*arguments, f'{path}::{module.ONE_THREAD}'])})", "\n".join(lines))


def pinned_literals(kernel: Kernel, site: Syntax) -> list[Replacement]:
    """Code that we did not run may give a variable another type than the default. With a suffix, rustc would object."""
    inputs = [each.innermost for each in kernel.inputs]
    computed = [term.kind for term in kernel.terms if term.op in ("binary", "method", "unary", "checked")]
    computed += [term.kind for term in kernel.terms if term.kind.is_float]
    pinned = []
    for node, kind in kernel.trace.literals.items():
        matters = any(map(kind.is_joined_to, computed)) and not any(map(kind.is_joined_to, inputs))
        if kind.is_open and matters and not site.holds(node):
            inputs.append(kind)
            pinned.append(edits.replace(node, re.sub(r"\.$", ".0", node.text) + f"_{kind.name}"))
    return pinned


def _plan(kernel: Kernel, printer: Printer) -> list[str]:
    steps, parent = "", None
    while inner := next(
        (loop for loop in kernel.trace.loops if loop.parent is parent and not loop.trips.depends), None
    ):
        steps, parent = (
            f"{steps}.saturating_mul({printer.text(inner.trips)})" if steps else printer.text(inner.trips),
            inner,
        )
    rows = printer.text(kernel.row.trips) if kernel.row else "1"
    return [
        f"let (rows, columns) = ({rows}, {printer.text(kernel.lane.trips)});",
        f"let plan = Plan {{ rows, columns, steps: {steps or 1}, operations: {kernel.operations}, threads }};",
    ]


def _write_back(kernel: Kernel, tiles: Tiles, parameters: dict[Term, str]) -> list[str]:
    """Each of these elements has been read, so none is missing."""
    positions = {kernel.lane: "lane"} | ({kernel.row: "row"} if kernel.row else {})
    lines = []
    for sequence, index in map(in_place.address, kernel.targets):
        if kernel.row is not None and kernel.row not in sequence.depends:
            ends = [tiles.printer(positions | {kernel.lane: end}).text(index) for end in ("0_usize", "columns - 1")]
            lines.append(f"require(is_spread(rows, columns, |row| ({_listed(ends)})))?;")
    places = [_place(target, tiles.printer(positions), parameters) for target in kernel.targets]
    assigned = places[0] if len(places) == 1 else f"({_listed(places)})"
    return [*lines, f"table.visit_values(|row, lane, found| {assigned} = found);", "Some(())"]


def _place(term: Term, printer: Printer, parameters: dict[Term, str]) -> str:
    if term.op == "input":
        return parameters[term]
    subscript = "..".join(
        printer.receiver(each) if term.op == "part" else printer.text(each) for each in term.operands[1:]
    )
    return f"{_place(term.operands[0], printer, parameters)}[{subscript}]{term.text}"


def _type(given: Input, qualifier: str, generics: list[str]) -> str:
    def written(found: Type) -> str:
        if found.name == "array":
            generics.append(f"const N{(number := len(generics))}: usize")
            return f"[{written(found.argument())}; N{number}]"
        if found.name == "Vec":
            return f"Vec<{written(found.argument())}>"
        return found.name.replace("crate::", "super::") if found.name.startswith("crate::") else given.innermost.name

    return (
        f"&{qualifier}[{written(given.type.argument())}]" if given.type.name in types.SEQUENCES else written(given.type)
    )


def _argument(given: Input, *, is_changed: bool) -> str:
    is_list = given.term.kind.name == terms.SEQUENCE
    return f"&{'mut ' if is_changed else ''}{given.argument}" if is_list and not given.is_reference else given.argument


def _listed(parts: list[str]) -> str:
    return ", ".join(parts)
