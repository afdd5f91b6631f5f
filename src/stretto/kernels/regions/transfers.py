"""The Rust that takes a region's inputs out of the program's own lists, and puts its results back."""

from collections.abc import Callable, Iterable, Iterator

from stretto.kernels.regions import layouts, naming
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

_EMPTY = {"Vec": "Vec::new()", "Option": "None"}
_RESIZING = "{{}}.resize_with({0}, || {1});"
_FILLING = "if {0} == 0 {{ {{}}.take(); }} else {{ {{}}.get_or_insert_with(|| {1}); }}"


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
        if any(given.is_discriminant or (VARIANT in path and EACH not in path) for path in self._results):
            raise DeclinedError("it changes an enum that is not in a list")
        lengths = {path: NONE if final(cell) is UNSET else final(cell) for path, cell in given.lengths.items()}
        changed = [path for path, cell in given.lengths.items() if lengths[path] is not cell.first]
        # New rows need their length too.
        self._resized = {path for path in lengths if any(path[: len(each)] == each for each in changed)}
        self._lengths = lengths if self._results or changed else {}

    @property
    def results(self) -> list[Expr]:
        return [*self._results.values(), *self._lengths.values()]

    def is_used(self, needed: set[Expr]) -> bool:
        return bool(self.results) or self.given.most is not None or not needed.isdisjoint(self.given.variables)

    def require_visible(self, needed: set[Expr]) -> None:
        given = self.given
        used = [path for path, cell in given.cells.items() if cell.first in needed or path in self._results]
        for field in filter(None, map(given.hidden_field, [(), *used, *given.lengths])):
            raise DeclinedError(f"it uses `{field}`, which is private to another module")

    def parameter(self, generics: list[str]) -> tuple[str, str]:
        """With the argument for it."""
        function, given, lent = self._function, self.given, "&mut " if self.results else "&"
        if not given.lengths:
            lent = lent if self.results else ""
            place = given.place[1:-1] if given.is_discriminant else given.place
            return f"{self.name}: {lent}{given.type.name}", f"{lent}{place}"
        if given.type.name == "Option" or (() in self._resized and self._new_item(())):
            return f"{self.name}: {lent}{_written(given.type, function, generics)}", f"{lent}{given.place}"
        item = _written(given.type.argument(), function, generics)
        # A reference to a list will do as it is, and Clippy would mind a slice of it.
        is_lent = lent == "&" and given.place.startswith("*") and given.type.name != "array"
        name = given.place.lstrip("*")
        return f"{self.name}: {lent}[{item}]", name if is_lent else f"{lent}{name}[..]"

    def measuring(self, host: Host, needed: set[Expr]) -> Iterator[str]:
        """All that an estimate needs, which costs next to nothing."""
        given, count = self.given, self.given.count
        whole = f"{self.name}{self._length_at(())}" if given.lengths else f"{'*' * bool(self.results)}{self.name}"
        if given.most is not None:
            yield f"require({whole} {'<=' if count.integer is None else '=='} {given.most})?;"
        if count.integer is None and count in needed:
            if whole == self.name:
                host.known[count] = whole
            else:
                yield f"let {host.declare(count)} = {whole};"
        numbers = [(path, cell.first, "") for path, cell in given.cells.items() if not cell.first.is_buffer]
        for path, own, ending in [
            *numbers,
            *((path, cell.first, self._length_at(path)) for path, cell in given.lengths.items()),
        ]:
            if path and own in needed:
                read = self.name + "".join(map(_to_first, path)) + ending
                read = f"{'*' * read.endswith('?')}{read}{' as u8' * (VARIANT in path)}"
                yield f"let {host.declare(own)} = regions::or_zero(|| Some({read}));"

    def sizes(self, needed: set[Expr]) -> Iterator[tuple[str, list[Expr]]]:
        """The type and the extents of each buffer that is gathered."""
        for path, cell in self.given.cells.items():
            if cell.first.is_buffer and cell.first in needed:
                yield cell.first.type[1:-1], [self.given.lengths[each].first for each in _lists_on(path)]

    def gathering(self, host: Host, needed: set[Expr]) -> Iterator[str]:
        for path, cell in self.given.lengths.items():
            if EACH in path and cell.first in needed:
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
        for path in sorted(self._resized):
            length = self._lengths[path]
            if item := self._new_item(path):
                resizing = _FILLING if self._type_at(path).name == "Option" else _RESIZING
                then.append(self._for_each(path, "iter_mut", resizing.format(host.argument(length), item)))
            else:
                first.append(f"require({host.text(length)} == {host.text(self.given.lengths[path].first)})?;")
        for path, result in self._results.items():
            if not result.is_buffer:
                is_behind_reference = not path or layouts.is_into_list(path[-1])
                then.append(
                    self._for_each(path, "iter_mut", f"{'*' * is_behind_reference}{{}} = {host.argument(result)};")
                )
                continue
            own, last = self._names.fresh(f"{self.name}_result"), max(n for n, step in enumerate(path) if step == EACH)
            room = host.listed(self._lengths[each] for each in _lists_on(path))
            write = f"{_in_item(path[last + 1 :])} = {self._from_new(path, result)}"
            first.append(f"let {own} = {host.text(result)}.fetched(&gpu, {room})?;")
            then.append(f"let mut {own} = {own}.iter();")
            copying = f"for (item, new) in {{}}.iter_mut().zip(&mut {own}) {{ {write}; }}"
            then.append(self._for_each(path[:last], "iter_mut", copying))
        return first, then

    def _new_item(self, path: Path) -> str | None:
        """With which the list at this path can be made longer."""
        listed = self._type_at(path)
        return _blank(listed.argument(), self._function) if listed.name in _EMPTY else None

    def _type_at(self, path: Path) -> Type:
        return layouts.type_at(self.given.type, self._function.types, path)

    def _length_at(self, path: Path) -> str:
        return ".iter().len()" if self._type_at(path).name == "Option" else ".len()"

    def _from_new(self, path: Path, buffer: Expr) -> str:
        if path[-1] != VARIANT:
            return f"*new{' != 0' * (buffer.type == '[bool]')}"
        found, known = self._type_at(path[:-1]), self._function.types
        name, (*variants, (last, _)) = _written(found, self._function, []), layouts.variants_of(found, known).items()
        arms = "".join(f"{number} => {name}::{variant}, " for variant, number in variants)
        return f"match *new {{ {arms}_ => {name}::{last} }}"

    def _for_each(self, path: Path, method: str, statement: str) -> str:
        """The statement for each list at this path, which takes the place of its `{}`."""
        place, heads = self.name, []
        for step in path:
            if layouts.is_into_list(step):
                only = "" if step == EACH else f".skip({step[1:-1]}).take(1)"
                heads.append(f"for row in {place}.{method}(){only} {{")
            place = "row" if layouts.is_into_list(step) else f"{place}.{step}"
        return "\n".join([*heads, statement.replace("{}", place), *["}"] * len(heads)])


