"""`--tune` from end to end, in a copy: the search, and a last timing of the very files that would be applied."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from stretto.base import cancellation, clock, progress
from stretto.base.errors import StrettoError
from stretto.base.files import Contents
from stretto.cargo.build import BuildError
from stretto.cargo.profile_plan import ProfilePlan, plan_tuned, present_keys
from stretto.model.changes import Change, contents_after
from stretto.model.profiles import CARGO_DEFAULTS, ProfileKeys
from stretto.model.reports import Report
from stretto.model.tune import Outcome, Tune
from stretto.model.workloads import WORTHWHILE_GAIN, Speedup
from stretto.trials import timing
from stretto.trials.baseline import Baseline, DivergedError
from stretto.trials.original import Original
from stretto.trials.speedup import LEAST_GAIN
from stretto.trials.testbed import Build
from stretto.trials.versions import Version
from stretto.trials.workloads import Workload
from stretto.tune import explanation
from stretto.tune.builds import CandidateBuilds
from stretto.tune.candidates import Candidate, Space
from stretto.tune.flags import FlagChoices
from stretto.tune.search import Raced, Search

# Without a budget it takes this long, or the time of this many runs or builds if that is longer.
_USUAL_SECONDS, _USUAL_RUNS, _USUAL_BUILDS = 75, 100, 25
_CONFIRMING_SHARE = 0.3
# Settings gain a few percent, which takes many more rounds to see than a rewrite's gain does.
_MOST_ROUNDS = 150
_FEWEST_CLOSE_ROUNDS, _CLOSE_RUNS = 15, 3


@dataclass(frozen=True)
class TuneSettings:
    cpu_levels: Sequence[str]
    """Empty for a portable build."""
    allows_pgo: bool
    deadline: float | None
    """On the budgets' clock."""


@dataclass(frozen=True)
class Tuning:
    record: Tune = field(default_factory=Tune)
    keys: ProfileKeys | None = None
    """The winner's, if there is one."""
    changes: list[Change] = field(default_factory=list)
    """To the files of `.cargo`."""
    warnings: list[str] = field(default_factory=list)
    keeps_own_profile: bool = False
    """If there is no winner."""

    def added_to(self, report: Report) -> Report:
        failure = [] if self.record.outcome in ("tuned", "no_gain") else [f"Nothing was tuned: {self.record.reason}."]
        return replace(report.warned(self.warnings + failure), tune=self.record)

    def concluded(self, outcome: Outcome, reason: str) -> "Tuning":
        return replace(self, record=replace(self.record, outcome=outcome, reason=reason))


def tune_settings(
    original: Original, baseline: Baseline, edited: Contents, plan: ProfilePlan, settings: TuneSettings
) -> Tuning:
    """`edited` are the sources as rewriting leaves them, and `baseline` has the tolerance that they need."""
    began, tuning = clock.now(), Tuning(Tune(workloads=list(baseline.results.values())))
    if baseline.why_not_timed is not None:
        return tuning.concluded(*baseline.why_not_timed)
    flags = FlagChoices(baseline.testbed, settings.cpu_levels, allows_pgo=settings.allows_pgo)
    present = present_keys(plan.root)
    space = Space(tuple(key for key in CARGO_DEFAULTS if key not in plan.overridden), flags.cpu_levels)
    start, changes = flags.as_found(space.candidate(present | ({} if original.has_own_profile else plan.keys)))
    untuned = {**original.version.contents, **edited, **contents_after(changes)}
    builds = CandidateBuilds(original.trials, baseline, untuned, start, flags.config)
    tuning = replace(tuning, changes=changes)
    search, chosen = None, start
    try:
        with cancellation.until(settings.deadline):
            with progress.stage("Building it from nothing"):
                builds.enter([start])
            if start in builds.failed:
                return tuning.concluded("does_not_build", f"in an empty target folder, {builds.failed[start]}")
            end, reserve = _end_and_reserve(builds, began, settings.deadline)
            search = Search(builds, end - reserve, is_firm=settings.deadline is not None)
            guided = partial(flags.guided, builds) if flags.profdata else None
            is_complete = search.run(space.presets(present), space.neighbours, guided)
            if (winner := search.leaders[0]) != start:
                end = settings.deadline or max(end, clock.now() + reserve)
                with progress.stage("Timing the winner afresh"):
                    tuning = _confirmed(tuning, builds, winner, edited, plan, flags, end, bool(settings.deadline))
                chosen = start if tuning.keys is None else winner
            elif is_complete:
                tuning = tuning.concluded("no_gain", "no other settings were faster")
            elif search.has_finished_a_race:
                reason = "the budget ran out, with no faster settings so far. Raise --budget"
                tuning = tuning.concluded("out_of_budget", reason)
            if chosen != start and not is_complete:
                tuning = replace(
                    tuning, warnings=["The budget ran out before every setting had been tried. Raise --budget."]
                )
    except DivergedError as error:
        tuning = tuning.concluded(*error.conclusion)
    if tuning.keys is None:  # the races were not borne out, or found nothing, and another run may do better
        original.trials.forget(lambda result: isinstance(result, Raced))
    tried = explanation.candidates_of(builds, search, chosen) if search else []
    record = replace(tuning.record, candidates=tried, seconds=clock.now() - began)
    return replace(tuning, record=record, warnings=flags.warnings + tuning.warnings + flags.price_of(chosen))


