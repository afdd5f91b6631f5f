"""Builds versions of the project in its sandbox, and runs workloads on them."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from stretto.engine import processes
from stretto.engine.cargo import jobs
from stretto.engine.cargo.build import BuildError, Cargo, Executable, Package
from stretto.engine.cargo.jobs import BuildJob, Selection
from stretto.engine.cargo.toolchain import Toolchain
from stretto.engine.cargo.workspace import find_workspace
from stretto.engine.errors import UsageError, located
from stretto.engine.files import Contents
from stretto.engine.folders import scratch_folder
from stretto.engine.measure import telemetry
from stretto.engine.processes import Command, Finished, Stop
from stretto.engine.project.config import WorkloadConfig
from stretto.engine.project.layout import Project
from stretto.engine.workloads import plan
from stretto.engine.workloads.behaviour import Behaviour, masked
from stretto.engine.workloads.plan import Workload
from stretto.engine.workloads.sandbox import Sandbox

_TEST_TIMES = r"finished in [\d.]+s$"
_BENCH_TIMES = r"[\d.,]+ ?(?:[pnuµm]?s)\b"


@dataclass(frozen=True, eq=False)
class Build:
    executables: dict[Workload, list[Executable]]
    binaries: dict[Workload, list[Executable]] = field(default_factory=dict)
    """Those that were built for its tests or its bench to run."""


@dataclass(frozen=True)
class Run:
    behaviour: Behaviour
    seconds: float
    stopped: Stop | None


@contextmanager
def rig_for(project: Project, manifest: Path) -> Iterator["Rig"]:
    with scratch_folder() as scratch:
        yield Rig(project, manifest, scratch)


class Rig:
    def __init__(self, project: Project, manifest: Path, scratch: Path) -> None:
        self._project, self.scratch = project, scratch
        self.folder = manifest.parent.resolve()
        """The real one, in whose copy Cargo is run."""
        self.workspace_folder = find_workspace(manifest).root.path.parent.resolve()
        self.sandbox = Sandbox(scratch, [project.folder, self.folder, self.workspace_folder])
        self._toolchain_variables = Toolchain(self.folder).variables_for_copy()
        features = project.config.stretto.features
        self.cargo = Cargo(self.sandbox.inside(self.folder), scratch / "target", features, self._toolchain_variables)
        self.packages: list[Package] = []
        self.workloads: list[Workload] = []
        self._build_numbers = count()

    def plan(self, configs: list[WorkloadConfig], contents: Contents) -> None:
        """`contents` must give a manifest that Cargo can read. Raises `NothingToRunError` and `BuildError`."""
        self.sandbox.edit(contents)
        with self._errors_as_at_home():
            self.packages = self.cargo.packages()
        self.workloads = plan.resolve(configs, self.packages)

    def build(self, contents: Contents, environment: Mapping[str, str] | None = None) -> Build:
        """The project with these files changed. Without workloads, that is whatever `cargo build` builds."""
        self.sandbox.edit(contents)
        output = self._new_output()
        try:
            with self._errors_as_at_home():
                found = {each: jobs.kept(self.cargo.build(each, environment), output) for each in self._selections}
        finally:
            self.sandbox.accept_changes()
        return self.assembled(found)

    def job(self, name: str, environment: Mapping[str, str], deadline: float) -> BuildJob:
        """For building the copy as it stands, beside other builds."""
        folder, features = self.sandbox.inside(self.folder), self._project.config.stretto.features
        variables = {**self._toolchain_variables, **environment}
        return BuildJob(name, folder, features, self._selections, variables, self._new_output(), deadline)

    def assembled(self, found: Mapping[Selection, list[Executable]]) -> Build:
        return Build(
            {each: list(filter(each.is_run_by, found[each.cargo_flags])) for each in self.workloads},
            {each: list(filter(each.may_call, found[each.cargo_flags])) for each in self.workloads},
        )

    def name_of(self, real: Path) -> str:
        return self._project.relative(real)

    def may_edit(self, real: Path) -> bool:
        return self.sandbox.holds(real) and self._project.may_edit(real)

    def run(
        self,
        build: Build,
        workload: Workload,
        timeout_seconds: float | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Run:
        variables = {**_put_in_place(build.binaries.get(workload, [])), **(environment or {})}
        commands = [self._command(workload, each, variables) for each in build.executables[workload]]
        limit = min(timeout_seconds or workload.config.timeout_seconds, workload.config.timeout_seconds)
        return self._observed(workload, [replace(command, timeout_seconds=limit) for command in commands])

    def run_instead(self, workload: Workload, program: Sequence[str], environment: Mapping[str, str]) -> Run:
        """Another program, with the workload's arguments and input."""
        return self._observed(workload, [self._base_command(workload, [*program, *workload.config.args], environment)])

    @property
    def _selections(self) -> list[Selection]:
        return list(dict.fromkeys(workload.cargo_flags for workload in self.workloads)) or [()]

    def _new_output(self) -> Path:
        return self.scratch / "builds" / str(next(self._build_numbers))

    def _base_command(self, workload: Workload, arguments: list[str], extra: Mapping[str, str]) -> Command:
        config = workload.config
        folder = self.sandbox.inside(self._project.folder / config.directory)
        if not folder.is_dir():
            raise UsageError(
                located(
                    self._project.folder / config.directory,
                    None,
                    "no such folder",
                    "Correct the workload's `directory`.",
                )
            )
        # Our trials' times would mislead the router, and a backtrace is full of addresses and line numbers.
        inherited = {name: value for name, value in os.environ.items() if name != telemetry.VARIABLE}
        environment = {**inherited, "PWD": str(folder), "RUST_BACKTRACE": "0", **config.env, **extra}
        return Command(
            arguments, folder, environment, config.timeout_seconds, config.max_output_mib * 2**20, self._stdin(config)
        )

    def _command(self, workload: Workload, executable: Executable, extra: Mapping[str, str]) -> Command:
        config = workload.config
        if config.shell is not None:
            return self._base_command(
                workload, ["/bin/sh", "-c", config.shell], {"STRETTO_BINARY": str(executable.path), **extra}
            )
        command = replace(
            self._base_command(workload, [executable.name, *config.args], extra), executable=executable.path
        )
        if workload.kind not in ("tests", "bench"):
            return command
        # As Cargo would run them, but one at a time, so that their output has one order.
        variables = {
            **command.environment,
            "CARGO_MANIFEST_DIR": str(executable.package_folder),
            "RUST_TEST_THREADS": "1",
        }
        return replace(command, folder=executable.package_folder, environment=variables)

    def _stdin(self, config: WorkloadConfig) -> bytes:
        if config.stdin_file is None:
            return config.stdin.encode()
        path = self._project.folder / config.stdin_file
        try:
            return path.read_bytes()
        except OSError as error:
            raise UsageError(
                located(path, None, f"cannot be read: {error.strerror}", "Correct the workload's `stdin_file`.")
            ) from error

    def _observed(self, workload: Workload, commands: list[Command]) -> Run:
        done: list[Finished] = []
        try:
            for command in commands:
                done.append(processes.run(command))
                if done[-1].stopped:
                    break
        finally:
            changes = self.sandbox.changes()
            files = self._files(workload, changes)
            self.sandbox.undo(changes)
        stdout, stderr = (
            self._comparable(workload, b"".join(parts))
            for parts in ([each.stdout for each in done], [each.stderr for each in done])
        )
        status = next((each.status for each in done if each.status), 0)
        return Run(
            Behaviour(status, stdout, stderr, files),
            sum(each.seconds for each in done),
            done[-1].stopped if done else None,
        )

    def _files(self, workload: Workload, changes: list[Path]) -> dict[str, bytes | None]:
        """The declared outputs or, if there are none, every file that the run touched."""
        config, project = workload.config, self.sandbox.inside(self._project.folder)
        folder = project / config.directory
        declared = [
            path for pattern in config.outputs or () for path in sorted(folder.glob(pattern)) or [folder / pattern]
        ]
        paths = (
            changes
            if config.outputs is None
            else [part for path in declared for part in (sorted(path.rglob("*")) if path.is_dir() else [path])]
        )
        return {os.path.relpath(path, project): self._content(workload, path) for path in paths if not path.is_dir()}

    def _content(self, workload: Workload, path: Path) -> bytes | None:
        if not path.is_file():
            return None
        if path.stat().st_size <= workload.config.max_output_mib * 2**20:
            return self._comparable(workload, path.read_bytes())
        with path.open("rb") as stream:
            return b"SHA-256 " + hashlib.file_digest(stream, "sha256").hexdigest().encode()

    def _comparable(self, workload: Workload, output: bytes) -> bytes:
        own = {"tests": [_TEST_TIMES], "bench": [_TEST_TIMES, _BENCH_TIMES]}.get(workload.kind, [])
        # Under a shell, a program that prints its own name prints this.
        builds = re.escape(os.fsencode(self.scratch / "builds")) + rb"/\d+/\d+/"
        return masked(re.sub(builds, b"", self.sandbox.as_at_home(output)), [*own, *workload.config.ignore])

    @contextmanager
    def _errors_as_at_home(self) -> Iterator[None]:
        try:
            yield
        except BuildError as error:
            error.message = self.sandbox.as_at_home(error.message.encode()).decode()
            raise


def _put_in_place(binaries: list[Executable]) -> dict[str, str]:
    """Gives the variables that name them. A test has Cargo's path compiled in, where the latest build's would lie."""
    for each in binaries:
        assert each.built_at is not None
        each.built_at.unlink(missing_ok=True)
        each.built_at.symlink_to(each.path)
    return {f"CARGO_BIN_EXE_{each.name}": str(each.built_at) for each in binaries}
