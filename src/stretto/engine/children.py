"""Child processes that cannot outlive us.

A child keeps reading its standard input, a pipe that only we hold. However we end, even by
SIGKILL, the pipe closes and the child stops.
"""

import os
import selectors
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO

from stretto.engine import cancellation


@contextmanager
def python_child(
    module: str,
    environment: Mapping[str, str],
    errors: IO[bytes],
    grace_seconds: float,
    descriptors: tuple[int, ...] = (),
) -> Iterator["subprocess.Popen[bytes]"]:
    # In its own session Ctrl-C does not reach it, so we decide the order in which things stop.
    # `-P` keeps a `numpy.py` in the user's folder from being imported.
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        env=environment,
        start_new_session=True,
        pass_fds=descriptors,
    )
    assert child.stdin is not None
    assert child.stdout is not None
    try:
        yield child
    finally:
        try:
            with suppress(OSError, subprocess.TimeoutExpired):
                child.stdin.close()
                child.wait(grace_seconds)
        finally:
            child.kill()
            child.wait()
            child.stdout.close()


def send_line(child: "subprocess.Popen[bytes]", line: bytes) -> None:
    assert child.stdin is not None
    with suppress(BrokenPipeError):  # the reader of its output finds out why
        child.stdin.write(line + b"\n")
        child.stdin.flush()


def lines_of(child: "subprocess.Popen[bytes]", patience_seconds: float) -> Iterator[bytes]:
    """Its output, until it ends or stays silent for so long that it is killed."""
    assert child.stdout is not None
    pending, deadline = b"", time.monotonic() + patience_seconds
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ)
        while time.monotonic() < deadline:
            cancellation.check()
            if selector.select(cancellation.POLL_SECONDS):
                if not (chunk := os.read(child.stdout.fileno(), 2**16)):
                    return
                *lines, pending = (pending + chunk).split(b"\n")
                yield from lines
                deadline = time.monotonic() + patience_seconds
    child.kill()


def own_replies() -> IO[bytes]:
    """For the child: the pipe to its parent. Whatever a library prints then goes to standard error."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return replies


def when_parent_lets_go(stop: Callable[[], object]) -> None:
    """For the child, once it has read what it was sent."""

    def wait() -> None:
        while os.read(0, 4096):
            continue
        stop()

    threading.Thread(target=wait, daemon=True).start()


def last_words(errors: IO[bytes]) -> str:
    """The last line that a child wrote to the file that took its errors."""
    errors.seek(0)
    return errors.read().decode(errors="replace").strip().rpartition("\n")[2]
