"""What a kernel computes, as a graph of pure terms."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from typing import Literal

from stretto.rust.edits import DeclinedError
from stretto.rust.exact import types

Op = (
    Literal["literal", "limit", "input", "hint", "position", "carried", "result", "cell"]
    | Literal["item", "part", "checked", "require"]
    | Literal["length", "trips", "unary", "binary", "cast", "method", "select", "call"]
)
ARITHMETIC = ("binary", "method", "select", "call")
FALLIBLE = ("item", "part", "checked", "require")
SEQUENCE, RECORD = "sequence", "record"
_DEFAULTS = {"{integer}": "i32", "{float}": "f64"}
# An index that wraps in one of these only ever jumps back, so its two ends show whether it did.
WIDE = ("i32", "u32", "i64", "u64", "isize", "usize")


class Kind:
    """A term's type. A literal's is open until an operation joins it to another, as in Rust's own inference."""

    def __init__(self, name: str) -> None:
        self._name, self._same = name, self

    @property
    def name(self) -> str:
        return _DEFAULTS.get(self._root._name, self._root._name)

    @property
    def is_open(self) -> bool:
        return self._root._name in _DEFAULTS

    @property
    def is_integer(self) -> bool:
        return self.name in types.INTEGERS

    @property
    def is_float(self) -> bool:
        return self.name in types.FLOATS

    def is_joined_to(self, other: "Kind") -> bool:
        return self._root is other._root

    def join(self, other: "Kind") -> "Kind":
        loose, firm = (self._root, other._root) if self.is_open else (other._root, self._root)
        is_alike = (loose.is_integer and firm.is_integer) or (loose.is_float and firm.is_float)
        if loose.is_open and is_alike:
            loose._same = firm
        elif loose._name != firm._name:
            raise DeclinedError(f"it mixes `{loose.name}` with `{firm.name}`")
        return firm

    @property
    def _root(self) -> "Kind":
        return self if self._same is self else self._same._root


USIZE, BOOL = Kind("usize"), Kind("bool")


@dataclass(eq=False)
class Loop:
    """One that runs in order, or an axis: the lanes or the rows of a tile."""

    name: str
    parent: "Loop | None" = None
    is_axis: bool = False
    trips: "Term" = field(init=False)
    carried: list["Carried"] = field(default_factory=list)

    @cached_property
    def position(self) -> "Term":
        """It counts from 0."""
        return Term("position", USIZE, loop=self, follows=frozenset((self,)))

    @property
    def depth(self) -> int:
        return 1 + (self.parent.depth if self.parent else 0)


@dataclass(eq=False)
class Term:
    """`item` is an element, or with `text` a field of one. `part` is a slice. `cell` is what an output held at first.

    A `hint` is only likely to be right. It may say how many outputs to compute, and nothing about their values.
    """

    op: Op
    kind: Kind
    operands: tuple["Term", ...] = ()
    text: str = ""
    loop: Loop | None = None
    follows: frozenset[Loop] = frozenset()
    """The loops and axes that it changes with, apart from its operands'."""
    name: str = ""
    """What the user called it."""
    operations: int = 1
    """In it alone. A `call` of a user's helper has all that the helper does."""

    @cached_property
    def depends(self) -> frozenset[Loop]:
        return self.follows.union(*(operand.depends for operand in self.operands))

    @cached_property
    def key(self) -> bytes:
        """The same for terms that compute the same. It must not be asked for until all types are joined."""
        own = id(self) if self.op in ("input", "position", "carried", "result", "cell") else self.text
        parts = repr((self.op, self.kind.name, own, [operand.key for operand in self.operands]))
        return blake2b(parts.encode(), digest_size=16).digest()

    @property
    def home(self) -> Loop | None:
        """The innermost loop in order that it changes with."""
        return max((loop for loop in self.depends if not loop.is_axis), key=lambda loop: loop.depth, default=None)

    @property
    def is_zero(self) -> bool:
        return self.op == "literal" and self.text == "0"


@dataclass
class Carried:
    """A variable that one trip of a loop hands to the next."""

    current: Term
    first: Term
    following: Term


def reached(roots: Iterable[Term], *, without_cells: bool = False) -> Iterator[Term]:
    """Each term that these are made of, once, with operands before their users."""
    seen: set[Term] = set()

    def visit(term: Term) -> Iterator[Term]:
        if term not in seen:
            seen.add(term)
            for operand in () if without_cells and term.op == "cell" else term.operands:
                yield from visit(operand)
            yield term

    for root in roots:
        yield from visit(root)


def count(value: int) -> Term:
    return Term("literal", USIZE, text=str(value))


