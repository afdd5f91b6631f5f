"""The search for the edits that are worth keeping, within its time."""

from collections.abc import Callable
from dataclasses import replace

from stretto.base import cancellation, clock, progress
from stretto.model.rewrite import Rewrite
from stretto.model.workloads import Speedup
from stretto.rewrite.choice import Site
from stretto.search import explanation
from stretto.search.bisection import Search
from stretto.search.confirmation import confirm, drop_differing
from stretto.search.judge import Judge, Passed
from stretto.search.rewritten import Rewritten
from stretto.search.settings import SearchSettings
from stretto.search.survey import Survey
from stretto.trials import timing
from stretto.trials.baseline import Baseline, DivergedError, Failed
from stretto.trials.original import Original

# Without a budget the search ends this long after the first build began, or after the time of this many runs or builds
# if that is later. With the last timing, a small crate with a workload of a second then takes under two minutes.
_USUAL_SECONDS, _USUAL_RUNS, _USUAL_BUILDS = 85, 65, 20
# Benchmarks come between the first build and the search, and may have taken all of that.
_LEAST_SHARE = 0.5
_SIDE_BY_SIDE_SECONDS = 2
_OUT_OF_BUDGET = "the budget ran out before {}. Raise --budget"


def end_of_search(baseline: Baseline, build_seconds: float, started: float, deadline: float | None) -> float:
    if deadline:  # the last check and timing need their share: nothing is kept without them
        return deadline - 3.3 * timing.FEWEST_ROUNDS * baseline.seconds - 3 * build_seconds - _SIDE_BY_SIDE_SECONDS
    usual = max(_USUAL_SECONDS, _USUAL_RUNS * baseline.seconds, _USUAL_BUILDS * build_seconds)
    return max(started + usual, clock.now() + _LEAST_SHARE * usual)


def search_edits(
    original: Original, survey: Survey, settings: SearchSettings, record: Rewrite, end: float
) -> Rewritten:
    sources, offer, trials = survey.sources, survey.offer, original.trials

    def seconds_left() -> float:
        """A search without a budget that is taken up again ends where an unbroken one would have."""
        return end - clock.now() - (0 if settings.deadline else trials.recalled_seconds)

    search = _new_search(original, survey, settings, seconds_left)
    record = record.concluded("out_of_budget", _OUT_OF_BUDGET.format("any edit had been checked and timed"))
    is_complete, made, kept = False, list[Site](), None
    try:
        with progress.search("Trying rewrites", seconds_left), cancellation.unless(lambda: seconds_left() < 0):
            search.run(offer.everything.groups)
            is_complete = not offer.unread
        with progress.stage("Timing the result"), cancellation.until(settings.deadline):
            search.settle()
            drop_differing(original, sources, search, settings)
            if made := sources.sites(search.best)[0]:
                record, kept = confirm(original, sources, search.best, settings, record)
            elif is_complete:
                has_budget = settings.deadline is not None
                record = record.concluded(*explanation.why_nothing_is_kept(search, has_budget=has_budget))
    except DivergedError as error:
        record = record.concluded(*error.conclusion)
    is_refuted = bool(made) and record.outcome in ("no_gain", "too_noisy", "varying")
    trials.forget(lambda result: is_refuted or _may_be_bad_luck(result))
    if record.outcome == "no_gain" and not is_complete:
        record = record.concluded("out_of_budget", _OUT_OF_BUDGET.format("the edits had been told apart"))
    warnings = explanation.warnings_of(sources, search, offer.unread)
    if record.verified and not is_complete and not offer.unread:
        advice = "Raise --budget" if settings.deadline else "A --budget of some minutes would tell them apart"
        warnings.append(f"The search's time ran out, so some kept edits were timed only together. {advice}.")
    edits = explanation.edits_of(sources, search, made, offer.declined, record)
    warnings += explanation.passed_over(survey.hot_spots(), edits) if is_complete else []
    found = Rewritten(
        replace(record, edits=edits), original, kept, warnings, keeps_own_profile=original.has_own_profile
    )
    return replace(found, exhausted=sources) if found.is_conclusive and not offer.unread else found


def _may_be_bad_luck(result: object) -> bool:
    """A timing that settled nothing, a run that failed or was too slow, or a check that found a build broken."""
    return isinstance(result, Failed | tuple) or (isinstance(result, Speedup) and result.may_hide_gain)


def _new_search(
    original: Original, survey: Survey, settings: SearchSettings, seconds_left: Callable[[], float]
) -> Search:
    sources, profile = survey.sources, survey.profile
    judge = Judge(original, sources, settings.tolerance_for(sources.relaxed_kernels(survey.offer.everything)))

    def compare(before: Passed, after: Passed, still_to_come: int) -> Speedup:
        share = seconds_left() / (still_to_come + 1) - profile.build_seconds
        allowed = min(share, max(3.0, 24 * after.seconds))
        return original.trials.recalled(
            "time",
            before.version.name,
            [before.version, after.version],
            lambda: timing.screen(judge.baseline, before.build, after.build, allowed),
        )

    return Search(
        sites_of=lambda choice: sources.sites(choice)[0],
        has_run=lambda site: survey.coverage.has_run(site.group[:2], site.offset),
        attempt=judge,
        attempt_fully=judge.in_every_build,
        vets_first=settings.deadline is not None,
        build_ahead=judge.build_ahead,
        compare=compare,
        heat=profile.functions,
        heat_with_callees=sources.with_callees(profile.functions),
    )
