"""Runs the unchanged program twice on each workload, to learn whether there is anything to compare with."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from stretto.base.timing_lock import alone_on_host
from stretto.base.units import duration
from stretto.model.tolerance import Tolerance
from stretto.model.workloads import Unfitness, WorkloadResult
from stretto.trials.behaviour import Behaviour
from stretto.trials.evidence import Flaw, flaw_of, why_stopped
from stretto.trials.observed import FunctionKey
from stretto.trials.runner import Run
from stretto.trials.testbed import Build, Testbed
from stretto.trials.workloads import Workload

# Starting a process takes about a millisecond, and varies by as much.
SHORTEST_SECONDS = 0.02
_STEADY_IT = "Seed what is random, or list what may vary under `ignore`"

# A build that makes the program this much slower is not worth waiting for.
_PATIENCE, _GRACE_SECONDS = 3, 2.0


@dataclass(frozen=True)
class Failed:
    reason: str
    suspects: frozenset[FunctionKey] = frozenset()
    """The functions that the compiler points at."""
    behaves_differently: bool = False


class DivergedError(Exception):
    """A program that had been seen to behave in one way did something else."""

    def __init__(self, problem: str, mend: str = _STEADY_IT) -> None:
        super().__init__(problem)
        self._mend = mend

    @property
    def conclusion(self) -> tuple[Literal["varying"], str]:
        return "varying", f"the output varies: {self}. {self._mend}"


@dataclass(frozen=True)
class Baseline:
    testbed: Testbed
    build: Build
    results: Mapping[Workload, WorkloadResult]
    behaviours: Mapping[Workload, Behaviour]
    """Of the workloads that are evidence, and did the same both times."""
    tolerance: Tolerance | None = None
    """What other builds are held to. The program must equal itself exactly all the same."""
    page_faults: int = 0
    """The most that a timed workload took."""
    _last_accepted: dict[tuple[Workload, Tolerance | None], Behaviour] = field(default_factory=dict)

    @classmethod
    def of(cls, testbed: Testbed, build: Build, workloads: Iterable[Workload] | None = None) -> "Baseline":
        with alone_on_host():
            found = {workload: _examined(testbed, build, workload) for workload in workloads or testbed.workloads}
        steady = {workload: behaviour for workload, (_, behaviour, _) in found.items() if behaviour is not None}
        page_faults = max((faults for result, _, faults in found.values() if result.status == "timed"), default=0)
        results = {workload: result for workload, (result, _, _) in found.items()}
        return cls(testbed, build, results, steady, page_faults=page_faults)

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
            expected.largest_error(self.testbed.run(build, workload).behaviour, self.tolerance)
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
    def warnings(self) -> list[str]:
        unused = [each for each in self.results.values() if self.timed and each.status not in ("timed", "too_short")]
        return self.testbed.sandbox.warnings + [
            f"`{each.name}` checks nothing, since {each.detail}." for each in unused
        ]

    def time(self, build: Build, workloads: Sequence[Workload]) -> list[float]:
        return [run.seconds for run in self.checked_runs(build, workloads)]

    def checked_runs(self, build: Build, workloads: Sequence[Workload]) -> list[Run]:
        """Every timed run is checked too, since that costs nothing and catches output that seldom varies."""
        runs = []
        for workload in workloads:
            run = self.testbed.run(build, workload)
            if (difference := self.difference(workload, run)) is not None:
                mend = _mend(workload, self.behaviours[workload], run.behaviour)
                raise DivergedError(f"a later run of `{workload.name}` differed: {difference}", mend)
            runs.append(run)
        return runs

    def tried(self, build: Build, workloads: Iterable[Workload]) -> float | Failed:
        """For a build that may be wrong or far slower: the seconds that it takes for those that are timed."""
        seconds = 0.0
        for workload in workloads:
            result = self.results[workload]
            run = self.testbed.run(build, workload, _PATIENCE * result.seconds + _GRACE_SECONDS)
            if run.stopped == "timed_out":
                return Failed(f"`{workload.name}` took over {_PATIENCE} times as long with it")
            if (difference := self.difference(workload, run)) is not None:
                return Failed(f"`{workload.name}` behaves differently with it: {difference}", behaves_differently=True)
            seconds += run.seconds if result.status == "timed" else 0
        return seconds


def _examined(testbed: Testbed, build: Build, workload: Workload) -> tuple[WorkloadResult, Behaviour | None, int]:
    runs = [testbed.run(build, workload)]
    if (flaw := flaw_of(testbed, build, workload, runs[0])) is None:
        runs.append(testbed.run(build, workload))
        flaw = flaw_of(testbed, build, workload, runs[1]) if runs[1].stopped else _unsteadiness(workload, *runs)
    seconds, behaviour = min(run.seconds for run in runs), runs[0].behaviour
    steady = behaviour if flaw is None else None
    if flaw is None and seconds < SHORTEST_SECONDS:
        mend = f"Give it a workload of at least {duration(SHORTEST_SECONDS)}"
        flaw = "too_short", f"it takes {duration(seconds)}, which is too short to time. {mend}"
    status, detail = flaw or ("timed", None)
    result = WorkloadResult(workload.name, status, seconds, None if runs[-1].stopped else behaviour.status, detail)
    return result, steady, runs[-1].page_faults


def _unsteadiness(workload: Workload, first: Run, second: Run) -> Flaw | None:
    if (difference := first.behaviour.difference(second.behaviour)) is None:
        return None
    mend = _mend(workload, first.behaviour, second.behaviour)
    return "varying", f"its output varies from run to run: {difference}. {mend}"


def _mend(workload: Workload, first: Behaviour, second: Behaviour) -> str:
    if first == second or (key := first.key_for_order(second, workload.config.any_order)) is None:
        return _STEADY_IT
    cause = "Only the order of its lines differs, as with a `HashMap` or threads"
    return f"{cause}. If any order is right, set `{key}` under [[stretto.workloads]] in batuta.toml"
