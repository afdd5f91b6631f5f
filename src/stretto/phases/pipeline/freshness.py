"""Tells which phases must run again, by hashes of their inputs."""

import copy
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import get_args

from stretto.base import cache, machine
from stretto.base.errors import StrettoError
from stretto.base.files import content_of, digest
from stretto.base.stored import read_record
from stretto.cargo import configs
from stretto.cargo.toolchain import Toolchain
from stretto.model.checkpoints import Checkpoints, Tools
from stretto.model.pipeline import AlsoRead, Phase
from stretto.model.reports import ValidationReport
from stretto.model.settings import RunOptions
from stretto.phases.transpile.transpiler import Transpiler, inputs_of, may_read_any_data, transpiler_of
from stretto.project import contents, state
from stretto.project.handoff import read_handoff, require_fresh
from stretto.project.layout import CONFIG_NAME, Project

PHASES: tuple[Phase, ...] = get_args(Phase)


class Inputs:
    """A project as it is at one moment. Nothing here depends on where it lies, so a copy has the same hashes."""

    def __init__(self, project: Project, options: RunOptions, also_read: AlsoRead, tools: Tools | None = None) -> None:
        self._project, self._options, self.also_read = project, options, also_read
        self.transpiler = transpiler_of(project, options.transpiler)
        self._reads_all = may_read_any_data(project, self.transpiler)
        self._digests = contents.digests(project, None if self._reads_all else also_read.data)
        self.tools = tools or _tools_for(project, self.transpiler)

    def knowing(self, also_read: AlsoRead) -> "Inputs":
        """The project's own files as they were, with what the builds have turned out to read besides."""
        other = copy.copy(self)
        other.also_read = also_read
        if not self._reads_all:
            other._digests = contents.with_data(self._project, self._digests, self.also_read.data, also_read.data)
        return other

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

    @property
    def transpilation(self) -> str:
        config = self._project.config
        if self.transpiler is None:
            return cache.key_of(self._from_outside, config.feature_flags, self._for_cargo)
        read = {name: self._digests[name] for name in inputs_of(self._project, self.transpiler, self._digests)}
        settings: tuple[object, ...] = (config.stretto.transpile.sources, config.source, config.transpilation)
        if self.transpiler.is_known:  # what is made of the Python depends on its runs
            own, flags = config.stretto, (self._options.workloads, self._options.binary)
            settings += (
                own.transpile.rephrase,
                own.validation.python,
                own.validation.interpreter,
                own.workloads,
                flags,
            )
        return cache.key_of(self.transpiler.words, self.tools.transpiler, settings, read)

    @property
    def optimization(self) -> str:
        config, options = self._project.config, self._options.for_optimizing
        machine = digest(content_of(Path(options.machine))) if options.machine else None
        own = config.stretto.model_dump(exclude={"transpile", "validation"})
        # A workload may read any file. The Python is for the other two phases.
        data = {name: each for name, each in self._digests.items() if not name.endswith(".py") and name != CONFIG_NAME}
        settings = (replace(options, machine=machine, dry_run=False), config.optimization, own, config.feature_flags)
        is_named = options.names_profile(config.optimization)
        networks = [
            digest(content_of(self._project.folder / each.file)) for each in config.stretto.networks if each.file
        ]
        files = data | self._for_cargo if options.runs_code else self._for_cargo
        return cache.key_of(self._from_outside, settings, is_named, networks, files)

    @property
    def validation(self) -> str:
        return cache.key_of(self.optimization, self._digests)

    @property
    def _for_cargo(self) -> dict[str, str]:
        wanted = set(self.also_read.files)
        return {name: each for name, each in self._digests.items() if contents.is_read_by_cargo(name) or name in wanted}

    @property
    def _from_outside(self) -> tuple[object, ...]:
        paths = (
            Path(os.path.normpath(self._project.folder / each))
            for each in self.also_read.files
            if each not in self._digests
        )
        files = {self._project.relative(path): contents.stamp_of(path) for path in paths}
        variables = {name: os.environ.get(name) for name in self.also_read.variables}
        return self.tools.compiler, self.tools.steering, files, variables


def _tools_for(project: Project, transpiler: Transpiler | None) -> Tools:
    compiler, steering, folder = "", "", project.toolchain_folder
    with suppress(StrettoError):  # the first build will say what is wrong
        steering = cache.key_of(configs.steering_in(folder))
        compiler = Toolchain(folder).version
    return Tools(machine.identity(), compiler, transpiler.stamp(project.folder) if transpiler else "", steering)
