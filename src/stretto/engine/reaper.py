"""Ends the process groups that we started, should we be killed before we can.

Cargo and users' programs know nothing of us, so a shell keeps their numbers. It reads a pipe that only we hold, which
closes however we end.
"""

import atexit
import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Each line lists all the groups that are alive, so the last one says what is left to kill.
_SCRIPT = 'while read -r line; do groups=$line; done; for each in $groups; do kill -s KILL -- "-$each"; done'


class _Reaper:
    def __init__(self) -> None:
        self._groups: set[int] = set()
        self._shell: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def start(self) -> None:
        with self._lock:
            if self._shell is None or self._shell.poll() is not None:
                self._shell = subprocess.Popen(
                    ["/bin/sh", "-c", _SCRIPT, "stretto-reaper"],
                    bufsize=0,
                    cwd="/",
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,  # or a signal to our group would end it first
                )

    def note(self, group: int, *, is_alive: bool) -> None:
        with self._lock, suppress(BrokenPipeError):
            (self._groups.add if is_alive else self._groups.discard)(group)
            if self._shell is not None and self._shell.stdin is not None:
                self._shell.stdin.write(" ".join(map(str, self._groups)).encode() + b"\n")

    def stop(self) -> None:
        with self._lock:
            if self._shell is not None:
                self._shell.communicate()
                self._shell = None


_reaper = _Reaper()
atexit.register(_reaper.stop)


def prepare() -> None:
    """Before the process is started, so that it is unwatched for microseconds only, and no timing bears this cost."""
    _reaper.start()


@contextmanager
def killing_group(leader: int) -> Iterator[None]:
    """The group ends with the block, or with this process."""
    try:
        _reaper.note(leader, is_alive=True)
        yield
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
        _reaper.note(leader, is_alive=False)
