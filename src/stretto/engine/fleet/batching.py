"""Goes through a fleet, a few repositories at a time. `--direct` and the Prefect flow differ only in their `Work`."""

import contextvars
import hashlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from threading import Event

from stretto.engine import cancellation, progress
from stretto.engine.cores import usable_cores
from stretto.engine.errors import StrettoError, UsageError, located
from stretto.engine.files import is_writable, printable, remove_temporaries, write_atomically
from stretto.engine.fleet import clones, isolation
from stretto.engine.fleet.records import ProjectResult
from stretto.engine.fleet.repositories import Limits, Repository, repositories_of
from stretto.engine.fleet.visit import Visit
from stretto.engine.folders import data_folder
from stretto.engine.project import locks, mirror
from stretto.engine.project.settings import RunOptions
from stretto.engine.report import pages, verdicts
from stretto.engine.report.records import BatchReport, to_json
from stretto.engine.units import counted

_MOST_JOBS = 8
_watcher: contextvars.ContextVar[Callable[[str], object]] = contextvars.ContextVar("watcher")
Work = Callable[[Visit, Exception | None], None]
"""For a repository that has changed, or that could not be opened, for the reason given."""


@dataclass(frozen=True)
class BatchOptions:
    """None leaves a limit to the fleet file, and then to its default."""

    timeout_seconds: float | None = None
    max_size_mib: int | None = None
    max_memory_mib: int | None = None
    jobs: int | None = None
    out: str | None = None
    branch: str | None = None


class Batch:
    """Making it checks the flags and the fleet file, and touches no repository."""

    def __init__(self, places: Sequence[str], fleet: str | None, options: RunOptions, own: BatchOptions) -> None:
        options.require_consistent()
        if own.branch is not None:
            clones.require_branch_name(own.branch)
        limits = {each.name: value for each in fields(Limits) if (value := getattr(own, each.name)) is not None}
        self.repositories = repositories_of(places, Path(fleet) if fleet else None, options, limits)
        self.name = Path(fleet).stem if fleet else self.repositories[0].name
        if not fleet and len(self.repositories) > 1:
            self.name += f" and {len(self.repositories) - 1} more"
        identity = os.path.abspath(fleet) if fleet else sorted(each.path for each in self.repositories)  # noqa: PTH100
        key = hashlib.sha256(ascii((identity, options.dry_run)).encode()).hexdigest()[:12]
        self.out = Path(own.out).resolve() if own.out else data_folder("batches") / key
        if not is_writable(self.out / "batch.json"):
            raise UsageError(
                located(self.out, None, "cannot be written", "Give `--out` a folder that you can write to.")
            )
        self._own = own
        self.report = BatchReport(folder=printable(self.out), dry_run=options.dry_run)

    @property
    def folders(self) -> list[Path]:
        """Those of its repositories that are not cloned."""
        return [Path(os.path.realpath(each.location)) for each in self.repositories if not each.is_git]

    @property
    def jobs_on_this_machine(self) -> int:
        """Timings take turns, and eat into each other's budgets, so runs that search gain little from company."""
        cores_each = 4 if any(each.options.runs_code for each in self.repositories) else 1
        return min(self._own.jobs or max(1, min(usable_cores() // cores_each, _MOST_JOBS)), len(self.repositories))

    def run(
        self, work: Work, jobs: int, on_result: Callable[[ProjectResult, str], object] | None = None
    ) -> BatchReport:
        """What was finished is on record even after Ctrl-C."""
        start, is_over, total = time.monotonic(), Event(), len(self.repositories)
        if not self.out.exists():
            write_atomically(self.out / mirror.REPORTS_MARK, b"")
        with locks.locked(self.out), cancellation.when(is_over.is_set), ThreadPoolExecutor(jobs) as pool:
            try:
                remove_temporaries(self.out)
                progress.current()("Repositories", 0, total)
                futures = [
                    pool.submit(contextvars.copy_context().run, self._visit, each, work) for each in self.repositories
                ]
                for future in as_completed(futures):
                    self.report.projects.append(result := future.result())
                    line = f"{len(self.report.projects):,} of {total:,}: {verdicts.project_line(result)}"
                    if on_result is not None:
                        on_result(result, line)
                    if not result.unchanged:
                        _watcher.get(lambda _: None)(line)
                    progress.current()("Repositories", len(self.report.projects), total)
            finally:
                is_over.set()  # after Ctrl-C, which only this thread hears
                pool.shutdown(wait=False, cancel_futures=True)
                self._emit(time.monotonic() - start)
        return self.report

    def require_passed(self) -> None:
        if self.report.error is not None:
            raise StrettoError(self.report.error).with_report(self.report)

    def _visit(self, repository: Repository, work: Work) -> ProjectResult:
        visit = Visit(repository, self.out, self._own.branch)
        with visit.recorded(), progress.listening(lambda *_: None):
            try:
                visit.open()
                is_unchanged = visit.take_earlier_result()
            except cancellation.CancelledError:
                raise
            except Exception as error:
                work(visit, error)
                raise
            if not is_unchanged:
                work(visit, None)
        return visit.result

    def _emit(self, seconds: float) -> None:
        report, total = self.report, len(self.repositories)
        report.projects.sort(key=_rank)
        report.seconds, failed = round(seconds, 3), sum(each.status == "failed" for each in report.projects)
        if len(report.projects) < total:
            report.status, report.error = "failed", f"Interrupted after {len(report.projects):,} of {total:,}."
        elif failed:
            report.status, report.error = "failed", f"{failed:,} of {counted(total, 'project')} failed."
        write_atomically(self.out / "batch.json", to_json(report))
        write_atomically(self.out / pages.BATCH_PAGE, pages.batch_page(report, self.name))


@contextmanager
def watched(watcher: Callable[[str], object]) -> Iterator[None]:
    """It gets a line for each repository that was worked on, as that ends."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def work_directly(visit: Visit, failure: Exception | None) -> None:
    if failure is None:
        repository = visit.repository
        visit.deliver(isolation.run(visit.pack(), repository.path, repository.limits))


def _rank(result: ProjectResult) -> tuple[bool, float, str]:
    return result.status == "failed", -(result.speedup.ratio if result.speedup else 0), result.name
