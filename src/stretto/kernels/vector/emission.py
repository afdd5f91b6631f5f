"""Writes a kernel, in each form that it can take, as a function that calls the runtime."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from stretto.kernels import offload
from stretto.kernels.vector import (
    blocks,
    collapsing,
    convolutions,
    in_place,
    module,
    packing,
    printing,
    stretches,
    sums,
    terms,
)
from stretto.kernels.vector.blocks import Blocks, Product
from stretto.kernels.vector.collapsing import DenseWork
from stretto.kernels.vector.convolutions import Convolution, Convolving
from stretto.kernels.vector.kernel import FEWEST_LANES, Kernel
from stretto.kernels.vector.packing import Packable
from stretto.kernels.vector.printing import Printer
from stretto.kernels.vector.recurrences import Recurrence
from stretto.kernels.vector.runs import Runs
from stretto.kernels.vector.signature import Form, Lifted, Signature, inputs_of
from stretto.kernels.vector.single import Single
from stretto.kernels.vector.terms import Kind, Loop, Term
from stretto.kernels.vector.tiles import Tiles
from stretto.model.patterns import Pattern
from stretto.rust import edits
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact import loops
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax

# The rules that choose among the forms.
BLOCKED, NARROW, SMALL, FUSED = "block_products", "narrow_tiles", "small_products", "fuse_multiply_add"
_PrinterAt = Callable[[Mapping[Loop, str]], Printer]


@dataclass(frozen=True)
class Written:
    call: str
    definitions: dict[frozenset[str], str]
    """By the rules, and the kind of offload, that each needs."""
    pinned: list[Replacement]
    """Suffixes for the literals whose types the kernel takes on trust."""


def write(function: Function, kernel: Kernel, statement: Syntax | None = None) -> Written:
    """It is called just before `statement`, where a place may have been lent for a packed matrix."""
    packable = packing.as_packable(kernel)
    place = packing.place_lent_before(statement, packable) if statement and packable else None

    def forms() -> Iterator[tuple[set[str], Form]]:
        if packable and place:
            packed = _packed(function, packable, place)
            yield set(), replace(packed, body=_either(kernel, packed, _tiled(function, kernel), "packed", "tiled").body)
            return
        yield set(), _tiled(function, kernel)
        if (product := blocks.as_product(kernel)) is not None:
            yield {BLOCKED}, _blocked(function, product)
            if (step := product.as_added) is not None:
                kind = product.left.kind.name
                offloaded = _blocked(function, product, offload.declaration(kind, is_fused=step.is_fused))
                yield {BLOCKED, offload.form_name(Pattern.MATMUL, kind)}, offloaded
        elif (convolution := convolutions.as_convolution(kernel)) is not None:
            yield (
                {offload.form_name(Pattern.CONVOLUTION, convolution.element_type)},
                _tiled(function, kernel, convolution),
            )

    def with_narrow_ones() -> Iterator[tuple[set[str], Form]]:
        yield from (wide := list(forms()))
        if (narrow := _narrow(function, kernel)) is not None:
            yield from ((rules | {NARROW}, _either(kernel, narrow, form, "narrow", "wide")) for rules, form in wide)

    def with_small_ones() -> Iterator[tuple[set[str], Form]]:
        yield from (large := list(with_narrow_ones()))
        if (product := blocks.as_product(kernel)) and (dense := collapsing.as_dense(product)):
            small = _small(function, product, dense)
            yield from ((rules | {SMALL}, _first_of("small", small, form)) for rules, form in large)

    return in_every_form(function, kernel, with_small_ones)


def _narrow(function: Function, kernel: Kernel) -> Form | None:
    """For calls with fewer columns than the kernel has lanes."""
    if kernel.transposed is not None:
        return _tiled(function, kernel.transposed, in_place_of=kernel)
    if kernel.row is not None and not kernel.is_row_by_row:
        return _tiled(function, kernel, lanes=1, in_place_of=kernel)
    is_spaced = any(kernel.is_turned(load) or kernel.stride_of(load) for load in kernel.loads)
    is_wide = (is_spaced or kernel.is_fixed_point) and kernel.lanes > FEWEST_LANES
    return _tiled(function, kernel, lanes=FEWEST_LANES, in_place_of=kernel) if is_wide else None


def _first_of(name: str, first: Form, other: Form) -> Form:
    """For kernels that write in place, and have written nothing where they give up."""
    tried = [f"let mut {name} = || {{", *first.body, "};", f"if {name}().is_some() {{ return Some(()); }}"]
    return replace(other, body=[*tried, *other.body])


def _either(kernel: Kernel, first: Form, other: Form, name: str, other_name: str) -> Form:
    if kernel.targets:
        return _first_of(name, first, other)
    body = [f"let {name} = || {{", *first.body, "};", f"let {other_name} = || {{", *other.body, "};"]
    body.append(f"{name}().map(Either::Special).or_else(|| {other_name}().map(Either::Usual))")
    return replace(other, body=body)


def write_single(function: Function, single: Single, site: Syntax, appended_to: Syntax | None) -> Written:
    least = "FEWEST_IN_ROW" if any(loops.repeaters(function, site)) else "FEWEST_STEPS"
    return in_every_form(function, single, lambda: [(set(), _over_runs(function, single, least, appended_to))])


def write_recurrence(function: Function, recurrence: Recurrence) -> Written:
    return in_every_form(function, recurrence, lambda: [(set(), stretches.form_of(function, recurrence))])


def write_collapsed(function: Function, lifted: Single | DenseWork) -> Written:
    def form() -> Form:
        if isinstance(lifted, DenseWork):
            return _transposing(function, lifted)
        return _over_runs(function, lifted, "FEWEST_IN_NEST", None)

    return in_every_form(function, lifted, lambda: [(set(), form())])


def in_every_form(function: Function, lifted: Lifted, forms: Callable[[], Iterable[tuple[set[str], Form]]]) -> Written:
    """They are all called in the same way."""
    exact = list(forms())
    definitions = {frozenset(rules): form.definition() for rules, form in exact}
    with sums.fused(lifted.trace) as is_fused:
        for rules, form in forms() if is_fused else ():
            definitions[frozenset((*rules, FUSED))] = form.definition("require(has_fma())?;")
    return Written(exact[0][1].call, definitions, pinned_literals(lifted))


def _tiled(
    function: Function,
    kernel: Kernel,
    convolution: Convolution | None = None,
    *,
    lanes: int = 0,
    in_place_of: Kernel | None = None,
) -> Form:
    """It may be for the calls that cannot fill the lanes of a kernel: the same with fewer, or its transposition."""
    usual = in_place_of or kernel
    signature = Signature(function, kernel)
    tiles = Tiles(kernel, signature.names, signature.parameters | signature.shared)
    job, plan = tiles.job(), _plan(kernel, tiles.printer())
    plan += [f"require({'columns' if usual is kernel else 'rows'} < {usual.lanes})?;"] if in_place_of else []
    if convolution is not None:
        writer = Convolving(convolution, signature.names, signature.parameters | signature.shared)
        call, declared = writer.call(), offload.declaration(convolution.element_type, is_fused=convolution.is_fused)
        plan += [declared, *writer.setup.lines, f"let ready = {call};"]
        copied = f"copy_to_slots(ready, columns, [top, {tiles.first_lane}], slots)"
        job.insert(0, f"if let Some(ready) = &ready {{ return {copied}; }}")
    ending = [] if usual is kernel else ["Some(table.down_columns())"]
    if kernel.targets:
        ending = _write_back(usual, tiles.printer, signature.parameters, is_transposed=usual is not kernel)
    output = printing.tuple_of(each.kind.name for each in kernel.outputs)
    heading = f"#[inline(always)] move |top: usize, {tiles.first_lane}: usize, slots: &mut [Slot<{output}, LANES>]|"
    closure = [f"{heading} {{", *job, "Some(())", "}"]
    work = ["let table = complete(plan,", *closure, ")?;", *ending] if ending else ["ahead(plan,", *closure, ")"]
    sizes = [f"const LANES: usize = {lanes or kernel.lanes};", *["const ROWS: usize = 1;"] * kernel.is_row_by_row]
    return signature.of_nest([*sizes, *tiles.setup, *plan, *tiles.copies, *work], output)


def _blocked(function: Function, product: Product, offload_line: str | None = None) -> Form:
    kernel = product.kernel
    signature, output = Signature(function, kernel), kernel.outputs[0].kind.name
    writer = Blocks(product, signature.names, printing.Setup(signature.names, signature.parameters | signature.shared))
    plan = [*_plan(kernel, writer.setup.printer()), f"let lines = {writer.lines(checks=not kernel.targets)};"]
    planned = f"Blocks::<_, _, {product.tile_rows}, LANES, {{ 4 * LANES }}>::planned(plan, lines, {writer.step()})?"
    plan += [offload_line] if offload_line else []

    def offloaded(blocks: str, held: str) -> str:
        return f"OffloadedBlocks::by(&OFFLOAD, {blocks}, &{held})" if offload_line else blocks

    work = [f"Some({offloaded(planned, '[]')}.{'in_fetched_bands' if offload_line else 'in_bands'}())"]
    if kernel.targets:
        work = [
            f"let blocks = {planned};",
            f"require(rows <= {signature.shared[terms.root_of(kernel.targets[0])]}.len())?;",
            f"let checks = {writer.lines(fills=False)};",
            "checks.hold_throughout(&blocks.plan)?;",
            *_output_rows(product, writer.setup.printer, signature.parameters),
            f'{offloaded("blocks", "outputs")}.compute(0, &mut outputs).expect("every line has been checked");',
            "Some(())",
        ]
    return signature.of_nest([f"const LANES: usize = {kernel.lanes};", *writer.setup.lines, *plan, *work], output)


def _packed(function: Function, packable: Packable, place: str) -> Form:
    product, kernel = packable.product, packable.product.kernel
    signature, output = Signature(function, kernel), kernel.outputs[0].kind.name
    writer = Blocks(product, signature.names, printing.Setup(signature.names, signature.parameters | signature.shared))
    printer = writer.setup.printer()
    shape = ", ".join(printing.as_bits(each, printer) for each in packable.shape)
    key = f'("{module.kernel_name(function)}", &[{shape}])'
    work = [
        *_plan(kernel, printer),
        f"let lines = {writer.lines()};",
        f"let found = packed_product::<_, LANES>(plan, pack_place, {key}, lines, {writer.step()})?;",
    ]
    ending = ["Some(Computed(found.into_iter()))"]
    if kernel.targets:
        target = printing.place(kernel.targets[0], writer.setup.printer({kernel.lane: "lane"}), signature.parameters)
        ending = ["for (lane, found) in found.into_iter().enumerate() {", f"{target} = found;", "}", "Some(())"]
    body = [f"const LANES: usize = {packable.lanes};", "pack_place?;", *writer.setup.lines, *work, *ending]
    return signature.of_nest(body, output, ("pack_place: PackPlace", place))


def _small(function: Function, product: Product, dense: DenseWork) -> Form:
    signature = Signature(function, product.kernel)
    writer = Blocks(product, signature.names, printing.Setup(signature.names, signature.parameters))
    call = f"small_product({_dense_arguments(dense, writer.setup, signature)}, {writer.step()})"
    return signature.around([*writer.setup.lines, call], "()")


def _transposing(function: Function, dense: DenseWork) -> Form:
    signature = Signature(function, dense)
    setup = printing.Setup(signature.names, signature.parameters)
    call = f"transpose_into({_dense_arguments(dense, setup, signature)})"
    return signature.around([*setup.lines, call], "()")


def _dense_arguments(dense: DenseWork, setup: printing.Setup, signature: Signature) -> str:
    """Its matrices, and the columns of the first."""
    printer, arguments = setup.printer(), []
    for check in dense.checks:
        setup.stored(check)
    for each in dense.matrices:
        is_written = each is dense.matrices[0]
        held = (
            printing.place(each.sequence, printer, signature.parameters)
            if is_written
            else printer.receiver(each.sequence)
        )
        spans = [f"{printer.receiver(each.first)}.."] * (not each.first.is_zero) + [f"..{printer.text(each.length)}"]
        arguments.append(held + "".join(f".get{'_mut' * is_written}({span})?" for span in spans))
    return ", ".join([*arguments, printer.text(dense.trace.axes[0].trips)])


def _output_rows(product: Product, printer: _PrinterAt, parameters: dict[Term, str]) -> list[str]:
    target = product.kernel.targets[0]
    (sequence, index), root = in_place.address(target), parameters[terms.root_of(target)]
    start = printer({product.row: "row", product.kernel.lane: "0_usize"}).text(index)
    starts = f"let starts = (0..rows).map(|row| {start}).collect();"
    if sequence.op == "input":
        return [starts, f"let mut outputs = rows_within({root}, starts, columns)?;"]
    first, last = (printer({product.row: end}).text(sequence.operands[1]) for end in ("0_usize", "rows - 1"))
    return [
        starts,
        f"let top = {first};",
        f"run({root}, top, {last}, rows)?;",
        f"let mut outputs = rows_among(&mut {root}[top..], starts, columns)?;",
    ]


def _over_runs(function: Function, single: Single, least: str, appended_to: Syntax | None) -> Form:
    signature = Signature(function, single)
    list_name = signature.names.fresh("out") if appended_to else None
    body = Runs(single, signature.names, signature.parameters).body(least, list_name)
    output = printing.tuple_of(each.kind.name for each in single.outputs)
    if appended_to is not None:
        lent = appended_to.text if function.type_of(appended_to).is_reference else f"&mut {appended_to.text}"
        return signature.around(body, "()", (f"{list_name}: &mut Vec<{output}>", lent))
    return signature.around(body, "()" if single.targets else output if single.loop.carried else f"Vec<{output}>")


def pinned_literals(lifted: Lifted) -> list[Replacement]:
    """Code that we did not run may give a literal another type than the default. With a suffix, rustc would object."""
    trace, used, checked = lifted.trace, lifted.terms, [each.innermost for each in inputs_of(lifted)]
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
        trips, parent = printer.text(inner.trips), inner
        steps = f"{steps}.saturating_mul({trips})" if steps else trips
    rows = printer.text(kernel.row.trips) if kernel.row else "1"
    return [
        f"let (rows, columns) = ({rows}, {printer.text(kernel.lane.trips)});",
        f"let plan = Plan {{ rows, columns, steps: {steps or 1}, operations: {kernel.operations}, threads }};",
    ]


def _write_back(kernel: Kernel, printer: _PrinterAt, parameters: dict[Term, str], *, is_transposed: bool) -> list[str]:
    """Each of these elements has been read, so none is missing."""
    positions = {kernel.lane: "lane"} | ({kernel.row: "row"} if kernel.row else {})
    lines = ["let (rows, columns) = (columns, rows);"] * is_transposed
    for sequence, index in map(in_place.address, kernel.targets):
        if kernel.row is not None and kernel.row not in sequence.depends:
            ends = [printer(positions | {kernel.lane: end}).text(index) for end in ("0_usize", "columns - 1")]
            lines.append(f"require(is_spread(rows, columns, |row| ({', '.join(ends)})))?;")
    if is_transposed or not all(map(kernel.is_window, kernel.targets)):
        assigned = printing.tuple_of(printing.place(each, printer(positions), parameters) for each in kernel.targets)
        visit = f"table.visit_values(|{'lane, row' if is_transposed else 'row, lane'}, found| {assigned} = found);"
        return [*lines, visit, "Some(())"]
    lines.append("table.visit_blocks(#[inline(always)] |row, lane, found| {")
    for place, target in enumerate(kernel.targets):
        sequence, index = target.operands
        own = f"{printing.place(sequence, printer(positions), parameters)}[{printer(positions).receiver(index)}..]"
        found = f"&found.map(|own| own.{place})" if kernel.targets[1:] else "found"
        lines.append(f"{own}[..LANES].copy_from_slice({found});")
    return [*lines, "});", "Some(())"]
