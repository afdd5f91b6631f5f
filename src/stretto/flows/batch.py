"""A fleet as a Prefect flow, with a subflow for each repository that has changed."""

import logging
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import NamedTuple

from prefect import flow, get_run_logger
from prefect.runtime import flow_run

from stretto._version import __version__
from stretto.base.capacity import ClusterSize
from stretto.fleet.batching import Batch, BatchOptions, Tally
from stretto.fleet.repository_job import RepositoryJob
from stretto.flows import naming, order, outcomes
from stretto.model.reports import BatchReport, RunReport
from stretto.model.settings import RunOptions
from stretto.model.summary import Summary
from stretto.report import artifacts, summaries
from stretto.services.cluster import cluster_at
from stretto.services.connections import Cluster
from stretto.tasks import asking, publishing
from stretto.tasks.workers import ClusterExecutor, ClusterLostError

_SECONDS_BETWEEN_PROBES = 10
_LEVELS = {"failed": logging.ERROR, "slower": logging.WARNING}


class _AtHand(NamedTuple):
    """Not parameters, which Prefect would store on its server and send to the worker with each task."""

    job: RepositoryJob
    failure: Exception | None
    runs: dict[str, object]


_at_hand: ContextVar[_AtHand] = ContextVar("at_hand")


@flow(name="stretto-batch", flow_run_name=naming.for_fleet, version=__version__, persist_result=False)
@outcomes.told(summaries.summary)
def batch(
    projects: list[str] | None = None,
    fleet: str | None = None,
    options: RunOptions | None = None,
    batch_options: BatchOptions | None = None,
    scheduler: str | None = None,
) -> BatchReport:
    """Transpile, optimize and validate many repositories. The run fails if any of them does.

    Args:
        projects: Absolute paths and git URLs, without credentials: the server stores parameters.
        fleet: The absolute path of a fleet file.
        options: The flags of `stretto run`.
        batch_options: The flags that only `stretto batch` has.
        scheduler: A Dask scheduler's address. Without one, the batch starts a cluster of its own.
    """
    own, scheduler = batch_options or BatchOptions(), scheduler or None  # a deployment may leave it empty
    run = Batch(projects or [], fleet, options or RunOptions(), own)
    with cluster_at(scheduler, ClusterSize(threads=run.jobs_on_this_machine)) as cluster:
        jobs = own.jobs or (cluster.cpu_slots() or 1 if scheduler else run.jobs_on_this_machine)
        subflows, advance = _Subflows(cluster), publishing.progress_bar("Progress: begun.")
        ask = partial(asking.is_up_to_date, cluster.client) if scheduler else None
        try:
            publishing.logged(lambda: run.run(subflows.work, jobs, partial(_note, advance), ask))
        finally:
            if run.report.projects:  # after Ctrl-C too, for those that are done
                page = artifacts.batch(run.report, summaries.summary(run.report), subflows.runs)
                publishing.create(run.name, page)
    return run.report.require_ok()


def _tell_of_repository(report: RunReport) -> Summary:
    own = summaries.of_project(replace(_at_hand.get().job.result, error=report.error), report)
    publishing.publish(report, own)
    return own


@flow(name="stretto-repository", version=__version__, persist_result=False)
@outcomes.told(_tell_of_repository)
def repository(path: str) -> RunReport:
    """One repository of a batch. Its phases run on a Dask worker, in a copy."""
    return order.repository(_opened_job(), ClusterExecutor())


def _opened_job() -> RepositoryJob:
    """Apart from the flow, whose code is pickled for the worker with every global that it names."""
    job, failure, runs = _at_hand.get()
    runs[job.repository.name] = flow_run.id
    if failure is not None:
        raise failure
    return job


class _Subflows:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.runs: dict[str, object] = {}
        """The identifier of each repository's subflow, by its name."""
        self._loss: str | None = None
        self._probed_at, self._probing = 0.0, Lock()

    def work(self, job: RepositoryJob, failure: Exception | None) -> None:
        """Once the cluster is gone, the rest fail at once, rather than each after its own wait."""
        if (loss := self._lasting_loss()) is not None:
            raise failure or ClusterLostError(loss)
        _at_hand.set(_AtHand(job, failure, self.runs))
        runner = self._cluster.task_runner()
        try:
            repository.with_options(flow_run_name=naming.safe(job.repository.name), task_runner=runner)(
                job.repository.path
            )
        except ClusterLostError as error:
            self._loss, self._probed_at = str(error), time.monotonic()
            raise

    def _lasting_loss(self) -> str | None:
        with self._probing:
            if self._loss is not None and time.monotonic() - self._probed_at > _SECONDS_BETWEEN_PROBES:
                self._loss = None if self._cluster.cpu_slots() else self._loss
                self._probed_at = time.monotonic()
            return self._loss


def _note(advance: Callable[[float, str], object], tally: Tally) -> None:
    get_run_logger().log(_LEVELS.get(summaries.summary(tally.result).result, logging.INFO), "%s", tally.line)
    if not tally.result.unchanged or tally.done == tally.total:  # an unchanged one takes less time than an update does
        advance(100 * tally.done / tally.total, f"Progress: {tally.done:,} of {tally.total:,} repositories are done.")
