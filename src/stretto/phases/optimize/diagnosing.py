"""Ends a `--rewrite` run that gained little with where the time goes, and what a person could try."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from stretto.base import cancellation, progress
from stretto.base.errors import StrettoError
from stretto.cargo.build import BuildError
from stretto.model.diagnosis import Diagnosis
from stretto.model.reports import Report
from stretto.phases.optimize.job import Job
from stretto.phases.optimize.scanning import Snapshot
from stretto.search.diagnosis.advice import tried_by_search
from stretto.search.diagnosis.stage import Diagnosed, diagnosed
from stretto.search.rewritten import Rewritten
from stretto.trials.baseline import SHORTEST_SECONDS
from stretto.trials.sampling import stacks
from stretto.trials.sampling.samplers import Builtin
from stretto.trials.sampling.stacks import Stacks
from stretto.trials.versions import Version

_LITTLE_GAIN = 1.2
_SAMPLING_SECONDS = 0.5


@dataclass(frozen=True)
class Closing:
    found: Diagnosed | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def diagnosis(self) -> Diagnosis | None:
        return self.found.diagnosis if self.found else None

    def added_to(self, report: Report) -> Report:
        return replace(report.warned(self.warnings), diagnosis=self.diagnosis)


def gained_little(rewritten: Rewritten) -> bool:
    speedup = rewritten.record.speedup
    return not rewritten.record.verified or speedup is None or speedup.ratio < _LITTLE_GAIN


def diagnose_rest(job: Job, snapshot: Snapshot, rewritten: Rewritten) -> Closing:
    """Of the sources as the run leaves them, so that the lines are those that the user will find."""
    if rewritten.original is None:
        return Closing()
    kept = None if job.options.dry_run else rewritten.kept
    try:
        with progress.stage("Diagnosing"), cancellation.until(job.budget.diagnosing_deadline):
            return Closing(
                diagnosis_of(snapshot, rewritten, kept.trial.version if kept else rewritten.original.version)
            )
    except (StrettoError, BuildError) as error:
        cause = error.headline if isinstance(error, BuildError) else str(error)
        return Closing(warnings=[f"There is no diagnosis. `stretto diagnose` may give one. {cause}"])
    return Closing()


def diagnosis_of(snapshot: Snapshot, rewritten: Rewritten, version: Version) -> Diagnosed | None:
    """None if no workload runs for long enough. It uses the sampler that starts at once."""
    assert rewritten.original is not None
    baseline, sampler = rewritten.original.baseline, Builtin()
    testbed, results = baseline.testbed, baseline.results.items()
    usable = [each for each, own in results if own.status in ("timed", "varying") and own.seconds >= SHORTEST_SECONDS]
    if not usable:
        return None

    def sampled() -> Stacks:
        # LTO would take five times as long as all the rest of a small crate's diagnosis.
        build = stacks.build_for_sampling(testbed, version.contents, sampler, with_lto=False)
        return stacks.sample(testbed, build, usable, sampler, _SAMPLING_SECONDS)

    found = rewritten.original.trials.recalled("profile", "the hot lines", [version], sampled, testbed.folder)
    files = {each.name: Path(each.path) for each in snapshot.sources.files}
    notes = partial(tried_by_search, rewritten.record.edits)
    return diagnosed(testbed, files, version.contents, sampler.name, found, notes)
