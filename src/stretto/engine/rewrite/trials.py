"""Builds a choice of edits, and checks that it behaves as the original does."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from stretto.engine.cargo.build import BuildError
from stretto.engine.rewrite.draft import Choice
from stretto.engine.rewrite.sources import Sources
from stretto.engine.rust.exact.declarations import FileDeclarations
from stretto.engine.workloads.baseline import Baseline
from stretto.engine.workloads.observed import FunctionKey
from stretto.engine.workloads.rig import Build

# An edit that makes the program this much slower is not worth waiting for.
_PATIENCE, _GRACE_SECONDS = 3, 2.0
_RERUNS_ON_MISMATCH = 3


@dataclass(frozen=True)
class Passed:
    build: Build
    seconds: float


@dataclass(frozen=True)
class Failed:
    reason: str
    suspects: frozenset[FunctionKey] = frozenset()
    """The functions that the compiler points at."""
    behaves_differently: bool = False


class Trials:
    def __init__(self, baseline: Baseline, sources: Sources, fixed: Mapping[Path, bytes]) -> None:
        """`fixed` is what every build has, the baseline's too: the manifest with its new profile."""
        self._baseline, self._sources, self._fixed = baseline, sources, fixed
        self._known: dict[frozenset[tuple[Path, bytes]], Passed | Failed] = {
            frozenset(): Passed(baseline.build, baseline.seconds)
        }
        self._is_steady = False

    def __call__(self, choice: Choice) -> Passed | Failed:
        contents = self._sources.contents(choice)
        key = frozenset(contents.items())
        if key not in self._known:
            self._known[key] = self._try(contents)
        return self._known[key]

    def _try(self, contents: dict[Path, bytes]) -> Passed | Failed:
        baseline = self._baseline
        try:
            build = baseline.rig.build({**self._fixed, **contents})
        except BuildError as error:
            return Failed(f"the result does not compile ({error.headline})", self._suspects(error, contents))
        seconds = 0.0
        for workload in baseline.behaviours:
            result = baseline.results[workload]
            run = baseline.rig.run(build, workload, _PATIENCE * result.seconds + _GRACE_SECONDS)
            if run.stopped == "timed_out":
                return Failed(f"`{workload.name}` took over {_PATIENCE} times as long with it")
            if (difference := baseline.difference(workload, run)) is not None:
                self._require_steady_baseline()
                return Failed(f"`{workload.name}` behaves differently with it: {difference}", behaves_differently=True)
            seconds += run.seconds if result.status == "timed" else 0
        return Passed(build, seconds)

    def _require_steady_baseline(self) -> None:
        """Two equal runs can be luck, as with the order of a small `HashMap`. Raises `DivergedError` if so."""
        for _ in range(0 if self._is_steady else _RERUNS_ON_MISMATCH):
            self._baseline.time(self._baseline.build, list(self._baseline.behaviours))
        self._is_steady = True

    def _suspects(self, error: BuildError, contents: dict[Path, bytes]) -> frozenset[FunctionKey]:
        suspects = set()
        for name, file in self._sources.files.items():
            rows = [line - 1 for path, line in error.places if self._baseline.rig.workspace_folder / path == file.path]
            for number, item in enumerate(
                FileDeclarations.read(contents[file.path]).functions if rows and file.path in contents else ()
            ):
                if any(item.node.start_point.row <= row <= item.node.end_point.row for row in rows):
                    suspects.add((name, number))
        return frozenset(suspects)
