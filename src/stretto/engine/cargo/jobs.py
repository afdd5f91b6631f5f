"""A release build as a job that any process on this machine can run."""

import contextvars
import os
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event

from stretto.engine import cancellation
from stretto.engine.cancellation import CancelledError
from stretto.engine.cargo.build import BuildError, Cargo, Executable
from stretto.engine.cores import usable_cores
from stretto.engine.timing_lock import while_nothing_is_timed

Selection = tuple[str, ...]
"""Cargo's flags for the packages and targets."""
# Linking with LTO uses one core, and can take gigabytes.
_MOST_AT_ONCE = 4


@dataclass(frozen=True)
class BuildJob:
    name: str
    folder: Path
    features: Sequence[str]
    selections: Sequence[Selection]
    environment: Mapping[str, str]
    output: Path
    """A new folder, for the executables."""
    deadline: float
    """In seconds since the epoch, which unlike the monotonic clock mean the same in a container."""


@dataclass(frozen=True)
class Built:
    executables: dict[Selection, list[Executable]] = field(default_factory=dict)
    cpu_seconds: float = 0.0
    failure: str | None = None


Builder = Callable[[Sequence[BuildJob]], list[Built]]


def builds_at_once() -> int:
    return min(usable_cores(), _MOST_AT_ONCE)


def can_run(job: BuildJob) -> bool:
    """A build is for the machine that will time it, and reads files above the project, so it cannot be shipped."""
    return os.access(job.folder, os.W_OK) and shutil.which("cargo") is not None


def kept(executables: list[Executable], folder: Path) -> list[Executable]:
    """The next build overwrites Cargo's own. Each gets a numbered folder, as names need not differ."""
    copies = []
    for each in sorted(executables, key=lambda each: (each.package_folder, each.name, sorted(each.kinds))):
        folder.mkdir(parents=True, exist_ok=True)
        (own := folder / str(len(list(folder.iterdir())))).mkdir()
        copies.append(replace(each, path=Path(shutil.copy(each.path, own)), built_at=each.path))
    return copies


def run(job: BuildJob) -> Built:
    """From nothing, in a target folder of its own, so that its time is that of a clean build."""
    target = job.output.with_suffix(".target")
    cargo, found = Cargo(job.folder, target, job.features), {}
    try:
        with cancellation.when(lambda: time.time() > job.deadline), while_nothing_is_timed():
            cancellation.check()
            for selection in job.selections:
                found[selection] = kept(cargo.build(selection, job.environment), job.output)
    except BuildError as error:
        return Built(failure=f"it does not build ({error.headline})")
    except CancelledError:
        cancellation.check()
        return Built(failure="the budget ran out before it was built")
    finally:
        # A test or a bench may run a binary from there, or read what a build script left.
        if not any(each.is_test or "bench" in each.kinds for executables in found.values() for each in executables):
            shutil.rmtree(target, ignore_errors=True)
    return Built(found, cargo.cpu_seconds)


def run_here(jobs: Sequence[BuildJob]) -> list[Built]:
    is_over = Event()
    with ThreadPoolExecutor(builds_at_once()) as pool, cancellation.when(is_over.is_set):
        try:
            futures = [pool.submit(contextvars.copy_context().run, run, job) for job in jobs]
            return [future.result() for future in futures]
        finally:
            is_over.set()  # after Ctrl-C, which only this thread hears
