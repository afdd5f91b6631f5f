"""What a region takes from the function around it."""

from dataclasses import dataclass, field

from stretto.kernels.regions import layouts
from stretto.kernels.regions.expressions import Expr, variable
from stretto.kernels.regions.layouts import EACH, Path
from stretto.kernels.regions.values import VARIANT, Cell, Element, Ref, Value
from stretto.rust.edits import DeclinedError
from stretto.rust.exact.function import Function
from stretto.rust.exact.types import Type


@dataclass
class Input:
    """A number or a list that the region's function is handed: a variable, a field of one, or a constant."""

    place: str
    type: Type
    cells: dict[Path, Cell] = field(default_factory=dict)
    """Its number or its buffers."""
    lengths: dict[Path, Cell] = field(default_factory=dict)

    @property
    def is_discriminant(self) -> bool:
        return self.place.endswith(" as u8)")

    @property
    def variables(self) -> set[Expr]:
        return {cell.first for cell in (*self.cells.values(), *self.lengths.values())}


class Inputs:
    def __init__(self, function: Function) -> None:
        self.function = function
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

        def note(kind: str, path: Path, *, is_length: bool = False) -> Cell:
            depth = path.index(EACH) if EACH in path else len(path)
            place = ".".join([name.lstrip("*"), *path[:depth]]) if depth else name
            held = found
            for step in path[:depth]:
                held = Type("u8") if step == VARIANT else self.function.types.field_type(held, step)
            if VARIANT in path[:depth]:
                place = f"({place.removesuffix(f'.{VARIANT}') if depth > 1 else name} as u8)"
            own = self.all.setdefault(place, Input(place, held))
            label = "_".join(step for step in (place, *path[depth:], "length" * is_length) if step not in (EACH, ""))
            cell = Cell(variable(kind, label), label, made_at=0)
            (own.lengths if is_length else own.cells)[path[depth:]] = cell
            return cell

        def number(kind: str, path: Path) -> Value:
            return Element(note(f"[{kind}]", path)) if EACH in path else note(kind, path)

        return layouts.layout_of(
            found, self.function.types, number, lambda path: note("usize", path, is_length=True), ()
        )
