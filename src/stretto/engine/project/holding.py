"""One command at a time changes a project."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from stretto.engine.errors import StrettoError
from stretto.engine.files import printable
from stretto.engine.folders import cache_folder
from stretto.engine.project import changes, state
from stretto.engine.project.layout import Project


@contextmanager
def held(project: Project) -> Iterator[None]:
    name = hashlib.sha256(os.fsencode(project.folder)).hexdigest()[:32]
    lock = FileLock(cache_folder("locks") / f"{name}.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise StrettoError(f"{project.folder}: another run is at work here. Wait for it to end.") from error
    try:
        changes.finish_pending(project)
        yield
    finally:
        lock.release()


@contextmanager
def in_phase(project: Project, phase: state.Phase, on_failure: Callable[[str], None]) -> Iterator[None]:
    """Hold the project, and record in its state how the phase began and ended."""
    with held(project):
        record(project, phase, "InProgress")
        try:
            yield
        except BaseException as error:
            message = printable((str(error) if isinstance(error, Exception) else "interrupted") or repr(error))
            with suppress(StrettoError):  # the first failure is the one to tell
                record(project, phase, "Failed", message)
            with suppress(StrettoError):
                on_failure(message)
            raise
        record(project, phase, "Completed")


def record(project: Project, phase: state.Phase, status: state.Status, error: str | None = None) -> None:
    if project.keeps_state:
        state.record(project.state_file, phase, status, error)
