"""Tells which phases must run again, by hashes of their inputs."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import get_args

from stretto._version import __version__
from stretto.engine.cargo.toolchain import Toolchain
from stretto.engine.errors import StrettoError
from stretto.engine.files import content_of, digest
from stretto.engine.measure import host
from stretto.engine.pipeline.checkpoints import Checkpoints, Tools
from stretto.engine.project import contents, state
from stretto.engine.project.layout import CONFIG_NAME, Project
from stretto.engine.project.settings import RunOptions
from stretto.engine.project.state import Phase
from stretto.engine.report.records import ValidationReport
from stretto.engine.stored import read_record
from stretto.engine.transpile.transpiler import inputs_of, transpiler_of
from stretto.engine.validate.handoff import read_handoff, require_fresh

PHASES: tuple[Phase, ...] = get_args(Phase)
_READ_BY_CARGO = ("Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml")


class Inputs:
    """A project as it is at one moment. Nothing here depends on where it lies, so a copy has the same hashes."""

    def __init__(self, project: Project, options: RunOptions, tools: Tools | None = None) -> None:
        self._project, self._options = project, options
        self.transpiler = transpiler_of(project, options.transpiler)
        self._digests = contents.digests(project)
        self.tools = tools or Tools(
            host.identity(), _compiler_in(project), self.transpiler.stamp(project.folder) if self.transpiler else ""
        )

    @classmethod
    def as_last_run(cls, project: Project, options: RunOptions, saved: Checkpoints) -> "Inputs":
        """If that was on a worker, what this machine has installed says nothing."""
        return cls(project, options, saved.tools if saved.tools and saved.tools.host != host.identity() else None)

    def is_fresh(self, phase: Phase, saved: Checkpoints) -> bool:
        project, name = self._project, phase.lower()
        if self._options.force or getattr(saved, name) != getattr(self, name):
            return False
        if project.keeps_state and state.phases_in(project.state_file)[phase]["status"] != "Completed":
            return False
        if phase == "Transpilation":
            return self.transpiler is None or all((project.folder / each).exists() for each in saved.generated)
        with suppress(StrettoError):
            if phase == "Validation":
                return read_record(project.artifacts / "validation.json", ValidationReport, "").verdict == "passed"
            require_fresh(project, read_handoff(project))
            return True
        return False

    def first_due(self, saved: Checkpoints) -> Phase | None:
        return next((phase for phase in PHASES if not self.is_fresh(phase, saved)), None)

    @cached_property
    def transpilation(self) -> str:
        config = self._project.config
        if self.transpiler is None:
            return _hashed(self.tools.compiler, config.stretto.features, self._for_cargo)
        read = {name: self._digests[name] for name in inputs_of(self._project, self.transpiler, self._digests)}
        settings = (config.stretto.transpile.sources, config.source, config.transpilation)
        return _hashed(self.transpiler.words, self.tools.transpiler, settings, read)

    @cached_property
    def optimization(self) -> str:
        config, options = self._project.config, self._options.for_optimizing
        machine = digest(content_of(Path(options.machine))) if options.machine else None
        own = config.stretto.model_dump(exclude={"transpile", "validation"})
        # A workload may read any file. The Python is for the other two phases.
        data = {name: each for name, each in self._digests.items() if not name.endswith(".py") and name != CONFIG_NAME}
        settings = (replace(options, machine=machine, dry_run=False), config.optimization, own)
        is_named = options.names_profile(config.optimization)
        networks = [
            digest(content_of(self._project.folder / each.file)) for each in config.stretto.networks if each.file
        ]
        files = data if options.runs_code else self._for_cargo
        return _hashed(self.tools.compiler, settings, is_named, networks, files)

    @cached_property
    def validation(self) -> str:
        return _hashed(self.optimization, self._digests)

    @property
    def _for_cargo(self) -> dict[str, str]:
        paths = ((PurePosixPath(name), name) for name in self._digests)
        wanted = (
            name
            for path, name in paths
            if path.suffix == ".rs" or path.name in _READ_BY_CARGO or ".cargo" in path.parts
        )
        return {name: self._digests[name] for name in wanted}


def _compiler_in(project: Project) -> str:
    """Empty if there is none, which the first build will say."""
    with suppress(StrettoError):
        return Toolchain(project.toolchain_folder).version
    return ""


def _hashed(*facts: object) -> str:
    return hashlib.sha256(ascii((__version__, *facts)).encode()).hexdigest()
