"""Work on built programs, as it travels to a worker, which needs neither Rust nor the project's files."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from stretto.base.folders import scratch_folder
from stretto.cargo.build import Executable
from stretto.cargo.jobs import written_out
from stretto.cargo.launch import LIBRARY_PATH
from stretto.measure.jobs import Device
from stretto.model.settings import RunOptions
from stretto.project.archive import Archive
from stretto.project.layout import open_project
from stretto.trials.testbed import Build, Testbed, open_testbed

Result = TypeVar("Result")


class ProgramJob(Generic[Result]):
    def __init__(self, testbed: Testbed, builds: list[Build], work: Callable[..., Result]) -> None:
        """`work` is given the worker's testbed, and then the builds."""
        self._packed, self._work = Archive(testbed.project, RunOptions()), work
        self._builds, self._base = [each.executables for each in builds], str(testbed.sandbox.inside(Path("/")))
        programs = (each.path for build in self._builds for own in build.values() for each in own)
        self._programs = {each: each.read_bytes() for each in programs}

    def run(self) -> Result:
        with scratch_folder() as scratch:
            project = open_project(self._packed.unpack(base := scratch / "mirror")[0])
            copies = written_out(self._programs, scratch)
            manifest = project.find_manifest()
            assert manifest is not None
            with open_testbed(project, manifest) as testbed:
                inside = testbed.sandbox.inside(base)
                builds = (
                    Build(
                        {
                            workload: [self._moved(each, copies, inside) for each in own]
                            for workload, own in build.items()
                        }
                    )
                    for build in self._builds
                )
                return self._work(testbed, *builds)

    def _moved(self, executable: Executable, copies: dict[Path, Path], base: Path) -> Executable:
        """From the builder's copy of the project into this one."""
        variables = {name: value.replace(self._base, str(base)) for name, value in executable.variables.items()}
        # The worker's driver may lie on a path of its own.
        if LIBRARY_PATH in variables and (own := os.environ.get(LIBRARY_PATH)):
            variables[LIBRARY_PATH] += os.pathsep + own
        folder = base / executable.package_folder.relative_to(self._base)
        return replace(executable, path=copies[executable.path], package_folder=folder, variables=variables)


class Sender(Protocol):
    def __call__(self, name: str, device: Device, pack: Callable[[], ProgramJob[Result]]) -> Result | None:
        """It packs the job only if there is such a worker to send it to, and otherwise gives None."""
