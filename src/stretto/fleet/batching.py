"""Goes through a fleet, a few repositories at a time. `--direct` and the Prefect flow differ only in their `Work`."""

import contextvars
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import NamedTuple

from stretto.base import cancellation, progress
from stretto.base.capacity import usable_cores
from stretto.base.errors import UsageError, located
from stretto.base.files import hashed, is_writable, make_private_folder, printable, remove_temporaries, write_atomically
from stretto.base.folders import data_folder
from stretto.base.units import counted
from stretto.fleet import trends
from stretto.fleet.repositories import Limits, Repository, repositories_of
from stretto.fleet.repository_job import AskWorker, RepositoryJob
from stretto.model.fleet import ProjectResult
from stretto.model.reports import BATCH_PAGE, BatchReport, to_json
from stretto.model.settings import RunOptions
from stretto.phases.pipeline.commits import require_branch_name
from stretto.project import locks, mirror
from stretto.report import gains, pages, summaries

_MOST_JOBS = 8
watcher: contextvars.ContextVar[Callable[[str], object]] = contextvars.ContextVar("watcher")
"""It gets a line for each repository that was worked on, as that ends."""
Work = Callable[[RepositoryJob, Exception | None], None]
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


class Tally(NamedTuple):
    """How far a batch has come, as one repository ends."""

    result: ProjectResult
    done: int
    total: int

    @property
    def line(self) -> str:
        return f"{self.done:,} of {self.total:,}: {self.result.name}: {summaries.summary(self.result).headline}"


class Batch:
    """Making it checks the flags and the fleet file, and touches no repository."""

    def __init__(self, places: Sequence[str], fleet: str | None, options: RunOptions, own: BatchOptions) -> None:
        options.require_consistent()
        if own.branch is not None:
            require_branch_name(own.branch)
        limits = {each.name: value for each in fields(Limits) if (value := getattr(own, each.name)) is not None}
        self.repositories = repositories_of(places, Path(fleet) if fleet else None, options, limits)
        self.name = name_of([each.name for each in self.repositories], fleet)
        identity = os.path.abspath(fleet) if fleet else sorted(each.path for each in self.repositories)  # noqa: PTH100
        key = hashed(identity, options.dry_run)[:12]
        self.out = Path(own.out).resolve() if own.out else data_folder("batches") / key
        if not is_writable(self.out / "batch.json"):
            raise UsageError(
                located(self.out, None, "cannot be written", "Give `--out` a folder that you can write to.")
            )
        self._own, self._results = own, list[ProjectResult]()
        self.report = BatchReport(folder=printable(self.out), dry_run=options.dry_run)

    @property
    def folders(self) -> list[Path]:
        """Those of its repositories that are not cloned."""
        return [Path(os.path.realpath(each.location)) for each in self.repositories if not each.is_git]

    @property
    def jobs_on_this_machine(self) -> int:
        """Timings take turns, so runs that search gain little from company."""
        cores_each = 4 if any(each.options.runs_code for each in self.repositories) else 1
        return min(self._own.jobs or max(1, min(usable_cores() // cores_each, _MOST_JOBS)), len(self.repositories))

    def run(
        self, work: Work, jobs: int, on_tally: Callable[[Tally], object] = lambda _: None, ask: AskWorker | None = None
    ) -> BatchReport:
        """What was finished is on record even after Ctrl-C."""
        start, is_over, total = time.monotonic(), Event(), len(self.repositories)
        self.report = replace(self.report, started_at=datetime.now(UTC).replace(microsecond=0))
        if not self.out.exists():
            make_private_folder(self.out, owned_like=next(filter(Path.exists, self.out.parents)))
            write_atomically(self.out / mirror.REPORTS_MARK, b"")
        with locks.locked(self.out), cancellation.when(is_over.is_set), ThreadPoolExecutor(jobs) as pool:
            try:
                remove_temporaries(self.out)
                progress.current()("Repositories", 0, total)
                futures = [
                    pool.submit(contextvars.copy_context().run, self._process, each, work, ask)
                    for each in self.repositories
                ]
                for future in as_completed(futures):
                    self._results.append(result := future.result())
                    on_tally(tally := Tally(result, len(self._results), total))
                    if not result.unchanged:
                        watcher.get(lambda _: None)(tally.line)
                    progress.current()("Repositories", len(self._results), total)
            finally:
                is_over.set()  # after Ctrl-C, which only this thread hears
                pool.shutdown(wait=False, cancel_futures=True)
                self._emit(time.monotonic() - start)
        return self.report

    def _process(self, repository: Repository, work: Work, ask: AskWorker | None) -> ProjectResult:
        job = RepositoryJob(repository, self.out, self._own.branch, ask)
        with job.recorded(), progress.listening(lambda *_: None):
            try:
                job.open()
                is_unchanged = job.take_earlier_result()
            except cancellation.CancelledError:
                raise
            except Exception as error:
                work(job, error)
                raise
            if not is_unchanged:
                work(job, None)
        origin = gains.in_words(gains.sources(job.report)) if job.report and summaries.gainers([job.result]) else None
        return replace(job.result, summary=summaries.of_project(job.result, job.report), gain_from=origin or None)

    def _emit(self, seconds: float) -> None:
        projects, total = sorted(self._results, key=_rank), len(self.repositories)
        report = replace(self.report, projects=projects, seconds=round(seconds, 3))
        if len(projects) < total:
            report = report.failed(f"Interrupted after {len(projects):,} of {total:,}.")
        elif failed := sum(each.status == "failed" for each in projects):
            report = report.failed(f"{failed:,} of {counted(total, 'project')} failed.")
        self.report = report = trends.with_earlier_nights(report, self.out)
        write_atomically(self.out / "batch.json", to_json(report), is_private=True)
        write_atomically(self.out / BATCH_PAGE, pages.batch_page(report, self.name), is_private=True)


def name_of(repositories: Sequence[str], fleet: str | None) -> str:
    first, *others = [Path(fleet).stem] if fleet else repositories or ["fleet"]
    return f"{first} and {len(others)} more" if others else first


def _rank(result: ProjectResult) -> tuple[bool, float, str]:
    return result.status == "failed", -(result.speedup.gain if result.speedup else 0), result.name
