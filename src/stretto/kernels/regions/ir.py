"""The statements of a region. A variable is set where it is declared, and again only where paths join."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, cast

from stretto.kernels.regions import expressions
from stretto.kernels.regions.expressions import Expr, apply


class Subscript(NamedTuple):
    """A check has shown that the index is less than the extent."""

    at: Expr
    extent: Expr


class Axis(NamedTuple):
    position: Expr
    trips: Expr


@dataclass(eq=False)
class Let:
    variable: Expr
    value: Expr


@dataclass(eq=False)
class Assign:
    """All at once."""

    variables: tuple[Expr, ...]
    values: tuple[Expr, ...]


@dataclass(eq=False)
class Load:
    variable: Expr
    buffer: Expr
    path: tuple[Subscript, ...]


@dataclass(eq=False)
class Store:
    value: Expr
    buffer: Expr
    path: tuple[Subscript, ...]


@dataclass(eq=False)
class Reserve:
    """Makes a buffer at least as long as the product of these."""

    buffer: Expr
    extents: tuple[Expr, ...]


@dataclass(eq=False)
class Check:
    condition: Expr


@dataclass(eq=False)
class Within:
    """Checks a subscript for all the positions of these axes."""

    subscript: Subscript
    axes: tuple[Axis, ...]


@dataclass(eq=False)
class Distinct:
    """Checks that no two sums of multiples of the strides are equal. Each comes with its number of multiples."""

    strides: tuple[tuple[Expr, Expr], ...]


@dataclass(eq=False)
class Print:
    pieces: tuple[str | Expr, ...]
    """Of the Rust that makes the text."""
    macro: str


@dataclass(eq=False)
class Pause:
    """Stands first in the outermost loop. The variable says if another side is to go on after this trip."""

    variable: Expr
    position: Expr


@dataclass(eq=False)
class Apply:
    """Has the host replace each element of the first buffer. In `value`, each variable stands for one of a buffer."""

    buffers: tuple[Expr, ...]
    elements: tuple[Expr, ...]
    value: Expr

    @property
    def buffer(self) -> Expr:
        return self.buffers[0]


@dataclass(eq=False)
class Shared:
    """Declares a buffer that the threads of one team share."""

    variable: Expr
    length: int


@dataclass(eq=False)
class Barrier:
    """Each thread of a team waits here for the others."""


@dataclass(eq=False)
class If:
    condition: Expr
    body: list["Statement"]
    otherwise: list["Statement"] = field(default_factory=list)


@dataclass(eq=False)
class Loop:
    position: Expr
    trips: Expr | None
    """Without them, only a jump ends it."""
    body: list["Statement"]


@dataclass(eq=False)
class Block:
    label: Expr
    body: list["Statement"]


@dataclass(eq=False)
class Jump:
    """To the end of a block."""

    label: Expr


@dataclass(eq=False)
class Launch:
    """Runs its body on the GPU, once for each position of the axes. The last one's are side by side."""

    axes: tuple[Axis, ...]
    body: list["Statement"]
    is_batched: bool = False
    """Whether its threads ask for many operands at once."""
    is_on_host: bool = False
    """Then the host's threads share out the first axis."""
    team: int | None = None
    """So many neighbouring threads of its one axis work together."""


Simple = (
    Let | Assign | Load | Store | Reserve | Check | Within | Distinct | Print | Pause | Apply | Shared | Barrier | Jump
)
Statement = Simple | If | Loop | Block | Launch


def bodies_of(statement: Statement) -> list[list[Statement]]:
    if isinstance(statement, If):
        return [statement.body, statement.otherwise]
    return [statement.body] if isinstance(statement, Loop | Block | Launch) else []


