"""Runs the phases that are due. `--direct` and the Prefect flow differ only in their `Phases`."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from stretto.engine import optimization, transpilation, validation
from stretto.engine.errors import StrettoError
from stretto.engine.files import printable
from stretto.engine.measure import host
from stretto.engine.pipeline import checkpoints, rollback
from stretto.engine.pipeline.freshness import PHASES, Inputs
from stretto.engine.pipeline.records import PhaseResult, Transpiled
from stretto.engine.project import holding, journal
from stretto.engine.project.layout import open_project
from stretto.engine.project.settings import Options, RunOptions, ValidationOptions
from stretto.engine.project.state import Phase
from stretto.engine.report import pages
from stretto.engine.report.records import Report, RunReport, ValidationReport, to_json
from stretto.engine.stored import read_record
from stretto.engine.transpile.transpiler import transpiler_of
from stretto.engine.workloads import plan

REPORT_NAME = "run.json"
_MEND = "Run again with --force."


@dataclass(frozen=True)
class Phases:
    transpile: Callable[[Path, str | None], Transpiled]
    optimize: Callable[[Path, Options], Report]
    validate: Callable[[Path, ValidationOptions], ValidationReport]


DIRECT = Phases(
    lambda folder, transpiler: transpilation.run_directly(transpilation.Transpilation(folder, transpiler)),
    lambda folder, options: optimization.run_directly(optimization.Optimization(folder, options)),
    lambda folder, options: validation.run_directly(validation.Validation(folder, options)),
)


class Pipeline:
    """One run on one project. Making it checks the flags and the config, and changes nothing."""

    _inputs: Inputs

    def __init__(self, path: Path, options: RunOptions, *, origin: str | None = None) -> None:
        """`origin` is the real project, if this is a copy. A dry run is always on one."""
        self.project = project = open_project(path, transpiles=options.transpiler is not None)
        self._options, self._is_dry = replace(options, dry_run=False), options.dry_run
        self._origin = origin or printable(project.folder)
        transpiler_of(project, options.transpiler)
        plan.from_flags(options.workloads, options.binary, [])
        options.require_consistent()
        self.report = RunReport(
            project=printable(project.folder),
            rust_folder=project.relative(project.rust_folder),
            dry_run=options.dry_run,
            host=host.name(),
            phases=[PhaseResult(phase) for phase in PHASES],
            warnings=list(project.warnings),
        )

    def is_up_to_date(self) -> bool:
        saved = checkpoints.read(self.project)
        if saved.validation is None:
            return False
        return Inputs.as_last_run(self.project, self._options, saved).first_due(saved) is None

    def run(self, phases: Phases) -> RunReport:
        with holding.held(self.project):
            try:
                self._inputs = Inputs(self.project, self._options)
                self._transpile(phases)
                with self._rolled_back_on_failure():
                    self._optimize(phases)
                    self._validate(phases)
            except BaseException as error:
                self.report.status, self.report.error = "failed", holding.described(error)
                with suppress(StrettoError):  # the first failure is the one to tell
                    self._emit()
                if isinstance(error, StrettoError):
                    error.with_report(self.report)
                raise
            self._emit()
        return self.report

    def recalled(self) -> RunReport:
        """What `run` would report on a project that is up to date."""
        for result in self.report.phases:
            result.status = "unchanged"
        self._take_stored_optimization()
        self._take_stored_validation()
        return self.report

    def _transpile(self, phases: Phases) -> None:
        if self._is_unchanged("Transpilation"):
            return
        before = self._inputs
        with self._phase("Transpilation"):
            self.report.transpile = phases.transpile(self.project.folder, self._options.transpiler)
        self.report.warnings += self.report.transpile.warnings
        self._look_again()
        # As they were before it ran, so that a source that was saved meanwhile is transpiled the next time.
        self._note(transpilation=(before if before.transpiler else self._inputs).transpilation)

    def _optimize(self, phases: Phases) -> None:
        if self._is_unchanged("Optimization"):
            self._take_stored_optimization()
            return
        if (interrupted := checkpoints.read(self.project).unvalidated) is not None:
            rollback.roll_back(self.project, interrupted)
        self._note(optimization=None, validation=None, unvalidated=rollback.edits_so_far(self.project))
        config = self.project.config
        with self._phase("Optimization"):
            self._take(phases.optimize(self.project.folder, self._options.for_optimizing))
        self._look_again()
        if self.project.config == config:  # one that was saved meanwhile has not been applied
            self._note(optimization=self._inputs.optimization)
        self._note_that_it_builds()

    def _validate(self, phases: Phases) -> None:
        if self._is_unchanged("Validation"):
            self._take_stored_validation()
            return
        self._note(validation=None)
        with self._phase("Validation"):
            options = ValidationOptions(history=None if self._is_dry else self._origin)
            self._take(phases.validate(self.project.folder, options))
        self._note(validation=self._inputs.validation, unvalidated=None)

    def _is_unchanged(self, phase: Phase) -> bool:
        if is_fresh := self._inputs.is_fresh(phase, checkpoints.read(self.project)):
            self.report.phases[PHASES.index(phase)].status = "unchanged"
        return is_fresh

    @contextmanager
    def _phase(self, phase: Phase) -> Iterator[None]:
        result, start = self.report.phases[PHASES.index(phase)], time.monotonic()
        result.status = "failed"
        try:
            yield
            result.status = "completed"
        except StrettoError as error:
            self._take(error.report)
            raise
        finally:
            result.seconds = round(time.monotonic() - start, 3)

    @contextmanager
    def _rolled_back_on_failure(self) -> Iterator[None]:
        """Not after Ctrl-C, so that the next run can go on with Phase 4."""
        try:
            yield
        except Exception:
            if (earlier := checkpoints.read(self.project).unvalidated) is not None:
                restored = rollback.roll_back(self.project, earlier)
                self.report.rolled_back = [self.project.relative(change.path) for change in restored]
                self._note(unvalidated=None)
                if restored:
                    journal.carry_out(self.project, holding.setting_back(self.project, "Optimization"))
                    self._look_again()
                    self._note_that_it_builds()
            raise

    def _look_again(self) -> None:
        self.project = open_project(self.project.folder)
        self._inputs = Inputs(self.project, self._options, self._inputs.tools)

    def _note_that_it_builds(self) -> None:
        """Rust that is taken as it is has not changed if only Stretto changed it."""
        if self._inputs.transpiler is None:
            self._note(transpilation=self._inputs.transpilation)

    def _note(self, **known: Any) -> None:
        known |= {"options": replace(self._options, force=False), "tools": self._inputs.tools}
        checkpoints.write(self.project, replace(checkpoints.read(self.project), **known))

    def _take(self, report: object) -> None:
        if isinstance(report, Report):
            for each in fields(Report):
                if each.name not in ("status", "error", "warnings", "project", "dry_run"):
                    setattr(self.report, each.name, getattr(report, each.name))
        elif isinstance(report, ValidationReport):
            self.report.validation = report
        else:
            return
        self.report.warnings = list(dict.fromkeys(self.report.warnings + report.warnings))

    def _take_stored_optimization(self) -> None:
        self._take(replace(read_record(self.project.artifacts / "report.json", Report, _MEND), warnings=[]))

    def _take_stored_validation(self) -> None:
        """Without what was news at the time."""
        stored = read_record(self.project.artifacts / "validation.json", ValidationReport, _MEND)
        self._take(replace(stored, warnings=[], against_last=None))

    def _emit(self) -> None:
        self.project.write_artifact(REPORT_NAME, to_json(self.report))
        self.project.write_artifact(pages.RUN_PAGE, pages.run_page(self.report))