def _end_and_reserve(builds: CandidateBuilds, began: float, deadline: float | None) -> tuple[float, float]:
    """The reserve is the time that the winner's confirmation needs."""
    build_seconds, run_seconds = builds.seconds_per_build, builds.time(builds.start) or 0
    end = deadline or began + max(_USUAL_SECONDS, _USUAL_RUNS * run_seconds, _USUAL_BUILDS * build_seconds)
    least = 2 * build_seconds + 4 * timing.FEWEST_ROUNDS * run_seconds
    return end, max(least, _CONFIRMING_SHARE * (end - began))


def _confirmed(
    tuning: Tuning,
    builds: CandidateBuilds,
    winner: Candidate,
    edited: Contents,
    plan: ProfilePlan,
    flags: FlagChoices,
    end: float,
    has_budget: bool,
) -> Tuning:
    """It won by timings that had luck in them, and was built from variables, where the user will have files."""
    baseline, trials = builds.baseline, builds.trials
    try:
        changes, manifest = flags.changes_for(winner), plan_tuned(plan, winner.keys).after.encode()
        version = Version(f"{winner.name}, afresh", {**edited, plan.manifest: manifest, **contents_after(changes)})
        if isinstance(shipped := trials.build_afresh(version), BuildError):
            raise shipped
        baseline.time(shipped, [each for each in baseline.behaviours if each not in baseline.timed])
    except (BuildError, DivergedError, StrettoError) as error:
        problem = error.headline if isinstance(error, BuildError) else str(error).rstrip(".")
        return tuning.concluded("no_gain", f"the fastest settings do not work once they are written down: {problem}")
    timed = partial(_timed, baseline, builds.built[builds.start].build, shipped, 0.9 * (end - clock.now()), has_budget)
    total, each_workload = trials.afresh("time", version.name, [version], timed)
    tuning = replace(tuning, record=replace(tuning.record, speedup=total))
    if (shortfall := timing.shortfall(total, each_workload, has_budget=has_budget)) is not None:
        return tuning.concluded(shortfall[0], f"timed afresh, the fastest settings {shortfall[1]}")
    tuning = tuning.concluded("tuned", f"timed afresh, the program is faster with {winner.name}")
    return replace(tuning, keys=winner.keys, changes=changes)


def _timed(
    baseline: Baseline, before: Build, after: Build, seconds: float, has_budget: bool
) -> tuple[Speedup, dict[Workload, Speedup]]:
    fewest = timing.FEWEST_ROUNDS * (1 if has_budget else 2)
    total, each_workload = timing.measure(baseline, before, after, fewest, seconds, _MOST_ROUNDS)
    may_hide_a_gain = total.ratio > LEAST_GAIN or total.high > WORTHWHILE_GAIN
    if total.verdict != "inconclusive" or not may_hide_a_gain or has_budget:
        return total, each_workload
    # The second timing stands alone, so no luck is carried over.
    rounds = max(total.rounds // 2, _FEWEST_CLOSE_ROUNDS)
    return timing.measure(baseline, before, after, rounds, 0, rounds, least_of=_CLOSE_RUNS)
