"""Decides which functions are tried, and which of their differences count.

Anybody may call an exported function with anything, so any difference in it counts. A private one has only its callers.
If those can all be tried, they decide. If not, it is tried on the arguments that they do not seem to rule out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from stretto.base import clock
from stretto.model.tolerance import Tolerance
from stretto.side_by_side.hunting import Counterexample, Hunt
from stretto.side_by_side.items import Item, Key
from stretto.side_by_side.outcomes import Likeness
from stretto.side_by_side.own_types import variants_of
from stretto.side_by_side.pair import Pair
from stretto.side_by_side.plan import Plan
from stretto.side_by_side.preconditions import Preconditions
from stretto.side_by_side.recording import Log
from stretto.side_by_side.signatures import parameters_of
from stretto.side_by_side.stock import Literals, Stock
from stretto.side_by_side.values import Call, Value

_FEWEST_SEEN, _COMMON, _SAMPLE = 20, 1 / 3, 1200


@dataclass(frozen=True)
class Effort:
    rounds: int
    calls: int
    """In each round."""
    seconds: float
    """For one function, at most."""
    total_seconds: float
    opt_level: int
    recording_seconds: float
    """For each workload."""


@dataclass
class Trial:
    function: Item
    hunt: Hunt
    recorded: int
    found: Counterexample | None
    counts: bool
    """Whether that is a difference which the program's users could meet."""
    assumes: str = ""
    hidden: Counterexample | None = None
    """One in fields that only the type's own methods read."""


