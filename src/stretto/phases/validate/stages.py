"""The stages of Phase 4 that run the two versions, and its verdict."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from stretto.base import progress
from stretto.base.units import listed
from stretto.model.reports import ValidationReport, to_json
from stretto.model.validation import Check, OverPython, WorkloadSpeedup
from stretto.model.workloads import CLEAR_GAIN, WORTHWHILE_GAIN, Speedup
from stretto.phases.validate import blame
from stretto.phases.validate.cargo_tests import check_tests
from stretto.phases.validate.history import History
from stretto.phases.validate.job import Job
from stretto.phases.validate.versions import Versions
from stretto.report import verdicts, wording
from stretto.trials import timing
from stretto.trials.baseline import Baseline, DivergedError
from stretto.trials.runner import Run
from stretto.trials.testbed import Testbed
from stretto.trials.workloads import Workload

_FEWEST_ROUNDS = 5
_TIMING_SECONDS = 5.0


@dataclass(frozen=True)
class Compared:
    checks: list[Check]
    baseline: Baseline | None = None
    largest_error: float | None = None
    over_python: list[OverPython] = field(default_factory=list)

    def added_to(self, report: ValidationReport) -> ValidationReport:
        if (baseline := self.baseline) is not None:
            report = replace(report.warned(baseline.warnings), workloads=list(baseline.results.values()))
            report = replace(
                report, tolerance=baseline.tolerance, largest_error=self.largest_error, over_python=self.over_python
            )
        return report.checked(self.checks)


def cargo_test(job: Job, testbed: Testbed, versions: Versions, report: ValidationReport) -> ValidationReport:
    if versions.optimized is None:
        return report.checked([Check("tests", "cargo test", "not_run", "the optimized version does not build")])
    with progress.stage("Running cargo test"):
        return report.checked([check_tests(testbed, versions.restored, {})])


def compare_behaviour(job: Job, testbed: Testbed, versions: Versions) -> Compared:
    if versions.original is None or versions.optimized is None:
        cause = "one of the versions does not build"
        return Compared([Check("behaviour", workload.name, "not_run", cause) for workload in testbed.workloads])
    checks, errors, tolerance = [], [], job.handoff.tolerance
    with progress.stage("Comparing behaviour"):
        baseline = replace(Baseline.of(testbed, versions.original), tolerance=tolerance)
        for workload, result in progress.counting("Comparing behaviour", baseline.results.items()):
            is_wanted = workload in baseline.behaviours or (job.python.is_required and result.exit_status is not None)
            run = testbed.run(versions.optimized, workload) if is_wanted else None
            check = check_workload(baseline, workload, run)
            if run is not None and check.status == "passed" and tolerance is not None:
                errors.append(baseline.behaviours[workload].largest_error(run.behaviour, tolerance))
                check = replace(check, detail=f"{check.detail}, {wording.within(tolerance, errors[-1])}")
            checks.append(check)
            if job.python.is_required and workload.kind == "bin":
                checks.append(job.python.check(baseline, workload, run.behaviour if run and not run.stopped else None))
    return Compared(checks, baseline, max(errors, default=None), job.python.speedups(baseline, versions.optimized))


def check_workload(baseline: Baseline, workload: Workload, run: Run | None) -> Check:
    if run is None or workload not in baseline.behaviours:
        return Check("behaviour", workload.name, "not_run", f"for the original, {baseline.results[workload].detail}")
    if (difference := baseline.difference(workload, run)) is not None:
        return Check("behaviour", workload.name, "failed", difference)
    return Check("behaviour", workload.name, "passed", "the same stdout, stderr, exit status and files")


def measure_speedup(versions: Versions, compared: Compared, report: ValidationReport) -> ValidationReport:
    differs = any(check.kind == "behaviour" and check.status == "failed" for check in report.checks)
    if (baseline := compared.baseline) is None or versions.optimized is None or differs:
        return report
    if not baseline.timed:
        return report.warned(["No workload can be timed, so there is no speed-up to report."])
    try:
        with progress.stage("Timing both versions"):
            timed = partial(timing.measure, baseline, baseline.build, versions.optimized)
            total, each = timed(_FEWEST_ROUNDS, _TIMING_SECONDS)
            if _may_be_chance(total, each.values()):  # the second timing stands alone, so no luck is carried over
                total, each = timed(2 * _FEWEST_ROUNDS, _TIMING_SECONDS)
    except DivergedError as error:
        return report.checked([Check("behaviour", "timed runs", "failed", str(error))])
    speedups = [WorkloadSpeedup(workload.name, own) for workload, own in each.items()]
    slower = [f"`{each.workload}` is slower than it was." for each in speedups if each.speedup.verdict == "slower"]
    return replace(report.warned(slower), speedup=total, speedups=speedups)


def _may_be_chance(total: Speedup, each_workload: Iterable[Speedup]) -> bool:
    """One timing in twenty shows a difference that is not there, and a fleet makes thousands in a year."""
    losses = (each.high > 1 / CLEAR_GAIN for each in (total, *each_workload) if each.verdict == "slower")
    return any(losses) or (total.verdict == "faster" and total.low < WORTHWHILE_GAIN)


def compare_with_last_run(
    job: Job, versions: Versions, compared: Compared, report: ValidationReport
) -> ValidationReport:
    """In a pipeline. A build that has passed every check then takes the last one's place."""
    assert job.options.history is not None
    has_passed = not any(_stands_against(job, each) for each in report.checks)
    if compared.baseline is None or versions.optimized is None or not has_passed:
        return report
    history = History(job.options.history, compared.baseline, versions.optimized)
    with progress.stage("Timing it against the last run"):
        result = history.compared()
    history.keep()
    slower = [verdicts.against_last(result)] if result and result.is_slower else []
    return replace(report.warned(slower), against_last=result)


