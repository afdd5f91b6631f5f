"""`stretto status`: where a project stands, read from its files."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from stretto.engine.errors import StrettoError
from stretto.engine.files import printable
from stretto.engine.pipeline import checkpoints
from stretto.engine.pipeline.freshness import Inputs
from stretto.engine.pipeline.records import PhaseState
from stretto.engine.pipeline.running import REPORT_NAME
from stretto.engine.project import holding, locks, state
from stretto.engine.project.layout import Project, open_project
from stretto.engine.report.records import Report, RunReport, StatusReport, ValidationReport
from stretto.engine.stored import read_record


def status_of(path: Path) -> StatusReport:
    project = open_project(path, transpiles=(path / ".stretto").is_dir())
    with suppress(StrettoError):  # it may be another user's project
        holding.recover(project)
    recorded = state.phases_in(project.state_file)
    phases = {
        name: PhaseState(name, own["status"], *(_text(own[key]) for key in ("started_at", "completed_at", "error")))
        for name, own in recorded.items()
    }
    report = StatusReport(project=printable(project.folder), warnings=list(project.warnings))
    saved = checkpoints.read(project)
    if not project.state_file.exists():
        _fill_in_from_artifacts(project, phases, is_transpiled=saved.transpilation is not None)
    report.phases = list(phases.values())
    report.is_running = locks.is_locked(project.folder)
    if not report.is_running:
        inputs = saved.options and Inputs.as_last_run(project, saved.options, saved)
        report.next_phase = inputs.first_due(saved) if inputs else "Transpilation"
    with suppress(StrettoError):
        report.speedup = read_record(project.artifacts / "validation.json", ValidationReport, "").speedup
    return report


def _fill_in_from_artifacts(project: Project, phases: dict[str, PhaseState], *, is_transpiled: bool) -> None:
    """A plain crate has no state file."""

    def note(name: str, error: str | None) -> None:
        phases[name] = replace(phases[name], status="Failed" if error else "Completed", error=error)

    with suppress(StrettoError):
        last = read_record(project.artifacts / REPORT_NAME, RunReport, "")
        if (has_failed := last.phases[0].status == "failed") or is_transpiled:
            note("Transpilation", last.error if has_failed else None)
    with suppress(StrettoError):
        error = read_record(project.artifacts / "report.json", Report, "").error
        if error or (project.artifacts / "handoff.json").exists():
            note("Optimization", error)
    with suppress(StrettoError):
        note("Validation", read_record(project.artifacts / "validation.json", ValidationReport, "").error)


def _text(value: object) -> str | None:
    return None if value is None else str(value)
