"""Finds the edits that build, behave the same and each make the program faster.

It starts from all of them and takes away. That program is usually the fastest to time, and an edit that matters only
once the others are in is seen to matter.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from stretto.engine.rewrite import rules
from stretto.engine.rewrite.draft import Choice, Group, Site
from stretto.engine.rewrite.trials import Failed, Passed
from stretto.engine.units import duration
from stretto.engine.workloads.observed import FunctionKey
from stretto.engine.workloads.records import Speedup
from stretto.engine.workloads.speedup import LEAST_GAIN

Unit = TypeVar("Unit", Group, Site)
# A function with less than this share of the time is tried together with its like.
_WARM_SHARE = 0.1
# An edit that costs this much hides the gains of others, so they are judged again without it.
_MASKING_LOSS = 1.3


@dataclass
class Search:
    sites_of: Callable[[Choice], list[Site]]
    attempt: Callable[[Choice], Passed | Failed]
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
    mismatches: list[str] = field(default_factory=list)
    offered: dict[Site, None] = field(default_factory=dict)

    def run(self, groups: frozenset[Group]) -> None:
        choice = Choice(groups)
        while True:
            proposed = self._proposed(choice)
            passing = self._passing(proposed)
            choice = Choice(choice.groups - (proposed.groups - passing.groups), passing.barred)
            # Without an edit that failed, another rule may find its pattern.
            if not self._proposed(choice).groups <= passing.groups:
                continue
            self.best = passing
            if (harmful := self._prune()) is None:
                return
            choice = choice.without([harmful])

    def _proposed(self, choice: Choice) -> Choice:
        """The groups that do make edits, in functions that run."""
        sites = self.sites_of(choice)
        self.offered |= dict.fromkeys(sites)
        idle = {site.group for site in sites if self.heat.get(site.group[:2], 0) is None}
        self.rejected |= dict.fromkeys(idle, "no workload runs this function, so it could not be checked or timed")
        return Choice(frozenset(site.group for site in sites) - idle, choice.barred)

    def _passing(self, proposed: Choice) -> Choice:
        """By bisection: first over the groups, and then over the edits of each group that fails."""
        barred = proposed.barred
        kept, failing = self._sift(
            [], sorted(proposed.groups, key=_in_rule_order), lambda groups: Choice(frozenset(groups), barred)
        )
        for group, failure in failing.items():
            with_group = frozenset([*kept, group])
            sites = list(
                dict.fromkeys(site for site in self.sites_of(Choice(with_group, barred)) if site.group == group)
            )
            good, bad = self._sift([], sites, _only_these(Choice(with_group, barred), sites))
            for site, each in bad.items():
                self.rejected[site] = each.reason
                if each.behaves_differently and group.rule not in rules.RELAXED:
                    self.mismatches.append(f"{group.rule}: {each.reason}")
            if good:
                kept, barred = [*kept, group], barred | set(bad)
            else:
                self.rejected[group] = failure.reason
        return Choice(frozenset(kept), barred)

    def _sift(
        self, kept: list[Unit], units: list[Unit], choice_of: Callable[[list[Unit]], Choice]
    ) -> tuple[list[Unit], dict[Unit, Failed]]:
        """`kept` with as many of the units as pass with it, and the rest."""
        result = self.attempt(choice_of(kept + units)) if units else None
        if not isinstance(result, Failed):
            return kept + units, {}
        if len(units) == 1:
            return kept, {units[0]: result}
        suspects = [unit for unit in units if (unit.group if isinstance(unit, Site) else unit)[:2] in result.suspects]
        if not 0 < len(suspects) < len(units):
            suspects = units[len(units) // 2 :]
        kept, failing = self._sift(kept, [unit for unit in units if unit not in suspects], choice_of)
        kept, more = self._sift(kept, suspects, choice_of)
        return kept, failing | more

    def _prune(self) -> Group | None:
        """Drops each group that the program is no slower without. Stops at one that hides the others' gains."""
        self.gains.clear()
        self.for_fallback.clear()
        seconds = min(self._passed(self.best).seconds, self._passed(Choice(frozenset())).seconds)
        ordered = sorted(self.best.groups, key=lambda group: (-self._heat_of(group), *_in_rule_order(group)))
        cold = [group for group in ordered if self._heat_of(group) < (LEAST_GAIN - 1) * seconds / 2]
        if cold and isinstance(self.attempt(self.best.without(cold)), Passed):
            self.best = self.best.without(cold)
            for group in cold:
                taken = duration(heat) if (heat := self._heat_of(group)) else "almost no time"
                self.rejected[group] = f"the function takes {taken}, too little for a gain to show"
        hot = [[group] for group in ordered if self._heat_of(group) >= _WARM_SHARE * seconds]
        warm = [group for group in ordered if group in self.best.groups and [group] not in hot]
        hot.sort(key=lambda groups: (-self._heat_of(groups[0]), rules.JUDGING_ORDER.index(groups[0].rule)))
        pending = hot + [warm] * bool(warm)
        while pending:
            groups = pending.pop(0)
            gain = self._gain_from(groups, len(pending))
            if gain is not None and gain.verdict != "faster" and (kernels := self._kernels_over(groups)):
                gain = self._gain_in_fallback(groups, kernels, len(pending)) or gain
            if gain is not None and gain.verdict == "faster" and len(groups) > 1:
                pending[:0] = [groups[len(groups) // 2 :], groups[: len(groups) // 2]]
            elif gain is not None and gain.verdict == "faster":
                self.gains[groups[0]] = gain
                self.rejected.pop(groups[0], None)
            elif gain is not None:
                self.best = self.best.without(groups)
                self.rejected |= dict.fromkeys(groups, _no_gain(gain, groups))
                if len(groups) == 1 and gain.verdict == "slower" and gain.ratio < 1 / _MASKING_LOSS:
                    return groups[0]
        return None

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
        return [group for group in self.best.groups if group.rule in rules.SIMD and group[:2] == groups[0][:2]]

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

    def _heat_of(self, group: Group) -> float:
        """A new signature saves time in the callers, wherever they are, and a kernel in the helpers."""
        seconds = (self.heat_with_callees if group.rule in rules.INLINING else self.heat).get(group[:2])
        return float("inf") if seconds is None or group.rule in rules.CROSSING else seconds


def _in_rule_order(group: Group) -> tuple[str, int, int]:
    return group.file, group.function, rules.NAMES.index(group.rule)


def _only_these(choice: Choice, sites: list[Site]) -> Callable[[list[Site]], Choice]:
    return lambda chosen: Choice(choice.groups, choice.barred | (set(sites) - set(chosen)))


def _no_gain(gain: Speedup, groups: Sequence[Group]) -> str:
    subject = "it" if len(groups) == 1 else "together with other small edits, it"
    figures = f"{gain.ratio:.2f}x, 95% interval {gain.low:.2f} to {gain.high:.2f}"
    effect = "made the program slower" if gain.verdict == "slower" else "gained nothing beyond the noise"
    return f"{subject} {effect} ({figures})"
