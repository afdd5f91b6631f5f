"""What the findings of a comparison come to."""

from dataclasses import replace

from stretto.base.units import listed
from stretto.model.comparison import CompareReport, Verdict
from stretto.model.workloads import WORTHWHILE_GAIN, Speedup
from stretto.phases.compare.job import Job
from stretto.report import wording


def give_verdict(job: Job, edited: list[str], report: CompareReport) -> CompareReport:
    """`edited` are the project's files that have changed meanwhile. The report fails where the exit status is 1."""
    limit = job.options.fail_if_slower
    verdict, reason = _difference(report) or _gap(report, edited, is_gate=limit is not None) or _by_speed(report)
    report = replace(report, verdict=verdict, reason=reason)
    report = report.warned(_doubts(report))
    if verdict in ("differs", "incomplete"):
        return report.failed(
            f"The {'new version differs' if verdict == 'differs' else 'comparison is incomplete'}: {reason}"
        )
    if (
        verdict == "slower"
        and report.speedup
        and limit is not None
        and (loss := _percent_longer(report.speedup)) > limit
    ):
        return report.failed(f"The workloads take {loss:.1f}% longer, and --fail-if-slower allows {limit:g}%.")
    return report


def _difference(report: CompareReport) -> tuple[Verdict, str] | None:
    if report.beyond.differences:
        return "differs", report.beyond.differences[0].summary
    failed = (each for each in report.checks if each.status == "failed" and each.kind != "build")
    return next((("differs", f"{wording.check_name(each)}: {each.detail}") for each in failed), None)


def _gap(report: CompareReport, edited: list[str], *, is_gate: bool) -> tuple[Verdict, str] | None:
    for check in report.checks:
        if check.status == "failed" or (check.status == "not_run" and check.kind == "behaviour"):
            return "incomplete", f"{wording.check_name(check)}: {check.detail}"
    if edited:
        return "incomplete", f"{listed(edited)} changed while it was being checked. Run again"
    if report.beyond.obstacle is not None:
        return "incomplete", f"no function could be tried, as {report.beyond.obstacle}"
    if outside := report.beyond.outside:
        mend = "List its package under `[workspace] members`"
        return "incomplete", f"the change to {listed(outside)} is outside the workspace, so it cannot be tried. {mend}"
    if unreached := [f"`{name}`" for name in report.beyond.unreached]:
        return "incomplete", f"nothing ran what changed in {listed(unreached)}. Add a workload that does"
    if is_gate and report.changed_files and report.speedup is None:
        return "incomplete", "--fail-if-slower needs a workload that can be timed"
    return None


def _by_speed(report: CompareReport) -> tuple[Verdict, str]:
    if not report.changed_files:
        return "same", "no file of the project differs"
    if (speedup := report.speedup) is None:
        return "same", "it behaves the same, and was not timed"
    if speedup.verdict == "faster":
        return "faster", f"it behaves the same, and is {wording.ratio(speedup.ratio)} times as fast"
    if speedup.verdict == "slower":
        return "slower", f"it behaves the same, and takes {_percent_longer(speedup):.1f}% longer"
    return "same", "it behaves the same, and its speed is within the noise"


def _doubts(report: CompareReport) -> list[str]:
    speedup, functions = report.speedup, report.beyond.functions
    found = [f"{each.file}:{each.line}: {each.detail}." for each in functions if each.status == "same_for_callers"]
    untried = [f"`{each.function}`" for each in functions if each.status == "not_tried"]
    if untried and report.verdict not in ("differs", "incomplete"):
        found.append(f"Only the workloads and the tests vouch for {listed(untried)}, which could not be tried.")
    if speedup and speedup.verdict == "inconclusive" and max(speedup.high, 1 / speedup.low) > WORTHWHILE_GAIN:
        found.append("The timings are too noisy to rule out a change of 10%. Run it on a quieter machine.")
    return found


def _percent_longer(speedup: Speedup) -> float:
    return 100 * (1 / speedup.ratio - 1)
