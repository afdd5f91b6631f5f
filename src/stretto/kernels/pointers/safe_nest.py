"""Writes a recorded nest as `for` loops over slices, for the vectorizer to read."""

import re

from stretto.kernels.pointers import values
from stretto.kernels.pointers.polynomials import ONE, ZERO, Polynomial
from stretto.kernels.pointers.record import Header, Hole, Record
from stretto.kernels.pointers.slices import Slice, Slices
from stretto.kernels.pointers.values import Whole


class SafeNest:
    def __init__(self, record: Record, slices: Slices) -> None:
        self._record, self._symbols, self._found = record, record.symbols, slices.found
        self._written = [own for access, (_, own) in slices.found.items() if record.accesses[access]]
        indexes = [index for each in self._written for index in (each.at, each.row or ZERO)]
        # Loops over the outputs may run in any order, or else the vectorizer declines.
        self._reversed = {each for index in indexes for each in index.positions if index.step(each) == -ONE}
        self._joined = {outer: inner for outer, inner in record.only_inner.items() if self._are_one_run(outer, inner)}
        self.numbers: dict[str, tuple[str, str]] = {}
        """The type of each that the lender works out for the kernel, and how."""
        lines = "\n".join(record.lines)
        self._text = re.sub(r"«(\d+)»", lambda found: self._filled(record.holes[int(found[1])]), lines)

    def function(self, name: str) -> str:
        lists = map(_parameter, dict.fromkeys(each for each, _ in self._found.values()))
        kinds = self._symbols.floats | {own: kind for own, (kind, _) in self.numbers.items()}
        return f"fn {name}({', '.join([*lists, *map(': '.join, kinds.items())])}) {{\n{self._text}\n}}\n"

    def _are_one_run(self, outer: str, inner: str) -> bool:
        """As the pixels of a row and their channels are: everywhere, the outer goes on where the inner ends."""
        trips = self._record.trips[inner]
        used = [each.value for each in self._record.holes if isinstance(each, Whole)]
        used += [index for _, each in self._found.values() for index in (each.at, each.row or ZERO)]
        is_lanes = trips != ONE and all(each.at.step(inner) == ONE for each in self._written)
        return is_lanes and all(each.step(outer) == each.step(inner) * trips for each in used)

    def _filled(self, hole: Hole) -> str:
        if isinstance(hole, Header):
            return self._header(hole.position)
        if isinstance(hole, Whole):
            value = self._as_run(hole.value)
            return self._sum(self._number(value.first, hole.kind), value, hole.kind)
        own, access = self._found[hole]
        row = f"[{self._index(access.row, f'{own.name}_rows', is_alone=True)}]" if access.row is not None else ""
        return f"{own.name}{row}[{self._index(access.at, own.ends, is_alone=len(own.accesses) == 1)}]"

    def _header(self, position: str) -> str:
        trips = self._record.trips[position]
        for outer in (each for each, inner in self._joined.items() if inner == position):
            trips *= self._record.trips[outer]
        return "" if position in self._joined else f"for {position[1:]} in 0..{self._number(trips, 'usize')}"

    def _index(self, index: Polynomial, ends: str, *, is_alone: bool) -> str:
        index = self._as_run(index)
        if is_alone and all((index.step(each).constant or 0) > 0 for each in index.positions):
            return self._sum("0_usize", index, "usize")
        name = self._symbols.name((ends, index.first), f"{ends.removesuffix('_ends')}_first")
        self.numbers[name] = "usize", f"i64::checked_sub({index.first.checked}, {ends}[0])? as usize"
        return self._sum(name, index, "usize")

    def _as_run(self, value: Polynomial) -> Polynomial:
        for each in self._joined:
            value = value.at(each, ZERO)
        for each in sorted(self._reversed.intersection(value.positions)):
            value = value.at(each, self._record.trips[each] - ONE - Polynomial.of(each))
        return value

    def _sum(self, first: str, value: Polynomial, kind: str) -> str:
        """It wraps as the polynomial would, so a step may be negative."""
        for position in (each for each in self._record.trips if each in value.positions):
            step, own = value.step(position), position[1:] if kind == "usize" else f"({position[1:]} as {kind})"
            sign, size = ("-", -step) if step.is_negated else ("+", step)
            first = f"({first} {sign} {own if size == ONE else f'{own} * {self._number(size, kind)}'})"
        return first

    def _number(self, value: Polynomial, kind: str) -> str:
        if value.constant is not None:
            return f"({values.wrapped(value.constant, kind)}_{kind})"
        name = self._symbols.name((value, kind), "_".join([*sorted(value.symbols)[:2], kind]))
        self.numbers[name] = kind, value.checked + f" as {kind}" * (kind != "i64")
        return name


def _parameter(own: Slice) -> str:
    kind = own.accesses[0].kind
    return f"{own.name}: &{'mut ' * own.is_written}[{f'Vec<{kind}>' if own.is_table else kind}]"
