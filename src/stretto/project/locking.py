"""Holds a project for a command, after putting in order what a killed one left, and records how its phase ends."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import get_args

from stretto.base import stopping
from stretto.base.errors import StrettoError
from stretto.base.files import make_private_folder, printable, put, remove_temporaries
from stretto.model.changes import Change
from stretto.model.pipeline import Phase
from stretto.project import housekeeping, journal, locks, state, undo
from stretto.project.layout import Project

_INTERRUPTED = "interrupted"


@contextmanager
def lock_project(project: Project) -> Iterator[None]:
    with locks.locked(project.folder):
        project.require_room_for_artifacts()
        housekeeping.tidy_if_due()
        if project.artifacts.is_dir():
            with suppress(OSError):  # it may be another user's
                make_private_folder(project.artifacts)
        for folder in (project.folder, project.artifacts):
            remove_temporaries(folder)
        journal.finish(project)
        undo.back_up(project)
        for phase in _unfinished(project):
            if state.phases_in(project.state_file)[phase]["status"] == "InProgress":
                state.record(project, phase, "Failed", _INTERRUPTED)
            put(_mark_of(project, phase), None)
        yield


def recover(project: Project) -> None:
    """For a command that reads the project before it holds it. It writes only after a run that was killed."""
    if journal.is_open(project) or _unfinished(project):
        with suppress(locks.BusyError), lock_project(project):
            return


@contextmanager
def in_phase(project: Project, phase: Phase, on_failure: Callable[[str], None]) -> Iterator[None]:
    """Hold the project, and record in its state how the phase began and ended."""
    mark = _mark_of(project, phase)
    with lock_project(project):
        try:
            if project.keeps_state:
                project.write_artifact(mark.name, b"")
            state.record(project, phase, "InProgress")
            yield
            state.record(project, phase, "Completed")
        except BaseException as error:
            message = described(error)
            with suppress(StrettoError):  # the first failure is the one to tell
                state.record(project, phase, "Failed", message)
                mark.unlink(missing_ok=True)
            with suppress(StrettoError):
                on_failure(message)
            raise
        mark.unlink(missing_ok=True)


def starting_over(project: Project) -> list[Change]:
    """What makes Phases 3 and 4 due again."""
    removals = [Change.to(project.artifacts / name, None) for name in ("handoff.json", "validation.json")]
    return removals + setting_back(project, "Validation", "Optimization", is_current=True)


def setting_back(project: Project, *phases: Phase, is_current: bool = False) -> list[Change]:
    if not (path := project.state_file).exists():
        return []
    return [Change.to(path, state.with_status(path, phases, "NotStarted", is_current=is_current))]


def described(error: BaseException) -> str:
    return printable((str(error) if isinstance(error, Exception) else stopping.cause() or _INTERRUPTED) or repr(error))


def _mark_of(project: Project, phase: Phase) -> Path:
    """It tells our phase from one of Batuta's, which takes no lock and may still be at work."""
    return project.artifacts / f"{phase.lower()}.unfinished"


def _unfinished(project: Project) -> list[Phase]:
    return [phase for phase in get_args(Phase) if os.path.lexists(_mark_of(project, phase))]
