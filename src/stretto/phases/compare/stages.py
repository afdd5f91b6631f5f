"""The stages of a comparison. Each takes the report so far, and gives the next."""

from dataclasses import dataclass, replace

from stretto.base import progress
from stretto.base.files import Contents
from stretto.cargo.build import BuildError
from stretto.model.comparison import CompareReport
from stretto.model.validation import Check, WorkloadSpeedup
from stretto.phases.compare.common_tests import with_common_tests
from stretto.phases.compare.job import Job
from stretto.phases.validate.cargo_tests import check_tests
from stretto.phases.validate.stages import check_workload
from stretto.phases.validate.versions import check_build, check_other_builds
from stretto.side_by_side.judging import compare_functions
from stretto.side_by_side.program import outside_workspace
from stretto.trials import timing
from stretto.trials.baseline import Baseline, DivergedError
from stretto.trials.steps import StepRunner
from stretto.trials.testbed import Build, Testbed
from stretto.trials.versions import Version, build_afresh
from stretto.trials.workloads import NothingToRunError

# Two equal runs of the old version can be luck, as with the order of a small `HashMap`.
_RERUNS_ON_MISMATCH = 6


@dataclass(frozen=True)
class Versions:
    old: Contents
    new: Contents
    """Of the files that the copy holds."""
    builds: tuple[Build, Build] | None
    report: CompareReport


def build_both(job: Job, testbed: Testbed, runner: StepRunner, report: CompareReport) -> Versions:
    holds = testbed.sandbox.holds
    old, new = ({path: each for path, each in own.items() if holds(path)} for own in (job.old, job.new))
    outside = [job.project.relative(path) for path in (*job.old, *job.new) if not holds(path)]
    report = report.warned(f"{name} is no part of the project, so its change is left out." for name in outside)
    testbed.versions_vary = any(path.name == "Cargo.toml" for path in (*old, *new))
    with progress.stage("Building both versions"):
        try:
            testbed.plan(job.workloads, new)
        except NothingToRunError as error:
            report = report.checked([Check("behaviour", "the program", "not_run", f"there is nothing to run: {error}")])
        except BuildError as error:
            return Versions(old, new, None, report.checked([check_build("new version", error)]))
        before, after = (build_afresh(testbed, Version(*each), runner) for each in (("old", old), ("new", new)))
        report = report.checked([check_build("old version", before), check_build("new version", after)])
        if isinstance(before, BuildError) or isinstance(after, BuildError):
            return Versions(old, new, None, report)
        others = check_other_builds(testbed, old, new, "new version", [*before.written, *after.written])
        before, after, warnings = with_common_tests(testbed, before, after)
    return Versions(old, new, (before, after), report.checked(others).warned(warnings))


def cargo_test(testbed: Testbed, versions: Versions, report: CompareReport) -> CompareReport:
    with progress.stage("Running cargo test"):
        return report.checked([check_tests(testbed, versions.old, versions.new)])


def compare_behaviour(testbed: Testbed, versions: Versions, report: CompareReport) -> tuple[Baseline, CompareReport]:
    """Both versions run among the new one's files, so that they have the same input."""
    assert versions.builds is not None
    testbed.sandbox.edit(versions.new)
    with progress.stage("Comparing behaviour"):
        baseline, checks = Baseline.of(testbed, versions.builds[0], versions.builds[0].executables), []
        for workload in baseline.results:
            run = testbed.run(versions.builds[1], workload) if workload in baseline.behaviours else None
            checks.append(check := check_workload(baseline, workload, run))
            try:
                baseline.time(baseline.build, [workload] * _RERUNS_ON_MISMATCH * (check.status == "failed"))
            except DivergedError as error:
                checks[-1] = replace(check, status="not_run", detail=f"for the original, {error.conclusion[1]}")
    report = replace(report.warned(testbed.sandbox.warnings), workloads=list(baseline.results.values()))
    return baseline, report.checked(checks)


def try_functions(testbed: Testbed, versions: Versions, report: CompareReport) -> CompareReport:
    with progress.stage("Trying the changed functions side by side"):
        beyond = compare_functions(testbed, versions.old, versions.new)
    outside = outside_workspace(testbed, {*versions.old, *versions.new})
    return replace(report, beyond=replace(beyond, outside=list(map(testbed.project.relative, outside))))


def measure_speedup(versions: Versions, baseline: Baseline, report: CompareReport) -> CompareReport:
    assert versions.builds is not None
    if report.beyond.differences or any(each.kind == "behaviour" and each.status != "passed" for each in report.checks):
        return report
    if (untimed := baseline.why_not_timed) is not None:
        return report.warned([f"No workload can be timed, so there is no speed-up to report. {untimed[1]}."])
    try:
        with progress.stage("Timing both versions"):
            total, each = timing.decide(baseline, *versions.builds)
    except DivergedError as error:
        return report.checked([_after_divergence(baseline, error)])
    speedups = [WorkloadSpeedup(workload.name, own) for workload, own in each.items()]
    slower = [own.workload for own in speedups if own.speedup.verdict == "slower" != total.verdict]
    return replace(
        report.warned(f"`{name}` is slower than it was." for name in slower), speedup=total, speedups=speedups
    )


def _after_divergence(baseline: Baseline, error: DivergedError) -> Check:
    """It is the change's fault only if the old version stays steady."""
    try:
        baseline.time(baseline.build, baseline.timed * 3 * _RERUNS_ON_MISMATCH)
    except DivergedError as own:
        return Check("behaviour", "timed runs", "not_run", f"for the original, {own.conclusion[1]}")
    return Check("behaviour", "timed runs", "failed", str(error))
