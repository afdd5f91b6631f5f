"""What a region takes from the function around it."""

from collections.abc import Callable, Set
from dataclasses import dataclass, field
from functools import partial

from stretto.kernels.regions import layouts, naming
from stretto.kernels.regions.expressions import Expr, constant, variable
from stretto.kernels.regions.layouts import EACH, Path
from stretto.kernels.regions.shapes import Shapes
from stretto.kernels.regions.values import VARIANT, Cell, Element, Ref, Value
from stretto.rust.edits import DeclinedError
from stretto.rust.exact.function import Function
from stretto.rust.exact.types import Type


@dataclass
class Input:
    """A number or a list that the region's function is handed: a variable, a field of one, or a constant."""

    place: str
    type: Type
    most: int | None
    """The greatest value or length that it may have, if the region relies on one."""
    hidden_field: Callable[[Path], str | None]
    """One on the way to this part of it that the region may not name."""
    cells: dict[Path, Cell] = field(default_factory=dict)
    """Its number or its buffers."""
    lengths: dict[Path, Cell] = field(default_factory=dict)

    @property
    def is_discriminant(self) -> bool:
        return self.place.endswith(" as u8)")

    @property
    def count(self) -> Expr:
        """Its own value or length."""
        return (self.lengths or self.cells)[()].first

    @property
    def variables(self) -> set[Expr]:
        return {cell.first for cell in (*self.cells.values(), *self.lengths.values())}


class Inputs:
    def __init__(self, function: Function, shapes: Shapes) -> None:
        self.function, self.shapes = function, shapes
        self.all: dict[str, Input] = {}
        self._values: dict[str, Value] = {}

    def take(self, name: str, found: Type) -> Value:
        if name not in self._values:
            self._values[name] = self._lent(name, found)
        return self._values[name]

    def _lent(self, name: str, found: Type) -> Value:
        if found.is_reference:
            return Ref(self._lent(f"*{name}", found.argument()))
        if not found.is_known:
            raise DeclinedError(f"the type of `{name}` is not known")

        def place_of(path: Path) -> str:
            if path[-1:] == (VARIANT,):
                return f"({place_of(path[:-1])} as u8)"
            return ".".join([name.lstrip("*"), *path]) if path else name

        def note(kind: str, path: Path, *, is_length: bool = False) -> Cell:
            depth = next((n for n, step in enumerate(path) if layouts.is_into_list(step)), len(path))
            place, inner = place_of(path[:depth]), path[depth:]
            held = layouts.type_at(found, self.function.types, path[:depth])
            hidden_field = partial(naming.hidden_field, self.function, found, path[:depth])
            own = self.all.setdefault(place, Input(place, held, self.shapes.most(place), hidden_field))
            label = "_".join(step for step in (place, *inner, "length" * is_length) if step not in (EACH, ""))
            fixed = None if inner else self.shapes.steady_count(place)
            cell = Cell(variable(kind, label) if fixed is None else constant(kind, fixed), label, made_at=0)
            (own.lengths if is_length else own.cells)[inner] = cell
            return cell

        def number(kind: str, path: Path) -> Value:
            return Element(note(f"[{kind}]", path)) if EACH in path else note(kind, path)

        def length(path: Path) -> Cell:
            return note("usize", path, is_length=True)

        return layouts.layout_of(
            found, self.function.types, number, length, lambda path: self.shapes.most(place_of(path))
        )

    def counted_by(self, variables: Set[Expr]) -> set[str]:
        """The places of the numbers and lists whose values and lengths these are."""
        return {place for place, own in self.all.items() if own.count in variables}
