"""What an expression can stand for while a region is read. A number that has been read is a plain `Expr`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count

from stretto.kernels.regions.expressions import FALSE, TRUE, Expr
from stretto.kernels.regions.ir import Subscript
from stretto.rust.edits import DeclinedError

CLOCK = count(1)
"""It orders the making of cells and copies, and stores."""
VARIANT = "(variant)"


@dataclass(eq=False)
class Cell:
    """A place for a number or a buffer. The builder knows what it holds once that has changed."""

    first: Expr
    name: str = "value"
    made_at: int = field(default_factory=CLOCK.__next__)


@dataclass(frozen=True)
class Copy:
    """Of a part of a list. It is not made: it is read from the original, for as long as that stays as it is."""

    site: object
    made_at: int = field(default_factory=CLOCK.__next__)


@dataclass(frozen=True)
class Element:
    """A number in a buffer. In a list's `item` it stands for all of them."""

    buffer: Cell
    path: tuple[Subscript, ...] = ()
    copy: Copy | None = None


@dataclass(frozen=True)
class Rows:
    """A list. All the lists at one depth in it have one length, and each field of its items has a buffer."""

    length: Cell
    item: "Value"
    path: tuple[Subscript, ...] = ()
    window: tuple[Expr, Expr] | None = None
    """The start and the length of a slice."""
    copy: Copy | None = None
    is_array: bool = False
    """Then it is copied where a `Vec` would be moved."""

    @property
    def is_whole(self) -> bool:
        return not self.path and self.window is None and self.copy is None


@dataclass(frozen=True)
class Record:
    """A struct, a tuple, or an array of a few items that lies in variables. An enum has the one field `VARIANT`."""

    fields: Mapping[str, "Value"]
    is_array: bool = False


@dataclass(frozen=True)
class Shelf:
    """A short list whose items have sizes of their own, as the layers of a network do. Each lies in its own cells."""

    length: Cell
    slots: tuple["Value", ...]
    """Those past its length hold nothing of use."""
    site: object = None
    """Where the region makes it, unless it is an input."""


@dataclass(frozen=True)
class Picked:
    """The one of an array's variables that an index chooses as the program runs."""

    position: Expr
    options: tuple["Value", ...]


@dataclass(frozen=True)
class Text:
    """Rust that gives something to print, with the numbers in it."""

    pieces: tuple[str | Expr, ...]


@dataclass(frozen=True)
class Ref:
    target: "Value"


@dataclass(frozen=True)
class Maybe:
    """An `Option` or a `Result`. A check has ruled out any `Err`."""

    inner: "Value"
    is_there: Expr | Cell = TRUE
    """In a layout it is the length of a list of one item or none."""


@dataclass(frozen=True)
class Opaque:
    """A field that may be passed by, but not used."""

    reason: str


@dataclass(frozen=True)
class Closure:
    call: Callable[[list["Value"]], "Value"]


@dataclass(frozen=True)
class Stream:
    trips: Expr
    item: Callable[[Expr], "Value"]
    runs_code: bool = False
    is_filtered: bool = False
    """Then making an item may end the trip, or give several."""
    flattens: Callable[["Value"], "Stream"] | None = None
    """With it, its real items are those of the stream that this makes of each `item`."""


Value = Expr | Cell | Element | Rows | Record | Shelf | Picked | Text | Ref | Maybe | Opaque | Closure | Stream
UNIT = Record({})
NOTHING = Maybe(UNIT, FALSE)
"""A `None`, which takes its form from the `Some` of another branch."""


def tuple_of(*parts: Value, is_array: bool = False) -> Record:
    return Record({str(place): part for place, part in enumerate(parts)}, is_array)


def referent(value: Value) -> Value:
    while isinstance(value, Ref):
        value = value.target
    if isinstance(value, Opaque):
        raise DeclinedError(value.reason)
    return value


def cells_of(value: Value) -> Iterator[Cell]:
    """Those that it owns, in a fixed order."""
    match value:
        case Cell():
            yield value
        case Element(buffer):
            yield buffer
        case Rows(length, item):
            yield length
            yield from cells_of(item)
        case Record(fields):
            yield from (cell for name in sorted(fields) for cell in cells_of(fields[name]))
        case Shelf(length, slots):
            yield from (length, *(cell for slot in slots for cell in cells_of(slot)))
        case Maybe(inner, is_there):
            yield from (*cells_of(inner), *cells_of(is_there))


def with_cells(value: Value, other: Callable[[Cell], Cell]) -> Value:
    match value:
        case Cell():
            return other(value)
        case Element(buffer):
            return replace(value, buffer=other(buffer))
        case Rows(length, item):
            return replace(value, length=other(length), item=with_cells(item, other))
        case Record(fields):
            return replace(value, fields={name: with_cells(fields[name], other) for name in sorted(fields)})
        case Shelf(length, slots):
            return replace(value, length=other(length), slots=tuple(with_cells(slot, other) for slot in slots))
        case Maybe(inner, Cell() as is_there):
            return Maybe(with_cells(inner, other), other(is_there))
        case Opaque(reason):
            raise DeclinedError(reason)
    raise DeclinedError("it keeps a reference, a text or a closure where only numbers can be")


def form_of(value: Value) -> object:
    """Equal for two whose cells correspond."""
    match value:
        case Rows(_, item):
            return [form_of(item)]
        case Record(fields):
            return {name: form_of(part) for name, part in fields.items()}
        case Shelf(_, slots):
            return [None, *map(form_of, slots)]
        case Maybe(inner):
            return (form_of(inner),)
    return [cell.first.type for cell in cells_of(value)]
