"""Runs the workloads on builds with probes: once to see which code runs, and once to see where the time goes."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from stretto.base import clock
from stretto.base.timing_lock import alone_on_host
from stretto.cargo.build import BuildError
from stretto.kernels.guard import seals
from stretto.rust.exact.items import FileDeclarations
from stretto.trials.coverage import Marks, wrapper_for
from stretto.trials.observed import Coverage, FunctionKey, KernelKey, KernelUse, Profile
from stretto.trials.original import Original
from stretto.trials.probes import KernelProbe, Probes
from stretto.trials.testbed import Build, Testbed

PROBE_SOURCE = Path(__file__).parent / "probe.rs"
VARIABLE = "STRETTO_PROFILE"
Placed = TypeVar("Placed")


class ProfileError(Exception):
    """The message says why there is no profile."""


class _Figures(NamedTuple):
    nanoseconds: int = 0
    total: int = 0
    heaviest: int = 0


@dataclass
class _Seen:
    seconds: float
    processes: list[dict[int, _Figures]]
    marks: set[int]

    def seconds_in(self, slots: Mapping[FunctionKey, int]) -> dict[FunctionKey, float | None]:
        found = {
            key: [each[slot].nanoseconds for each in self.processes if slot in each] for key, slot in slots.items()
        }
        return {key: sum(own) / 1e9 if own else None for key, own in found.items()}


class Profiler:
    def __init__(
        self, original: Original, files: Mapping[str, tuple[Path, FileDeclarations]], originals: Mapping[Path, bytes]
    ) -> None:
        """`files` are the sources that may take probes. The guards among `originals` are made to vouch for those."""
        self._originals = originals
        self._original, self._baseline, self._files = original, original.baseline, files

    def coverage(self) -> Coverage:
        return self._original.trials.recalled(
            "profile", "which code runs", [self._original.version], self._coverage, sorted(self._files)
        )

    def profile(self, functions: Collection[FunctionKey], kernels: Collection[KernelKey]) -> Profile:
        probed = sorted(self._files), sorted(functions), sorted(kernels)
        work = partial(self._profile, functions, kernels)
        return self._original.trials.recalled("profile", "where the time goes", [self._original.version], work, probed)

    def _coverage(self) -> Coverage:
        def placed(is_thorough: bool) -> tuple[Marks, dict[Path, bytes]]:
            marks = Marks(is_thorough)
            return marks, {path: marks.added(name, file) for name, (path, file) in self._files.items()}

        marks, build = self._built(placed)
        seen = self._run(build, "coverage")
        stretches = {key: {each: mark in seen.marks for each, mark in own} for key, own in marks.stretches.items()}
        return Coverage(seen.seconds_in(marks.slots), stretches)

    def _profile(self, functions: Collection[FunctionKey], kernels: Collection[KernelKey]) -> Profile:
        def placed(is_thorough: bool) -> tuple[Probes, dict[Path, bytes]]:
            probes, probed = Probes(counts_loops=is_thorough), {}
            for name, (path, file) in self._files.items():
                own_functions = {key[1] for key in functions if key[0] == name}
                if (own_kernels := {key for key in kernels if key[0] == name}) or own_functions:
                    probed[path] = probes.added(name, file, own_functions, own_kernels)
            return probes, probed

        start = clock.now()
        probes, build = self._built(placed)
        build_seconds, seen = clock.now() - start, self._run(build, "profile")
        uses = {key: _use_of(probe, seen.processes) for key, probe in probes.kernels.items()}
        return Profile(seen.seconds, seen.seconds_in(probes.functions), uses, build_seconds)

    def _built(self, placed: Callable[[bool], tuple[Placed, dict[Path, bytes]]]) -> tuple[Placed, Build]:
        """Some code minds the thorough probes: a counted iterator has another type, and a block ends temporaries."""
        originals = self._originals
        for is_thorough in (True, False):
            probes, probed = placed(is_thorough)
            try:
                return probes, built_with_probes(self._original, seals.renewed(probed, originals))
            except BuildError as error:
                headline = error.headline
        raise ProfileError(f"the program does not build with probes ({headline})")

    def _run(self, build: Build, purpose: str) -> _Seen:
        """Only the workloads that are evidence."""
        baseline, seen = self._baseline, _Seen(0.0, [], set())
        with alone_on_host():
            for number, (workload, expected) in enumerate(baseline.behaviours.items()):
                (folder := baseline.testbed.scratch / purpose / str(number)).mkdir(parents=True)
                run = baseline.testbed.run(build, workload, environment={VARIABLE: str(folder)})
                if run.stopped or run.behaviour.status != expected.status:
                    raise ProfileError(f"`{workload.name}` does not run to its end with probes")
                seen.seconds += run.seconds
                for rows in rows_in(folder):
                    seen.processes.append({slot: _Figures(*figures) for slot, *figures in rows if figures})
                    seen.marks.update(mark for mark, *figures in rows if not figures)
        return seen


def built_with_probes(original: Original, changed: Mapping[Path, bytes]) -> Build:
    testbed = original.baseline.testbed
    return testbed.build({**original.version.contents, **changed}, {"RUSTC_WORKSPACE_WRAPPER": str(_wrapper(testbed))})


def rows_in(folder: Path) -> list[list[list[int]]]:
    """For each process: a mark that it reached, or a slot with its nanoseconds and its trips."""
    return [[list(map(int, line.split())) for line in path.read_text().splitlines()] for path in folder.iterdir()]


def _wrapper(testbed: Testbed) -> Path:
    if not (library := testbed.scratch / "probe/libstretto_probe.rlib").exists():
        library.parent.mkdir(exist_ok=True)
        testbed.cargo.compile_library(PROBE_SOURCE, library)
    return wrapper_for(library)


def _use_of(probe: KernelProbe, processes: list[dict[int, _Figures]]) -> KernelUse:
    ran = [figures for figures in processes if probe.slot in figures]
    seconds = sum(figures[probe.slot].nanoseconds for figures in ran) / 1e9
    heaviest = max(ran, key=lambda figures: figures[probe.slot].heaviest, default={})
    shape = tuple(math.prod(heaviest.get(slot, _Figures()).heaviest for slot in slots) for slots in probe.dimensions)
    if not shape or not all(shape):
        return KernelUse(seconds, None, 0)
    # Calls are counted for one process, as a GPU's start-up is paid once in each.
    trips = max(heaviest[slot].total for slots in probe.dimensions for slot in slots)
    return KernelUse(seconds, shape, max(1, round(trips / math.prod(shape))))
