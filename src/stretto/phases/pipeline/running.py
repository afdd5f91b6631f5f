"""Skips the phases that are not due, and keeps the checkpoints and the report of those that are."""

import platform
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from stretto.base.errors import StrettoError
from stretto.base.files import printable
from stretto.base.stored import read_record
from stretto.base.timing_lock import WaitMeter
from stretto.model.flags import flags_of
from stretto.model.pipeline import Phase, PhaseResult, Transpiled
from stretto.model.reports import RUN_PAGE, Report, RunReport, ValidationReport, to_json
from stretto.model.settings import Options, RunOptions, ValidationOptions
from stretto.phases.pipeline import rollback
from stretto.phases.pipeline.branching import NewBranch
from stretto.phases.pipeline.freshness import PHASES, Inputs
from stretto.phases.transpile.transpiler import transpiler_of
from stretto.project import checkpoints, journal, last_build, locking
from stretto.project.layout import open_project
from stretto.report import pages
from stretto.rewrite import stale_kernels
from stretto.trials import workloads

REPORT_NAME = "run.json"
_MEND = "Run again with --force."


class Pipeline:
    """One run on one project. Making it checks the flags and the config, and changes nothing."""

    _inputs: Inputs

    def __init__(self, path: Path, options: RunOptions, *, origin: str | None = None) -> None:
        """`origin` is the name under which its last build is kept, if that is not its folder. A dry run keeps none."""
        self.project = project = open_project(path, transpiles=options.transpiler is not None)
        self._options, self._is_dry = replace(options, dry_run=False), options.dry_run
        self._waits = WaitMeter()
        self._origin = origin or printable(project.folder)
        transpiles = transpiler_of(project, options.transpiler) is not None
        has_branch = options.branch is not None and not options.dry_run
        self.branch = NewBranch(project, options.branch or "", transpiles=transpiles) if has_branch else None
        workloads.from_flags(options.workloads, options.binary, [])
        options.require_consistent()
        self.report = RunReport(
            project=printable(project.folder),
            rust_folder=project.relative(project.rust_folder),
            dry_run=options.dry_run,
            flags=flags_of(options),
            host=platform.node(),
            phases=[PhaseResult(phase) for phase in PHASES],
            warnings=list(project.warnings),
        )

    @property
    def other_machine(self) -> str | None:
        """The one on which the last run passed, unless it is this."""
        saved = checkpoints.read(self.project)
        return saved.tools.host if saved.tools and saved.validation and saved.ran_elsewhere else None

    def is_up_to_date(self) -> bool:
        """For this machine's compiler and variables."""
        saved = checkpoints.read(self.project)
        if saved.validation is None:
            return False
        return Inputs(self.project, self._options, saved.also_read).first_due(saved) is None

    @contextmanager
    def recorded(self) -> Iterator[None]:
        with locking.lock_project(self.project):
            try:
                self._inputs = Inputs(self.project, self._options, checkpoints.read(self.project).also_read)
                yield
            except BaseException as error:
                self.report = self.report.failed(locking.described(error))
                with suppress(StrettoError):  # the first failure is the one to tell
                    self._emit()
                if isinstance(error, StrettoError):
                    error.with_report(self.report)
                raise
            self._emit()

    def recalled(self) -> RunReport:
        """What a run would report on a project that is up to date."""
        self.report = replace(self.report, phases=[PhaseResult(phase, "unchanged") for phase in PHASES])
        self._take_stored_optimization()
        self._take_stored_validation()
        return self.report.warned(stale_kernels.warnings_for(self.project.rust_folder))

    def transpile(self, phase: Callable[[Path, RunOptions], Transpiled]) -> None:
        if self._is_unchanged("Transpilation"):
            return
        before = self._inputs
        with self._phase("Transpilation"):
            record = phase(self.project.folder, self._options)
        self.report = replace(self.report.warned(record.warnings), transpile=record)
        self._look_again()
        # As they were before it ran, so that a source that was saved meanwhile is transpiled the next time.
        self._note(transpilation=(before if before.transpiler else self._inputs).transpilation)

    def optimize(self, phase: Callable[[Path, Options], Report]) -> None:
        if self._is_unchanged("Optimization"):
            self._take_stored_optimization()
            return
        if (interrupted := checkpoints.read(self.project).unvalidated) is not None:
            rollback.roll_back(self.project, interrupted)
        self._note(optimization=None, validation=None, unvalidated=rollback.edits_so_far(self.project))
        config = self.project.config
        with self._phase("Optimization"):
            self._take(phase(self.project.folder, self._options.for_optimizing))
        self._look_again()
        if self.project.config == config:  # one that was saved meanwhile has not been applied
            self._note(optimization=self._inputs.optimization)
        self._note_that_it_builds()

    def validate(self, phase: Callable[[Path, ValidationOptions], ValidationReport]) -> None:
        if self._is_unchanged("Validation"):
            self._take_stored_validation()
            return
        self._note(validation=None)
        with self._phase("Validation"):
            options = ValidationOptions(history=None if self._is_dry else self._origin)
            self._take(phase(self.project.folder, options))
        assert self.report.validation is not None
        saved, known = checkpoints.read(self.project), self._inputs
        self._inputs = known.knowing(self.report.validation.also_read)
        done = [name for name in ("transpilation", "optimization") if getattr(saved, name) == getattr(known, name)]
        hashes = {name: getattr(self._inputs, name) for name in (*done, "validation")}
        self._note(**hashes, also_read=self._inputs.also_read, unvalidated=None)

    def _is_unchanged(self, phase: Phase) -> bool:
        if is_fresh := self._inputs.is_fresh(phase, checkpoints.read(self.project)):
            self._conclude(PhaseResult(phase, "unchanged"))
        return is_fresh

    @contextmanager
    def _phase(self, phase: Phase) -> Iterator[None]:
        result, start = PhaseResult(phase, "failed"), time.monotonic()
        try:
            yield
            result = PhaseResult(phase, "completed")
        except StrettoError as error:
            self._take(error.report)
            raise
        finally:
            self._conclude(replace(result, seconds=round(time.monotonic() - start, 3)))

    @contextmanager
    def rolled_back_on_failure(self) -> Iterator[None]:
        """Not after Ctrl-C, so that the next run can go on with Phase 4."""
        try:
            yield
        except Exception:
            earlier, validation = checkpoints.read(self.project).unvalidated, self.report.validation
            restored = rollback.roll_back(self.project, earlier) if earlier else []
            restored += rollback.take_back(self.project, validation.wrong_files if validation else [])
            names = dict.fromkeys(self.project.relative(each.path) for each in restored)
            self.report = replace(self.report, rolled_back=list(names))
            if earlier or restored:
                self._note(unvalidated=None)
            if restored:
                journal.carry_out(self.project, locking.setting_back(self.project, "Optimization"))
                self._look_again()
                self._note_that_it_builds()
            raise

    def _look_again(self) -> None:
        self.project = open_project(self.project.folder)
        self._inputs = Inputs(self.project, self._options, self._inputs.also_read, self._inputs.tools)

    def _note_that_it_builds(self) -> None:
        """Rust that is taken as it is has not changed if only Stretto changed it."""
        if self._inputs.transpiler is None:
            self._note(transpilation=self._inputs.transpilation)

    def _note(self, **known: Any) -> None:
        known |= {"options": replace(self._options, force=False), "tools": self._inputs.tools}
        checkpoints.write(self.project, replace(checkpoints.read(self.project), **known))

    def _take(self, report: object) -> None:
        if isinstance(report, Report):
            own = ("status", "error", "warnings", "project", "dry_run", "flags", "lock_wait")
            self.report = replace(self.report, **{name: each for name, each in vars(report).items() if name not in own})
        elif isinstance(report, ValidationReport):
            self.report = replace(self.report, validation=report)
        else:
            return
        self.report = self.report.warned(report.warnings)

    def _conclude(self, result: PhaseResult) -> None:
        phases = [result if each.phase == result.phase else each for each in self.report.phases]
        self.report = replace(self.report, phases=phases)

    def _take_stored_optimization(self) -> None:
        self._take(replace(read_record(self.project.artifacts / "report.json", Report, _MEND), warnings=[]))

    def _take_stored_validation(self) -> None:
        """Without what was news at the time."""
        last_build.keep_longer(self._origin)
        stored = read_record(self.project.artifacts / "validation.json", ValidationReport, _MEND)
        self._take(replace(stored, warnings=[], against_last=None, lock_wait=None))

    def _emit(self) -> None:
        self.report = self.report.warned(stale_kernels.warnings_for(self.project.rust_folder))
        self.report = replace(self.report, lock_wait=self._waits.reading())
        self.project.write_artifact(REPORT_NAME, to_json(self.report))
        self.project.write_artifact(RUN_PAGE, pages.run_page(self.report))
