"""Which edits are to be made."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from stretto.kernels.offload import Offload
from stretto.kernels.regions.placement import Placement
from stretto.rewrite.stopwatches import Stopwatch

Part = TypeVar("Part")


class Group(NamedTuple):
    """The edits of one rule in one function, which are timed together."""

    file: str
    function: int
    """Its place among the file's functions."""
    rule: str


class Site(NamedTuple):
    group: Group
    offset: int
    """In the original file."""


@dataclass(frozen=True)
class Choice:
    groups: frozenset[Group]
    barred: frozenset[Site] = frozenset()
    offloads: frozenset[Offload] = frozenset()
    regions: frozenset[Placement] = frozenset()
    """They are added once the groups have been chosen."""
    stopwatches: frozenset[Stopwatch] = frozenset()
    """For a build that is only timed."""

    def without(self, groups: Iterable[Group]) -> "Choice":
        return self.within(self.groups - set(groups))

    def within(self, groups: Set[Group]) -> "Choice":
        functions = {group[:2] for group in groups} if self.offloads else set()
        offloads = frozenset(each for each in self.offloads if (each.file, each.function) in functions)
        return Choice(self.groups & groups, frozenset(site for site in self.barred if site.group in groups), offloads)

    @cached_property
    def by_function(self) -> dict[str, dict[int, "Choice"]]:
        """By file first."""
        groups, barred = _by_function(self.groups, lambda own: own), _by_function(self.barred, lambda own: own.group)
        offloads, regions = _by_function(self.offloads, lambda own: own), _by_function(self.regions, lambda own: own)
        stopwatches = _by_function(self.stopwatches, lambda own: own)
        found: dict[str, dict[int, Choice]] = defaultdict(dict)
        for key in [*groups, *regions, *stopwatches]:
            found[key[0]][key[1]] = Choice(groups[key], barred[key], offloads[key], regions[key], stopwatches[key])
        return dict(found)


def _by_function(
    parts: Iterable[Part], place: Callable[[Part], Group | Offload | Placement | Stopwatch]
) -> dict[tuple[str, int], frozenset[Part]]:
    found = defaultdict[tuple[str, int], frozenset[Part]](frozenset)
    for each in parts:
        found[place(each).file, place(each).function] |= {each}
    return found