class Inquiry:
    def __init__(
        self, plan: Plan, pairs: dict[Key, Pair], effort: Effort, tolerance: Tolerance | None, log: Path
    ) -> None:
        self._plan, self._program, self._pairs, self._effort, self._log = plan, plan.new, pairs, effort, log
        self._likeness = Likeness(self._hidden_fields, tolerance)
        self._end = clock.now() + effort.total_seconds
        self._hints: list[tuple[Pair, Call]] = []
        self._under_callers = Log()
        self.trials: dict[Key, Trial] = {}
        self.obstacle_of = cache(self._obstacle_of)

    def into(self, function: Item) -> list[Trial]:
        """The trials that bear on a changed function: its own, and then those of its callers and its type's methods."""
        found: list[Trial] = []
        for item in (reached := [function]):
            if (trial := self._trial(item)) is not None:
                found.append(trial)
                if trial.counts:
                    return found
                reached += [each for each in self._observers(trial) if each not in reached]
            if trial is None or trial.hunt.is_blind or not self._program.is_exported(item):
                reached += [each for each in self._program.callers(item) if each not in reached]
        for trial in (each for each in found if each.found is not None):
            if self._is_within_reach(trial):
                break
        return found

    def _obstacle_of(self, function: Item) -> str | None:
        key = function.key
        if obstacle := self._plan.obstacle_of(key):
            return obstacle
        if key not in self._pairs:
            return "is in no workload's program"
        return self._pairs[key].obstacle_of(self._plan.numbers[key])

    def _trial(self, function: Item) -> Trial | None:
        if function.key not in self.trials and self.obstacle_of(function) is None and clock.now() < self._end:
            self.trials[function.key] = trial = self._tried(function)
            self._hints += [(self._pairs[function.key], each.call) for each in (trial.found, trial.hidden) if each]
        return self.trials.get(function.key)

    def _tried(self, function: Item) -> Trial:
        pair, effort, is_exported = self._pairs[function.key], self._effort, self._program.is_exported(function)
        hunt, assumes = self._hunt(function), ""
        is_final = is_exported or not self._is_covered(function)
        if is_final and not is_exported:
            known = self._preconditions(function, [pair.log])
            hunt.admits = lambda call, old, new: known.admit(
                call, has_panicked=old.status == "panicked" or new.status != "returned"
            )
            hunt.sorts, assumes = known.wants_sorted, known.in_words
        hunt.log = self._log if is_final and any(each.found for each in self.trials.values()) else None
        found = hunt.on_given(recorded := pair.recorded(hunt.number))
        count = hunt.compared
        # The workloads' output is the same, so the callers make up for a change in most of the real calls.
        if (
            found
            and not is_exported
            and self._has_changed_callers(function)
            and hunt.share_that_differs(recorded) > 0.5
        ):
            is_final = False
        found = found or hunt.on_made_up(effort.rounds, effort.calls, effort.seconds)
        self._under_callers.take(self._log)
        hidden = None if found else next(self._hidden_differences(hunt), None)
        return Trial(function, hunt, count, found and hunt.shrunk(found), bool(found) and is_final, assumes, hidden)

    def _hunt(self, function: Item) -> Hunt:
        pair, number, plan = self._pairs[function.key], self._plan.numbers[function.key], self._plan
        hints = Stock(pair.shapes)
        for call in (call for source, call in self._hints if source is pair):
            hints.add(call.fields, pair.shapes.parameters[call.number])
            if call.number in pair.shapes.makes:
                hints.values[pair.shapes.makes[call.number]] = [call]
        materials = pair.materials(
            Literals(self._code_around(function)), hints, is_tame=self._likeness.tolerance is not None
        )
        return Hunt(number, pair.old, pair.new, materials, self._likeness, f"{function.title} {len(plan.numbers)}")

    def _code_around(self, function: Item) -> Iterator[Item]:
        """In both versions: it, the changed functions that it may call, and their constants."""
        for program in (self._plan.old, self._program):
            for item in (reached := [program.items[function.key]]):
                reached += [each for each in program.callees(item) if each not in reached]
            for item in (each for each in reached if each.key in self._plan.changes.offsets or each in reached[:6]):
                yield item
                yield from (each for word in sorted(item.words) for each in program.named(word, "const", "static"))

    def _is_covered(self, function: Item) -> bool:
        """Whether every way to it from outside leads through a function that can be tried."""
        program = self._program
        for item in (reached := [function]):
            is_open = program.is_exported(item) or item.key.trait or (item.is_pub and not item.file.is_library)
            if is_open or not program.callers(item):
                return False
            reached += [
                each for each in program.callers(item) if each not in reached and self.obstacle_of(each) is not None
            ]
        return True

    def _has_changed_callers(self, function: Item) -> bool:
        return any(each.key in self._plan.changes.offsets for each in self._program.callers(function))

    def _preconditions(self, function: Item, logs: list[Log]) -> Preconditions:
        names = [name for name, _ in parameters_of(function)]
        return Preconditions(function, self._program, names, self._seen(function, logs))

    def _seen(self, function: Item, logs: list[Log]) -> list[list[Value]]:
        return [each.arguments for log in logs for each in log.calls.get(self._plan.numbers[function.key], ())]

    def _is_within_reach(self, trial: Trial) -> bool:
        """Its callers showed nothing. It still counts if it differs on arguments just like those that they gave it."""
        function, effort = trial.function, self._effort
        logs = [self._pairs[function.key].log, self._under_callers]
        if len(self._seen(function, logs)) < _FEWEST_SEEN:
            return False
        known, hunt = self._preconditions(function, logs), self._hunt(function)
        hunt.admits = lambda call, old, _: old.status == "returned" and known.is_familiar(call)
        found = hunt.on_given(self._pairs[function.key].recorded(hunt.number))
        if found and self._has_changed_callers(function):  # they make up for it
            return False
        # Had it been common among such arguments, the callers would have met it, unless they rule it out.
        if not found and (rare := hunt.on_made_up(effort.rounds, effort.calls, effort.seconds)):
            familiar = list(filter(known.is_familiar, hunt.made_up(_SAMPLE)))
            found = rare if len(familiar) >= _FEWEST_SEEN and hunt.share_that_differs(familiar) < _COMMON else None
        if found:
            trial.found, trial.counts = hunt.shrunk(found), True
        return trial.counts

    def _hidden_fields(self, name: str) -> frozenset[str]:
        types = self._plan.types
        if name in self._plan.changes.redefined and types.is_sealed(name):
            structs = self._program.named(name, "struct")
            return frozenset(field for each in structs for field, _ in variants_of(each)[0][1])
        return types.hidden_fields(name)

    def _hidden_differences(self, hunt: Hunt) -> Iterator[Counterexample]:
        seeing_all = replace(hunt.likeness, hidden=lambda _: frozenset())
        for call, old, new in sorted(hunt.agreed, key=lambda each: len(each[1].text)):
            if hunt.likeness.agree(call, old, new) and not seeing_all.agree(call, old, new):
                yield Counterexample(call, old, new)

    def _observers(self, trial: Trial) -> list[Item]:
        if trial.hidden is None:
            return []
        held = self._plan.types.reached_from(trial.function.words | {trial.function.key.owner})
        return [
            each
            for item in held
            if self._plan.types.is_sealed(item.name)
            for each in self._plan.types.observers(item.name)
        ]
