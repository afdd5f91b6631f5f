"""Writes a recorded nest as `for` loops over slices, for the vectorizer to read."""

import re
from dataclasses import dataclass, field

from stretto.kernels.pointers import memory, values
from stretto.kernels.pointers.polynomials import ONE, ZERO, Polynomial
from stretto.kernels.pointers.record import Access, Header, Hole, Record
from stretto.kernels.pointers.values import Whole
from stretto.rust.edits import DeclinedError


@dataclass
class Slice:
    """It reaches from the first element that the nest does to the last. Of a table, there is one for each row."""

    name: str
    accesses: list[Access] = field(default_factory=list)
    is_written: bool = False

    @property
    def is_table(self) -> bool:
        return self.accesses[0].row is not None

    @property
    def ends(self) -> str:
        """The lender's name for how far from the root it begins and ends."""
        return f"{self.name}_ends"


class SafeNest:
    def __init__(self, record: Record) -> None:
        """Raises `DeclinedError`."""
        self._record, self._symbols = record, record.symbols
        if not record.certain.issuperset(record.accesses.items()):
            raise DeclinedError(memory.AT_TIMES)
        written = [each for each, is_written in record.accesses.items() if is_written]
        indexes = [index for each in written for index in (each.at, each.row or ZERO)]
        self.axes = {position for index in indexes for position in index.positions}
        """The loops that run over the outputs."""
        # Those may run in any order, or else the vectorizer declines.
        self._reversed = {each for index in indexes for each in index.positions if index.step(each) == -ONE}
        self._joined = {
            outer: inner for outer, inner in record.only_inner.items() if self._are_one_run(outer, inner, written)
        }
        self._by_access = self._slices(written)
        self.slices = [*{each.name: each for each in self._by_access.values()}.values()]
        self.numbers: dict[str, tuple[str, str]] = {}
        """The type of each that the lender works out for the kernel, and how."""
        self._text = re.sub(
            r"«(\d+)»", lambda found: self._filled(record.holes[int(found[1])]), "\n".join(record.lines)
        )

    def function(self, name: str) -> str:
        lists = (
            f"{each.name}: &{'mut ' * each.is_written}[{f'Vec<{kind}>' if each.is_table else kind}]"
            for each in self.slices
            for kind in [each.accesses[0].kind]
        )
        kinds = self._symbols.floats | {own: kind for own, (kind, _) in self.numbers.items()}
        return f"fn {name}({', '.join([*lists, *map(': '.join, kinds.items())])}) {{\n{self._text}\n}}\n"

    def _slices(self, written: list[Access]) -> dict[Access, Slice]:
        by_key: dict[object, Slice] = {}
        found = {}
        for access, is_written in self._record.accesses.items():
            if access.row is not None:
                _require_whole_rows(access.row, access.at)
                if any(each.root == access.root and each != access for each in written):
                    raise DeclinedError("one output reads or writes another's element")
            key = (access.root, access.kind) if access.row is None else access
            found[access] = own = by_key.setdefault(key, Slice(self._symbols.name(key, f"{access.root.name}_items")))
            own.accesses.append(access)
            own.is_written |= is_written
        return found

    def _are_one_run(self, outer: str, inner: str, written: list[Access]) -> bool:
        """As the pixels of a row and their channels are: everywhere, the outer goes on where the inner ends."""
        holes, trips = self._record.holes, self._record.trips[inner]
        used = [each.value for each in holes if isinstance(each, Whole)]
        used += [index for each in self._record.accesses for index in (each.at, each.row or ZERO)]
        is_lanes = trips != ONE and all(each.at.step(inner) == ONE for each in written)
        return is_lanes and all(each.step(outer) == each.step(inner) * trips for each in used)

    def _header(self, position: str) -> str:
        trips = self._record.trips[position]
        for outer in (each for each, inner in self._joined.items() if inner == position):
            trips *= self._record.trips[outer]
        return "" if position in self._joined else f"for {position[1:]} in 0..{self._number(trips, 'usize')}"

    def _filled(self, hole: Hole) -> str:
        if isinstance(hole, Header):
            return self._header(hole.position)
        if isinstance(hole, Whole):
            value = self._as_run(hole.value)
            return self._sum(self._number(value.first, hole.kind), value, hole.kind)
        own = self._by_access[hole]
        row = f"[{self._index(hole.row, f'{own.name}_rows', is_alone=True)}]" if hole.row is not None else ""
        return f"{own.name}{row}[{self._index(hole.at, own.ends, is_alone=len(own.accesses) == 1)}]"

    def _index(self, index: Polynomial, ends: str, *, is_alone: bool) -> str:
        index = self._as_run(index)
        if is_alone and all((index.step(each).constant or 0) > 0 for each in index.positions):
            return self._sum("0_usize", index, "usize")
        name = self._symbols.name((ends, index.first), ends.replace("_ends", "_first"))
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
            is_back = all(count < 0 for _, count in value.step(position).terms)
            step = -value.step(position) if is_back else value.step(position)
            own = position[1:] if kind == "usize" else f"({position[1:]} as {kind})"
            first = (
                f"({first} {'-' if is_back else '+'} {own}{f' * {self._number(step, kind)}' if step != ONE else ''})"
            )
        return first

    def _number(self, value: Polynomial, kind: str) -> str:
        if value.constant is not None:
            return f"({values.wrapped(value.constant, kind)}_{kind})"
        name = self._symbols.name((value, kind), "_".join([*sorted(value.symbols)[:2], kind]))
        self.numbers[name] = kind, value.checked + f" as {kind}" * (kind != "i64")
        return name


def _require_whole_rows(row: Polynomial, column: Polynomial) -> None:
    """Rows are allocated one by one, so the nest must reach every one between two, and each of them equally far."""
    if any(row.step(each) not in (ONE, -ONE) or each in column.positions for each in row.positions):
        raise DeclinedError("it picks a row by something other than the counters of loops")
