"""Times a build against the last one that passed.

Seconds from another night would tell more about that night's load than about the code. So the executables are kept,
and the two take turns now.
"""

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from stretto.base.files import hashed
from stretto.base.timing_lock import alone_on_host
from stretto.model.validation import AgainstLast
from stretto.phases.validate import slowdowns
from stretto.project import last_build
from stretto.trials import timing
from stretto.trials.baseline import Baseline
from stretto.trials.clocks import Clocks
from stretto.trials.speedup import Round
from stretto.trials.testbed import Build, Testbed
from stretto.trials.workloads import Workload


def timed_against(testbed: Testbed, workloads: list[Workload], last: Build, build: Build) -> slowdowns.Finding:
    def series() -> Iterator[list[Round]]:
        return (each[:-1] for each in timing.rounds_of(clocks, last, build, slowdowns.MOST_ROUNDS))

    clocks = Clocks(lambda version: [testbed.run(version, each) for each in workloads])
    with alone_on_host():
        return slowdowns.judge(series, lambda: clocks.are_alike)


class History:
    def __init__(self, project: str, baseline: Baseline, build: Build) -> None:
        self._folder = last_build.folder_of(project)
        self._baseline, self._build = baseline, build

    def compared(self) -> AgainstLast | None:
        """None if there is no other build to compare with."""
        own = self._build.executables
        last = Build(
            {
                workload: [replace(each, path=self._place(workload, number)) for number, each in enumerate(found)]
                for workload, found in own.items()
            }
        )
        try:
            workloads = [each for each in self._baseline.timed if self._is_comparable(each, last)]
            if not workloads:
                return None
            found = timed_against(self._baseline.testbed, workloads, last, self._build)
            kept_at = datetime.fromtimestamp(self._folder.stat().st_mtime, UTC)
        except OSError:  # it is a cache, and anyone may clear it
            return None
        return AgainstLast(found.speedup, found.is_lost, kept_at.strftime("%Y-%m-%dT%H:%M:%SZ"), found.is_cpu_time)

    def keep(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        with suppress(OSError):
            for workload in self._baseline.timed:
                for number, each in enumerate(self._build.executables[workload]):
                    self._folder.mkdir(exist_ok=True)
                    shutil.copy(each.path, self._place(workload, number))

    def _is_comparable(self, workload: Workload, last: Build) -> bool:
        """The last build fails at once if it does not know these arguments, or is for another processor."""
        pairs = list(zip(last.executables[workload], self._build.executables[workload], strict=True))
        if not all(old.path.exists() for old, _ in pairs):
            return False
        if all(filecmp.cmp(old.path, new.path, shallow=False) for old, new in pairs):
            return False
        run = self._baseline.testbed.run(last, workload)
        return not run.stopped and run.behaviour.status == self._baseline.behaviours[workload].status

    def _place(self, workload: Workload, number: int) -> Path:
        return self._folder / hashed(workload.kind, workload.target, number)[:24]
