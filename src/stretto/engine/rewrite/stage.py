"""`--rewrite` from end to end, in a copy: baseline, profile, search, and a last timing on fresh runs."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from stretto._version import __version__
from stretto.engine import cancellation, progress
from stretto.engine.cargo.build import BuildError
from stretto.engine.cargo.profile_plan import ProfilePlan
from stretto.engine.project.changes import Change, contents_after
from stretto.engine.project.config import WorkloadConfig
from stretto.engine.rewrite import account
from stretto.engine.rewrite.brief import Brief
from stretto.engine.rewrite.draft import Choice
from stretto.engine.rewrite.own_profile import loss_from_profile
from stretto.engine.rewrite.records import Outcome, Rewrite
from stretto.engine.rewrite.search import Search
from stretto.engine.rewrite.sources import Sources
from stretto.engine.rewrite.trials import Passed, Trials
from stretto.engine.workloads import timing
from stretto.engine.workloads.baseline import Baseline, DivergedError
from stretto.engine.workloads.observed import KernelKey, Profile
from stretto.engine.workloads.plan import NothingToRunError, Workload
from stretto.engine.workloads.profile import ProfileError, take_profile
from stretto.engine.workloads.records import Speedup
from stretto.engine.workloads.rig import Build, Rig
from stretto.engine.workloads.tolerance import Tolerance

# Without a budget the search ends this long after the first build began, or after the time of this many runs or builds
# if that is later. With the last timing, a small crate with a workload of a second then takes under two minutes.
_USUAL_SECONDS, _USUAL_RUNS, _USUAL_BUILDS = 85, 65, 20
# Benchmarks come between the first build and the search, and may have taken all of that.
_LEAST_SHARE = 0.5
_FINAL_ROUNDS, _FINAL_SECONDS = 5, 20


@dataclass(frozen=True)
class Kept:
    """The result of a search, for a later stage to build on."""

    baseline: Baseline
    trials: Trials
    choice: Choice
    build: Build


class Rewriting:
    def __init__(self, rig: Rig, plan: ProfilePlan, brief: Brief) -> None:
        self._rig, self._plan, self._brief, self._deadline = rig, plan, brief, brief.deadline
        # Every build has the same profile, so that the edits alone are judged.
        self._fixed = {plan.manifest: plan.after.encode()}
        self.keeps_own_profile = False
        self.record = Rewrite(reason="the budget ran out before the program had been run. Raise --budget")
        self.profile: Profile | None = None
        self.changes: list[Change] = []
        self.warnings: list[str] = []
        self.baseline: Baseline | None = None
        self.kept: Kept | None = None
        self._searched: Sources | None = None
        self._ready: tuple[Baseline, Sources] | None = None
        self._started, self._build_seconds = time.monotonic(), 0.0

    def examine(self, workloads: list[WorkloadConfig], scanned: Mapping[str, Path], kernels: set[KernelKey]) -> None:
        """Build, run and profile the program as it is."""
        with self._step("Running the program as it is", self._deadline):
            baseline = self._baseline(workloads)
            if baseline is None or all(result.exit_status is None for result in baseline.results.values()):
                return
            built = [each for executables in baseline.build.executables.values() for each in executables]
            checks_overflow = any(each.checks_overflow for each in built) or self._plan.flags_check_overflow
            sources = Sources(self._rig, scanned, self._brief.limits, checks_overflow=checks_overflow)
            self._take_profile(baseline, sources, kernels)
            self._ready, self.baseline = (baseline, sources), baseline

    def search(self, last_fingerprint: str | None) -> None:
        if self._ready is None:
            return
        baseline, sources = self._ready
        if last_fingerprint == self._fingerprint(sources, self._plan.before, self._plan.after):
            self._searched, self.keeps_own_profile = sources, self._plan.before != self._plan.after
            self._conclude("already_searched", "these sources are what the last search with these workloads left")
            return
        if not baseline.timed:
            return
        usual = max(_USUAL_SECONDS, _USUAL_RUNS * baseline.seconds, _USUAL_BUILDS * self._build_seconds)
        # The last timing needs its share: nothing is kept without it.
        end = (
            self._deadline - 3.3 * timing.FEWEST_ROUNDS * baseline.seconds
            if self._deadline
            else max(self._started + usual, time.monotonic() + _LEAST_SHARE * usual)
        )

        def compare(before: Passed, after: Passed, still_to_come: int) -> Speedup:
            share = (end - time.monotonic()) / (still_to_come + 1) - self._build_seconds
            return timing.screen(baseline, before.build, after.build, min(share, max(3.0, 24 * after.seconds)))

        with self._step("Checking the Cargo profile", end), suppress(DivergedError):
            self.baseline = baseline = self._with_better_profile(baseline)
        baseline.tolerance = self.tolerance_for(self._everything(sources))
        trials, heat = Trials(baseline, sources, self._fixed), self.profile.functions if self.profile else {}
        search = Search(lambda choice: sources.sites(choice)[0], trials, compare, heat, sources.with_callees(heat))
        self._conclude("out_of_budget", "the budget ran out before any edit had been checked and timed. Raise --budget")
        is_complete = False
        try:
            with self._step("Trying rewrites", end):
                search.run(self._everything(sources).groups)
                is_complete = True
            if search.best.groups:
                with self._step("Timing the result", self._deadline):
                    self._confirm(baseline, sources, search.best, trials)
            elif is_complete:
                reasons = {
                    "no_gain": "no edit made the program faster beyond the noise",
                    "no_candidates": "no rule applies to code that the workloads run",
                }
                outcome: Outcome = (
                    "no_gain"
                    if any(search.heat.get(site.group[:2], 0) is not None for site in search.offered)
                    else "no_candidates"
                )
                self._conclude(outcome, reasons[outcome])
        except DivergedError as error:
            self._conclude(
                "varying", f"the output varies: {error}. Seed what is random, or list what may vary under `ignore`"
            )
        self.warnings += [
            f"An edit changed the program's behaviour, and was dropped. Please report it. {each}."
            for each in search.mismatches
        ]
        self.record.edits = account.edits_of(sources, search, self._everything(sources), self.record)
        self.warnings += account.warnings_of_unread(sources)
        if self.record.verified and not is_complete:
            self.warnings.append("The budget ran out, so some kept edits were timed only together. Raise --budget.")
        baseline.tolerance = self.record.tolerance
        if self.record.outcome in ("rewritten", "no_gain", "no_candidates"):
            self._searched = sources

    @property
    def sources(self) -> Sources | None:
        return self._ready[1] if self._ready else None

    def allows(self, rule: str) -> bool:
        return rule not in self._brief.skipped_rules

    def tolerance_for(self, choice: Choice) -> Tolerance | None:
        assert self.sources is not None
        return self._brief.tolerance_for(self.sources.relaxed_kernels(choice))

    def adopt(self, choice: Choice, *, is_timed_again: bool) -> None:
        """In place of the search's result. It has passed its trial, under the baseline's present tolerance."""
        assert self.kept is not None
        assert self.sources is not None
        baseline, trial = self.kept.baseline, self.kept.trials(choice)
        assert isinstance(trial, Passed)
        speedup = self._timed(baseline, trial)[0] if is_timed_again else self.record.speedup
        self._keep(replace(self.kept, choice=choice, build=trial.build), self.sources)
        self.record.speedup = speedup

    def fingerprint(self, manifest: str, planned: str) -> str | None:
        """Of the sources as a finished search leaves them, and of all else that would decide the next.

        That is the manifest as the run leaves it, and as a later run would want it.
        """
        return self._fingerprint(self._searched, manifest, planned) if self._searched else None

    def _with_better_profile(self, baseline: Baseline) -> Baseline:
        if self._plan.before == self._plan.after or (loss := loss_from_profile(baseline)) is None:
            return baseline
        finding = (
            f"The program is {loss.speedup.ratio:.2f} times as fast with its own Cargo profile as with the new one"
        )
        if self._brief.insists_on_profile:
            self.warnings.append(f"{finding}, which is applied because you named it.")
            return baseline
        self.warnings.append(f"{finding}, which is not applied. Name it with --profile to have it all the same.")
        self._fixed, self.keeps_own_profile = {}, True
        self.record.workloads = list(loss.own.results.values())
        return loss.own

    def _baseline(self, workloads: list[WorkloadConfig]) -> Baseline | None:
        try:
            try:
                self._rig.plan(workloads, self._fixed)
            except NothingToRunError as error:
                self._conclude("nothing_to_run", f"there is nothing to run: {error}")
                return None
            baseline = Baseline(self._rig, self._rig.build(self._fixed))
        except BuildError as error:
            self._conclude("does_not_build", "the project does not build")
            raise error.for_user() from error
        self.record.workloads = list(baseline.results.values())
        self.warnings += baseline.warnings + baseline.idle_warnings
        if baseline.why_not_timed is not None:
            self._conclude(*baseline.why_not_timed)
        return baseline

    def _take_profile(self, baseline: Baseline, sources: Sources, kernels: set[KernelKey]) -> None:
        functions = (
            {site.group[:2] for site in sources.sites(self._everything(sources))[0]} if baseline.timed else set()
        )
        files = {name: (file.path, file.declarations) for name, file in sources.files.items()}
        start = time.monotonic()
        try:
            if functions or kernels:
                self.profile = take_profile(baseline, self._fixed, files, functions, kernels)
                self._build_seconds = time.monotonic() - start - self.profile.seconds
        except ProfileError as error:
            self.warnings.append(f"The run was not profiled, because {error}.")

    def _everything(self, sources: Sources) -> Choice:
        return Choice(
            frozenset(group for group in sources.every_group() if group.rule not in self._brief.skipped_rules)
        )

    def _confirm(self, baseline: Baseline, sources: Sources, choice: Choice, trials: Trials) -> None:
        """The search picked by timings that had luck in them, so its result is timed afresh."""
        trial = trials(choice)
        assert isinstance(trial, Passed)
        if (needed := self.tolerance_for(choice)) != baseline.tolerance:
            baseline.tolerance = needed  # the edits that widened it are gone
            try:
                baseline.time(trial.build, list(baseline.behaviours))
            except DivergedError as error:
                self._conclude("no_gain", f"the best edits round differently than they may: {error}")
                return
        total, each_workload = self._timed(baseline, trial)
        self.record.speedup = total
        if (shortfall := timing.shortfall(total, each_workload)) is not None:
            self._conclude("no_gain", f"timed afresh, the best edits {shortfall}")
            return
        self._keep(Kept(baseline, trials, choice, trial.build), sources)

    def _timed(self, baseline: Baseline, trial: Passed) -> tuple[Speedup, dict[Workload, Speedup]]:
        round_seconds = baseline.seconds + 2 * trial.seconds
        left = self._deadline - time.monotonic() if self._deadline else float("inf")
        # A small gain needs more rounds to be seen.
        extra = 0 if baseline.seconds > 1.5 * trial.seconds else min(2 * _FINAL_ROUNDS, _FINAL_SECONDS / round_seconds)
        wanted = max(_FINAL_ROUNDS, extra)
        rounds = max(timing.FEWEST_ROUNDS, int(min(wanted, 0.8 * left / round_seconds)))
        return timing.measure(baseline, baseline.build, trial.build, rounds, min(2.0, left / 2))

    def _keep(self, kept: Kept, sources: Sources) -> None:
        """Running out of time may cut it short, so all that takes time comes first."""
        needed, contents = kept.baseline.tolerance, sources.contents(kept.choice)
        if needed is not None:
            self.record.largest_error, self.record.tolerance = kept.baseline.largest_error(kept.build), needed
        self.kept = kept
        originals = {file.path: file.declarations.source for file in sources.files.values()}
        self.changes = [Change(path, originals[path], after) for path, after in contents.items()]
        self.record.files = [
            name for name, file in sources.files.items() if any(file.path == change.path for change in self.changes)
        ]
        sameness = "the same, within the tolerance," if needed else "the same"
        self._conclude(
            "rewritten", f"the result behaves {sameness} on every workload that could be compared, and is faster"
        )

    def _conclude(self, outcome: Outcome, reason: str) -> None:
        self.record.outcome, self.record.reason, self.record.verified = outcome, reason, outcome == "rewritten"

    def _fingerprint(self, sources: Sources, manifest: str, planned: str) -> str:
        changed = contents_after(self.changes)
        settings = [
            __version__,
            repr(self._brief),
            manifest,
            planned,
            *(each.config.model_dump_json() for each in self._rig.workloads),
        ]
        texts = [changed.get(file.path) or file.declarations.source for file in sources.files.values()]
        return hashlib.sha256(b"\0".join([*(each.encode() for each in settings), *texts])).hexdigest()

    @contextmanager
    def _step(self, name: str, end: float | None) -> Iterator[None]:
        """Ends quietly when its time is up. What it had concluded by then stands."""
        start = time.monotonic()
        with progress.stage(name), cancellation.until(end):
            yield
        self.record.seconds += time.monotonic() - start
