"""Runs the workloads once on a build with probes, and reads what they saw."""

import math
import os
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from stretto.engine.cargo.build import BuildError
from stretto.engine.rust.exact.declarations import FileDeclarations
from stretto.engine.timing_lock import alone_on_host
from stretto.engine.workloads.baseline import Baseline
from stretto.engine.workloads.observed import FunctionKey, KernelKey, KernelUse, Profile
from stretto.engine.workloads.probes import KernelProbe, Probes
from stretto.engine.workloads.rig import Build, Rig

PROBE_SOURCE = Path(__file__).parent / "probe.rs"


class ProfileError(Exception):
    """The message says why there is no profile."""


class _Figures(NamedTuple):
    nanoseconds: int = 0
    total: int = 0
    heaviest: int = 0


def take_profile(
    baseline: Baseline,
    contents: Mapping[Path, bytes],
    files: Mapping[str, tuple[Path, FileDeclarations]],
    functions: Collection[FunctionKey],
    kernels: Collection[KernelKey],
) -> Profile:
    """`contents` is what the baseline was built from, and `files` are the sources that may take probes."""
    rig = baseline.rig
    try:
        build, probes = _build(rig, contents, files, functions, kernels, counts_loops=True)
    except BuildError:  # a counted iterator has another type, which some code minds
        try:
            build, probes = _build(rig, contents, files, functions, kernels, counts_loops=False)
        except BuildError as error:
            raise ProfileError(f"the program does not build with probes ({error.headline})") from error
    profile = Profile()
    processes: list[dict[int, _Figures]] = []
    with alone_on_host():
        for number, (workload, result) in enumerate(baseline.results.items()):
            if result.exit_status is None:
                continue
            folder = rig.scratch / "profiles" / str(number)
            folder.mkdir(parents=True)
            run = rig.run(build, workload, environment={"STRETTO_PROFILE": str(folder)})
            if run.stopped or run.behaviour.status != result.exit_status or result.exit_status < 0:
                raise ProfileError(f"`{workload.name}` does not run to its end with probes")
            profile.seconds += run.seconds
            processes += map(_read, folder.iterdir())
    for key, slot in probes.functions.items():
        seen = [figures[slot].nanoseconds / 1e9 for figures in processes if slot in figures]
        profile.functions[key] = sum(seen) if seen else None
    profile.kernels = {key: _use_of(probe, processes) for key, probe in probes.kernels.items()}
    return profile


def _build(
    rig: Rig,
    contents: Mapping[Path, bytes],
    files: Mapping[str, tuple[Path, FileDeclarations]],
    functions: Collection[FunctionKey],
    kernels: Collection[KernelKey],
    *,
    counts_loops: bool,
) -> tuple[Build, Probes]:
    probes, probed = Probes(counts_loops), dict(contents)
    for name, (path, file) in files.items():
        own_functions, own_kernels = (
            {key[1] for key in functions if key[0] == name},
            {key for key in kernels if key[0] == name},
        )
        if own_functions or own_kernels:
            probed[path] = probes.added(name, file, own_functions, own_kernels)
    return rig.build(probed, {"RUSTC_WORKSPACE_WRAPPER": str(_wrapper(rig))}), probes


def _wrapper(rig: Rig) -> Path:
    """Hands the probe library to the workspace's own crates, so that no manifest or flag of the user's changes."""
    folder = rig.scratch / "probe"
    script, library = folder / "rustc-with-probes", folder / "libstretto_probe.rlib"
    if not script.exists():
        folder.mkdir(exist_ok=True)
        rig.cargo.compile_library(PROBE_SOURCE, library)
        flags = shlex.join(["--extern", f"stretto_probe={library}", "-L", f"dependency={folder}", "--cap-lints=allow"])
        script.write_bytes(os.fsencode(f'#!/bin/sh\nexec "$@" {flags}\n'))
        script.chmod(0o700)
    return script


def _read(path: Path) -> dict[int, _Figures]:
    rows = [list(map(int, line.split())) for line in path.read_text().splitlines()]
    return {slot: _Figures(*figures) for slot, *figures in rows}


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
