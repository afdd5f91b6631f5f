"""What generated code can see and do at one place, which is what keeps it compiling and finite."""

import itertools
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

NUMBERS = ("i32", "f64")
ROWS = ("Vec<i32>", "Vec<f64>")
MATRICES = ("Vec<Vec<i32>>", "Vec<Vec<f64>>")
LISTS = (*ROWS, "Vec<String>")
COUNTERS = ("HashMap<String, i32>", "HashMap<i32, i32>")
GROUPS = "HashMap<i32, Vec<i32>>"


def item_of(kind: str) -> str:
    return kind.removeprefix("Vec<").removesuffix(">")


def key_of(kind: str) -> str:
    return kind.removeprefix("HashMap<").partition(",")[0]


@dataclass(frozen=True)
class Variable:
    name: str
    kind: str
    reference: str = ""
    is_mutable: bool = False
    is_index: bool = False
    may_be_long: bool = False

    @property
    def place(self) -> str:
        return f"*{self.name}" if self.reference else self.name

    @property
    def borrowed(self) -> str:
        return f"&{self.place}"


@dataclass(frozen=True)
class Helper:
    name: str
    parameter: Variable
    result: str
    may_fail: bool


@dataclass(frozen=True)
class Scope:
    dice: random.Random
    variables: tuple[Variable, ...]
    helpers: tuple[Helper, ...] = ()
    counters: tuple[Variable, ...] = ()
    depth: int = 0
    """Of the loops around it."""
    may_fail: bool = True
    """Whether `?` is allowed."""
    numbers: Iterator[int] = field(default_factory=itertools.count)

    def chance(self, probability: float) -> bool:
        return self.dice.random() < probability

    def either(self, *choices):
        return self.dice.choice(choices)

    def fresh(self, stem: str) -> str:
        return f"{stem}{next(self.numbers)}"

    def pick(self, *kinds: str, mutable: bool = False) -> Variable | None:
        """Prefers the latest, so that what has just been declared is used."""
        found = [each for each in self.variables if each.kind in kinds and (each.is_mutable or not mutable)]
        return (found[-1] if self.chance(0.35) else self.dice.choice(found)) if found else None

    def first_of(self, productions, *arguments):
        """Tries weighted productions in a random order. One that lacks the variables it needs gives nothing."""
        pending = dict(productions)
        while pending:
            (production,) = self.dice.choices(list(pending), list(pending.values()))
            if found := production(self, *arguments):
                return found
            del pending[production]
        return None

    def declaring(self, *new: Variable) -> "Scope":
        names = {each.name for each in new}
        return replace(self, variables=(*(each for each in self.variables if each.name not in names), *new))

    def without(self, hidden: Variable) -> "Scope":
        return replace(self, variables=tuple(each for each in self.variables if each != hidden))

    def lending(self, code: str) -> "Scope":
        """While this code's borrows last, none of its variables may change."""
        return self.declaring(*(replace(each, is_mutable=False) for each in self._named_in(code)))

    def in_loop(self, *new: Variable) -> "Scope":
        counters = (*self.counters, *(each for each in new if each.is_index))
        return replace(self.declaring(*new), counters=counters, depth=self.depth + 1)

    def in_closure(self, *new: Variable) -> "Scope":
        return replace(self.declaring(*new), may_fail=False)

    def may_be_long(self, code: str) -> bool:
        """What can grow is never looped over in full or appended, since it could then double on every pass."""
        return any(each.may_be_long for each in self._named_in(code))

    def _named_in(self, code: str) -> list[Variable]:
        return [each for each in self.variables if re.search(rf"\b{re.escape(each.name)}\b", code)]