def emit_validation(
    job: Job, testbed: Testbed, versions: Versions, compared: Compared, report: ValidationReport
) -> ValidationReport:
    if not any(check.kind == "python" for check in report.checks):
        report = report.checked([job.python.unchecked()])
    also_read, wrong = testbed.also_read(), _wrong_files(testbed, versions, compared, report.checks)
    if edited := testbed.watch.changed():
        detail = f"{listed(edited)} changed while it was being checked. Run again"
        report = report.checked([Check("behaviour", "the project as it is now", "not_run", detail)])
    failed = [check for check in report.checks if check.status == "failed"]
    missing = [check for check in report.checks if check.status == "not_run" and _stands_against(job, check)]
    report = replace(
        report,
        verdict="failed" if failed else "incomplete" if missing else "passed",
        also_read=also_read,
        wrong_files=list(map(job.project.relative, wrong)),
        lock_wait=job.waits.reading(),
    )
    if problems := failed or missing:
        outcome = "failed" if failed else "is incomplete"
        report = report.failed(f"Validation {outcome}: {problems[0].subject}: {problems[0].detail}")
    job.project.write_artifact("validation.json", to_json(report))
    return report


def _stands_against(job: Job, check: Check) -> bool:
    """Many crates have no tests, or broken ones, and few have their Python at hand."""
    is_required = check.kind == "behaviour" or (check.kind == "python" and job.python.is_required)
    return check.status == "failed" or (check.status == "not_run" and is_required)


def _wrong_files(testbed: Testbed, versions: Versions, compared: Compared, checks: list[Check]) -> list[Path]:
    """Only where the original does better. The Python tells of the transpiler."""
    failed = [check for check in checks if check.status == "failed" and check.kind != "python"]
    if not failed or versions.original is None:
        return []
    names = {each.name for each in testbed.workloads}
    if compared.baseline is None or any(check.kind != "behaviour" or check.subject not in names for check in failed):
        return list(versions.restored)
    with progress.stage("Finding the edits that are wrong"):
        return blame.wrong_files(compared.baseline, versions.restored)
