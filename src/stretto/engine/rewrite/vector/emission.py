"""Writes a kernel as a function of the module that `runtime.rs` begins, and the call of it."""

import re
from dataclasses import dataclass

from stretto.engine.rewrite import edits
from stretto.engine.rewrite.edits import DeclinedError, Replacement
from stretto.engine.rewrite.vector import in_place, module, printing, terms
from stretto.engine.rewrite.vector.inputs import Input
from stretto.engine.rewrite.vector.kernel import Kernel
from stretto.engine.rewrite.vector.printing import Names, Printer
from stretto.engine.rewrite.vector.runs import Runs
from stretto.engine.rewrite.vector.single import Single
from stretto.engine.rewrite.vector.terms import Kind, Term
from stretto.engine.rewrite.vector.tiles import Tiles
from stretto.engine.rewrite.vector.trace import Trace
from stretto.engine.rust.exact import loops, types
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.tree import Syntax
from stretto.engine.rust.exact.types import Type


@dataclass(frozen=True)
class Written:
    call: str
    definition: str
    pinned: list[Replacement]
    """Suffixes for the literals whose types the kernel takes on trust."""


class _Signature:
    def __init__(self, function: Function, lifted: Kernel | Single) -> None:
        self._function, self._inputs, self.names = function, lifted.inputs, Names()
        self._pinned = _pinned(lifted.trace, lifted.terms, lifted.inputs)
        self.changed = {terms.root_of(target) for target in lifted.targets}
        self.parameters = {each.term: self.names.fresh(each.term.name) for each in self._inputs}
        for term, name in self.parameters.items():
            term.name = name

    def around(self, body: list[str], returned: str, *extra: tuple[str, str], lifetime: str = "") -> Written:
        """Each of `extra` is one more parameter, and the argument for it."""
        name, generics = module.kernel_name(self._function), [lifetime] * bool(lifetime)
        pairs = []
        for each in self._inputs:
            is_changed = each.term in self.changed
            written = _type(each, "mut " if is_changed else f"{lifetime} ", generics)
            pairs.append((f"{self.parameters[each.term]}: {written}", _argument(each, is_changed=is_changed)))
        declared, arguments = (_listed([pair[side] for pair in (*pairs, *extra)]) for side in (0, 1))
        lines = [
            f"/// Does the work of a loop in `{self._function.item.name}`.",
            f"pub(super) fn {name}{f'<{_listed(generics)}>' if generics else ''}({declared}) -> Option<{returned}> {{",
            *body,
            "}",
        ]
        return Written(f"{module.path_from(self._function)}::{name}({arguments})", "\n".join(lines), self._pinned)


def write(function: Function, kernel: Kernel) -> Written:
    signature = _Signature(function, kernel)
    parameters = signature.parameters
    shared = {
        term: signature.names.fresh(f"{name}_before") for term, name in parameters.items() if term in signature.changed
    }
    tiles = Tiles(kernel, signature.names, parameters | shared)
    job, plan = tiles.job(), _plan(kernel, tiles.printer())
    ending = _write_back(kernel, tiles, parameters) if kernel.targets else []
    output = printing.tuple_of(each.kind.name for each in kernel.outputs)
    heading = f"#[inline(always)] move |top: usize, {tiles.first_lane}: usize, slots: &mut [Slot<{output}, LANES>]|"
    closure = [f"{heading} {{", *job, "Some(())", "}"]
    body = [
        f"const LANES: usize = {kernel.lanes};",
        *(f"let {name} = &*{parameters[term]};" for term, name in shared.items()),
        *tiles.setup,
        *plan,
    ]
    threads = ("threads: usize", f"{module.path_from(function)}::{module.ONE_THREAD}")
    if ending:
        return signature.around([*body, "let table = complete(plan,", *closure, ")?;", *ending], "()", threads)
    returned = f"Ahead<{output}, impl Job<{output}, {kernel.lanes}> + 'a, {kernel.lanes}>"
    return signature.around([*body, "ahead(plan,", *closure, ")"], returned, threads, lifetime="'a")


def write_single(function: Function, single: Single, site: Syntax, appended_to: Syntax | None) -> Written:
    signature = _Signature(function, single)
    least = "FEWEST_IN_ROW" if any(loops.repeaters(function, site)) else "FEWEST_STEPS"
    list_name = signature.names.fresh("out") if appended_to else None
    body = Runs(single, signature.names, signature.parameters).body(least, list_name)
    output = printing.tuple_of(each.kind.name for each in single.outputs)
    if appended_to is not None:
        lent = appended_to.text if function.type_of(appended_to).is_reference else f"&mut {appended_to.text}"
        return signature.around(body, "()", (f"{list_name}: &mut Vec<{output}>", lent))
    return signature.around(body, "()" if single.targets else output if single.loop.carried else f"Vec<{output}>")


def _pinned(trace: Trace, used: list[Term], inputs: list[Input]) -> list[Replacement]:
    """Code that we did not run may give a literal another type than the default. With a suffix, rustc would object."""
    checked = [each.innermost for each in inputs]
    computed = [term.kind for term in used if term.op in ("binary", "method", "unary", "checked") or term.kind.is_float]

    def is_guessed(kind: Kind) -> bool:
        return kind.is_open and any(map(kind.is_joined_to, computed)) and not any(map(kind.is_joined_to, checked))

    pinned = []
    for node, kind in trace.literals.items():
        if is_guessed(kind):
            checked.append(kind)
            pinned.append(edits.replace(node, re.sub(r"\.$", ".0", node.text) + f"_{kind.name}"))
    if any(kind.is_float and is_guessed(kind) for kind in trace.helpers_literals.values()):
        raise DeclinedError("the source does not show whether a helper's literal is an `f32` or an `f64`")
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
    assigned = printing.tuple_of(
        printing.place(target, tiles.printer(positions), parameters) for target in kernel.targets
    )
    return [*lines, f"table.visit_values(|row, lane, found| {assigned} = found);", "Some(())"]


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
