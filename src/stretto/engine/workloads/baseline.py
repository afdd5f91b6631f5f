"""Runs the unchanged program twice on each workload, to learn whether there is anything to compare with."""

import re
from collections.abc import Sequence

from stretto.engine.timing_lock import alone_on_host
from stretto.engine.units import duration
from stretto.engine.workloads.behaviour import Behaviour, described_status
from stretto.engine.workloads.plan import Workload
from stretto.engine.workloads.records import Fitness, Unfitness, WorkloadResult
from stretto.engine.workloads.rig import Build, Rig, Run
from stretto.engine.workloads.tolerance import Tolerance

# Starting a process takes about a millisecond, and varies by as much.
SHORTEST_SECONDS = 0.02


class DivergedError(Exception):
    """A program that had been seen to behave in one way did something else."""


class Baseline:
    def __init__(self, rig: Rig, build: Build) -> None:
        self.rig, self.build = rig, build
        self.results: dict[Workload, WorkloadResult] = {}
        self.behaviours: dict[Workload, Behaviour] = {}
        """Of the workloads that did the same both times."""
        self.warnings: list[str] = []
        self.tolerance: Tolerance | None = None
        """What other builds are held to. The program must equal itself exactly all the same."""
        self._last_accepted: dict[tuple[Workload, Tolerance | None], Behaviour] = {}
        with alone_on_host():
            for workload in rig.workloads:
                self._examine(workload)

    @property
    def timed(self) -> list[Workload]:
        return [workload for workload, result in self.results.items() if result.status == "timed"]

    @property
    def seconds(self) -> float:
        return sum(self.results[workload].seconds for workload in self.timed)

    def difference(self, workload: Workload, run: Run) -> str | None:
        if run.stopped:
            return why_stopped(workload, run)
        # A build is run many times, and reading megabytes of numbers takes seconds.
        if run.behaviour == self._last_accepted.get((workload, self.tolerance)):
            return None
        difference = self.behaviours[workload].difference(run.behaviour, self.tolerance)
        if difference is None and run.behaviour != self.behaviours[workload]:
            self._last_accepted[workload, self.tolerance] = run.behaviour
        return difference

    def largest_error(self, build: Build) -> float:
        """Of a build that has been seen to be within the tolerance."""
        assert self.tolerance is not None
        return max(
            expected.largest_error(self.rig.run(build, workload).behaviour, self.tolerance)
            for workload, expected in self.behaviours.items()
        )

    @property
    def why_not_timed(self) -> tuple[Unfitness, str] | None:
        """The first workload's status, and each one's trouble, if none can be timed."""
        results = list(self.results.values())
        status = results[0].status
        if self.timed or status == "timed":
            return None
        return status, "; ".join(f"`{each.name}`: {each.detail}" for each in results)

    @property
    def idle_warnings(self) -> list[str]:
        unused = [each for each in self.results.values() if self.timed and each.status not in ("timed", "too_short")]
        return [f"`{each.name}` checks nothing, since {each.detail}." for each in unused]

    def time(self, build: Build, workloads: Sequence[Workload]) -> list[float]:
        """Every timed run is checked too, since that costs nothing and catches output that seldom varies."""
        seconds = []
        for workload in workloads:
            run = self.rig.run(build, workload)
            if (difference := self.difference(workload, run)) is not None:
                raise DivergedError(f"a later run of `{workload.name}` differed: {difference}")
            seconds.append(run.seconds)
        return seconds

    def _examine(self, workload: Workload) -> None:
        first = self.rig.run(self.build, workload)
        second = first if first.stopped else self.rig.run(self.build, workload)
        seconds, behaviour = min(first.seconds, second.seconds), first.behaviour
        status: Fitness = "timed"
        detail = None
        if second.stopped:
            key = "timeout_seconds" if second.stopped == "timed_out" else "max_output_mib"
            status, detail = second.stopped, f"{why_stopped(workload, second)}. Make it smaller, or raise its `{key}`"
        elif workload.kind == "tests" and not re.search(rb"^running [1-9]", behaviour.stdout, re.MULTILINE):
            status, detail = "nothing_to_run", "there is no test to run. Give a workload an `example` or a `bench`"
        elif (difference := behaviour.difference(second.behaviour)) is not None:
            mend = "Seed what is random, or list what may vary under `ignore`"
            status, detail = "varying", f"its output varies from run to run: {difference}. {mend}"
        else:
            self.behaviours[workload] = behaviour
            self._warn(workload, behaviour)
            if seconds < SHORTEST_SECONDS:
                mend = f"Give it a workload of at least {duration(SHORTEST_SECONDS)}"
                status, detail = "too_short", f"it takes {duration(seconds)}, which is too short to time. {mend}"
        exit_status = None if second.stopped else behaviour.status
        self.results[workload] = WorkloadResult(workload.name, status, seconds, exit_status, detail)

    def _warn(self, workload: Workload, behaviour: Behaviour) -> None:
        if behaviour.status != 0:
            ending = described_status(behaviour.status)
            self.warnings.append(f"`{workload.name}` {ending} before any change. That is the behaviour to be kept.")
        missing = [name for name, content in behaviour.files.items() if content is None]
        if missing and workload.config.outputs:
            self.warnings.append(f"`{workload.name}` does not write `{missing[0]}`, which is among its `outputs`.")


def why_stopped(workload: Workload, run: Run) -> str:
    if run.stopped == "timed_out":
        return f"it was stopped after {duration(run.seconds)}"
    return f"it printed more than {workload.config.max_output_mib:,} MiB"
