"""Writes a batch as a job that takes some samples through each stage in turn."""

from stretto.kernels.batches.batch import Batch
from stretto.kernels.batches.stages import Stage
from stretto.kernels.vector import emission, printing, terms
from stretto.kernels.vector.blocks import Blocks
from stretto.kernels.vector.emission import Written
from stretto.kernels.vector.printing import Printer
from stretto.kernels.vector.signature import Form, Signature
from stretto.kernels.vector.terms import Term
from stretto.rust.exact.function import Function


def write(function: Function, batch: Batch) -> Written:
    return emission.in_every_form(function, batch, lambda: [(set(), _Writer(function, batch).form())])


class _Writer:
    def __init__(self, function: Function, batch: Batch) -> None:
        self._batch, self._sample = batch, batch.trace.axes[0]
        self._signature = Signature(function, batch)
        self._names, self._counter = self._signature.names, self._signature.names.fresh(self._sample.name)
        tables = (table for stage in batch.trace.stages for table in (*stage.lists, *stage.numbers))
        self._tables = {table: self._names.fresh(table.name) for table in tables if table in batch.terms}
        self._setup = printing.Setup(self._names, self._signature.parameters | self._tables)

    def form(self) -> Form:
        batch, printer = self._batch, self._setup.printer()
        stages = [
            line
            for stage in batch.trace.stages
            for line in (self._product(stage) if stage.inner else self._single_loop(stage))
        ]
        ending, output = self._ending()
        sizes = (
            f"({printer.text(each.loop.trips)}, {printer.text(each.inner[0].trips)})"
            for each in batch.trace.stages
            if each.inner
        )
        start = f"in_batches({printer.text(self._sample.trips)}, &[{', '.join(sizes)}], threads,"
        job = ["move |samples: std::ops::Range<usize>| {", *stages, *ending, "})"]
        return self._signature.of_nest([*self._setup.lines, start, *job], output)

    def _product(self, stage: Stage) -> list[str]:
        product, printer = self._batch.product_of(stage), self._setup.printer()
        writer, lanes = Blocks(product, self._names, self._setup), product.kernel.lanes
        name, tile = self._tables.get(next(iter(stage.lists)), "_"), f"{product.tile_rows}, {lanes}, {4 * lanes}"
        plan = (
            f"Plan {{ rows: samples.len(), columns: {printer.text(stage.loop.trips)}, "
            f"steps: {printer.text(product.loop.trips)}, operations: 1, threads: ONE_THREAD }}"
        )
        return [
            f"let lines = {writer.lines()};",
            f"let blocks = Blocks::<_, _, {tile}>::of({plan}, lines, {writer.step()});",
            f"let {name} = &Sheet::of_product(&samples, blocks)?;",
        ]

    def _single_loop(self, stage: Stage) -> list[str]:
        loop, names, counter = stage.loop, self._names, self._names.fresh(stage.loop.name)
        trips, outer = self._setup.printer().text(loop.trips), self._for_sample()
        held = {each.current.key: names.fresh(each.current.name) for each in loop.carried}
        inside: list[str] = []

        def stored(term: Term) -> str | None:
            if loop not in term.depends:
                return outer.stored(term)
            if term.op in terms.FALLIBLE and term.key not in held:
                is_run = term.op == "item" and terms.is_run(term, loop)
                held[term.key] = in_run(term) if is_run else printing.declare(term, printer, names, inside)
            return held.get(term.key)

        def in_run(item: Term) -> str:
            (sequence, index), name = item.operands, names.fresh(f"{terms.root_name(item)}_run")
            ends = (outer.printer({self._sample: self._counter, loop: end}) for end in ("0_usize", f"{trips} - 1"))
            arguments = ", ".join([printer.text(sequence), *(end.text(index) for end in ends), trips])
            outer.lines.append(f"let {name} = run({arguments})?;")
            return f"{name}[{counter}]{item.text}"

        printer = Printer(stored, {self._sample: self._counter, loop: counter}, names)
        for check in stage.checks:
            if not terms.is_trivial(check):
                stored(check)
        lists = {self._tables[table]: value for table, value in stage.lists.items() if table in self._tables}
        numbers = {self._tables[table]: value for table, value in stage.numbers.items() if table in self._tables}
        rows = {name: names.fresh(f"{name}_row") for name in lists}
        totals = [held[each.current.key] for each in loop.carried]
        starts = [
            f"let mut {name} = {printer.text(each.first)};" for name, each in zip(totals, loop.carried, strict=True)
        ]
        work = printer.share([*lists.values(), *(each.following for each in loop.carried)])
        work += [f"{rows[name]}[{counter}] = {printer.text(value)};" for name, value in lists.items()]
        steps = printing.tuple_of(printer.text(each.following) for each in loop.carried)
        work += [f"{printing.tuple_of(totals)} = {steps};"] if totals else []
        widths = dict.fromkeys(lists, trips) | dict.fromkeys(numbers, "1")
        return [
            f"require({trips} <= MOST_IN_SAMPLE)?;",
            *(f"let mut {name} = Sheet::blank(&samples, {width});" for name, width in widths.items()),
            f"for {self._counter} in samples.clone() {{",
            *outer.lines,
            *starts,
            *(f"let {row} = &mut {name}.row_of({self._counter})[..{trips}];" for name, row in rows.items()),
            *([f"for {counter} in 0..{trips} {{", *inside, *work, "}"] if inside or work else []),
            *(f"{name}.row_of({self._counter})[0] = {totals[int(value.text)]};" for name, value in numbers.items()),
            "}",
            *(f"let {name} = &{name};" for name in widths),
        ]

    def _ending(self) -> tuple[list[str], str]:
        """What makes the checks outside the stages and gives each sample's result, and the type of that."""
        trace, result, own = self._batch.trace, self._batch.result, self._for_sample()
        staged = {check for stage in trace.stages for check in stage.checks}
        for check in trace.checks:
            if check not in staged and not terms.is_trivial(check):
                own.stored(check)
        value, output = own.printer().text(result), result.kind.name
        if result in trace.lists:
            value, output = f"{value}.to_vec()", f"Vec<{trace.lists[result].kind.name}>"
        return [f"samples.map(|{self._counter}| {{", *own.lines, f"Some({value})", "}).collect()"], output

    def _for_sample(self) -> printing.Setup:
        return self._setup.within({self._sample: self._counter})
