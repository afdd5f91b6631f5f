"""What a private function's callers seem to see to, so that it is not blamed for arguments that it never gets.

Arguments have traits, such as being unsorted. One that no recorded call had is barred only with a further reason,
since a workload that happens to lack it is just what hides a fault.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, permutations
from typing import NamedTuple, cast

from stretto.rust import syntax
from stretto.side_by_side import values
from stretto.side_by_side.items import Item
from stretto.side_by_side.program import Program
from stretto.side_by_side.values import Call, Char, Items, Record, Value

# What a caller writes, on a line that names the argument, if it rules the trait out.
_GUARDS = {
    "unsorted": r"sort|BTree",
    "with repeats": r"dedup",
    "empty": r"{0}\.is_empty\(\)|{0}\.len\(\) *(?:[<>]=?|[!=]=) *[012]\b",
    "zero": r"{0} *(?:[!=]= *0|> *0|>= *1|< *1|<= *0)\b|\.max\(1\)|{0} in 1\.\.",
    "negative": r"{0} *(?:[<>]=?) *[01]\b|abs\(\)|\.max\([01]\)|rem_euclid",
    "not ASCII": r"is_ascii",
    "not finite": r"is_nan|is_finite",
}
_OF_SIZES = ("ragged", "of another size than", "out of the range of", "above", "no product")
_AMOUNTS = ("length", "integer", "float")
_MOST_SIZES, _MOST_CODES, _LONGEST_BLOCK = 12, 32, 16


class Trait(NamedTuple):
    kind: str
    path: str
    """Such as `0[].name`, from the argument's place."""
    other: object = None


class Preconditions:
    def __init__(self, function: Item, program: Program, names: Sequence[str], seen: Iterable[list[Value]]) -> None:
        self._names, self._seen = names, {trait for arguments in seen for trait in traits_of(arguments)}
        self._amounts: dict[tuple[str, str], set[float]] = defaultdict(set)
        for trait in (each for each in self._seen if each.kind in _AMOUNTS):
            self._amounts[trait.kind, trait.path].add(cast(float, trait.other))
        self._ranges = {key: (min(own), max(own)) for key, own in self._amounts.items()}
        self._guarded = {
            (kind, str(place))
            for place, name in enumerate(names)
            for kind in _guards_on(function, program, place, name)
            if not any(each.kind == kind and each.path == str(place) for each in self._seen)
        }

    @property
    def wants_sorted(self) -> bool:
        return any(kind == "unsorted" for kind, _ in self._guarded)

    @property
    def in_words(self) -> str:
        return ", ".join(f"`{self._names[int(place)]}` is never {kind}" for kind, place in sorted(self._guarded))

    def admit(self, call: Call, *, has_panicked: bool) -> bool:
        """Sizes that do not match as they always did are barred within a struct, or if a version rejects them."""
        for trait in traits_of(call.fields) - self._seen:
            is_in_struct = (
                "." in trait.path and str(trait.other or trait.path).rpartition(".")[0] == trait.path.rpartition(".")[0]
            )
            is_of_size = trait.kind in _OF_SIZES and (
                has_panicked or (is_in_struct and trait.kind != "above" and bool(self._seen))
            )
            if is_of_size or (trait.kind, trait.path) in self._guarded:
                return False
        return True

    def is_familiar(self, call: Call) -> bool:
        """Whether it is like the calls seen so far. Equal items may come by chance, unless a caller removes them."""
        return all(
            self._is_usual(trait)
            if trait.kind in _AMOUNTS
            else trait.kind == "with repeats" and (trait.kind, trait.path) not in self._guarded
            for trait in traits_of(call.fields) - self._seen
        )

    def _is_usual(self, trait: Trait) -> bool:
        """A few small numbers may be codes, and one short length that of a block."""
        seen, amount = self._amounts.get((trait.kind, trait.path)), cast(float, trait.other)
        if not seen:
            return False
        least, most = self._ranges[trait.kind, trait.path]
        if trait.kind == "length":
            return len(seen) > 1 or most > _LONGEST_BLOCK
        return least <= amount <= most and not (trait.kind == "integer" and len(seen) <= _MOST_CODES and most < 256)


def traits_of(arguments: list[Value]) -> set[Trait]:
    traits: set[Trait] = set()
    lengths: dict[str, list[int]] = defaultdict(list)
    integers: dict[str, list[int]] = defaultdict(list)
    pending = [(str(place), each) for place, each in enumerate(arguments)]
    while pending:
        path, value = pending.pop()
        traits.update(Trait(kind, path, other) for kind, other in _own_traits(value))
        if isinstance(value, list):
            lengths[path].append(values.length_of(value))
            pending += [(f"{path}[]", each) for each in value]
        elif isinstance(value, Record):
            pending += [(f"{path}.{name}", each) for name, each in zip(value.names, value.fields, strict=True)]
        elif isinstance(value, Call):
            pending += [(f"{path}@{value.number}/{place}", each) for place, each in enumerate(value.fields)]
        elif isinstance(value, str) and "[" not in path:
            lengths[path].append(len(value))
        elif type(value) is int:
            integers[path].append(value)
    return traits.union(
        _relations(dict(sorted(lengths.items())[:_MOST_SIZES]), dict(sorted(integers.items())[:_MOST_SIZES]))
    )


