"""`stretto status`: where a project stands, read from its files."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from stretto.base.errors import StrettoError
from stretto.base.files import printable
from stretto.base.stored import read_record
from stretto.model.pipeline import PhaseState
from stretto.model.reports import Report, RunReport, StatusReport, ValidationReport
from stretto.phases.pipeline.freshness import Inputs
from stretto.phases.pipeline.running import REPORT_NAME
from stretto.project import checkpoints, locking, locks, state
from stretto.project.layout import Project, open_project
from stretto.report.summaries import summary
from stretto.rewrite import stale_kernels


def status_of(path: Path) -> StatusReport:
    project = open_project(path, transpiles=(path / ".stretto").is_dir())
    with suppress(StrettoError):  # it may be another user's project
        locking.recover(project)
    recorded = state.phases_in(project.state_file)
    phases = {
        name: PhaseState(name, own["status"], *(_text(own[key]) for key in ("started_at", "completed_at", "error")))
        for name, own in recorded.items()
    }
    saved, next_phase, speedup = checkpoints.read(project), None, None
    if not project.state_file.exists():
        _fill_in_from_artifacts(project, phases, is_transpiled=saved.transpilation is not None)
    if not (is_running := locks.is_locked(project.folder)):
        tools = saved.tools if saved.ran_elsewhere else None  # then what this machine has says nothing
        inputs = saved.options and Inputs(project, saved.options, saved.also_read, tools)
        next_phase = inputs.first_due(saved) if inputs else "Transpilation"
    with suppress(StrettoError):
        speedup = read_record(project.artifacts / "validation.json", ValidationReport, "").speedup
    last = None
    with suppress(StrettoError):
        last = (
            None if is_running or next_phase else summary(read_record(project.artifacts / REPORT_NAME, RunReport, ""))
        )
    return StatusReport(
        project=printable(project.folder),
        warnings=project.warnings + stale_kernels.warnings_for(project.rust_folder),
        phases=list(phases.values()),
        is_running=is_running,
        next_phase=next_phase,
        summary=last,
        speedup=speedup,
    )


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
        if error or os.path.lexists(project.artifacts / "handoff.json"):
            note("Optimization", error)
    with suppress(StrettoError):
        note("Validation", read_record(project.artifacts / "validation.json", ValidationReport, "").error)


def _text(value: object) -> str | None:
    return None if value is None else str(value)