def walk(statements: Iterable[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        for body in bodies_of(statement):
            yield from walk(body)


def has(statements: Iterable[Statement], *kinds: type) -> bool:
    return any(isinstance(each, kinds) for each in walk(statements))


def declared_in(statements: Iterable[Statement]) -> set[Expr]:
    """With labels and positions."""
    found: set[Expr] = set()
    for each in walk(statements):
        match each:
            case Let(own) | Load(own) | Pause(own) | Shared(own) | Loop(own) | Block(own):
                found.add(own)
            case Apply(_, elements):
                found.update(elements)
            case Launch(axes):
                found.update(axis.position for axis in axes)
    return found


def stored_in(statements: Iterable[Statement]) -> set[Expr]:
    return {each.buffer for each in walk(statements) if isinstance(each, Store | Apply)}


def loaded_in(statements: Iterable[Statement]) -> set[Expr]:
    read = (
        each.buffers if isinstance(each, Apply) else (each.buffer,)
        for each in walk(statements)
        if isinstance(each, Load | Apply)
    )
    return {own for each in read for own in each}


def accesses_in(statements: Iterable[Statement]) -> list[Load | Store]:
    return [each for each in walk(statements) if isinstance(each, Load | Store)]


def used_in(statements: Iterable[Statement]) -> set[Expr]:
    """The variables that they read."""
    return {own for each in walk(statements) for value in read_by(each) for own in value.variables}


def assigned_in(statements: Iterable[Statement]) -> set[Expr]:
    return {own for each in walk(statements) if isinstance(each, Assign) for own in each.variables}


def jumped_to(statements: Iterable[Statement]) -> set[Expr]:
    return {each.label for each in walk(statements) if isinstance(each, Jump)}


def jumps_out(statements: list[Statement]) -> bool:
    return not jumped_to(statements) <= declared_in(statements)


def is_closed(statements: list[Statement]) -> bool:
    """Whether they neither assign an older variable nor jump out."""
    return assigned_in(statements) | jumped_to(statements) <= declared_in(statements)


def read_by(statement: Statement) -> list[Expr]:
    """Without what its bodies read."""
    found: list[Expr] = []

    def note(value: Expr) -> Expr:
        found.append(value)
        return value

    for each in fields(statement):
        if each.name not in ("body", "otherwise", "variable", "variables", "elements", "position", "label"):
            _mapped(getattr(statement, each.name), note)
    return found


def substituted(statements: list[Statement], values: Mapping[Expr, Expr]) -> list[Statement]:
    """A copy. A declared variable can be given another."""
    return changed(statements, lambda each: expressions.substituted(each, values))


def renewed(statements: list[Statement]) -> list[Statement]:
    """A copy with variables of its own."""
    return substituted(
        statements, {each: expressions.variable(each.type, each.text) for each in declared_in(statements)}
    )


def renewed_loop(loop: Loop) -> Loop:
    return cast(Loop, renewed([loop])[0])


def copied(statements: list[Statement]) -> list[Statement]:
    return spliced(statements, {})


def without(statements: list[Statement], is_dropped: Callable[[Statement], bool]) -> list[Statement]:
    """A copy."""
    return spliced(statements, {each: [] for each in walk(statements) if is_dropped(each)})


def spliced(statements: list[Statement], others: Mapping[Statement, list[Statement]]) -> list[Statement]:
    """A copy, with others in the place of some."""
    found: list[Statement] = []
    for each in statements:
        inner: dict[str, Any] = {
            name: spliced(getattr(each, name), others) for name in ("body", "otherwise") if hasattr(each, name)
        }
        found += others[each] if each in others else [replace(each, **inner)]
    return found


def changed(statements: list[Statement], change: Callable[[Expr], Expr]) -> list[Statement]:
    return cast(list[Statement], _mapped(statements, change))


def _mapped(part: Any, change: Callable[[Expr], Expr]) -> Any:
    if isinstance(part, Expr):
        return change(part)
    if isinstance(part, Subscript | Axis):
        return type(part)(*map(change, part))
    if isinstance(part, list | tuple):
        return type(part)(_mapped(each, change) for each in part)
    if isinstance(part, Statement):
        return replace(part, **{each.name: _mapped(getattr(part, each.name), change) for each in fields(part)})
    return part


def with_fewer_jumps(statements: list[Statement]) -> list[Statement]:
    """Where a branch ends with a jump to the end of its block, the rest of the block becomes the other branch."""

    def nested(body: list[Statement], label: Expr) -> list[Statement]:
        for place, each in enumerate(body):
            if isinstance(each, Jump) and each.label is label:
                return body[:place]
            if isinstance(each, If) and any(
                own and getattr(own[-1], "label", None) is label for own in bodies_of(each)
            ):
                rest = body[place + 1 :]
                sides = (own if own and isinstance(own[-1], Jump) else [*own, *rest] for own in bodies_of(each))
                return [*body[:place], If(each.condition, *(nested(own, label) for own in sides))]
        return body

    found: list[Statement] = []
    for each in copied(statements):
        for body in bodies_of(each):
            body[:] = with_fewer_jumps(body)
        plain = nested(each.body, each.label) if isinstance(each, Block) else None
        found += (
            plain
            if plain is not None and declared_in([each]).isdisjoint(jumped_to(plain) - declared_in(plain))
            else [each]
        )
    return found


def offset_of(path: Iterable[Subscript]) -> Expr:
    offset = expressions.NONE
    for at, extent in path:
        offset = apply("+", apply("*", offset, extent), at)
    return offset
