"""The search picks by timings that have luck in them, some from the cache. So its result is judged afresh."""

from dataclasses import dataclass, replace
from functools import partial

from stretto.base import clock
from stretto.base.units import counted
from stretto.model import rules
from stretto.model.changes import Change
from stretto.model.rewrite import Rewrite
from stretto.model.workloads import Speedup
from stretto.rewrite.choice import Choice
from stretto.search.bisection import Search
from stretto.search.judge import Judge, Passed
from stretto.search.settings import SearchSettings
from stretto.search.sources import Sources
from stretto.side_by_side.judging import QUICK, compare_functions
from stretto.trials import timing
from stretto.trials.baseline import Baseline, Failed
from stretto.trials.original import Original
from stretto.trials.workloads import Workload

_FINAL_ROUNDS, _FINAL_SECONDS = 5, 20


@dataclass(frozen=True)
class Kept:
    """Edits that have been confirmed, for a later stage to build on."""

    choice: Choice
    trial: Passed
    baseline: Baseline
    """With the tolerance that these edits need."""
    changes: list[Change]


def drop_differing(original: Original, sources: Sources, search: Search, settings: SearchSettings) -> None:
    """Takes from the search's best edits those with which a function differs on arguments beyond the workloads."""
    while made := sources.sites(choice := search.best)[0]:
        version = original.edited(f"{counted(len(made), 'edit')}, side by side", sources.contents(choice))
        tolerance = settings.tolerance_for(sources.relaxed_kernels(choice))
        # The last timing needs most of what is left of a budget.
        share = max(1, (settings.deadline - clock.now()) / 4) if settings.deadline else QUICK.total_seconds
        effort = replace(QUICK, total_seconds=min(share, QUICK.total_seconds))
        work = partial(
            compare_functions, sources.testbed, original.version.contents, version.contents, effort, tolerance
        )
        if not (beyond := original.trials.afresh("compare", version.name, [], work)).differences:
            return
        differing = {
            (each.file, each.function.rpartition("::")[2]): each.detail
            for each in beyond.functions
            if each.status == "differs"
        }
        blamed = {
            group: detail
            for group in choice.groups
            if (detail := differing.get((group.file, sources.item(group[:2]).name)))
        }
        # An edit may change other functions than its own, such as their calls of it.
        blamed = blamed or dict.fromkeys(choice.groups, beyond.differences[0].summary)
        for group, detail in sorted(blamed.items()):
            search.rejected[group] = f"with the edits to its function, {detail}"
            search.mismatches += [f"{group.rule}: {detail}"] * (group.rule not in rules.RELAXED)
        search.best = choice.without(blamed)
        search.settle()


def confirm(
    original: Original, sources: Sources, choice: Choice, settings: SearchSettings, record: Rewrite
) -> tuple[Rewrite, Kept | None]:
    if isinstance(kept := checked_afresh(original, sources, choice, settings), Failed):
        return record.concluded("no_gain", f"checked afresh, the best edits do not pass, as {kept.reason}"), None
    total, each_workload = timed_afresh(original, kept, settings.deadline)
    record = replace(record, speedup=total)
    if (shortfall := timing.shortfall(total, each_workload, has_budget=settings.deadline is not None)) is not None:
        return record.concluded(shortfall[0], f"timed afresh, the best edits {shortfall[1]}"), None
    return with_kept(record, kept), kept


def checked_afresh(original: Original, sources: Sources, choice: Choice, settings: SearchSettings) -> Kept | Failed:
    judge = Judge(original, sources, settings.tolerance_for(sources.relaxed_kernels(choice)), uses_cache=False)
    if isinstance(trial := judge.in_every_build(choice), Failed):
        return trial
    changes = [Change(path, sources.originals.get(path), after) for path, after in sources.contents(choice).items()]
    return Kept(choice, trial, judge.baseline, changes)


def timed_afresh(original: Original, kept: Kept, deadline: float | None) -> tuple[Speedup, dict[Workload, Speedup]]:
    baseline, trial = kept.baseline, kept.trial
    round_seconds = baseline.seconds + 2 * trial.seconds
    left = deadline - clock.now() if deadline else float("inf")
    # A small gain needs more rounds to be seen.
    extra = 0 if baseline.seconds > 1.5 * trial.seconds else min(2 * _FINAL_ROUNDS, _FINAL_SECONDS / round_seconds)
    rounds = max(timing.FEWEST_ROUNDS, int(min(max(_FINAL_ROUNDS, extra), 0.8 * left / round_seconds)))
    return original.trials.afresh(
        "time",
        trial.version.name,
        [original.version, trial.version],
        lambda: timing.measure(baseline, baseline.build, trial.build, rounds, min(2.0, left / 2)),
    )


def with_kept(record: Rewrite, kept: Kept) -> Rewrite:
    tolerance = kept.baseline.tolerance
    sameness = "the same, within the tolerance," if tolerance else "the same"
    reason = f"the result behaves {sameness} on every workload that could be compared, and is faster"
    return replace(
        record.concluded("rewritten", reason),
        tolerance=tolerance,
        largest_error=kept.baseline.largest_error(kept.trial.build) if tolerance else None,
    )