def _own_traits(value: Value) -> Iterator[tuple[str, object]]:
    if isinstance(value, list | str):
        yield (
            ("length", values.length_of(value) if isinstance(value, list) else len(value)) if value else ("empty", None)
        )
    if isinstance(value, list) and not (isinstance(value, Items) and value.is_set):
        keys = [each.fields[0] if isinstance(each, Record) and each.fields else each for each in value]
        if len({type(each) for each in keys}) == 1 and isinstance(keys[0], int | float | str):
            yield from [("unsorted", None)] * (not all(first <= second for first, second in pairwise(keys)))
            yield from [("with repeats", None)] * (len(set(keys)) < len(keys))
            yield from [("not ASCII", None)] * (isinstance(keys[0], int) and max(keys) > 127)
    elif isinstance(value, str | Char):
        text = value if isinstance(value, str) else chr(value)
        yield from (("character", each) for each in set(text))
        yield from [("not ASCII", None)] * (not text.isascii())
    elif isinstance(value, Record):
        yield "variant", value.label
    elif isinstance(value, int | float):
        yield from [("negative", None)] * (value < 0) + [("zero", None)] * (value == 0)
        if isinstance(value, int):
            yield "integer", value
        else:
            yield ("float", value) if math.isfinite(value) else ("not finite", None)


def _relations(lengths: dict[str, list[int]], integers: dict[str, list[int]]) -> Iterator[Trait]:
    alone = [own[0] for path, own in integers.items() if "[" not in path]
    for path, own in lengths.items():
        yield from [Trait("ragged", path)] * (len(set(own)) > 1)
        if len(alone) > 1 and all(first * second != own[0] for first, second in permutations(alone, 2)):
            yield Trait("no product", path)
        for other, sizes in (lengths | integers).items():
            if other != path and (other in lengths or "[" not in other) and set(sizes) != set(own):
                yield Trait("of another size than", path, other)
        for other, indices in integers.items():
            yield from [Trait("out of the range of", other, path)] * (min(indices) < 0 or max(indices) >= min(own))
            yield from [Trait("above", other, path)] * (max(indices) > min(own))
    yield from (
        Trait("above", *pair) for pair in permutations(integers, 2) if max(integers[pair[0]]) > min(integers[pair[1]])
    )


def _guards_on(function: Item, program: Program, place: int, name: str) -> set[str]:
    """The traits that every call of it rules out for this argument."""
    found = [
        {kind for kind, guard in _GUARDS.items() if _is_guarded(caller, program, argument, guard)}
        for caller in program.callers(function)
        for argument in _arguments_in(caller, function, place)
    ]
    return (set.intersection(*found) if found else set()) | ({"unsorted"} if "sorted" in name.split("_") else set())


def _arguments_in(caller: Item, function: Item, place: int) -> Iterator[str]:
    """From the text, since a call may stand in a macro."""
    for call in re.finditer(rf"(\.\s*)?\b{re.escape(function.name)}\s*\(", caller.code):
        arguments, depth = [""] * (1 + bool(call[1])), 0
        for each in caller.code[call.end() :]:
            if (depth := depth + (each in "([{") - (each in ")]}")) < 0:
                break
            arguments[-1:] = [arguments[-1], ""] if each == "," and not depth else [arguments[-1] + each]
        yield from arguments[place : place + 1]


def _is_guarded(caller: Item, program: Program, argument: str, guard: str) -> bool:
    for name in set(re.findall(r"\b[a-z_]\w*", argument)) - {"mut", "as", "self"}:
        statements = [each for each in re.split(r"[;{}]", caller.code) if re.search(rf"\b{name}\b", each)]
        # It may have been sorted by a function that made it, or that had it to change.
        making = [each for each in statements if re.search(rf"let (?:mut )?{name}\b|&mut {name}\b", each)]
        words = (
            {word.decode() for each in making for word in syntax.WORD.findall(each.encode())}
            if "sort" in guard
            else set()
        )
        code = [
            *statements,
            *(each.code for word in words for each in program.named(word, "fn") if each in program.callees(caller)),
        ]
        if any(re.search(guard.replace("{0}", rf"\b{name}"), each) for each in code):
            return True
    return False
