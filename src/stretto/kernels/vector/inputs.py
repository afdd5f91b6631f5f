"""What a kernel takes from the function around it. Its parameters have concrete types, which rustc then checks."""

from collections.abc import Callable
from dataclasses import dataclass

from stretto.kernels.vector import terms
from stretto.kernels.vector.terms import Kind, Term
from stretto.kernels.vector.values import Changing, Memory, Outer, Value
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import types, uses
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax
from stretto.rust.exact.types import Type

NUMBERS = (types.NUMBERS - {"i128", "u128"}) | {"bool"}
EXACT_NUMBERS = NUMBERS - types.OPEN_NUMBERS
# A kernel only reads characters, to compare them.
READABLE = NUMBERS | {"char"}


@dataclass(frozen=True)
class Input:
    term: Term
    argument: str
    """As the caller writes it, without the `&` before a list."""
    type: Type
    is_reference: bool
    innermost: Kind
    """The type of its numbers, where that is open."""


class Inputs:
    def __init__(self, function: Function, region: Syntax, is_changing: Callable[[uses.Place], bool]) -> None:
        """The kernel is called just before `region`."""
        self.function, self._region, self._is_changing = function, region, is_changing
        self.all: dict[Term, Input] = {}
        self._by_argument: dict[str, Term] = {}

    def of_place(self, place: uses.Place, found: Type, copied_at: int | None = None) -> Value:
        if self._region.holds(place.root.node):
            raise DeclinedError(f"`{place.name}` is not there yet before the loops")
        if found.name == "Box" and found.argument().name == "slice":
            found = found.argument()
        held = found.referent
        if held.name not in types.SEQUENCES:
            return Outer(place, found, found.is_reference, copied_at)
        if not self._is_changing(place):
            return Memory(self.take(place.name, found), held, found.is_reference, copied_at)
        arguments = [f"{place.name}.len()"]
        if held.argument().name in types.SEQUENCES:
            arguments.append(f"{place.name}.first().map_or(0, |row| row.len())")
        names = (f"{place.name}_length", f"{place.name}_width")
        lengths = (self.take(argument, Type("usize"), name) for argument, name in zip(arguments, names, strict=False))
        return Changing(tuple(Term("hint", terms.USIZE, (length,)) for length in lengths))

    def number(self, outer: Outer) -> Term:
        if outer.type.referent.name not in READABLE:
            raise DeclinedError(f"`{outer.place.name}` is not known to be a number or a list of numbers")
        if self._is_changing(outer.place):
            raise DeclinedError(f"`{outer.place.name}` changes from one output to the next")
        found, stars = outer.type, ""
        while found.is_reference:
            found, stars = found.argument(), stars + "*"
        return self.take(stars + outer.place.name, found)

    def take(self, argument: str, found: Type, name: str = "") -> Term:
        if argument not in self._by_argument:
            innermost = held = found.referent
            while innermost.name in types.SEQUENCES:
                innermost = innermost.argument()
            if innermost.name not in READABLE and not self._can_name(innermost):
                raise DeclinedError(f"`{argument}` is not known to be a number or a list of numbers")
            numbers = Kind(innermost.name)
            term = Term("input", numbers if innermost is held else Kind(terms.SEQUENCE), name=name or argument)
            self._by_argument[argument], self.all[term] = term, Input(term, argument, held, found.is_reference, numbers)
        return self._by_argument[argument]

    def _can_name(self, found: Type) -> bool:
        """The kernels' module reaches the top of its own file as `super`."""
        is_own = found.name.startswith("crate::") and not found.arguments
        item = self.function.package.only_item(found.name.removeprefix("crate::")) if is_own else None
        return item is not None and item.file is self.function.item.file and not item.module
