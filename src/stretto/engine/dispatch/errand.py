"""A check as it travels to a GPU worker, which needs neither Rust nor the project's files."""

import zlib
from collections.abc import Callable
from dataclasses import replace

from stretto.engine.dispatch import checking
from stretto.engine.dispatch.records import GpuPath
from stretto.engine.fleet.parcels import Parcel
from stretto.engine.folders import scratch_folder
from stretto.engine.project import mirror
from stretto.engine.project.layout import Project, open_project
from stretto.engine.project.settings import RunOptions
from stretto.engine.workloads.rig import Build, Rig, rig_for
from stretto.engine.workloads.tolerance import Tolerance


class Errand:
    """A plain class, because Prefect walks through every item of a dataclass that a task takes."""

    def __init__(
        self, project: Project, rig: Rig, build: Build, paths: list[GpuPath], tolerance: Tolerance | None
    ) -> None:
        self._parcel, self._paths, self._tolerance = Parcel(project, RunOptions()), paths, tolerance
        self._executables = {
            workload: [replace(each, package_folder=rig.sandbox.outside(each.package_folder)) for each in own]
            for workload, own in build.executables.items()
        }
        files = {each.path for own in build.executables.values() for each in own}
        self._programs = {path: zlib.compress(path.read_bytes(), 1) for path in files}

    def run(self) -> list[GpuPath]:
        with scratch_folder() as scratch:
            project = open_project(self._parcel.unpack(base := scratch / "mirror")[0])
            copies = {path: scratch / f"program{number}" / path.name for number, path in enumerate(self._programs)}
            for path, copy in copies.items():
                copy.parent.mkdir()
                copy.write_bytes(zlib.decompress(self._programs[path]))
                copy.chmod(0o755)
            manifest = project.find_manifest()
            assert manifest is not None
            with rig_for(project, manifest) as rig:
                executables = {
                    workload: [
                        replace(
                            each,
                            path=copies[each.path],
                            package_folder=rig.sandbox.inside(mirror.inside(base, each.package_folder)),
                        )
                        for each in own
                    ]
                    for workload, own in self._executables.items()
                }
                return checking.check(rig, Build(executables), self._paths, self._tolerance)


Checker = Callable[[Callable[[], Errand]], list[GpuPath] | None]
"""It packs the errand only if there is a GPU worker to send it to, and otherwise gives None."""
