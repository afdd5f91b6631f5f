"""Which of the changed code ran."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from stretto.model.beyond import ChangedLines
from stretto.rust.syntax import Positions
from stretto.side_by_side.items import Item, Key
from stretto.side_by_side.plan import Plan
from stretto.trials.observed import Stretch


@dataclass(frozen=True)
class Reach:
    plan: Plan
    stretches: dict[Key, list[tuple[Stretch, int]]]
    by_workloads: set[int]
    by_inputs: set[int]
    """The marks that each passed."""
    called: Collection[Key]

    def _has_reached(self, key: Key) -> bool:
        item, marks = self.plan.new.items[key], self.by_workloads | self.by_inputs
        offsets = self.plan.changes.offsets.get(key) or [item.node.start_byte]
        return any(self._has_run(item, offset, marks, self.called) for offset in offsets)

    def unreached(self) -> list[str]:
        changes = self.plan.changes
        functions = [self.plan.new.items[key].title for key in changes.offsets if not self._has_reached(key)]
        others = [name for name, users in changes.users.items() if not any(self._was_entered(key) for key in users)]
        return [*functions, *others, *(item.title for item in changes.unseen)]

    def lines(self, name_of: Callable[[Path], str]) -> list[ChangedLines]:
        """A line has run if all that changed in it has."""
        by_line: dict[Path, dict[int, list[tuple[Item, int]]]] = defaultdict(lambda: defaultdict(list))
        for key, offsets in self.plan.changes.offsets.items():
            positions = Positions((item := self.plan.new.items[key]).file.source)
            for offset in offsets:
                by_line[key.path][positions.line_of(offset)].append((item, offset))
        found, marks = [], self.by_workloads | self.by_inputs
        for path, lines in by_line.items():
            found.append(own := ChangedLines(name_of(path)))
            for line, places in sorted(lines.items()):
                if all(self._has_run(*each, self.by_workloads, ()) for each in places):
                    own.by_workloads.append(line)
                else:
                    (
                        own.by_inputs
                        if all(self._has_run(*each, marks, self.called) for each in places)
                        else own.not_run
                    ).append(line)
        return found

    def _was_entered(self, key: Key) -> bool:
        item = self.plan.new.items[key]
        return self._has_run(item, item.node.start_byte, self.by_workloads | self.by_inputs, self.called)

    def _has_run(self, item: Item, offset: int, marks: set[int], called: Collection[Key]) -> bool:
        """A `const fn` can have no marks, and is taken to run when its callers do."""
        if not (own := self.stretches.get(item.key)):
            callers = (self.stretches.get(each.key) for each in self.plan.new.callers(item))
            return item.key in called or any(each and each[0][1] in marks for each in callers)
        return own[0][1] in marks and all(mark in marks for each, mark in own if each.start <= offset < each.end)
