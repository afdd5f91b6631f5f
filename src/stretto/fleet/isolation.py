"""Runs the pipeline on a copy of a project, in a process of its own, so that any fault stays there."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

from stretto.base import cancellation, capacity, children, progress
from stretto.base.errors import StrettoError
from stretto.base.folders import scratch_folder
from stretto.base.process_tree import ProcessTree
from stretto.base.units import duration
from stretto.fleet.repositories import Limits
from stretto.phases.pipeline.running import Pipeline
from stretto.project import last_build
from stretto.project.archive import Archive, Returned, as_at_home
from stretto.project.last_build import LastBuild

_GRACE_SECONDS = 2
_SECONDS_BETWEEN_WEIGHINGS = 0.5


class Outcome(NamedTuple):
    report: bytes
    returned: Returned
    build: LastBuild | None
    """If it has made one that passed."""


class _KilledError(StrettoError):
    pass


def run(packed: Archive, last: LastBuild | None, limits: Limits) -> Outcome:
    """A process that something else killed gets one more try."""
    with suppress(_KilledError):
        return _attempt(packed, last, limits)
    with progress.stage("Its process was killed. Trying again"):
        return _attempt(packed, last, limits)


def is_up_to_date(packed: Archive) -> bool:
    with scratch_folder() as scratch:
        return Pipeline(*packed.unpack(scratch / "mirror")).is_up_to_date()


def _attempt(packed: Archive, last: LastBuild | None, limits: Limits) -> Outcome:
    with scratch_folder() as scratch, last_build.lent(name := str(scratch), last):
        base, report = scratch / "mirror", None
        folder, options = packed.unpack(base)
        # The repository's code has no business with the server's keys, nor with the limits that a nanny sets.
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("PREFECT_", "MALLOC_"))}
        environment["STRETTO_WORK"] = str(scratch)
        with children.started("stretto.flows.pipeline_process", environment, _GRACE_SECONDS) as child:
            watch = _Watch(child.process, limits)
            try:
                with cancellation.when(watch.raise_past_limits):
                    child.send((folder, options, name))
                    for message in child.messages(limits.timeout_seconds + 1):
                        if isinstance(message, bytes):
                            report = message
                        elif isinstance(message, float):  # or one that hangs would use up its neighbours' time too
                            watch.start += message
                        else:
                            watch.stage = message[0] if message[1] < message[2] else watch.stage
                            progress.current()(*message)
                status = child.process.wait()
            finally:
                watch.end_descendants()
            if status < 0:
                raise _KilledError(f"Its process was killed by {signal.Signals(-status).name}, twice.")
            if report is None:
                raise StrettoError(f"Its process ended with status {status}. {child.printed()[-1]}")
        made = last_build.read(name)
        is_new = made is not None and (last is None or made.made_at != last.made_at)
        return Outcome(as_at_home(report, base), packed.changed_in(base), made if is_new else None)


class _Watch:
    def __init__(self, child: "subprocess.Popen[bytes]", limits: Limits) -> None:
        self._child, self._tree, self._limits = child, ProcessTree(child.pid), limits
        self._most_bytes = (limits.max_memory_mib or 0) * 2**20 or capacity.memory_bytes() // 2
        self.start = self._weighed_at = time.monotonic()
        self.stage = "Starting"

    def raise_past_limits(self) -> bool:
        now, doing = time.monotonic(), self.stage[:1].lower() + self.stage[1:]
        if now - self.start > self._limits.timeout_seconds:
            limit = duration(self._limits.timeout_seconds)
            raise StrettoError(f"It was stopped after {limit}, while {doing}. Raise `--timeout` if it needs longer.")
        if now - self._weighed_at > _SECONDS_BETWEEN_WEIGHINGS:
            self._weighed_at = now
            self._tree.look_for_members()
            if self._tree.resident_bytes() > self._most_bytes:
                limit = f"{self._most_bytes // 2**20:,} MiB"
                raise StrettoError(f"It took more than {limit} of memory, while {doing}. Raise `--max-memory`.")
        return False

    def end_descendants(self) -> None:
        """Cargo and the workloads are in sessions of their own, so they would outlive a process that was killed."""
        self._tree.look_for_members()
        self._child.terminate()
        self._tree.kill_descendants()
