"""One command at a time changes a project."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from stretto.engine.errors import StrettoError
from stretto.engine.files import printable
from stretto.engine.folders import cache_folder
from stretto.engine.project import changes, state
from stretto.engine.project.layout import Project

_held: ContextVar[frozenset[Path]] = ContextVar("held", default=frozenset())


def is_locked(folder: Path) -> bool:
    with suppress(Timeout), _lock_of(folder).acquire(timeout=0):
        return False
    return True


def _lock_of(folder: Path) -> FileLock:
    return FileLock(cache_folder("locks") / f"{hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]}.lock")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """A pipeline keeps the lock from one phase to the next, so its phases find that they have it already."""
    if folder in _held.get():
        yield
        return
    lock = _lock_of(folder)
    try:
        lock.acquire(timeout=0.2)  # `is_locked` has it for a moment
    except Timeout as error:
        raise StrettoError(f"{folder}: another run is at work here. Wait for it to end.") from error
    token = _held.set(_held.get() | {folder})
    try:
        yield
    finally:
        _held.reset(token)
        lock.release()


@contextmanager
def held(project: Project) -> Iterator[None]:
    with locked(project.folder):
        changes.finish_pending(project)
        yield


@contextmanager
def in_phase(project: Project, phase: state.Phase, on_failure: Callable[[str], None]) -> Iterator[None]:
    """Hold the project, and record in its state how the phase began and ended."""
    with held(project):
        record(project, phase, "InProgress")
        try:
            yield
        except BaseException as error:
            message = described(error)
            with suppress(StrettoError):  # the first failure is the one to tell
                record(project, phase, "Failed", message)
            with suppress(StrettoError):
                on_failure(message)
            raise
        record(project, phase, "Completed")


def forget(project: Project, phase: state.Phase) -> None:
    """Its work has been taken back. The current phase stays the one that failed."""
    if project.keeps_state:
        state.record(project.state_file, phase, "NotStarted", is_current=False)


def described(error: BaseException) -> str:
    return printable((str(error) if isinstance(error, Exception) else "interrupted") or repr(error))


def record(project: Project, phase: state.Phase, status: state.Status, error: str | None = None) -> None:
    if project.keeps_state:
        state.record(project.state_file, phase, status, error)
