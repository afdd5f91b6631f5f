"""One repository's part in a batch, as far as it happens where the batch was started."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from stretto.base import urls
from stretto.base.cancellation import CancelledError
from stretto.base.errors import StrettoError
from stretto.base.files import printable, write_atomically
from stretto.fleet.clones import Clone
from stretto.fleet.isolation import Outcome
from stretto.fleet.repositories import Repository
from stretto.model.fleet import ProjectResult
from stretto.model.reports import BATCH_PAGE, RunReport
from stretto.model.settings import Settings
from stretto.phases.pipeline import dry_run
from stretto.phases.pipeline.branching import series_in
from stretto.phases.pipeline.running import Pipeline
from stretto.project import archive, journal, last_build, locking, locks, undo
from stretto.project.archive import Archive
from stretto.project.watch import Watch
from stretto.report import pages, summaries

AskWorker = Callable[[Archive, str], bool]
"""Whether a worker finds the project up to date. It is told the machine on which that last ran."""


class RepositoryJob:
    _pipeline: Pipeline
    _watch: Watch

    def __init__(self, repository: Repository, out: Path, branch: str | None, ask: AskWorker | None) -> None:
        """`ask` is given if its worker may be on another machine. One on this reads the data where it is."""
        if branch and repository.is_git:
            repository = replace(repository, options=replace(repository.options, in_commits=True))
        self.repository, self._out, self._branch = repository, out, branch
        self.result = ProjectResult(path=repository.path, name=repository.name)
        self.report: RunReport | None = None
        self._clone = Clone(repository) if repository.is_git else None
        self._ask = ask
        self._resources = ExitStack()
        self._patch_name, self._page_name = f"{repository.name}.patch", f"{repository.name}.run.html"

    @contextmanager
    def recorded(self) -> Iterator[None]:
        """Any failure ends up in `result`, and goes no further."""
        start = time.monotonic()
        try:
            with self._resources:
                for name in (self._patch_name, self._page_name):
                    (self._out / name).unlink(missing_ok=True)
                yield
        except CancelledError:
            raise
        except Exception as error:
            cause = locking.described(error)
            self.result.status = "failed"
            self.result.error = urls.redacted(
                cause if isinstance(error, StrettoError) else f"{type(error).__name__}: {cause}"
            )
        finally:
            self.result.seconds = round(time.monotonic() - start, 3)

    @property
    def wants_gpu(self) -> bool:
        return Settings.of(self._pipeline.project.config, self.repository.options).enable_gpu

    def open(self) -> None:
        """Fetches it, and holds it until the job ends."""
        folder = Path(self.repository.location)
        if self._clone is not None:
            self._resources.enter_context(self._clone.held())
            self.result.commit, folder = self._clone.update(), self._clone.project_folder
        self._pipeline = Pipeline(folder, self.repository.options, origin=self.repository.path)
        project, is_dry = self._pipeline.project, self.repository.options.dry_run
        self._resources.enter_context(locks.locked(project.folder) if is_dry else locking.lock_project(project))

    def take_earlier_result(self) -> bool:
        """If nothing has changed since."""
        if self._ask is not None and (machine := self._pipeline.other_machine) is not None:
            self._require_size()
            is_unchanged = self._ask(self._archive(), machine)
        else:
            is_unchanged = self._pipeline.is_up_to_date()
        if is_unchanged:
            self._conclude(self._pipeline.recalled())
        return is_unchanged

    def pack(self) -> Archive:
        if self._clone is not None:  # so that the patch is of this run alone
            self._clone.reset()
            self._pipeline = Pipeline(self._clone.project_folder, self.repository.options)
        self._require_size()
        self._watch = Watch(self._pipeline.project, sees_all_data=self._ask is not None)
        return self._archive()

    def deliver(self, outcome: Outcome) -> RunReport:
        """That of a run that failed too."""
        project, report = self._pipeline.project, TypeAdapter(RunReport).validate_json(outcome.report)
        if self._clone is None and self.repository.options.dry_run:
            report = replace(report, patch=dry_run.users_patch(project, outcome.returned))
        else:
            if edited := self._watch.changed():  # the verdict would be of files that are no longer there
                raise journal.edited_meanwhile(project.folder / edited[0])
            journal.carry_out(project, archive.as_changes(outcome.returned))
            undo.back_up(project)
        if outcome.build is not None and report.error is None:  # only now, so that a slowdown is never lost untold
            last_build.write(self.repository.path, outcome.build)
        return self._conclude(report)

    def _require_size(self) -> None:
        Archive.require_size(self._pipeline.project, self.repository.limits.max_size_mib)

    def _archive(self) -> Archive:
        within = self._clone.folder if self._clone else None
        return Archive(self._pipeline.project, self.repository.options, within, with_data=self._ask is not None)

    def _conclude(self, report: RunReport) -> RunReport:
        result, validation = self.result, report.validation
        self.report = report = replace(report, project=self.repository.path)
        result.unchanged, result.failed_phase = report.is_unchanged, report.failed_phase
        result.warnings, result.targets = report.warnings[: pages.MAX_WARNINGS], len(report.targets)
        result.host = None if result.unchanged else report.host
        result.edits = sum(edit.status == "kept" for edit in report.rewrite.edits) if report.rewrite else 0
        if report.error is None and validation is not None:
            result.speedup, result.against_last = validation.speedup, validation.against_last
            self._hand_over(report)
        page = pages.run_page(report, BATCH_PAGE, summaries.of_project(result, report))
        write_atomically(self._out / self._page_name, page, is_private=True)
        result.page = self._page_name
        return report

    def _hand_over(self, report: RunReport) -> None:
        is_dry, own, in_submodules = self.repository.options.dry_run, b"", b""
        if self._clone is not None:
            own, in_submodules = self._clone.patches()
        elif is_dry and not report.is_unchanged:
            own = report.patch.encode()
        if patch := own + in_submodules:
            write_atomically(self._out / self._patch_name, patch, is_private=True)
            self.result.patch = self._patch_name
        if not (patch and self._clone and self._branch) or is_dry:
            return
        if in_submodules:
            warning = "There is no branch, since a submodule changed. The patch has everything."
            self.result.warnings = [*self.result.warnings, warning]
        else:
            if not (report.is_unchanged and self._clone.has_branch(self._branch)):
                self._clone.make_branch(self._branch, series_in(self._clone.project_folder))
            self.result.clone, self.result.branch = printable(self._clone.folder), self._branch
