"""Builds a version with debug information, and samples its workloads until there is enough to go by."""

import os
import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from tempfile import mkdtemp

from stretto.base import clock
from stretto.base.errors import StrettoError
from stretto.base.files import Contents
from stretto.base.timing_lock import alone_on_host
from stretto.trials.evidence import flaw_of, saying
from stretto.trials.runner import Run
from stretto.trials.sampling.samplers import Address, Sample, Sampler
from stretto.trials.sampling.symbols import Frame, frames_at
from stretto.trials.testbed import Build, Testbed
from stretto.trials.workloads import Workload

Stack = tuple[Frame, ...]
"""The outermost first."""
# `perf` writes 16 KiB for each sample, and takes a millisecond to read it.
_MOST_SAMPLES, _MOST_HERTZ, _LEAST_HERTZ = 4000, 997, 11
_MOST_PASSES = 100


@dataclass(frozen=True)
class Stacks:
    counts: Counter[Stack]
    """The files of their frames have their real paths."""
    seconds: float
    cpu_seconds: float
    """These two are of one pass over the workloads, without the sampler."""
    threads: int


def build_for_sampling(testbed: Testbed, contents: Contents, sampler: Sampler, *, with_lto: bool = True) -> Build:
    """Only the workspace's own crates get debug information. Raises `BuildError`."""
    if sys.platform != "linux":
        raise StrettoError("Sampling needs Linux. Run Stretto in a container.")
    flags = ["-Cdebuginfo=1", "-Cstrip=none", "-Csplit-debuginfo=off", *sampler.rustc_flags(testbed)]
    wrapper = testbed.scratch / f"rustc-for-{sampler.name}"
    wrapper.write_bytes(os.fsencode(f'#!/bin/sh\nexec "$@" {shlex.join(flags)}\n'))
    wrapper.chmod(0o700)
    lto = {} if with_lto else {"CARGO_PROFILE_RELEASE_LTO": "false"}
    return testbed.build(contents, {"RUSTC_WORKSPACE_WRAPPER": str(wrapper), **lto})


def sample(testbed: Testbed, build: Build, workloads: Sequence[Workload], sampler: Sampler, seconds: float) -> Stacks:
    """All the workloads are run equally often, and again until `seconds` have passed."""
    folder = Path(mkdtemp(dir=testbed.scratch))
    with alone_on_host():
        plain = {workload: _plain_run(testbed, build, workload) for workload in workloads}
        cpu_seconds, end = sum(run.cpu_seconds for run in plain.values()), clock.now() + seconds
        hertz = max(_LEAST_HERTZ, min(_MOST_HERTZ, int(_MOST_SAMPLES / max(cpu_seconds, 1))))
        for _ in range(_MOST_PASSES):
            for workload, expected in plain.items():
                run = sampler.run(testbed, build, workload, folder, hertz)
                if run.stopped or run.behaviour.status != expected.behaviour.status:
                    problem = f"`{workload.name}` does not run to its end under the {sampler.name} sampler"
                    raise StrettoError(f"{problem}{saying(run.behaviour)}. Try the other one, with --sampler.")
            if clock.now() > end:
                break
    processes = [[each for each in sampler.read(file) if each.stack] for file in folder.iterdir()]
    counts = _named(testbed, (each for process in processes for each in process))
    threads = max((len({each.thread for each in process}) for process in processes), default=0)
    return Stacks(counts, sum(run.seconds for run in plain.values()), cpu_seconds, threads)


def _plain_run(testbed: Testbed, build: Build, workload: Workload) -> Run:
    """Its output is compared with nothing, so it may vary or be empty."""
    run = testbed.run(build, workload)
    if (flaw := flaw_of(testbed, build, workload, run)) and flaw[0] != "nothing_compared":
        raise StrettoError(f"`{workload.name}` cannot be diagnosed, since {flaw[1]}.")
    return run


def _named(testbed: Testbed, samples: Iterable[Sample]) -> Counter[Stack]:
    raw, offsets = Counter(each.stack for each in samples), defaultdict(set)
    for address in {address for stack in raw for address in stack}:
        offsets[address.file].add(address.offset)
    frames: dict[Address, tuple[Frame, ...]] = {}
    # The system's libraries have no names for their inner functions, and the nearest one would mislead.
    for file in (file for file in offsets if Path(file).is_relative_to(testbed.scratch.resolve())):
        for offset, found in frames_at(Path(file), offsets[file]).items():
            frames[Address(file, offset)] = tuple(
                each._replace(file=each.file and str(testbed.sandbox.outside(Path(each.file)))) for each in found
            )
    counts = Counter[Stack]()
    for stack, count in raw.items():
        places = (place for place, _ in groupby(each if each in frames else Address(each.file, -1) for each in stack))
        named = [frame for each in places for frame in frames.get(each) or [Frame(f"[{Path(each.file).name}]")]]
        counts[tuple(reversed(named))] += count
    return counts
