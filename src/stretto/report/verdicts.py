"""What a whole run or a batch came to, in words."""

import statistics

from stretto.base.units import counted, duration
from stretto.model.branches import Branch
from stretto.model.fleet import ProjectResult
from stretto.model.pipeline import PhaseResult
from stretto.model.reports import BatchReport, Report, RunReport
from stretto.model.validation import AgainstLast
from stretto.model.workloads import Speedup
from stretto.project.state import PHASES
from stretto.report import wording


def phase_name(phase: str) -> str:
    return f"Phase {PHASES.index(phase) + 1}: {phase}"


def phase_outcome(result: PhaseResult) -> str:
    time = duration(max(result.seconds, 1e-3))
    words = {"completed": f"completed in {time}", "failed": f"failed after {time}", "not_run": "not run"}
    return words.get(result.status, result.status)


def overall_speedup(report: Report) -> Speedup | None:
    """Phase 4's, which covers every edit. Without one, that of the stage that gained most."""
    if isinstance(report, RunReport):
        return report.validation.speedup if report.validation and report.error is None else None
    found = [report.rewrite.speedup] if report.rewrite and report.rewrite.verified else []
    found += [report.tune.speedup] if report.tune and report.tune.outcome == "tuned" else []
    found += [each.speedup for each in report.trade_offs if each.status == "kept"]
    return max(filter(None, found), key=lambda each: each.ratio, default=None)


def run_headline(report: Report) -> str:
    speedup = overall_speedup(report)
    if not isinstance(report, RunReport):
        if kept := [each.name for each in report.trade_offs if speedup and each.speedup is speedup]:
            return f"The largest gain is from the trade-off `{kept[0]}`."
        if report.rewrite is not None and (speedup is None or speedup is report.rewrite.speedup):
            return wording.rewrite_headline(report.rewrite, report.dry_run)
        if report.tune is not None:
            return wording.tune_headline(report.tune, report.dry_run)
        return "The program was not run. `--rewrite`, `--tune` and `stretto validate` measure a speed-up."
    if report.error is not None:
        return f"{phase_name(report.failed_phase)} failed." if report.failed_phase else "The run failed."
    if speedup is None:
        return "Validation passed. No workload is long enough to time."
    if speedup.may_hide_gain:
        return "Validation passed. The timings are too noisy to tell whether it is faster."
    if speedup.verdict == "inconclusive":
        return "Validation passed. The speed is the same, within the noise."
    return f"Validation passed. The program is {wording.ratio(speedup.ratio)} times as fast as it was."


def pull_request_title(report: Report) -> str:
    speedup = overall_speedup(report)
    if speedup is None or speedup.verdict != "faster":
        return "Optimize with Stretto"
    return f"Make the program {wording.ratio(speedup.ratio)} times as fast"


def commit_rows(branch: Branch) -> list[dict[str, str]]:
    def gain(speedup: Speedup | None) -> str:
        if speedup is None:
            return "not timed"
        return f"{wording.ratio(speedup.ratio)}x" + ", within the noise" * (speedup.verdict == "inconclusive")

    return [
        {"Commit": each.subject, "Rule": ", ".join(each.rules), "Gain": gain(each.speedup)} for each in branch.commits
    ]


def against_last(against: AgainstLast) -> str:
    speedup = against.speedup
    times = f"{duration(speedup.after_seconds)} against {duration(speedup.before_seconds)}"
    slower = "This run's build is" if speedup.verdict == "slower" else "On one workload, this run's build is"
    return f"{slower} slower than that of {against.last_at[:10]}, beyond the noise: {times} in all."


def mean_gain(report: BatchReport) -> float | None:
    ratios = [each.speedup.ratio for each in report.projects if each.speedup]
    return statistics.geometric_mean(ratios) if ratios else None


def batch_headline(report: BatchReport) -> str:
    projects = report.projects
    tally = {
        "passed": sum(each.status == "ok" and not each.unchanged for each in projects),
        "unchanged": sum(each.status == "ok" and each.unchanged for each in projects),
        "failed": sum(each.status == "failed" for each in projects),
        "slower than in the last run": sum(each.is_slower for each in projects),
    }
    parts = ", ".join(f"{count:,} {word}" for word, count in tally.items() if count) or "none finished"
    return f"{counted(len(projects), 'project')} in {duration(max(report.seconds, 1e-3))}: {parts}."


def project_notes(result: ProjectResult) -> list[str]:
    speedup = result.speedup
    notes = {
        "slower than the last run": result.is_slower,
        "too noisy to tell": speedup is not None and speedup.may_hide_gain,
        "within the noise": speedup is not None and speedup.verdict == "inconclusive" and not speedup.may_hide_gain,
        "unchanged": result.unchanged,
        counted(len(result.warnings), "warning"): bool(result.warnings),
    }
    return [note for note, applies in notes.items() if applies]


def project_line(result: ProjectResult) -> str:
    if result.error is not None:
        first, *others = result.error.splitlines()
        # A line that ends in a colon only introduces the cause.
        return " ".join([f"{result.name} failed.", first, *(others[:1] if first.endswith(":") else [])])
    gain = f", {wording.ratio(result.speedup.ratio)}x" if result.speedup else ""
    return f"{result.name} is unchanged." if result.unchanged else f"{result.name} passed{gain}."


def gain_rows(report: BatchReport) -> list[dict[str, str]]:
    return [
        {
            "Project": each.name,
            "Speed-up": f"{wording.ratio(each.speedup.ratio)}x" if each.speedup else "not timed",
            "Edits": str(each.edits),
            "Notes": ", ".join(project_notes(each)),
        }
        for each in report.projects
        if each.status == "ok"
    ]
