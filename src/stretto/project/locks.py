"""One command at a time works in a folder."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from stretto.base.errors import StrettoError
from stretto.base.files import digest, takes_lock
from stretto.base.folders import cache_folder

# `is_locked` has the lock for a moment.
_PATIENCE_SECONDS = 0.2
_held: ContextVar[frozenset[Path]] = ContextVar("held", default=frozenset())


class BusyError(StrettoError):
    pass


def is_locked(folder: Path) -> bool:
    """It writes nothing."""
    with ExitStack() as stack:
        return not (_take if _file_for(folder).exists() else _take_folder)(stack, folder)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """A pipeline keeps the lock from one phase to the next, so its phases find that they have it already."""
    with ExitStack() as stack:
        if folder not in _held.get():
            end = time.monotonic() + _PATIENCE_SECONDS
            while not _take(stack, folder):
                stack.close()
                if time.monotonic() > end:
                    raise BusyError(f"{folder}: another run is at work here. Wait for it to end.")
                time.sleep(_PATIENCE_SECONDS / 10)
            stack.callback(_held.reset, _held.set(_held.get() | {folder}))
        yield


def _take(stack: ExitStack, folder: Path) -> bool:
    """A lock on the folder itself holds for every user. Ours holds where there is no folder yet, and on NFS."""
    try:
        stack.enter_context(FileLock(_file_for(folder), timeout=0))
    except Timeout:
        return False
    return _take_folder(stack, folder)


def _file_for(folder: Path) -> Path:
    return cache_folder("locks") / f"{digest(os.fsencode(folder))[:32]}.lock"


def _take_folder(stack: ExitStack, folder: Path) -> bool:
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, descriptor)
        return takes_lock(descriptor, fcntl.LOCK_EX)
    return True