def default(kind: Kind) -> Term:
    return Term("literal", kind, text="0.0" if kind.is_float else "0" if kind.is_integer else "false")


def binary(operator: str, left: Term, right: Term) -> Term:
    kind = left.kind if operator in ("<<", ">>") else left.kind.join(right.kind)
    if kind.is_integer and operator in ("+", "-") and right.is_zero:
        return left
    if kind.is_integer and operator == "+" and left.is_zero:
        return right
    return Term("binary", BOOL if operator in ("==", "!=", "<", "<=", ">", ">=") else kind, (left, right), operator)


def method(name: str, receiver: Term, *arguments: Term) -> Term:
    return Term("method", receiver.kind, (receiver, *arguments), name)


def negation(condition: Term) -> Term:
    return Term("unary", BOOL, (condition,), "!")


def cast(term: Term, kind: Kind) -> Term:
    is_undone = term.op == "cast" and term.text == "exact" and kind.name == "usize" and not kind.is_open
    return term.operands[0] if is_undone else Term("cast", kind, (term,))


def select(condition: Term, chosen: Term, otherwise: Term) -> Term:
    kind = chosen.kind.join(otherwise.kind)
    return chosen if chosen is otherwise else Term("select", kind, (condition, chosen, otherwise))


def at_first_trips(term: Term) -> Term:
    """With every loop and axis at its start."""
    return at_positions(term, {})


def at_positions(term: Term, positions: Mapping[Loop, Term]) -> Term:
    """Loops and axes that are not listed are at their start."""
    rebuilt: dict[Term, Term] = {}
    for each in reached([term]):
        if each.op in ("carried", "result", "cell"):
            raise DeclinedError("a length depends on what the loop computes")
        if each.loop is not None:
            rebuilt[each] = positions.get(each.loop, count(0))
        elif each.depends:
            rebuilt[each] = folded(replace(each, operands=tuple(map(rebuilt.__getitem__, each.operands))))
        else:
            rebuilt[each] = each
    return rebuilt[term]


def folded(term: Term) -> Term:
    """Without the arithmetic on 0 and 1 that a fixed position leaves in an index."""
    if term.kind.name != "usize" or term.op not in ("binary", "cast"):
        return term
    if term.op == "cast":
        return term.operands[0] if term.operands[0].kind.name == "usize" else term
    for one, other in (term.operands, term.operands[::-1]):
        if term.text == "*" and one.op == "literal" and one.text in ("0", "1"):
            return one if one.is_zero else other
    left, right = term.operands
    if term.text == "+" and left.op == "binary" and left.text == "-" and left.operands[1].key == right.key:
        return left.operands[0]
    return binary(term.text, left, right)


def steps_by_one(index: Term, loop: Loop) -> bool:
    """Whether it is the loop's position plus something that stays the same, unless it wraps."""
    if index is loop.position:
        return True
    moving = [operand for operand in index.operands if loop in operand.depends]
    if index.kind.name not in WIDE or len(moving) != 1:
        return False
    return passes_on(index, moving[0]) and steps_by_one(moving[0], loop)


def passes_on(index: Term, operand: Term) -> bool:
    """Whether it moves just as this operand does, unless it wraps."""
    is_sum = index.op == "binary" and (index.text == "+" or (index.text == "-" and operand is index.operands[0]))
    return is_sum or index.op == "cast"


def is_run(item: Term, loop: Loop) -> bool:
    """Whether the loop reads numbers from consecutive elements of one list."""
    sequence, index = item.operands
    is_number = item.kind.name not in (SEQUENCE, RECORD)
    return is_number and loop not in sequence.depends and steps_by_one(index, loop)


def is_trivial(check: Term) -> bool:
    test = check.operands[0]
    is_equation = check.op == "require" and test.op == "binary" and test.text == "=="
    return is_equation and test.operands[0].kind.is_integer and len({_bare(each).key for each in test.operands}) == 1


def _bare(term: Term) -> Term:
    """The trips of `0..n` are written as `n`."""
    return (
        term.operands[1]
        if term.op == "trips" and term.operands[0].is_zero and term.operands[1].kind.name == "usize"
        else term
    )


def root_of(term: Term) -> Term:
    return root_of(term.operands[0]) if term.op in ("item", "part") else term


def root_name(term: Term) -> str:
    return root_of(term).name or "value"


def name_for(term: Term) -> str:
    loops = "".join(sorted(loop.name for loop in term.depends))
    return term.name or f"{root_name(term)}_{loops or 'first'}{term.text if term.op == 'item' else ''}"
