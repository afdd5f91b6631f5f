"""Which functions a change touches, and where."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from stretto.side_by_side.items import Item, Key, outermost_name
from stretto.side_by_side.program import Program, defined_by

_PUNCTUATION = frozenset((b"{", b"}", b"(", b")", b";", b","))


@dataclass(frozen=True)
class Changes:
    offsets: dict[Key, list[int]]
    """For each function that is new or has other code, where its changed tokens are in the new file."""
    users: dict[str, list[Key]]
    """For each constant, type, macro or import that has changed, or method that is gone, the functions that name it."""
    unseen: list[Item]
    """Macros among the items that have changed, with code in them that no function is seen to use."""
    redefined: frozenset[str]
    """The structs and enums among those."""

    @property
    def functions(self) -> list[Key]:
        return list(dict.fromkeys([*self.offsets, *(key for keys in self.users.values() for key in keys)]))


def changes_between(old: Program, new: Program) -> Changes:
    altered = [
        item
        for key, item in new.items.items()
        if key not in old.items or (old.items[key] is not item and old.items[key].spelling != item.spelling)
    ]
    offsets = {item.key: _offsets(old.items.get(item.key), item) for item in altered if item.key.kind == "fn"}
    others = [item for item in altered if item.key.kind != "fn"]
    users = {item.title: [each.key for each in new.users(defined_by(item))] for item in others}
    for item in _lost_methods(old, new):
        has_default = any(each.key.owner == outermost_name(item.key.trait) for each in new.named(item.name, "fn"))
        users[item.title] = [each.key for each in new.users([item.name if has_default else item.key.owner])]
    for path, file in new.files.items():
        before = {name: target for name, target, _ in old.files[path].imports} if path in old.files else {}
        for name in (name for name, target, _ in file.imports if name != "*" and before.get(name, target) != target):
            users[name] = [each.key for each in new.users([name]) if each.file is file]
    unseen = [item for item in others if item.key.kind == "invocation" and not users[item.title]]
    types = (item for item in others if item.key.kind in ("struct", "enum") and item.key in old.items)
    redefined = frozenset(item.name for item in types if item.spelling[1] != old.items[item.key].spelling[1])
    return Changes(offsets, {name: keys for name, keys in users.items() if keys}, unseen, redefined)


def _lost_methods(old: Program, new: Program) -> Iterator[Item]:
    """Without one of a trait, its type does what the trait says, or nothing, as when it is dropped."""
    kept = {(item.key.owner, item.key.trait, item.name) for item in new.functions}
    for item in old.functions:
        if item.key.trait and (item.key.owner, item.key.trait, item.name) not in kept and new.naming(item.key.owner):
            yield item


def _offsets(old: Item | None, new: Item) -> list[int]:
    """What was only removed counts as the token that follows it. A changed attribute counts as the first."""
    before, after = ([each.text for each in item.tokens] if item else [] for item in (old, new))
    places: list[int] = []
    for action, _, _, start, end in SequenceMatcher(None, before, after, autojunk=len(after) > 3000).get_opcodes():
        if action != "equal":
            places += [each for each in range(start, end) if after[each] not in _PUNCTUATION] or [start]
    return [new.tokens[min(place, len(after) - 1)].start_byte for place in places or [0]]
