"""Runs Cargo and users' programs, within limits of time, output and memory, and leaves nothing of them running."""

import os
import selectors
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal

from stretto.base import cancellation, imports, reaper
from stretto.base.errors import StrettoError
from stretto.base.process_tree import ProcessTree

Stop = Literal["timed_out", "too_much_output", "too_much_memory", "too_much_written"]
_CHUNK_BYTES = 2**20
# Weighing the known processes takes microseconds. Looking for new ones takes enough to show in a timing.
_WEIGHING_SECONDS, _WEIGHINGS_PER_LOOK = 0.1, 5


@dataclass(frozen=True)
class Command:
    """The defaults suit a tool of Rust's."""

    arguments: Sequence[str]
    folder: Path
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ)
    timeout_seconds: float = 3600
    max_output_bytes: int = 512 * 2**20
    stdin: bytes = b""
    executable: Path | None = None
    """If it is not the first argument, which is then only the name that the program sees."""
    max_memory_bytes: int | None = None
    max_written_bytes: int | None = None
    """These two are for it and all that it starts."""
    how_to_get: str = "Install Rust, and put it on PATH."


class CannotStartError(StrettoError):
    """Its cause is the system's own error."""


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
    page_faults: int = 0

    @property
    def has_succeeded(self) -> bool:
        return self.status == 0 and self.stopped is None

    @property
    def said(self) -> str:
        return self.stderr.decode(errors="replace").strip()


class _Child(subprocess.Popen[bytes]):
    cpu_seconds, page_faults = 0.0, 0

    def __init__(self, command: Command, stdin: IO[bytes]) -> None:
        try:
            super().__init__(
                command.arguments,
                executable=command.executable,
                cwd=command.folder,
                env=imports.as_users_environment(command.environment),
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            problem = f"Cannot run `{command.arguments[0]}`: {error.strerror}."
            raise CannotStartError(f"{problem} {command.how_to_get}") from error

    def has_ended(self) -> bool:
        """As `poll` would tell, which throws away what the process used."""
        if self.returncode is None:
            pid, status, usage = os.wait4(self.pid, os.WNOHANG)
            if pid:
                self.returncode, self.cpu_seconds = os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime
                self.page_faults = usage.ru_minflt
        return self.returncode is not None


class _Meter:
    def __init__(self, pid: int, command: Command) -> None:
        self.tree, self._command = ProcessTree(pid), command
        self._due, self._weighings = time.perf_counter() + _WEIGHING_SECONDS, 0

    def excess(self, printed_bytes: int) -> Stop | None:
        memory, written = self._command.max_memory_bytes, self._command.max_written_bytes
        if not (memory or written) or time.perf_counter() < self._due:
            return None
        if self._weighings % _WEIGHINGS_PER_LOOK == 0:
            self.tree.look_for_members()
        self._due, self._weighings = time.perf_counter() + _WEIGHING_SECONDS, self._weighings + 1
        if memory and self.tree.resident_bytes() > memory:
            return "too_much_memory"
        return "too_much_written" if written and self.tree.written_bytes() - printed_bytes > written else None


def run(command: Command) -> Finished:
    """Raises `CannotStartError`."""
    # A file, so that a program that never reads its input cannot block us.
    with tempfile.TemporaryFile() as stdin:
        stdin.write(command.stdin)
        stdin.seek(0)
        reaper.prepare()
        start = time.perf_counter()
        with _Child(command, stdin) as child, reaper.killing_group(child.pid):
            meter = _Meter(child.pid, command)
            try:
                stdout, stderr, stopped = _watch(child, command, start + command.timeout_seconds, meter)
                seconds = time.perf_counter() - start
            finally:
                meter.tree.kill_descendants()
        return Finished(child.returncode, stdout, stderr, seconds, stopped, child.cpu_seconds, child.page_faults)


def _watch(child: _Child, command: Command, deadline: float, meter: _Meter) -> tuple[bytes, bytes, Stop | None]:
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
            elif ready := selector.select(_WEIGHING_SECONDS):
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
            else:
                stopped = meter.excess(len(stdout) + len(stderr))
    return bytes(stdout), bytes(stderr), stopped
