"""Runs the pipeline on a parcel, in a process of its own, so that whatever goes wrong goes wrong there alone."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

import psutil

from stretto.engine import cancellation, children
from stretto.engine.errors import StrettoError
from stretto.engine.fleet.parcels import Parcel, Returned, as_at_home
from stretto.engine.fleet.repositories import Limits
from stretto.engine.folders import scratch_folder
from stretto.engine.units import duration

_GRACE_SECONDS = 2
_SECONDS_BETWEEN_WEIGHINGS = 0.5


class Outcome:
    """A plain class, as a parcel is."""

    def __init__(self, report: bytes, returned: Returned) -> None:
        self.report, self.returned = report, returned


class _KilledError(StrettoError):
    pass


def run(parcel: Parcel, origin: str, limits: Limits, tell: Callable[[str], object] = lambda _: None) -> Outcome:
    """A process that something else killed gets one more try."""
    with suppress(_KilledError):
        return _attempt(parcel, origin, limits, tell)
    tell("Its process was killed. Trying again")
    return _attempt(parcel, origin, limits, tell)


def _attempt(parcel: Parcel, origin: str, limits: Limits, tell: Callable[[str], object]) -> Outcome:
    with scratch_folder() as scratch, tempfile.TemporaryFile() as errors:
        base, report = scratch / "mirror", scratch / "report.json"
        folder, options = parcel.unpack(base)
        # The repository's code has no business with the server's keys, nor with the limits that a nanny sets.
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "MALLOC_"))
        }
        environment["STRETTO_WORK"] = str(scratch)
        with children.python_child(
            "stretto.engine.fleet.pipeline_process", environment, errors, _GRACE_SECONDS
        ) as child:
            watch = _Watch(child, limits)
            try:
                with cancellation.when(watch.raise_past_limits):
                    children.send_line(child, json.dumps([str(folder), asdict(options), origin, str(report)]).encode())
                    for line in children.lines_of(child, limits.timeout_seconds + 1):
                        if line[:1].isdigit():  # or one that hangs would use up its neighbours' time too
                            watch.start += float(line)
                        else:
                            watch.stage = line.decode(errors="replace")
                            tell(watch.stage)
                child.wait()
            finally:
                watch.end_descendants()
        if child.returncode < 0:
            raise _KilledError(f"Its process was killed by {signal.Signals(-child.returncode).name}, twice.")
        if not report.exists():
            raise StrettoError(f"Its process ended with status {child.returncode}. {children.last_words(errors)}")
        return Outcome(as_at_home(report.read_bytes(), base), parcel.changed_in(base))


class _Watch:
    def __init__(self, child: "subprocess.Popen[bytes]", limits: Limits) -> None:
        self._process, self._limits = psutil.Process(child.pid), limits
        self._most_bytes = (limits.max_memory_mib or 0) * 2**20 or psutil.virtual_memory().total // 2
        self.start = self._weighed_at = time.monotonic()
        self._seen: set[psutil.Process] = set()
        self.stage = "Starting"

    def raise_past_limits(self) -> bool:
        now, doing = time.monotonic(), self.stage[:1].lower() + self.stage[1:]
        if now - self.start > self._limits.timeout_seconds:
            limit = duration(self._limits.timeout_seconds)
            raise StrettoError(f"It was stopped after {limit}, while {doing}. Raise `--timeout` if it needs longer.")
        if now - self._weighed_at > _SECONDS_BETWEEN_WEIGHINGS:
            self._weighed_at = now
            if sum(map(_resident_bytes, [self._process, *self._descendants()])) > self._most_bytes:
                limit = f"{self._most_bytes // 2**20:,} MiB"
                raise StrettoError(f"It took more than {limit} of memory, while {doing}. Raise `--max-memory`.")
        return False

    def end_descendants(self) -> None:
        """Cargo and the workloads are in sessions of their own, so they would outlive a process that was killed."""
        descendants = self._descendants()
        with suppress(psutil.Error):
            self._process.terminate()
        for each in descendants:
            with suppress(psutil.Error, OSError):
                if os.getpgid(each.pid) == each.pid and each.is_running():
                    os.killpg(each.pid, signal.SIGKILL)
                each.kill()

    def _descendants(self) -> set[psutil.Process]:
        self._seen = {each for each in self._seen if each.is_running()}
        with suppress(psutil.Error):
            self._seen.update(self._process.children(recursive=True))
        return self._seen


def _resident_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0
