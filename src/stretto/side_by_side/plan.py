"""Which functions are made callable: the changed ones, their callers, and those that build or read their arguments."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from stretto.side_by_side.changes import Changes, changes_between
from stretto.side_by_side.items import Item, Key, outermost_name
from stretto.side_by_side.own_types import OwnTypes
from stretto.side_by_side.program import Program
from stretto.side_by_side.signatures import Signature, UncallableError, signature_of

# Each costs compile time. The harness has counters for 1,024.
_MOST_CHANGED, _MOST_CALLERS, _MOST_HELPERS = 200, 60, 120
_NOT_PLANNED = "is beyond the number of functions that one run tries"


@dataclass
class Plan:
    old: Program
    new: Program
    changes: Changes
    types: OwnTypes
    numbers: dict[Key, int] = field(default_factory=dict)
    """Of the functions that both versions have, and that are safe to call."""
    obstacles: dict[Key, str] = field(default_factory=dict)
    hands_on: dict[Key, str] = field(default_factory=dict)
    """For those that make a sealed struct or change one: `result` or `receiver`."""
    words: set[str] = field(default_factory=set)
    """Those of their signatures."""

    @property
    def changed(self) -> list[Item]:
        return [self.new.items[key] for key in self.changes.functions]

    def obstacle_of(self, key: Key) -> str | None:
        return self.obstacles.get(key) or (None if key in self.numbers else _NOT_PLANNED)

    def add(self, functions: Iterable[Item], most: int) -> None:
        end = len(self.numbers) + most
        for item in functions:
            if item.key not in self.numbers and item.key not in self.obstacles and len(self.numbers) < end:
                try:
                    signature = self._checked(item)
                except UncallableError as error:
                    self.obstacles[item.key] = str(error)
                    continue
                self.numbers[item.key] = len(self.numbers)
                self.words |= set(re.findall(r"\w+", " ".join([*signature.types, signature.result])))
                self._note_maker(item, signature)

    def _checked(self, item: Item) -> Signature:
        if (former := self.old.items.get(item.key)) is None:
            raise UncallableError("is new")
        before, after = signature_of(former, self.old, 0), signature_of(item, self.new, 0)
        if effect := self.new.effect_of(item) or self.old.effect_of(former):
            raise UncallableError(effect)
        if (before.gist_of_result, before.changed) != (after.gist_of_result, after.changed):
            raise UncallableError("has another signature than it had")
        return after

    def _note_maker(self, item: Item, signature: Signature) -> None:
        made = outermost_name(signature.made)
        if not signature.made.startswith("&") and self.types.is_sealed(made) and item in self.types.makers(made):
            self.hands_on[item.key] = "result"
        elif (
            0 in signature.changed
            and self.types.is_sealed(owner := item.key.owner)
            and item in self.types.makers(owner)
        ):
            self.hands_on[item.key] = "receiver"


def plan_for(old: Program, new: Program) -> Plan:
    plan = Plan(old, new, changes_between(old, new), OwnTypes(new))
    plan.add(reached := plan.changed, _MOST_CHANGED)
    for item in reached:  # the nearest callers come first
        if len(reached) < _MOST_CHANGED + 4 * _MOST_CALLERS:
            reached += [each for each in new.callers(item) if each not in reached]
    plan.add(reached, _MOST_CALLERS)
    for find in (plan.types.makers, plan.types.observers, plan.types.makers):
        sealed = [each.name for each in plan.types.reached_from(plan.words) if plan.types.is_sealed(each.name)]
        plan.add((each for name in sealed for each in find(name)), _MOST_HELPERS // 3)
    return plan
