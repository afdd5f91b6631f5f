"""Runs Cargo and users' programs, within limits of time and output, and leaves nothing of them running."""

import os
import selectors
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stretto.engine import cancellation, reaper

Stop = Literal["timed_out", "too_much_output"]
_CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    timeout_seconds: float
    max_output_bytes: int
    stdin: bytes = b""
    executable: Path | None = None
    """If it is not the first argument, which is then only the name that the program sees."""


@dataclass(frozen=True)
class Finished:
    status: int
    """Negative for a signal."""
    stdout: bytes
    stderr: bytes
    seconds: float
    stopped: Stop | None = None
    cpu_seconds: float = 0.0
    """With those of the processes that it waited for."""


class _Child(subprocess.Popen[bytes]):
    cpu_seconds = 0.0

    def has_ended(self) -> bool:
        """As `poll` would tell, which throws away what the process used."""
        if self.returncode is None:
            pid, status, usage = os.wait4(self.pid, os.WNOHANG)
            if pid:
                self.returncode, self.cpu_seconds = os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime
        return self.returncode is not None


def run(command: Command) -> Finished:
    """Raises `OSError` if it cannot be started."""
    # A file, so that a program that never reads its input cannot block us.
    with tempfile.TemporaryFile() as stdin:
        stdin.write(command.stdin)
        stdin.seek(0)
        reaper.prepare()
        start = time.perf_counter()
        with (
            _Child(
                command.arguments,
                executable=command.executable,
                cwd=command.folder,
                env=command.environment,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            ) as child,
            reaper.killing_group(child.pid),
        ):
            stdout, stderr, stopped = _watch(child, command, start + command.timeout_seconds)
            seconds = time.perf_counter() - start
        return Finished(child.returncode, stdout, stderr, seconds, stopped, child.cpu_seconds)


def _watch(child: _Child, command: Command, deadline: float) -> tuple[bytes, bytes, Stop | None]:
    assert child.stdout is not None
    assert child.stderr is not None
    stdout, stderr = bytearray(), bytearray()
    stopped: Stop | None = None
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ, stdout)
        selector.register(child.stderr, selectors.EVENT_READ, stderr)
        while stopped is None:
            cancellation.check()
            if not selector.get_map():
                if child.has_ended():
                    break
                # It usually ends microseconds after its pipes close, and `Popen.wait` would sleep a millisecond first.
                time.sleep(50e-6)
            elif ready := selector.select(cancellation.POLL_SECONDS):
                for key, _ in ready:
                    if chunk := os.read(key.fd, _CHUNK_BYTES):
                        key.data.extend(chunk)
                    else:
                        selector.unregister(key.fileobj)
            elif child.has_ended():  # something that it started still holds the pipes
                break
            if len(stdout) + len(stderr) > command.max_output_bytes:
                stopped = "too_much_output"
            elif time.perf_counter() > deadline:
                stopped = "timed_out"
    return bytes(stdout), bytes(stderr), stopped
