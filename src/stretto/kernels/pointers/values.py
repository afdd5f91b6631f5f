"""What a variable of C's holds while its nest is run on symbols."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from stretto.kernels.pointers.polynomials import Polynomial
from stretto.kernels.pointers.shapes import Shape
from stretto.rust.exact import types
from stretto.rust.exact.scopes import Binding


@dataclass(frozen=True)
class Root:
    """An address that stays the same throughout the nest."""

    name: str
    source: Literal["variable", "place", "memory"]
    """It is the value of a variable, the address of a place, or was read by the lender."""
    text: str = ""
    """The variable or the place, as it is written before the nest."""
    is_array: bool = False
    """Whether it leads to an array."""
    cast_to: Shape | None = None

    @property
    def is_lazy(self) -> bool:
        """Whether finding it follows a pointer or an index, which may be done only if the loop would."""
        return self.source == "place" and ("(*" in self.text or "[" in self.text)

    @property
    def address(self) -> str:
        """As the lender writes it."""
        return self.name + "()" * self.is_lazy


@dataclass(frozen=True, eq=False)
class Whole:
    """An integer that follows the loops. It is the polynomial, wrapped into its type."""

    value: Polynomial
    kind: str


@dataclass(frozen=True, eq=False)
class Data:
    """Any other number, as the kernel computes it."""

    text: str
    kind: str
    ahead: str | None = None
    """For a test that stays the same: how the lender computes it."""


@dataclass(frozen=True, eq=False)
class Pointer:
    root: Root
    at: Polynomial
    """In the innermost items of `to`."""
    to: Shape
    row: Polynomial | None = None
    """If there is one, the root is a table of pointers, and `at` counts from this one of them."""


@dataclass(frozen=True, eq=False)
class StructPointer:
    """It leads to one struct throughout, or to an array of them. Only the caller can name their fields."""

    place: str
    to: Shape
    is_copy: bool = False
    """Whether it stands for a copy of that struct."""


@dataclass(frozen=True, eq=False)
class Unset:
    reason: str = "it uses the value of a statement"


class Element(NamedTuple):
    """Of a short array that the nest declares, such as a sum for each channel. It is a variable of its own."""

    array: Binding
    place: int

    @property
    def name(self) -> str:
        return f"{self.array.name}_{self.place}"


Variable = Binding | Element
Value = Whole | Data | Pointer | StructPointer | Unset
Address = Pointer | StructPointer
MOST_ELEMENTS = 4
LARGEST = 2**63 - 1
"""The lender computes with `i64`."""


def bits_of(kind: str) -> int:
    """The lender gives up on a target with a smaller `usize`."""
    return 64 if kind.endswith("size") else int(kind[1:])


def range_of(kind: str) -> tuple[int, int]:
    """As far as the lender can count."""
    bits = bits_of(kind)
    return (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if kind in types.SIGNED else (0, min(2**bits - 1, LARGEST))


def wrapped(value: int, kind: str) -> int:
    size: int = 2 ** bits_of(kind)
    return (value + size // 2) % size - size // 2 if kind in types.SIGNED else value % size
