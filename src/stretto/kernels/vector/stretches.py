"""Writes a recurrence as loops without a check or a branch, which fill a new row to replace the old."""

import re

from stretto.kernels.vector import printing, terms
from stretto.kernels.vector.printing import Printer
from stretto.kernels.vector.recurrences import Recurrence, Stretch
from stretto.kernels.vector.signature import Form, Signature
from stretto.kernels.vector.terms import Term
from stretto.rust.exact.function import Function


def form_of(function: Function, recurrence: Recurrence) -> Form:
    signature = Signature(function, recurrence)
    writer = _Writer(recurrence, signature)
    loans = [f"let {name} = &*{signature.parameters[term]};" for term, name in signature.shared.items()]
    tallies = printing.tuple_of(each.current.kind.name for each in recurrence.tallies.values())
    returned = f"Vec<{recurrence.target.kind.name}>" if recurrence.is_pushed else tallies
    return signature.around([*loans, *writer.body()], returned)


class _Writer:
    def __init__(self, recurrence: Recurrence, signature: Signature) -> None:
        self._own, self._parameters, self._names = recurrence, signature.parameters, signature.names
        self._setup = printing.Setup(self._names, signature.parameters | signature.shared)
        wanted = (recurrence.lane.name, "origin", "first", "length", "previous", "split")
        self._counter, self._origin, self._first, self._length, self._previous, self._split = map(
            self._names.fresh, wanted
        )
        self._tallies = {each.current.key: self._names.fresh(each.current.name) for each in recurrence.tallies.values()}

    def body(self) -> list[str]:
        own, setup, origin = self._own, self._setup, self._origin
        sequence, index = own.target.operands
        setup.lines.append(f"let columns = {setup.printer().text(own.lane.trips)};")
        setup.lines.append("require(columns >= FEWEST_IN_ROW.max(1))?;")
        setup.lines.append(f"let {origin} = {self._at('0_usize').text(index)};")
        if not own.is_pushed:
            last = self._at("columns - 1").text(index)
            setup.lines.append(f"run({setup.printer().text(sequence)}, {origin}, {last}, columns)?;")
        work = [f"let mut found = new_row::<{own.target.kind.name}>(columns)?;"]
        for each in own.tallies.values():
            work.append(f"let mut {self._tallies[each.current.key]} = {setup.printer().text(each.first)};")
        work += self._stretches()
        if own.is_pushed:
            return [*setup.lines, *work, "Some(found)"]
        row = printing.place(sequence, setup.printer(), self._parameters)
        work.append(f"{row}[{origin}..][..columns].copy_from_slice(&found);")
        return [*setup.lines, *work, f"Some({printing.tuple_of(self._tallies.values())})"]

    def _stretches(self) -> list[str]:
        own, first, length, split = self._own, self._first, self._length, self._split
        if own.threshold is None:
            return [f"let ({first}, {length}) = (0_usize, columns);", *self._stretch(own.stretches[True])]
        test = f"move |{self._counter}: usize| {self._at(self._counter).text(own.threshold)}"
        return [
            f"let {split} = {test};",
            f"for ({first}, {length}) in stretches_of(columns, {split})? {{",
            f"if {split}({first}) {{",
            *self._stretch(own.stretches[True]),
            "} else {",
            *self._stretch(own.stretches[False]),
            "}",
            "}",
        ]

    def _stretch(self, stretch: Stretch) -> list[str]:
        own, first, length, counter = self._own, self._first, self._length, self._counter
        lines: list[str] = []
        runs: dict[bytes, str] = {}
        read = {term.key for term in terms.reached([stretch.output, *stretch.tallies])}
        for term in {term.key: term for term in stretch.terms if term.op in terms.FALLIBLE}.values():
            if not term.depends:
                self._setup.stored(term)
            elif own.neighbour is not None and term.key == own.neighbour.key:
                lines += self._neighbour(term)
            elif term.key in read:
                runs[term.key] = self._names.fresh(f"{terms.root_name(term)}_run")
                lines.append(f"let {runs[term.key]} = {self._run(term)};")
            elif term.key != own.target.key:
                lines.append(f"{self._run(term)};")
            if own.is_elsewhere_in_table(term):
                lines.append(f"require({self._is_unwritten(term)})?;")

        def stored(term: Term) -> str | None:
            if term is own.previous:
                return self._previous
            return f"{runs[term.key]}[{counter}]{term.text}" if term.key in runs else self._setup.stored(term)

        positions = {own.lane: f"{first} + {counter}"}
        printer = Printer(stored, positions, self._names)
        lets, value = " ".join(printer.share([stretch.output])), printer.text(stretch.output)
        loop = [f"for {counter} in 0..{length} {{", lets, f"slots[{counter}] = {value};", "}"]
        cuts = [f"let {name} = &{name}[..{length}];" for name in runs.values()]
        kind = own.target.kind.name
        step = f"move |{counter}: usize, {self._previous}: {kind}| {{ {lets} {value} }}"
        if own.previous not in terms.reached([stretch.output]):
            work = [*cuts, *loop]
        elif not self._suits_scan(stretch.output):
            work = [*cuts, f"in_order(slots, {self._previous}, {step});"]
        else:
            far = f"far: [{f'{kind}::MIN / 2' if kind.startswith('i') else 0}, {kind}::MAX / 2]"
            work = [
                f"let scoring = Scoring {{ {far}, plus: {kind}::wrapping_add, minus: {kind}::wrapping_sub }};",
                f"by_scan(slots, {self._previous}, scoring, #[inline(always)] |passed: usize, {length}: usize| {{",
                *(f"let {name} = &{name}[passed..][..{length}];" for name in runs.values()),
                *([f"let {first} = {first} + passed;"] if re.search(rf"\b{first}\b", step) else []),
                step,
                "});",
            ]
        assigned = ""
        if self._tallies:
            held = self._tallies | {stretch.output.key: f"slots[{counter}]"}
            printer = Printer(lambda term: held.get(term.key) or stored(term), positions, self._names)
            assigned = f"{(totals := printing.tuple_of(self._tallies.values()))} = "
            shared, values = printer.share(stretch.tallies), printing.tuple_of(map(printer.text, stretch.tallies))
            work += [*cuts, f"for {counter} in 0..{length} {{", *shared, f"{assigned}{values};", "}", totals]
        opening = [f"let slots = &mut found[{first}..];", f"{assigned}widest(#[inline(always)] move || {{"]
        return [*lines, *opening, f"let slots = &mut slots[..{length}];", *work, "});"]

    def _ends(self, item: Term) -> list[str]:
        return [self._at(end).text(item.operands[1]) for end in (self._first, f"{self._first} + {self._length} - 1")]

    def _run(self, item: Term) -> str:
        return f"run({self._setup.printer().text(item.operands[0])}, {', '.join(self._ends(item))}, {self._length})?"

    def _neighbour(self, item: Term) -> list[str]:
        row, ends = self._setup.printer().text(item.operands[0]), ", ".join(self._ends(item))
        stretch = f"{self._origin}, {self._first}, {self._length}"
        return [f"let {self._previous} = value_before({row}, &found, [{ends}], [{stretch}])?;"]

    def _is_unwritten(self, item: Term) -> str:
        """Whether no earlier trip has written what it reads."""
        own, printer, origin = self._own, self._setup.printer(), self._origin
        rows = zip(_subscripts(item.operands[0]), _subscripts(own.target.operands[0]), strict=True)
        tests = [f"{printer.receiver(a)} != {printer.receiver(b)}" for a, b in rows if a.key != b.key]
        start = self._at(self._first).text(item.operands[1])
        if not item.depends:
            tests.append(f"is_outside({start}, 1, {origin}, columns)")
        else:
            written = f"{origin} + {self._first}"
            tests.append(f"comes_later({', '.join((written, start) if own.is_descending else (start, written))})")
            tests.append(f"is_outside({start}, {self._length}, {origin}, columns)")
        return " || ".join(tests)

    def _suits_scan(self, output: Term) -> bool:
        """Whether it may be the best of some candidates, of which one is the previous output plus a constant."""
        fed = {term for term in terms.reached([output]) if self._own.previous in terms.reached([term])}
        sums = [term for term in fed if term.op in ("binary", "method") and term.kind.is_integer]
        is_plain = all(
            term.text in ("min", "max")
            or (term.text in ("+", "-") and any(not operand.depends for operand in term.operands))
            for term in sums
        )
        has_choice = any(term.op in ("select", "call") or term.text in ("min", "max") for term in fed)
        return output.kind.name in terms.WIDE and is_plain and has_choice

    def _at(self, position: str) -> Printer:
        return self._setup.printer({self._own.lane: position})


def _subscripts(sequence: Term) -> list[Term]:
    return [*_subscripts(sequence.operands[0]), sequence.operands[1]] if sequence.op == "item" else []
