"""Phases, commits, slowdowns and the rows of a batch, in words."""

from stretto.base.units import counted, duration
from stretto.model.branches import Branch
from stretto.model.fleet import ProjectResult
from stretto.model.pipeline import PhaseResult
from stretto.model.reports import BatchReport, Report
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
    now, then = duration(speedup.after_seconds), duration(speedup.before_seconds)
    times = f"{now}{' of CPU time' * against.is_cpu_time} against {then}"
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
