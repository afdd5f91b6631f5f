"""`--tune` from end to end, in a copy: the search, and a last timing of the very files that would be applied."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, cast

from stretto.engine import cancellation, progress
from stretto.engine.cargo.build import BuildError
from stretto.engine.cargo.jobs import Builder
from stretto.engine.cargo.profile_plan import ProfilePlan, plan_tuned
from stretto.engine.cargo.profiles import CARGO_DEFAULTS, ProfileKeys
from stretto.engine.errors import StrettoError
from stretto.engine.files import Contents
from stretto.engine.project.changes import Change, contents_after
from stretto.engine.project.config import WorkloadConfig
from stretto.engine.tune import account
from stretto.engine.tune.candidates import Candidate, Space
from stretto.engine.tune.entrants import Entrants
from stretto.engine.tune.flags import FlagChoices
from stretto.engine.tune.records import Outcome, Tune
from stretto.engine.tune.search import Search
from stretto.engine.workloads import timing
from stretto.engine.workloads.baseline import Baseline, DivergedError
from stretto.engine.workloads.plan import NothingToRunError
from stretto.engine.workloads.rig import Rig
from stretto.engine.workloads.speedup import LEAST_GAIN

if TYPE_CHECKING:
    from stretto.engine.rewrite.stage import Rewriting

# Without a budget it takes this long, or the time of this many runs or builds if that is longer.
_USUAL_SECONDS, _USUAL_RUNS, _USUAL_BUILDS = 75, 100, 25
_CONFIRMING_SHARE = 0.3
# Settings gain a few percent, which takes many more rounds to see than a rewrite's gain does.
_MOST_ROUNDS = 150
_FEWEST_CLOSE_ROUNDS, _CLOSE_RUNS = 15, 3
_WORTHWHILE_GAIN = 1.1


@dataclass(frozen=True)
class Brief:
    cpu_levels: Sequence[str]
    """Empty for a portable build."""
    allows_pgo: bool
    deadline: float | None
    """On the monotonic clock."""


class Tuning:
    def __init__(self, rig: Rig, plan: ProfilePlan, brief: Brief, record: Tune) -> None:
        self._rig, self._plan, self._brief, self.record = rig, plan, brief, record
        self.keys: ProfileKeys | None = None
        """The winner's, if there is one."""
        self.changes: list[Change] = []
        """To the files of `.cargo`."""
        self.keeps_own_profile = False
        """If there is no winner."""
        self.warnings: list[str] = []
        self._baseline: Baseline | None = None
        self._sources: Contents = {}

    def examine(self, workloads: list[WorkloadConfig], *, insists_on_profile: bool) -> None:
        """Build and run the program as it is. Its own profile is the one to beat, unless the user named another."""
        with progress.stage("Running the program as it is"), self._within_budget():
            try:
                baseline = self._run_original(workloads, keeps_own_profile=not insists_on_profile)
            except NothingToRunError as error:
                self._conclude("nothing_to_run", f"there is nothing to run: {error}")
                return
            self._baseline = baseline
            self.warnings += baseline.warnings + baseline.idle_warnings

    def follow(self, rewriting: "Rewriting") -> None:
        """Go on from a search for rewrites, with its runs of the original."""
        self._baseline, self.keeps_own_profile = rewriting.baseline, rewriting.keeps_own_profile
        self._sources = contents_after(rewriting.changes)
        if (outcome := rewriting.record.outcome) in ("nothing_to_run", "timed_out", "too_much_output"):
            self._conclude(cast(Outcome, outcome), rewriting.record.reason)

    def run(self, builder: Builder) -> None:
        if (baseline := self._baseline) is None:
            return
        self.record.workloads = list(baseline.results.values())
        if baseline.why_not_timed is not None:
            self._conclude(*baseline.why_not_timed)
            return
        flags = FlagChoices(self._rig, self._brief.cpu_levels, self.warnings, allows_pgo=self._brief.allows_pgo)
        free_keys = tuple(key for key in CARGO_DEFAULTS if key not in self._plan.overridden)
        space = Space(free_keys, flags.cpu_levels)
        keys = self._plan.present | ({} if self.keeps_own_profile else self._plan.keys)
        start, self.changes = flags.as_found(space.candidate(keys))
        self._rig.sandbox.edit({**self._untuned(self.keeps_own_profile), **contents_after(self.changes)})
        try:
            with self._within_budget():
                self._search(Entrants(baseline, start, flags.config, builder), space, flags)
        except DivergedError as error:
            mend = "Seed what is random, or list what may vary under `ignore`"
            self._conclude("varying", f"the output varies: {error}. {mend}")

    def _untuned(self, keeps_own_profile: bool) -> Contents:
        return {**self._sources, **({} if keeps_own_profile else {self._plan.manifest: self._plan.after.encode()})}

    @contextmanager
    def _within_budget(self) -> Iterator[None]:
        began = time.monotonic()
        with cancellation.until(self._brief.deadline):
            yield
        self.record.seconds += time.monotonic() - began

    def _run_original(self, workloads: list[WorkloadConfig], *, keeps_own_profile: bool) -> Baseline:
        contents = self._untuned(keeps_own_profile)
        try:
            self._rig.plan(workloads, contents)
            baseline = Baseline(self._rig, self._rig.build(contents))
        except BuildError as error:
            if keeps_own_profile:  # the new one may repair it, as it does Batuta's
                return self._run_original(workloads, keeps_own_profile=False)
            self._conclude("does_not_build", "the project does not build")
            raise error.for_user() from error
        self.keeps_own_profile = keeps_own_profile and bool(baseline.timed)
        return baseline

    def _search(self, entrants: Entrants, space: Space, flags: FlagChoices) -> None:
        began, deadline, start = time.monotonic(), self._brief.deadline, entrants.start
        with progress.stage("Building it from nothing"):
            entrants.enter([start], deadline or math.inf)
        cancellation.check()
        if start in entrants.failed:
            self._conclude("does_not_build", f"in an empty target folder, {entrants.failed[start]}")
            return
        build_seconds, run_seconds = entrants.seconds_per_build, entrants.time(start) or 0
        end = deadline or began + max(_USUAL_SECONDS, _USUAL_RUNS * run_seconds, _USUAL_BUILDS * build_seconds)
        least = 2 * build_seconds + 4 * timing.FEWEST_ROUNDS * run_seconds
        reserve = max(least, _CONFIRMING_SHARE * (end - began))
        search, chosen = Search(entrants, end - reserve, is_firm=deadline is not None), start
        try:
            guided = partial(flags.guided, entrants) if flags.profdata else None
            is_complete = search.run(space.presets(self._plan.present), space.neighbours, guided)
            if (winner := search.leaders[0]) != start:
                end = deadline or max(end, time.monotonic() + reserve)
                with progress.stage("Timing the winner afresh"):
                    chosen = winner if self._confirm(entrants, winner, flags, end) else start
            elif search.has_finished_a_race or is_complete:
                self._conclude("no_gain", "no other settings were faster")
            if search.has_finished_a_race and not is_complete:
                self.warnings.append("The budget ran out before every setting had been tried. Raise --budget.")
        finally:
            self.record.candidates = account.candidates_of(entrants, search, chosen)

    def _confirm(self, entrants: Entrants, winner: Candidate, flags: FlagChoices, end: float) -> bool:
        """It won by timings that had luck in them, and was built from variables, where the user will have files."""
        baseline = entrants.baseline
        try:
            changes = flags.changes_for(winner)
            manifest = {self._plan.manifest: plan_tuned(self._plan, winner.keys).after.encode()}
            shipped = self._rig.build({**self._sources, **manifest, **contents_after(changes)})
            baseline.time(shipped, [each for each in baseline.behaviours if each not in baseline.timed])
        except (BuildError, DivergedError, StrettoError) as error:
            problem = error.headline if isinstance(error, BuildError) else str(error).rstrip(".")
            self._conclude("no_gain", f"the fastest settings do not work once they are written down: {problem}")
            return False
        before, seconds = entrants.built[entrants.start].build, 0.9 * (end - time.monotonic())
        fewest = timing.FEWEST_ROUNDS * (1 if self._brief.deadline else 2)
        total, each_workload = timing.measure(baseline, before, shipped, fewest, seconds, _MOST_ROUNDS)
        may_hide_a_gain = total.ratio > LEAST_GAIN or total.high > _WORTHWHILE_GAIN
        if total.verdict == "inconclusive" and may_hide_a_gain and not self._brief.deadline:
            # The second timing stands alone, so no luck is carried over.
            rounds = max(total.rounds // 2, _FEWEST_CLOSE_ROUNDS)
            total, each_workload = timing.measure(baseline, before, shipped, rounds, 0, rounds, least_of=_CLOSE_RUNS)
        self.record.speedup = total
        if (shortfall := timing.shortfall(total, each_workload)) is not None:
            self._conclude("no_gain", f"timed afresh, the fastest settings {shortfall}")
            return False
        self.keys, self.changes = winner.keys, changes
        self._conclude("tuned", f"timed afresh, the program is faster with {winner.name}")
        return True

    def _conclude(self, outcome: Outcome, reason: str) -> None:
        self.record.outcome, self.record.reason = outcome, reason
