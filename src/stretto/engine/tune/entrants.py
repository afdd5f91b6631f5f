"""Builds candidates side by side, and runs them, holding each to the original's behaviour."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stretto.engine.cargo.jobs import Builder, Built
from stretto.engine.cargo.profiles import variable_for, written
from stretto.engine.cargo.rustflags import ProjectFlags
from stretto.engine.tune.candidates import Candidate
from stretto.engine.workloads.baseline import Baseline, DivergedError
from stretto.engine.workloads.plan import Workload
from stretto.engine.workloads.rig import Build

# A build that is this much slower than the original is not worth waiting for.
_PATIENCE, _GRACE_SECONDS = 3, 2.0


@dataclass(frozen=True)
class Entrant:
    build: Build
    cpu_seconds: float

    @property
    def size_bytes(self) -> int:
        paths = {each.path for executables in self.build.executables.values() for each in executables}
        return sum(path.stat().st_size for path in paths)


class Entrants:
    """The copy must hold the start's files. The others differ by environment variables alone, so they can share it."""

    def __init__(self, baseline: Baseline, start: Candidate, flags: ProjectFlags | None, builder: Builder) -> None:
        self.baseline, self.start, self._flags, self._builder = baseline, start, flags, builder
        self.built: dict[Candidate, Entrant] = {}
        self.failed: dict[Candidate, str] = {}
        self.seconds_per_build = 0.0
        """On the clock, with as many at once as there is room for."""

    def untried(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return [each for each in dict.fromkeys(candidates) if each not in self.built and each not in self.failed]

    def enter(self, candidates: Sequence[Candidate], end: float) -> list[Candidate]:
        """Those of them that build. Raises `DivergedError` if the start misbehaves."""
        began, new = time.monotonic(), self.untried(candidates)
        results = self._run_jobs({each.name: self._variables(each) for each in new}, end)
        self.seconds_per_build = (time.monotonic() - began) / len(new) if new else self.seconds_per_build
        untimed = [each for each in self.baseline.behaviours if each not in self.baseline.timed]
        for candidate, result in zip(new, results, strict=True):
            if result.failure is not None:
                self.failed[candidate] = result.failure
            else:
                self.built[candidate] = Entrant(self.baseline.rig.assembled(result.executables), result.cpu_seconds)
                self._seconds(candidate, untimed)
        return [each for each in new if each not in self.failed]

    def instrumented(self, candidates: Sequence[Candidate], end: float) -> list[Build | str]:
        """Each with counters, or why not. Build scripts count too, into a folder that nothing reads."""
        flag = f"-Cprofile-generate={self.baseline.rig.scratch / 'unread'}"
        results = self._run_jobs({f"{each.name}, counting": self._variables(each, flag) for each in candidates}, end)
        return [each.failure or self.baseline.rig.assembled(each.executables) for each in results]

    def time(self, candidate: Candidate) -> float | None:
        return self._seconds(candidate, self.baseline.timed)

    def _seconds(self, candidate: Candidate, workloads: Sequence[Workload]) -> float | None:
        baseline, seconds = self.baseline, 0.0
        for workload in workloads:
            limit = None if candidate == self.start else _PATIENCE * baseline.results[workload].seconds + _GRACE_SECONDS
            run = baseline.rig.run(self.built[candidate].build, workload, limit)
            if (difference := baseline.difference(workload, run)) is not None:
                if candidate == self.start:
                    raise DivergedError(f"a later run of `{workload.name}` differed: {difference}")
                problem = (
                    f"took over {_PATIENCE} times as long" if run.stopped == "timed_out" else f"differs: {difference}"
                )
                self.failed[candidate] = f"`{workload.name}` {problem}"
                return None
            seconds += run.seconds
        return seconds

    def _variables(self, candidate: Candidate, *more: str) -> dict[str, str]:
        if candidate == self.start and not more:
            return {}
        # Cargo puts the profile into each symbol's name, so the counters need the very same one as their user.
        keys = {variable_for(key): written(value) for key, value in candidate.settings}
        guided = [f"-Cprofile-use={candidate.profile_data}"] if candidate.profile_data else []
        return keys | (self._flags.variables(candidate.target_cpu, *guided, *more) if self._flags else {})

    def _run_jobs(self, environments: Mapping[str, Mapping[str, str]], end: float) -> list[Built]:
        rig, deadline = self.baseline.rig, time.time() + end - time.monotonic()
        try:
            return self._builder([rig.job(name, variables, deadline) for name, variables in environments.items()])
        finally:
            rig.sandbox.accept_changes()
