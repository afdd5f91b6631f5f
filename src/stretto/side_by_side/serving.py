"""Has an instrumented program answer calls. One that hangs or aborts costs its own answer, and no other."""

import os
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, cast

from stretto.base import processes
from stretto.base.processes import Command, Finished
from stretto.cargo.build import Executable
from stretto.measure import telemetry
from stretto.side_by_side.values import Call, words

LOG_VARIABLE = "STRETTO_LOG"
_MARKER = b"\x1estretto\x1e"
_MOST_RESTARTS, _MOST_OUTPUT_BYTES = 6, 32 * 2**20
_OUT_OF_TIME = (-signal.SIGPROF, -signal.SIGALRM, -signal.SIGKILL)

Status = Literal["returned", "panicked", "exited", "crashed", "exhausted", "too_large", "unbuilt", "not_run"]


class Limits(NamedTuple):
    milliseconds: int
    """Of processor time, for each call."""
    fuel: int
    """How many marks it may pass."""

    def times(self, factor: int) -> "Limits":
        return Limits(self.milliseconds * min(factor, 3), self.fuel * factor)


class Outcome(NamedTuple):
    status: Status
    text: bytes = b""
    """JSON: the result and the changed arguments, the panic's message, or the exit status."""
    stdout: bytes = b""
    stderr: bytes = b""
    marks: bytes = b""

    @property
    def is_answer(self) -> bool:
        """Whether the function did something that another version can be held to."""
        return self.status in ("returned", "panicked", "exited")


@dataclass(frozen=True)
class Server:
    executable: Executable
    folder: Path

    def describe(self) -> list[bytes] | None:
        """A line for each function that it can call. None if it could not keep such calls from the outside."""
        if b"STRETTO_TRY" not in self.executable.path.read_bytes():  # it has none of the harness, and would just run
            return []
        is_confined, *lines = self._run("describe", b"", 30).stdout.partition(_MARKER)[2].splitlines() or [b"true"]
        return lines if is_confined == b"true" else None

    def answers(
        self, calls: Sequence[Call], limits: Limits, seconds: float = 10, log: Path | None = None
    ) -> list[Outcome]:
        """In one process, unless a call ends that."""
        lines = [f"{limits.milliseconds} {limits.fuel} {words(call)[2:]}\n".encode() for call in calls]
        found: list[Outcome] = []
        for _ in range(_MOST_RESTARTS):
            if len(found) < len(lines) and seconds > 0:
                done = self._run("serve", b"".join(lines[len(found) :]), seconds, log)
                found, seconds = [*found, *_outcomes(done)][: len(lines)], seconds - done.seconds
        return found + [Outcome("not_run")] * (len(lines) - len(found))

    def _run(self, mode: str, stdin: bytes, seconds: float, log: Path | None = None) -> Finished:
        variables = {
            name: value for name, value in os.environ.items() if name not in (telemetry.VARIABLE, LOG_VARIABLE)
        }
        variables |= {**self.executable.variables, "STRETTO_TRY": mode, "RUST_BACKTRACE": "0"}
        variables |= {LOG_VARIABLE: str(log)} if log else {}
        return processes.run(
            Command([str(self.executable.path)], self.folder, variables, seconds, _MOST_OUTPUT_BYTES, stdin)
        )


def _outcomes(done: Finished) -> list[Outcome]:
    """The last is that of the call during which the process ended, if there was one."""
    (printed, *pieces), errors = done.stdout.split(_MARKER), done.stderr.split(_MARKER)
    found = []
    for piece, stderr in zip(pieces, errors, strict=False):
        line, is_whole, following = piece.partition(b"\n")
        if is_whole:
            status, marks, text = line.split(b" ", 2)
            is_too_much = status == b"panicked" and b"capacity overflow" in text
            found.append(
                Outcome("exhausted" if is_too_much else cast(Status, status.decode()), text, printed, stderr, marks)
            )
            printed = following
    if done.stopped == "timed_out":
        return [*found, Outcome("not_run")]
    if done.stopped or done.status in _OUT_OF_TIME or b"memory allocation of" in errors[-1]:
        return [*found, Outcome("exhausted")]
    return [*found, Outcome("exited" if done.status >= 0 else "crashed", b"%d" % done.status, printed, errors[-1])]
