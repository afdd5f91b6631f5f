"""The Rust that takes a region's inputs out of the program's own lists, and puts its results back."""

from collections.abc import Callable, Iterator

from stretto.kernels.regions import layouts
from stretto.kernels.regions.builder import UNSET
from stretto.kernels.regions.expressions import NONE, Expr
from stretto.kernels.regions.host import Host, stored_as
from stretto.kernels.regions.inputs import Input
from stretto.kernels.regions.layouts import EACH, Path
from stretto.kernels.regions.values import VARIANT, Cell
from stretto.kernels.vector.inputs import EXACT_NUMBERS
from stretto.kernels.vector.printing import Names
from stretto.rust.edits import DeclinedError
from stretto.rust.exact.function import Function
from stretto.rust.exact.types import Type


class Transfer:
    """Of one input. `final` gives what a cell holds when the region ends."""

    def __init__(
        self, function: Function, given: Input, final: Callable[[Cell], Expr], stored: set[Expr], names: Names
    ) -> None:
        self.given, self._function, self._names = given, function, names
        self.name = names.fresh(given.place)
        self._results = {
            path: final(cell)
            for path, cell in given.cells.items()
            if final(cell) is not cell.first or cell.first in stored
        }
        if self._results and given.is_discriminant:
            raise DeclinedError("it changes an enum that is not in a list")
        lengths = {path: NONE if final(cell) is UNSET else final(cell) for path, cell in given.lengths.items()}
        self._is_resized = any(lengths[path] is not cell.first for path, cell in given.lengths.items())
        self._lengths = lengths if self._results or self._is_resized else {}
        parts = list(given.type.parts())
        self._can_resize = all(each.name == "Vec" for each in parts[:-1]) and parts[-1].name in EXACT_NUMBERS

    @property
    def results(self) -> list[Expr]:
        return [*self._results.values(), *self._lengths.values()]

    def parameter(self, generics: list[str]) -> tuple[str, str]:
        """With the argument for it."""
        function, given, lent = self._function, self.given, "&mut " if self.results else "&"
        if not given.lengths:
            lent = lent if self.results else ""
            place = given.place[1:-1] if given.is_discriminant else given.place
            return f"{self.name}: {lent}{given.type.name}", f"{lent}{place}"
        if self._is_resized and self._can_resize:
            return f"{self.name}: &mut {_written(given.type, function, generics)}", f"&mut {given.place}"
        item = _written(given.type.argument(), function, generics)
        # A reference to a list will do as it is, and Clippy would mind a slice of it.
        is_lent = lent == "&" and given.place.startswith("*") and given.type.name != "array"
        name = given.place.lstrip("*")
        return f"{self.name}: {lent}[{item}]", name if is_lent else f"{lent}{name}[..]"

    def measuring(self, host: Host, needed: set[Expr]) -> Iterator[str]:
        """All that an estimate needs, which costs next to nothing."""
        for path, cell in self.given.lengths.items():
            if cell.first in needed:
                first = self.name + "".join(".first()?" if step == EACH else f".{step}" for step in path) + ".len()"
                yield f"let {host.declare(cell.first)} = {f'regions::or_zero(|| Some({first}))' if path else first};"
        if not self.given.lengths and (own := self.given.cells[()].first) in needed:
            yield from [f"let {host.declare(own)} = *{self.name};"] if self.results else []
            host.known.setdefault(own, self.name)

    def sizes(self, needed: set[Expr]) -> Iterator[tuple[str, list[Expr]]]:
        """The type and the extents of each buffer that is gathered."""
        for path, cell in self.given.cells.items():
            if cell.first.is_buffer and cell.first in needed:
                yield cell.first.type[1:-1], [self.given.lengths[each].first for each in _lists_on(path)]

    def gathering(self, host: Host, needed: set[Expr]) -> Iterator[str]:
        for path, cell in self.given.lengths.items():
            if path and cell.first in needed:
                yield self._for_each(path, "iter", f"require({{}}.len() == {host.text(cell.first)})?;")
        for path, cell in self.given.cells.items():
            if cell.first.is_buffer and cell.first in needed:
                kind, own = cell.first.type[1:-1], host.declare(cell.first)
                room = host.listed(self.given.lengths[each].first for each in _lists_on(path))
                last = max(place for place, step in enumerate(path) if step == EACH)
                read = _in_item(path[last + 1 :])
                read = f"{read} as u8" if kind == "bool" or path[-1] == VARIANT else read
                yield f"let mut {own} = buffers::with_room::<{stored_as(kind)}>({room})?;"
                yield self._for_each(path[:last], "iter", f"{own}.extend({{}}.iter().map(|item| {read}));")
                yield f"let mut {own} = buffers::Buffer::from_host({own});"

    def fetching(self, host: Host) -> tuple[list[str], list[str]]:
        """What can fail, and then what changes the program's data."""
        first, then = [], []
        for path, length in sorted(self._lengths.items()) if self._is_resized else ():
            if self._can_resize:
                then.append(
                    self._for_each(path, "iter_mut", f"{{}}.resize_with({host.argument(length)}, Default::default);")
                )
            else:
                first.append(f"require({host.text(length)} == {host.text(self.given.lengths[path].first)})?;")
        for path, result in self._results.items():
            if not result.is_buffer:
                then.append(f"*{self.name} = {host.argument(result)};")
                continue
            own, last = self._names.fresh(f"{self.name}_result"), max(n for n, step in enumerate(path) if step == EACH)
            room = host.listed(self._lengths[each] for each in _lists_on(path))
            write = f"{_in_item(path[last + 1 :])} = {self._from_new(path, result)}"
            first.append(f"let {own} = {host.text(result)}.fetched(&gpu, {room})?;")
            then.append(f"let mut {own} = {own}.iter();")
            copying = f"for (item, new) in {{}}.iter_mut().zip(&mut {own}) {{{{ {write}; }}}}"
            then.append(self._for_each(path[:last], "iter_mut", copying))
        return first, then

    def _from_new(self, path: Path, buffer: Expr) -> str:
        if path[-1] != VARIANT:
            return f"*new{' != 0' * (buffer.type == '[bool]')}"
        found, known = self.given.type, self._function.types
        for step in path[:-1]:
            found = found.argument() if step == EACH else known.field_type(found, step)
        name, (*variants, (last, _)) = _written(found, self._function, []), layouts.variants_of(found, known).items()
        arms = "".join(f"{number} => {name}::{variant}, " for variant, number in variants)
        return f"match *new {{{{ {arms}_ => {name}::{last} }}}}"

    def _for_each(self, path: Path, method: str, statement: str) -> str:
        """The statement for each list at this path, which takes the place of its `{}`."""
        place, heads = self.name, []
        for step in path:
            if step == EACH:
                heads.append(f"for row in {place}.{method}() {{")
            place = "row" if step == EACH else f"{place}.{step}"
        return "\n".join([*heads, statement.format(place), *["}"] * len(heads)])


def _in_item(fields: Path) -> str:
    return ".".join(["item", *named]) if (named := [each for each in fields if each != VARIANT]) else "*item"


def _lists_on(path: Path) -> list[Path]:
    return [path[:place] for place, step in enumerate(path) if step == EACH]


def _written(found: Type, function: Function, generics: list[str]) -> str:
    parts = [_written(each, function, generics) for each in found.arguments]
    if found.name == "array":
        generics.append(f"const N{len(generics)}: usize")
        return f"[{parts[0]}; N{len(generics) - 1}]"
    if found.name in ("Vec", "tuple"):
        return f"Vec<{parts[0]}>" if found.name == "Vec" else f"({''.join(f'{each}, ' for each in parts)})"
    # The kernels' module reaches the top of its own file as `super`.
    item = function.types.definition(found)
    if found.name not in EXACT_NUMBERS and (
        item is None or parts or item.file is not function.item.file or item.module
    ):
        raise DeclinedError("it takes a list of a type that is not declared at the top of its own file")
    return f"super::{item.name}" if item else found.name
