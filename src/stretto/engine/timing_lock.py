"""The lock that keeps timings on one machine from disturbing each other."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path

from stretto.engine import cancellation

_POLL_SECONDS = 0.02
_on_wait: ContextVar[Callable[[float], object] | None] = ContextVar("on_wait", default=None)
_has_lock = ContextVar("has_lock", default=False)


def alone_on_host() -> AbstractContextManager[None]:
    """Wait until nothing else is being timed here, by any worker, run or user."""
    return _timing_lock(fcntl.LOCK_EX)


def while_nothing_is_timed() -> AbstractContextManager[None]:
    """For work that would disturb a timing, but not its like."""
    return _timing_lock(fcntl.LOCK_SH)


def share_host(on_wait: Callable[[float], object]) -> None:
    """For a run that is one of several: its builds keep out of the way of timings, and it hears of each second lost."""
    _on_wait.set(on_wait)


def turn_to_build() -> AbstractContextManager[None]:
    return while_nothing_is_timed() if _on_wait.get() else nullcontext()


@contextmanager
def _timing_lock(kind: int) -> Iterator[None]:
    if _has_lock.get():
        yield
        return
    with ExitStack() as stack:
        # Whoever waits to be alone keeps the gate shut, or builds that overlap would keep them out for ever.
        with _folder_lock("/tmp/stretto-timing.gate", fcntl.LOCK_EX):
            stack.enter_context(_folder_lock("/tmp/stretto-timing.lock", kind))
        stack.callback(_has_lock.reset, _has_lock.set(True))
        yield


@contextmanager
def _folder_lock(path: str, kind: int) -> Iterator[None]:
    """The lock is on a folder that every user can open. A lock file would belong to whoever came first."""
    folder = Path(path)
    with suppress(FileExistsError):
        folder.mkdir()
        folder.chmod(0o755)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        while not _takes_lock(descriptor, kind):
            cancellation.check()
            start = time.monotonic()
            time.sleep(_POLL_SECONDS)
            if (on_wait := _on_wait.get()) is not None:
                on_wait(time.monotonic() - start)
        yield
    finally:
        os.close(descriptor)


def _takes_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
