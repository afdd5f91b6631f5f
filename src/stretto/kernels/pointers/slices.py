"""The slices that a nest's kernel is given."""

from dataclasses import dataclass, field
from itertools import combinations

from stretto.kernels.pointers import memory
from stretto.kernels.pointers.polynomials import ONE, Polynomial
from stretto.kernels.pointers.record import Access, Record
from stretto.rust.edits import DeclinedError

_SHARED = "one output reads or writes another's element"


@dataclass(eq=False)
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


@dataclass(frozen=True)
class Plane:
    """A copy of every so many items of a slice, such as one channel's, so that lanes find them side by side."""

    copy: Slice
    whole: Slice
    at: Polynomial
    stride: Polynomial


class Slices:
    def __init__(self, record: Record) -> None:
        """Raises `DeclinedError`."""
        if not record.certain.issuperset(record.accesses.items()):
            raise DeclinedError(memory.AT_TIMES)
        self._record, self._written = record, [each for each, is_written in record.accesses.items() if is_written]
        indexes = (index for each in self._written for index in (each.at, each.row) if index is not None)
        self.axes = {position for index in indexes for position in index.positions}
        """The loops that run over the outputs."""
        self.lent = self._lent()
        self.planes: list[Plane] = []
        self.found: dict[Access, tuple[Slice, Access]] = {}
        """Where the kernel makes each access, and as what."""
        for whole in self.lent:
            strides = {each: self._stride(each) for each in whole.accesses}
            if whole.is_written and any(strides.values()):
                _require_interleaved(strides)
            for access, stride in strides.items():
                self.found[access] = self._plane(whole, access, stride) if stride else (whole, access)

    def _lent(self) -> list[Slice]:
        found: dict[object, Slice] = {}
        for access, is_written in self._record.accesses.items():
            if access.row is not None:
                _require_whole_rows(access.row, access.at)
                if any(each.root == access.root and each != access for each in self._written):
                    raise DeclinedError(_SHARED)
            key = (access.root, access.kind) if access.row is None else access
            own = found.setdefault(key, Slice(self._record.symbols.name(key, f"{access.root.name}_items")))
            own.accesses.append(access)
            own.is_written |= is_written
        return [*found.values()]

    def _stride(self, access: Access) -> Polynomial | None:
        """Of an output, or of a window that slides with one, if every loop moves it by a multiple of that."""
        at = access.at
        if access.row is not None or not (access in self._written or set(at.positions) - self.axes):
            return None
        steps = (at.step(each) for each in at.positions if each in self.axes)
        strides = (-each if each.is_negated else each for each in steps)
        found = next((each for each in strides if (at - at.first).divided(each)), None)
        return None if found == ONE else found

    def _plane(self, whole: Slice, access: Access, stride: Polynomial) -> tuple[Slice, Access]:
        index = (access.at - access.at.first).divided(stride)
        assert index is not None
        self._record.require(stride, 1)
        name = self._record.symbols.name(access, f"{access.root.name}_plane")
        copy = Slice(name, [own := access._replace(at=index)], access in self._written)
        self.planes.append(Plane(copy, whole, access.at, stride))
        return copy, own


def _require_interleaved(strides: dict[Access, Polynomial | None]) -> None:
    """Planes that are written back must have no item in common."""
    for (one, stride), (other, also) in combinations(strides.items(), 2):
        gap, size = (one.at.first - other.at.first).constant, stride and stride.constant
        if stride != also or not gap or not size or gap % size == 0:
            raise DeclinedError(_SHARED)


def _require_whole_rows(row: Polynomial, column: Polynomial) -> None:
    """Rows are allocated one by one, so the nest must reach every one between two, and each of them equally far."""
    if any(row.step(each) not in (ONE, -ONE) or each in column.positions for each in row.positions):
        raise DeclinedError("it picks a row by something other than the counters of loops")
