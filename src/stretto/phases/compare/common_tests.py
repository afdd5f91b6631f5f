"""A change may add, rename or remove tests. As a workload, only those in both versions are compared and timed."""

import re
from dataclasses import replace

from stretto.base.units import counted, listed
from stretto.cargo.build import Executable
from stretto.trials.testbed import Build, Testbed
from stretto.trials.workloads import Workload

_LISTED = re.compile(r"^(.*): (?:test|benchmark)$", re.MULTILINE)
_FILTERED = r"\d+ filtered out"


def with_common_tests(testbed: Testbed, before: Build, after: Build) -> tuple[Build, Build, list[str]]:
    """The two builds with workloads that do the same in both, and a warning for the tests that are gone."""
    old, new, warnings = Build({}), Build({}), []
    for workload in before.executables:
        common, programs = workload, [before.executables[workload], after.executables[workload]]
        if workload.kind == "tests" and workload.config.shell is None:
            had, has = (_tests_of(testbed, each, workload) for each in (before, after))
            common = _without(workload, sorted(had ^ has))
            shared = set(map(_identity, programs[0])) & set(map(_identity, programs[1]))
            programs = [[each for each in own if _identity(each) in shared] for own in programs]
            if gone := sorted(had - has):
                warnings.append(f"The change removes or renames {counted(len(gone), 'test')}: {listed(gone)}.")
        for build, source, own in zip((old, new), (before, after), programs, strict=True):
            build.executables[common], build.binaries[common] = own, source.binaries[workload]
    return old, new, warnings


def _tests_of(testbed: Testbed, build: Build, workload: Workload) -> set[str]:
    listing = _with(workload, args=[*workload.config.args, "--list"], ignore=[])
    run = testbed.run(Build({listing: build.executables[workload]}), listing)
    return set(_LISTED.findall(run.behaviour.stdout.decode(errors="replace")))


def _without(workload: Workload, tests: list[str]) -> Workload:
    if not tests:
        return workload
    config = workload.config
    # It would bear on the user's own filters too. Without it, both versions skip a few more.
    exact = ["--exact"] * all(each.startswith("-") and each != "--exact" for each in config.args)
    skipping = [f"--skip={name}" for name in tests]
    return _with(workload, args=[*config.args, *exact, *skipping], ignore=[*config.ignore, _FILTERED])


def _with(workload: Workload, **keys: list[str]) -> Workload:
    return replace(workload, config=workload.config.model_copy(update=keys))


def _identity(executable: Executable) -> object:
    return executable.name, executable.kinds, executable.package_folder
