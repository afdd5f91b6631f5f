"""Phases, commits and slowdowns, in words."""

from stretto.base.units import counted, duration
from stretto.model.branches import Branch
from stretto.model.fleet import ProjectResult
from stretto.model.pipeline import PhaseResult
from stretto.model.reports import BatchReport, Report, RunReport
from stretto.model.validation import AgainstLast
from stretto.project.state import PHASES
from stretto.report import gains, wording


def phase_name(phase: str) -> str:
    return f"Phase {PHASES.index(phase) + 1}: {phase}"


def phase_outcome(result: PhaseResult) -> str:
    time = duration(max(result.seconds, 1e-3))
    words = {"completed": f"completed in {time}", "failed": f"failed after {time}", "not_run": "not run"}
    return words.get(result.status, result.status)


def pull_request_title(report: Report) -> str:
    speedup = gains.overall_speedup(report)
    if speedup is None or speedup.verdict != "faster":
        return "Optimize with Stretto"
    return f"Make the program {wording.ratio(speedup.ratio)} times as fast"


def commit_rows(branch: Branch) -> list[dict[str, str]]:
    return [
        {
            "Commit": each.subject,
            "Rule": ", ".join(each.rules),
            "Gain": wording.gain(each.speedup) if each.speedup else "not timed",
        }
        for each in branch.commits
    ]


def against_last(against: AgainstLast) -> str:
    speedup = against.speedup
    times = f"{duration(speedup.after_seconds)}{' of CPU time' * against.is_cpu_time} against {duration(speedup.before_seconds)}"
    return f"Slower than on {against.last_at[:10]}: it takes {wording.ratio(1 / speedup.ratio)}x as long ({times})."


def gain_rows(report: BatchReport) -> list[dict[str, str]]:
    return [
        {
            "Project": each.name,
            "Speed-up": wording.gain(each.speedup) if each.speedup else "not timed",
            "Before": duration(each.speedup.before_seconds) if each.speedup else "",
            "After": duration(each.speedup.after_seconds) if each.speedup else "",
            "Notes": ", ".join(project_notes(each)),
        }
        for each in report.projects
        if each.status == "ok"
    ]


def project_notes(result: ProjectResult) -> list[str]:
    own = result.summary
    notes = {
        "slower than the last run": result.is_slower,
        f"from {result.gain_from}": result.gain_from is not None,
        f"not checked: {own and own.brief}": own is not None and own.result == "not_checked",
        "nothing new": result.unchanged,
        counted(len(result.warnings), "warning"): bool(result.warnings),
    }
    return [note for note, applies in notes.items() if applies]


def by_cause(report: BatchReport) -> list[list[ProjectResult]]:
    """The failures. What fails on one machine or one server is often the same for a whole fleet."""
    alike: dict[tuple[str | None, str], list[ProjectResult]] = {}
    for each in report.projects:
        if each.error is not None:
            alike.setdefault((each.failed_phase, each.error), []).append(each)
    return list(alike.values())


overall_speedup = gains.overall_speedup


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
