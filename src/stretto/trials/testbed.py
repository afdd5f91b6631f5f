"""Builds versions of the project in its sandbox, and runs workloads on them."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from stretto.base.files import Contents, content_of, digest
from stretto.base.folders import scratch_folder
from stretto.cargo import jobs
from stretto.cargo.build import BuildError, Cargo, Executable, Package
from stretto.cargo.configs import cargo_home
from stretto.cargo.footprint import footprint_in
from stretto.cargo.jobs import Selection
from stretto.cargo.toolchain import Toolchain
from stretto.cargo.workspace import find_workspace
from stretto.model.changes import Change
from stretto.model.config import WorkloadConfig
from stretto.model.pipeline import AlsoRead
from stretto.project.contents import is_read_by_cargo
from stretto.project.layout import Project
from stretto.project.watch import Watch
from stretto.trials import workloads
from stretto.trials.runner import Run, Runner
from stretto.trials.sandbox import Sandbox
from stretto.trials.workloads import Workload

_ByWorkload = dict[Workload, list[Executable]]


@dataclass(frozen=True, eq=False)
class Build:
    executables: _ByWorkload
    binaries: _ByWorkload = field(default_factory=dict)
    """Those that were built for its tests or its bench to run."""
    written: tuple[Path, ...] = ()
    """What its build scripts changed in the copy."""

    def every_executable(self) -> Iterator[Executable]:
        return (each for own in (*self.executables.values(), *self.binaries.values()) for each in own)

    def with_programs_of(self, other: "Build") -> "Build":
        def swapped(own: _ByWorkload, others: _ByWorkload) -> _ByWorkload:
            pairs = {workload: zip(found, others[workload], strict=True) for workload, found in own.items()}
            return {key: [replace(each, path=new.path) for each, new in found] for key, found in pairs.items()}

        return Build(swapped(self.executables, other.executables), swapped(self.binaries, other.binaries))


@contextmanager
def open_testbed(project: Project, manifest: Path) -> Iterator["Testbed"]:
    with scratch_folder() as scratch:
        yield Testbed(project, manifest, scratch)


class Testbed:
    def __init__(self, project: Project, manifest: Path, scratch: Path) -> None:
        self.project, self.scratch = project, scratch
        self.folder = manifest.parent.resolve()
        """The real one, in whose copy Cargo is run."""
        self.workspace_folder = find_workspace(manifest).root.path.parent.resolve()
        self.watch = Watch(project)
        self.sandbox = Sandbox(scratch, project, self.watch.include)
        # After `cargo run` there is one, and programs write there.
        if not os.path.lexists(target := self.sandbox.inside(self.workspace_folder) / "target"):
            target.mkdir()
        self.toolchain, flags = Toolchain(self.folder), project.config.feature_flags
        self.variables = self.toolchain.variables_for_copy() | self.sandbox.variables
        self.cargo = Cargo(
            self.sandbox.inside(self.folder), scratch / "target", flags, self.variables, self.sandbox.with_data
        )
        self.packages: list[Package] = []
        self.workloads: list[Workload] = []
        self.versions_vary = False
        """Whether a build may find a package at another version than `plan` did."""
        self._build_numbers = count()
        self._runner = Runner(project, self.sandbox, scratch)

    def plan(self, configs: list[WorkloadConfig], contents: Contents) -> None:
        """`contents` must give a manifest that Cargo can read. Raises `NothingToRunError` and `BuildError`."""
        self.sandbox.edit(contents)
        with self._errors_as_at_home():
            self.packages = self.cargo.packages()
        self.workloads = workloads.resolve(configs, self.packages)

    def build(self, contents: Contents, environment: Mapping[str, str] | None = None) -> Build:
        """The project with these files changed. Without workloads, that is whatever `cargo build` builds."""
        self.sandbox.edit(contents)
        output = self.new_output()
        try:
            with self._errors_as_at_home():
                found = {
                    each: jobs.kept(self.cargo.build(self._spelled(each), environment), output)
                    for each in self.selections
                }
            written = tuple(path for path in self.sandbox.changes() if path.name != "Cargo.lock")
        finally:
            self.sandbox.accept_changes()
        return replace(self.assembled(found), written=written)

    def check(self, contents: Contents, flags: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        """Raises `BuildError`."""
        self.sandbox.edit(contents)
        try:
            with self._errors_as_at_home():
                self.cargo.check(flags, environment)
        finally:
            self.sandbox.undo(self.sandbox.changes())

    def digests_in(self, sandbox: Sandbox, is_wanted: Callable[[str], bool]) -> dict[str, str]:
        """Of a copy's files as they were before any edit, by their paths relative to the project."""
        names = {self.project.relative(real): real for real in sandbox.files()}
        return {name: digest(sandbox.original(real)) for name, real in sorted(names.items()) if is_wanted(name)}

    def assembled(self, found: Mapping[Selection, list[Executable]]) -> Build:
        return Build(
            {each: list(filter(each.is_run_by, found[each.cargo_words])) for each in self.workloads},
            {each: list(filter(each.may_call, found[each.cargo_words])) for each in self.workloads},
        )

    def also_read(self) -> AlsoRead:
        """By the builds so far, and by what the project names outside itself."""
        files, variables = footprint_in(self.cargo.target_folder, self.sandbox.inside(self.workspace_folder))
        downloaded = [cargo_home() / name for name in ("registry", "git")]
        paths = {*map(self.sandbox.outside, files), *self.sandbox.brought}
        own = (each for each in paths if not any(map(each.is_relative_to, [*downloaded, self.scratch])))
        names = (self.project.relative(each) for each in own if ".git" not in each.parts and each.name != "Cargo.lock")
        names = (each for each in names if each.startswith("../") or not is_read_by_cargo(each))
        return AlsoRead(tuple(sorted(names)), tuple(sorted(variables)), tuple(sorted(self.sandbox.data)))

    def may_edit(self, real: Path) -> bool:
        return self.sandbox.holds(real) and self.project.may_edit(real)

    def lock_changes(self) -> list[Change]:
        """After a build with a new dependency. A project that has a lock file must still build with `--locked`."""
        path = self.workspace_folder / "Cargo.lock"
        before = content_of(path) if self.may_edit(path) else None
        return [Change(path, before, content_of(self.sandbox.inside(path)))] if before is not None else []

    def run(
        self,
        build: Build,
        workload: Workload,
        timeout_seconds: float | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Run:
        variables = {**_put_in_place(build.binaries.get(workload, [])), **(environment or {})}
        return self._runner.run(build.executables[workload], workload, timeout_seconds, variables)

    def run_instead(
        self, build: Build, workload: Workload, program: Sequence[str], environment: Mapping[str, str] | None = None
    ) -> Run:
        """Another program in the place of the build's, with its arguments, input and variables."""
        return self._runner.run_instead(build.executables[workload][0], workload, program, None, environment)

    @property
    def selections(self) -> list[Selection]:
        return list(dict.fromkeys(workload.cargo_words for workload in self.workloads)) or [("build",)]

    def new_output(self) -> Path:
        (folder := self.scratch / "builds" / str(next(self._build_numbers))).mkdir(parents=True)
        return folder

    def _spelled(self, selection: Selection) -> list[str]:
        """With the versions that the manifests have now."""
        now = {each.folder: each for each in self.cargo.packages()} if self.versions_vary else {}
        names = {_flag_for(each): _flag_for(now.get(each.folder, each)) for each in self.packages}
        return [names.get(word, word) for word in selection]

    @contextmanager
    def _errors_as_at_home(self) -> Iterator[None]:
        try:
            yield
        except BuildError as error:
            error.message = self.sandbox.as_at_home(error.message.encode()).decode()
            raise


def _flag_for(package: Package) -> str:
    return f"--package={package.name}@{package.version}"


def _put_in_place(binaries: list[Executable]) -> dict[str, str]:
    """Gives the variables that name them. A test has Cargo's path compiled in, where the latest build's would lie."""
    for each in binaries:
        assert each.built_at is not None
        each.built_at.unlink(missing_ok=True)
        each.built_at.symlink_to(each.path)
    return {f"CARGO_BIN_EXE_{each.name}": str(each.built_at) for each in binaries}
