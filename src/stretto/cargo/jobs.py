"""A release build as a job that any process on this machine can run."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from stretto.base import cache, cancellation, clock
from stretto.base.capacity import usable_cores
from stretto.base.files import content_of
from stretto.base.timing_lock import WaitMeter, while_nothing_is_timed
from stretto.cargo import configs
from stretto.cargo.build import BuildError, Cargo, Executable
from stretto.cargo.launch import LIBRARY_PATH
from stretto.cargo.toolchain import Toolchain

Selection = tuple[str, ...]
"""A command of Cargo's, with its flags for the packages and targets."""
# Linking with LTO uses one core, and can take gigabytes.
_MOST_AT_ONCE = 4


@dataclass(frozen=True, kw_only=True)
class BuildJob:
    name: str
    folder: Path
    feature_flags: Sequence[str]
    selections: Sequence[Selection]
    environment: Mapping[str, str]
    target: Path | None
    """None to build from nothing, so that its time is that of a clean build."""
    output: Path
    """An empty folder, for the executables."""
    read_variables: Sequence[str]
    key: str | None

    def cancel(self) -> None:
        """Wherever it runs, it stops, and stores nothing. Its sources may then be edited at once."""
        shutil.rmtree(self.output, ignore_errors=True)


@dataclass(frozen=True)
class Built:
    executables: dict[Selection, list[Executable]] = field(default_factory=dict)
    error: BuildError | None = None
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    waited_seconds: float = 0.0
    """For the timing lock."""
    is_cached: bool = False


def builds_at_once() -> int:
    return min(usable_cores(), _MOST_AT_ONCE)


def conditions_in(folder: Path, read_variables: Sequence[str]) -> str:
    """A hash of what decides this process's builds there, beside the project's files."""
    return cache.key_of(Toolchain(folder).version, configs.steering_in(folder), [*map(os.environ.get, read_variables)])


def can_run(job: BuildJob, conditions: str) -> bool:
    """A build is for the machine that will time it, and must be what the original's builder would have made."""
    has_means = os.access(job.folder, os.W_OK) and shutil.which("cargo") is not None
    return has_means and conditions_in(job.folder, job.read_variables) == conditions


def kept(executables: list[Executable], folder: Path) -> list[Executable]:
    """The next build overwrites Cargo's own. Each gets a numbered folder, as names need not differ."""
    copies = []
    for each in sorted(executables, key=lambda each: (each.package_folder, each.name, sorted(each.kinds))):
        folder.mkdir(parents=True, exist_ok=True)
        (own := folder / str(len(list(folder.iterdir())))).mkdir()
        variables = dict(each.variables)
        if each.libraries:
            variables[LIBRARY_PATH] = os.pathsep.join([str(own), variables[LIBRARY_PATH]])
        for library in reversed(each.libraries):  # of two with one name, the loader would take the first
            shutil.copy(library, own)
        copies.append(replace(each, path=Path(shutil.copy(each.path, own)), variables=variables, built_at=each.path))
    return copies


def run(job: BuildJob) -> Built:
    """Raises a `BuildError` that is transient, and gives any other."""
    if (found := cache.recall(job.key)) is not None:
        built, places = found[0], written_out(found[1], job.output)
        moved = {key: [replace(each, path=places[each.path]) for each in own] for key, own in built.executables.items()}
        return replace(cast(Built, built), executables=moved, waited_seconds=0.0, is_cached=True)
    with cancellation.when(lambda: not job.output.is_dir()):
        built = _built(job)
        programs = {each.path: content_of(each.path) for own in built.executables.values() for each in own}
        cancellation.check()
    # Only the compiler's own errors are sure to come again.
    if built.error is None or built.error.places:
        cache.store(job.key, (built, programs))
    return built


def _built(job: BuildJob) -> Built:
    target = job.target or job.output.with_suffix(".target")
    cargo, found, waits, start = Cargo(job.folder, target, job.feature_flags), {}, WaitMeter(), clock.now()
    try:
        with while_nothing_is_timed():
            for selection in job.selections:
                executables = cargo.build(selection, job.environment)
                cancellation.check()
                found[selection] = kept(executables, job.output)
    except BuildError as error:
        if error.is_transient:
            raise
        return Built(error=error)
    finally:
        # A test or a bench may run a binary from there, or read what a build script left.
        is_needed = any(each.is_test or "bench" in each.kinds for own in found.values() for each in own)
        if job.target is None and not is_needed:
            shutil.rmtree(target, ignore_errors=True)
    return Built(found, None, clock.now() - start, cargo.cpu_seconds, waits.seconds)


def written_out(programs: Mapping[Path, bytes], folder: Path) -> dict[Path, Path]:
    """Gives each one's new place, where it has its old name."""
    places = {path: folder / str(number) / path.name for number, path in enumerate(programs)}
    for path, place in places.items():
        place.parent.mkdir(exist_ok=True)
        place.write_bytes(programs[path])
        place.chmod(0o700)
    return places
