"""Takes away each edit that the program is no slower without, and keeps those that show a gain only together."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from stretto.base.units import duration
from stretto.model import rules
from stretto.model.workloads import Speedup
from stretto.rewrite.choice import Choice, Group, Site
from stretto.search.judge import Passed
from stretto.trials.baseline import Failed
from stretto.trials.observed import FunctionKey
from stretto.trials.speedup import LEAST_GAIN

# A function with less than this share of the time is tried together with its like.
_WARM_SHARE = 0.1
# An edit that costs this much hides the gains of others, so they are judged again without it.
_MASKING_LOSS = 1.3
# Half of a smaller gain could not be told from noise.
_DIVISIBLE_GAIN = 1.3
# Fewer may just happen to take equally long.
_MANY_FUNCTIONS = 10
# Further on, a guess at which groups will have been kept is seldom right.
_LOOK_AHEAD = 4


@dataclass(kw_only=True)
class Pruning:
    attempt: Callable[[Choice], Passed | Failed]
    build_ahead: Callable[[Iterable[tuple[Choice, Sequence[Group]]]], None] = lambda _: None
    """Is told the choices that are likely to be attempted next, each with the groups that it leaves out."""
    compare: Callable[[Passed, Passed, int], Speedup]
    """The second against the first, given how many comparisons may still follow."""
    heat: Mapping[FunctionKey, float | None]
    """Seconds in each function before any edit. One that is not listed was not profiled."""
    heat_with_callees: Mapping[FunctionKey, float] = field(default_factory=dict)

    best: Choice = field(default_factory=lambda: Choice(frozenset()))
    """It has passed, so it can be used whenever the search is cut short."""
    rejected: dict[Group | Site, str] = field(default_factory=dict)
    gains: dict[Group, Speedup] = field(default_factory=dict)
    for_fallback: set[Group] = field(default_factory=set)
    """Those that were timed with the function's SIMD kernels taken out."""
    unproven: dict[Group, Speedup] = field(default_factory=dict)
    """Those that were dropped on a timing that showed neither a gain nor a loss."""

    _seconds: float = 0.0

    @property
    def _least_seconds(self) -> float:
        """That a function must take for a gain in it to show."""
        return (LEAST_GAIN - 1) * self._seconds / 2

    @property
    def _timed_groups(self) -> list[Group]:
        return [group for group in self.best.groups if group.rule != rules.UNTIMED]

    def prune(self) -> Group | None:
        """Stops at a group that hides the others' gains."""
        for found in (self.gains, self.for_fallback, self.unproven):
            found.clear()
        self._seconds = min(self._passed(each).seconds for each in (self.best, Choice(frozenset())))
        whole, pending = self.best, self._batches()
        last = None
        while pending:
            self.build_ahead(self._likely_next(pending, are_kept=last is self.best))
            groups, last = pending.pop(0), self.best
            gain = self._gain_from(groups, len(pending))
            if gain is not None and gain.verdict != "faster" and (kernels := self._kernels_over(groups)):
                gain = self._gain_in_fallback(groups, kernels, len(pending)) or gain
            if gain is None:
                continue
            if parts := self._parts_of(groups, gain):
                pending[:0] = parts
            elif gain.verdict == "faster":
                self._keep(groups, gain)
            else:
                self.best = self.best.without(groups)
                self.rejected |= dict.fromkeys(groups, _no_gain(gain, groups))
                self.unproven |= dict.fromkeys(groups if gain.verdict == "inconclusive" else (), gain)
                if len(groups) == 1 and gain.verdict == "slower" and gain.ratio < 1 / _MASKING_LOSS:
                    return groups[0]
        self._restore_what_adds_up(whole)
        self._look_again(whole)
        return None

    def _likely_next(self, pending: list[list[Group]], *, are_kept: bool) -> Iterator[tuple[Choice, list[Group]]]:
        """Groups tend to fare as the last one did, since they come in the order of their rules."""
        for is_each_kept in (are_kept, not are_kept):
            base = self.best
            for groups in pending[:_LOOK_AHEAD]:
                yield base.without(groups), groups
                base = base if is_each_kept else base.without(groups)

    def _batches(self) -> list[list[Group]]:
        """Without those that could not gain enough even together."""
        ordered = sorted(self._timed_groups, key=lambda group: (-self._heat_of(group), *in_rule_order(group)))
        cold = [group for group in ordered if self._is_cold(group)]
        spent = sum(self._heat_by_function(cold))
        unseen = cold if spent < 2 * self._least_seconds else [group for group in cold if not self._heat_of(group)]
        is_chance = self._is_undersampled(ordered) or (unseen is not cold and len(unseen) < len(cold) / 2)
        if unseen and not is_chance and isinstance(self.attempt(self.best.without(unseen)), Passed):
            self.best = self.best.without(unseen)
            for group in unseen:
                taken = duration(heat) if (heat := self._heat_of(group)) else "almost no time"
                self.rejected[group] = f"the function takes {taken}, too little for a gain to show"
        caches = [[each for each in ordered if each.rule == rule and each in self.best.groups] for rule in rules.CACHES]
        ordered = [group for group in ordered if group.rule not in rules.CACHES]
        hot = [group for group in ordered if self._heat_of(group) >= _WARM_SHARE * self._seconds]
        warm = [group for group in ordered[len(hot) :] if group in self.best.groups]
        hot.sort(key=lambda group: (-self._heat_of(group), rules.JUDGING_ORDER.index(group.rule)))
        return list(filter(None, [*caches, *([group] for group in hot), warm]))

    def _is_undersampled(self, groups: list[Group]) -> bool:
        """Functions that got no sample take about as long together as those that got one, as Good and Turing showed."""
        seen = [heat for heat in self._heat_by_function(groups) if heat]
        one_sample = min(seen, default=0.0)
        once = [heat for heat in seen if heat < 1.5 * one_sample]
        return len(once) >= _MANY_FUNCTIONS and sum(once) >= _WARM_SHARE * self._seconds

    def _parts_of(self, groups: list[Group], gain: Speedup) -> list[list[Group]]:
        """None if the timing of the whole says all that can be known."""
        by_rule = [[group for group in groups if group.rule == rule] for rule in rules.JUDGING_ORDER]
        if gain.verdict == "inconclusive" or len(groups) == 1:
            return []
        if len(parts := list(filter(None, by_rule))) > 1:
            return parts
        is_large = gain.ratio > _DIVISIBLE_GAIN or (groups[0].rule in rules.CACHES and gain.verdict == "faster")
        is_divisible = is_large and not all(map(self._is_cold, groups))
        return [groups[len(groups) // 2 :], groups[: len(groups) // 2]] if is_divisible else []

    def _restore_what_adds_up(self, whole: Choice) -> None:
        """Each may gain too little to be seen, or have met with noise."""
        hopeful = [group for group, gain in self.unproven.items() if gain.ratio > 1 and not self._kernels_over([group])]
        if len({id(self.unproven[group]) for group in hopeful}) > 1:
            self._try_again(whole, hopeful)

    def _look_again(self, whole: Choice) -> None:
        """Before a search ends with nothing but "too noisy", what is left of its time goes to the open questions."""
        doubtful = [group for group, gain in self.unproven.items() if gain.may_hide_gain and not self._timed_groups]
        if doubtful and (gain := self._try_again(whole, doubtful)) and gain.verdict != "faster":
            self.unproven |= dict.fromkeys(doubtful, gain)
            self.rejected |= dict.fromkeys(doubtful, _no_gain(gain, doubtful))

    def _try_again(self, whole: Choice, groups: list[Group]) -> Speedup | None:
        more, current = whole.within({*self.best.groups, *groups}), self._passed(self.best)
        if isinstance(trial := self.attempt(more), Failed) or trial is current:
            return None
        if (gain := self.compare(current, trial, 0)).verdict == "faster":
            self.best = more
            self._keep(groups, gain)
        return gain

    def _keep(self, groups: Sequence[Group], gain: Speedup) -> None:
        self.gains |= {groups[0]: gain} if len(groups) == 1 else {}
        for group in groups:
            self.rejected.pop(group, None)
            self.unproven.pop(group, None)

    def _gain_from(self, groups: Sequence[Group], still_to_come: int) -> Speedup | None:
        """None if the others cannot do without them, or if they make no edit any more."""
        without, current = self.attempt(self.best.without(groups)), self._passed(self.best)
        if without is current:
            self.best = self.best.without(groups)
        if isinstance(without, Failed) or without is current:
            return None
        return self.compare(without, current, still_to_come)

    def _kernels_over(self, groups: Sequence[Group]) -> list[Group]:
        """The SIMD edits that have taken over the work which these remove waste from."""
        if len(groups) > 1 or groups[0].rule not in rules.BEFORE_SIMD:
            return []
        return [group for group in self._timed_groups if group.rule in rules.SIMD and group[:2] == groups[0][:2]]

    def _gain_in_fallback(self, groups: Sequence[Group], kernels: list[Group], still_to_come: int) -> Speedup | None:
        """The original loop still runs for small or ragged inputs, so it should be fast too."""
        scalar = self.best.without(kernels)
        without, current = self.attempt(scalar.without(groups)), self.attempt(scalar)
        if isinstance(without, Failed) or isinstance(current, Failed) or without is current:
            return None
        self.for_fallback.update(groups)
        return self.compare(without, current, still_to_come)

    def _passed(self, choice: Choice) -> Passed:
        result = self.attempt(choice)
        assert isinstance(result, Passed)
        return result

    def _is_cold(self, group: Group) -> bool:
        return self._heat_of(group) < self._least_seconds

    def _heat_by_function(self, groups: list[Group]) -> Iterable[float]:
        return {group[:2]: self._heat_of(group) for group in groups}.values()

    def _heat_of(self, group: Group) -> float:
        """A new signature saves time in the callers, wherever they are, and a kernel in the helpers."""
        seconds = (self.heat_with_callees if group.rule in rules.THROUGH_CALLS else self.heat).get(group[:2])
        return float("inf") if seconds is None or group.rule in rules.CROSSING else seconds


def in_rule_order(group: Group) -> tuple[str, int, int]:
    return group.file, group.function, rules.NAMES.index(group.rule)


def _no_gain(gain: Speedup, groups: Sequence[Group]) -> str:
    subject = "it" if len(groups) == 1 else "together with other small edits, it"
    interval = f"95% interval {gain.low:.2f} to {gain.high:.2f}"
    if gain.verdict == "slower":
        return f"{subject} made the program slower ({gain.ratio:.2f}x, {interval})"
    return (
        f"{subject} {'may or may not gain' if gain.may_hide_gain else 'gained nothing beyond the noise'} ({interval})"
    )
