"""Builds, compares and times versions of one program. What an earlier run finished comes from the cache."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from stretto.base import cache, machine
from stretto.base.capacity import usable_cores
from stretto.base.files import Contents, digest
from stretto.cargo.build import BuildError
from stretto.cargo.jobs import BuildJob, Built, conditions_in
from stretto.project.contents import is_read_by_cargo, stamp_of
from stretto.trials.baseline import Baseline
from stretto.trials.build_slots import BuildSlots
from stretto.trials.steps import Kind, Result, Step, StepRunner
from stretto.trials.testbed import Build, Testbed


@dataclass(frozen=True)
class Version:
    name: str
    contents: Contents
    """The files in which it differs from the project."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Those that Cargo is given besides."""


class Trials:
    """The original is always built and run afresh. What that shows is part of every key."""

    def __init__(self, baseline: Baseline, runner: StepRunner) -> None:
        self._original, self._runner, self._testbed = baseline.build, runner, baseline.testbed
        testbed, also_read = baseline.testbed, baseline.testbed.also_read()
        self._variables = also_read.variables
        conditions = conditions_in(testbed.sandbox.inside(testbed.folder), self._variables)
        self._sources = testbed.digests_in(testbed.sandbox, lambda n: is_read_by_cargo(n) or n in also_read.files)
        outside = {
            name: stamp_of(testbed.project.folder / name) for name in also_read.files if name not in self._sources
        }
        built_from = (self._sources, outside, conditions, testbed.selections, testbed.cargo.feature_flags)
        seen = [(each.config, baseline.behaviours.get(each)) for each in testbed.workloads]
        self._for_runs = cache.key_of(built_from, testbed.watch.digests, seen, machine.identity(), usable_cores())
        programs = _movable_programs(testbed, baseline.build)
        self._for_builds = cache.key_of(built_from, programs) if programs is not None else None
        self._used: dict[str, object] = {}
        self._repeats: Counter[str] = Counter()
        self.recalled_seconds = 0.0
        """What the results that came from the cache once took."""

    def builds_at_once(self) -> int:
        return self._slots.count if self._for_builds else 1

    def build(self, versions: Sequence[Version]) -> list[Build | BuildError]:
        """At most `builds_at_once`. Each starts from the build before it, so only the edited crates are compiled."""
        if self._for_builds is None:
            return [self.build_afresh(each) for each in versions]
        jobs = [
            self._job(version, *self._slots.prepared(number, version.contents))
            for number, version in enumerate(versions)
        ]
        return [each.error or self._as_original(each) for each in self._built(jobs)]

    def build_from_nothing(self, versions: Sequence[Version]) -> list[tuple[Build | BuildError, float]]:
        """With the CPU time of each. They share the copy, so they may differ in their variables alone."""
        testbed = self._testbed
        for version in versions[:1]:
            testbed.sandbox.edit(version.contents)
        built = self._built([self._job(each, testbed.sandbox.inside(testbed.folder), None) for each in versions])
        assemble = self._as_original if self._for_builds else lambda each: testbed.assembled(each.executables)
        return [(each.error or assemble(each), each.cpu_seconds) for each in built]

    def build_afresh(self, version: Version) -> Build | BuildError:
        return build_afresh(self._testbed, version, self._runner)

    def recalled(
        self, kind: Kind, subject: str, versions: Sequence[Version], work: Callable[[], Result], *facts: object
    ) -> Result:
        """The result of `work`, which may depend on nothing but the versions, the facts and the original."""
        key = cache.key_of(self._for_runs, kind, [self._identity(each) for each in versions], facts)
        if kind == "time":  # whoever asks again wants a second opinion
            self._repeats[key] += 1
            key = cache.key_of(key, self._repeats[key])
        done = self._runner.step(Step(kind, subject, work, key, [each.name for each in versions]))
        self.recalled_seconds += done.seconds if done.is_cached else 0
        self._used[key] = done.result
        return done.result

    def afresh(self, kind: Kind, subject: str, versions: Sequence[Version], work: Callable[[], Result]) -> Result:
        return self._runner.step(Step(kind, subject, work, None, [each.name for each in versions])).result

    def forget(self, is_doubtful: Callable[[object], bool]) -> None:
        """Results that this run used, so that a later one works them out again."""
        cache.forget(key for key, result in self._used.items() if is_doubtful(result))

    @cached_property
    def _slots(self) -> BuildSlots:
        return BuildSlots(self._testbed, self._runner.builds_at_once(), self._sources)

    def _job(self, version: Version, folder: Path, target: Path | None) -> BuildJob:
        testbed, key = self._testbed, self._for_builds
        return BuildJob(
            name=version.name,
            folder=folder,
            feature_flags=testbed.cargo.feature_flags,
            selections=testbed.selections,
            environment={**testbed.variables, **version.variables},
            target=target,
            output=testbed.new_output(),
            read_variables=self._variables,
            key=key and cache.key_of(key, self._identity(version), target is None),
        )

    def _built(self, jobs: Sequence[BuildJob]) -> list[Built]:
        try:
            built = self._runner.build(jobs) if jobs else []
        except BaseException:
            for job in jobs:
                job.cancel()
            raise
        finally:
            self._testbed.sandbox.accept_changes()
        self.recalled_seconds += max((each.seconds for each in built if each.is_cached), default=0.0)
        return built

    def _as_original(self, built: Built) -> Build:
        """Wherever it was built, it runs in the copy, with what Cargo gives the original there."""
        return self._original.with_programs_of(self._testbed.assembled(built.executables))

    def _identity(self, version: Version) -> object:
        files = sorted(
            (self._testbed.project.relative(path), digest(content)) for path, content in version.contents.items()
        )
        return files, sorted(version.variables.items())


def build_afresh(testbed: Testbed, version: Version, runner: StepRunner) -> Build | BuildError:
    """In the copy itself, whatever the cache holds."""
    try:
        return runner.step(
            Step("build", version.name, lambda: testbed.build(version.contents, version.variables))
        ).result
    except BuildError as error:
        return error


def _movable_programs(testbed: Testbed, build: Build) -> list[str] | None:
    """Their hashes. None if the build is tied to this copy, as by `env!("CARGO_MANIFEST_DIR")` or debug information."""
    executables = list(build.every_executable())
    programs = [path.read_bytes() for path in dict.fromkeys(each.path for each in executables)]
    is_tied = any(os.fsencode(testbed.scratch) in each for each in programs)
    return (
        None if is_tied or build.written or any(each.libraries for each in executables) else list(map(digest, programs))
    )
