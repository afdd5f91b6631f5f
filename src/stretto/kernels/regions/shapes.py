"""What the workloads have shown of a loop's inputs, and which of that its region relies on and checks."""

from collections.abc import Mapping
from dataclasses import dataclass, field

MOST_SLOTS = 9
# A list of activations has the input too, and a list of sizes both ends.
_SPARE_SLOTS = 2


class UnfixedError(Exception):
    """Its argument has the places of inputs whose counts must be taken as they were seen."""


@dataclass(frozen=True)
class Shapes:
    counts: Mapping[str, frozenset[int]] = field(default_factory=dict)
    """By an input's place, the values of an integer or the lengths of a list, if all of them were small."""
    fixed: frozenset[str] = frozenset()
    """The places whose counts are relied on. At first they are those of the lists whose items differ in size."""
    as_rows: frozenset[object] = frozenset()
    """The sites of the lists that the region makes, and cannot hold as shelves."""

    @property
    def shelf_size(self) -> int:
        """Of those that the region makes. It makes none unless it is given one."""
        return max((max(self.counts[place]) + _SPARE_SLOTS for place in self.fixed), default=0)

    def most(self, place: str) -> int | None:
        return max(self.counts[place]) if place in self.fixed else None

    def steady_count(self, place: str) -> int | None:
        return self.most(place) if len(self.counts.get(place, ())) == 1 else None

    def fix(self, places: set[str]) -> None:
        """Has the loop be read again, if any of them was always the same, and is not yet fixed."""
        if found := {place for place in places - self.fixed if len(self.counts.get(place, ())) == 1}:
            raise UnfixedError(found)


UNSEEN = Shapes()
