"""What a run of a nest on symbols leaves: the kernel's lines, and what the lender must find before it calls that."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from stretto.kernels.pointers import values
from stretto.kernels.pointers.polynomials import Polynomial
from stretto.kernels.pointers.values import LARGEST, Data, Pointer, Root, Whole
from stretto.kernels.vector.printing import Names
from stretto.rust.edits import DeclinedError

_RESERVED = (
    "exactly",
    "lent",
    "extent",
    "enclosing",
    "bounded",
    "while_bounded",
    "distance",
    "is_ahead",
    "plane_of",
    "after",
)


class Bound(NamedTuple):
    """It must hold on every trip."""

    value: Polynomial
    least: int
    most: int


class Access(NamedTuple):
    root: Root
    row: Polynomial | None
    at: Polynomial
    kind: str


class Header(NamedTuple):
    position: str


Hole = Whole | Access | Header


@dataclass
class Symbols:
    """The lender's names. A trial of a loop and the run that follows it must agree on them."""

    names: Names = field(default_factory=lambda: Names(_RESERVED))
    numbers: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The type and the argument of each that the lender takes."""
    floats: dict[str, str] = field(default_factory=dict)
    """The type of each number that the lender hands on as it is."""
    roots: dict[str, Root] = field(default_factory=dict)
    _known: dict[Hashable, str] = field(default_factory=dict)

    def name(self, key: Hashable, wanted: str) -> str:
        if key not in self._known:
            self._known[key] = self.names.fresh(wanted)
        return self._known[key]

    def trips_of(self, position: str) -> str:
        return self.name(position, f"{position}s")

    def root(self, wanted: Root) -> Root:
        name = self.name(wanted, wanted.name)
        return self.roots.setdefault(name, replace(wanted, name=name))


@dataclass
class Record:
    symbols: Symbols
    names: Names
    """For the kernel's own variables."""
    is_trial: bool = False
    """Of one that is thrown away."""
    lines: list[str] = field(default_factory=list)
    holes: list[Hole] = field(default_factory=list)
    """The lines have `«n»` for each, since how it is written hangs on the whole nest."""
    steps: list[str | Bound] = field(default_factory=list)
    """The lender's, in the order of the nest. So it reads nothing until it knows that the nest would."""
    trips: dict[str, Polynomial] = field(default_factory=dict)
    """By position."""
    only_inner: dict[str, str] = field(default_factory=dict)
    """For a loop that holds another and nothing else."""
    guards: list[Polynomial] = field(default_factory=list)
    """The tests that were taken to come out one way on every trip."""
    accesses: dict[Access, bool] = field(default_factory=dict)
    """Each with whether it is ever a write."""
    certain: frozenset[tuple[Access, bool]] = frozenset()
    """Those that have happened by now whatever the data, as reads or as writes."""
    waiting: list[Bound] = field(default_factory=list)
    """Those that name a step or a count which the nest only comes to later."""
    _last_loop: tuple[str, int, int] = ("", -1, -1)
    _defined: set[str] = field(default_factory=set)
    _bounds: dict[Polynomial, tuple[int, int]] = field(default_factory=dict)

    def for_trial(self) -> "Record":
        return Record(self.symbols, Names(), is_trial=True, _defined=set(self._defined))

    def hole(self, filling: Hole) -> str:
        self.holes.append(filling)
        return f"«{len(self.holes) - 1}»"

    @contextmanager
    def loop(self, position: str) -> Iterator[None]:
        start = len(self.lines)
        self.lines.append(f"{self.hole(Header(position))} {{")
        yield
        if self._last_loop[1:] == (start + 1, len(self.lines)):
            self.only_inner[position] = self._last_loop[0]
        self.lines.append("}")
        self._last_loop = position, start, len(self.lines)

    def count(self, position: str, trips: Polynomial, *, is_outermost: bool) -> None:
        """Of the outermost loop's trips, the lender may take fewer."""
        self.define(self.symbols.trips_of(position), trips.checked, trips)
        self.trips[position] = Polynomial.of(self.symbols.trips_of(position)) if is_outermost else trips

    def held(self, wanted: str, text: str, kind: str, *, is_carried: bool = False) -> Data:
        name = self.names.fresh(wanted)
        self.lines.append(f"let {'mut ' * is_carried}{name}: {kind} = {text};")
        return Data(name, kind)

    def is_defined(self, name: str) -> bool:
        return name in self._defined or name in self.symbols.numbers or name in self.trips

    def define(self, name: str, text: str, *parts: Polynomial) -> None:
        if not all(self.is_defined(symbol) for each in parts for symbol in each.symbols):
            raise DeclinedError("a loop's step is only known inside it")
        if name not in self._defined:
            self._defined.add(name)
            self.steps.append(f"let {name} = {text};")

    def worked_out(self, wanted: str, text: str, *parts: Polynomial) -> Polynomial:
        """A symbol for an integer that stays the same and is no polynomial."""
        self.define(name := self.symbols.name(text, wanted), text, *parts)
        return Polynomial.of(name)

    def require(self, value: Polynomial, least: int, most: int = LARGEST) -> None:
        known = self._bounds.get(value, (value.constant,) * 2 if value.constant is not None else None)
        if self.is_trial or (known is not None and least <= known[0] and known[1] <= most):
            return
        if value.constant is not None:
            raise DeclinedError("it has a loop without trips, or an index that is out of range")
        self._bounds[value] = (max(least, known[0]), min(most, known[1])) if known else (least, most)
        if all(map(self.is_defined, value.symbols)):
            self.steps.append(Bound(value, least, most))
        else:
            self.waiting.append(Bound(value, least, most))
            if value.positions:
                self.require(value.first, least, most)

    def assume(self, margin: Polynomial) -> None:
        self.guards.append(margin)
        self.require(margin, 0)

    def ranging(self, name: str, kind: str) -> Whole:
        """A symbol that came from a number of this type."""
        self._bounds.setdefault(Polynomial.of(name), values.range_of(kind))
        return Whole(Polynomial.of(name), kind)

    def exact(self, number: Whole) -> Polynomial:
        """Sums and products wrap alike in every order. All else needs the polynomial to fit the type."""
        if (constant := number.value.constant) is not None and values.wrapped(constant, number.kind) <= LARGEST:
            return Polynomial.of(values.wrapped(constant, number.kind))
        self.require(number.value, *values.range_of(number.kind))
        return number.value

    def access(self, pointer: Pointer, kind: str, *, is_written: bool) -> str:
        access = Access(pointer.root, pointer.row, pointer.at, kind)
        self.accesses[access] = is_written or self.accesses.get(access, False)
        self.certain |= {(access, False), (access, is_written)}
        return self.hole(access)