def _to_first(step: str) -> str:
    if layouts.is_into_list(step):
        return ".first()?" if step == EACH else f".iter().nth({step[1:-1]})?"
    return "" if step == VARIANT else f".{step}"


def _in_item(fields: Path) -> str:
    return ".".join(["item", *named]) if (named := [each for each in fields if each != VARIANT]) else "*item"


def _lists_on(path: Path) -> list[Path]:
    return [path[:place] for place, step in enumerate(path) if step == EACH]


def _blank(found: Type, function: Function) -> str | None:
    """None unless a region fills in all of it."""
    if found.name in EXACT_NUMBERS:
        return "Default::default()"
    if found.name in _EMPTY:
        return _blank(found.argument(), function) and _EMPTY[found.name]
    fields = {name: _blank(part, function) for name, part in layouts.fields_of(found, function.types) or ()}
    if not fields or None in fields.values() or (found.name != "tuple" and not _can_make(found, function, fields)):
        return None
    if found.name == "tuple":
        return f"({''.join(f'{each}, ' for each in fields.values())})"
    values = ", ".join(f"{name}: {each}" for name, each in fields.items())
    return f"{_written(Type(found.name), function, [])} {{ {values} }}"


def _can_make(found: Type, function: Function, fields: Iterable[str]) -> bool:
    item, top = function.types.definition(found), function.item.file.top
    assert item is not None
    return bool(naming.path_to(item, function)) and all(naming.is_visible(item, each, function, top) for each in fields)


def _written(found: Type, function: Function, generics: list[str]) -> str:
    parts = [_written(each, function, generics) for each in found.arguments]
    if found.name == "array":
        generics.append(f"const N{len(generics)}: usize")
        return f"[{parts[0]}; N{len(generics) - 1}]"
    if found.name == "tuple":
        return f"({''.join(f'{each}, ' for each in parts)})"
    item = function.types.definition(found)
    name = naming.path_to(item, function) if item else found.name if found.name in {*EXACT_NUMBERS, *_EMPTY} else None
    if name is None:
        raise DeclinedError("it takes a list of a type that cannot be named from the top of its file")
    return f"{name}<{', '.join(parts)}>" if parts else name
