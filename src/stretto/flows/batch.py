"""A fleet as a Prefect flow, with a subflow for each repository that has changed."""

import logging
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from threading import Lock

from prefect import flow, get_run_logger

from stretto._version import __version__
from stretto.base.capacity import ClusterSize
from stretto.fleet.batching import Batch, BatchOptions
from stretto.fleet.repository_job import RepositoryJob
from stretto.flows import naming, order
from stretto.model.fleet import ProjectResult
from stretto.model.reports import BatchReport
from stretto.model.settings import RunOptions
from stretto.report import verdicts
from stretto.services.cluster import cluster_at
from stretto.services.connections import Cluster
from stretto.tasks import publishing
from stretto.tasks.workers import ClusterExecutor, ClusterLostError

_SECONDS_BETWEEN_PROBES = 10
# Not parameters, which Prefect would store on its server and send to the worker with each task.
_at_hand: ContextVar[tuple[RepositoryJob, Exception | None]] = ContextVar("at_hand")


@flow(name="stretto-batch", flow_run_name=naming.for_fleet, version=__version__, persist_result=False)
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
        report = run.run(
            _Subflows(cluster, is_local=scheduler is None).work,
            jobs,
            partial(_note, publishing.progress_bar("Repositories")),
        )
    get_run_logger().info("%s", verdicts.batch_headline(report))
    publishing.page("batch", report, run.name)
    return report.require_ok()


@flow(name="stretto-repository", version=__version__, persist_result=False)
def repository(path: str) -> None:
    """One repository of a batch. Its phases run on a Dask worker, in a copy."""
    order.repository(_opened_job(), ClusterExecutor())


def _opened_job() -> RepositoryJob:
    """Apart from the flow, whose code is pickled for the worker with every global that it names."""
    job, failure = _at_hand.get()
    if failure is not None:
        raise failure
    return job


class _Subflows:
    def __init__(self, cluster: Cluster, *, is_local: bool) -> None:
        self._cluster, self._is_local = cluster, is_local
        self._loss: str | None = None
        self._probed_at, self._probing = 0.0, Lock()

    def work(self, job: RepositoryJob, failure: Exception | None) -> None:
        """Once the cluster is gone, the rest fail at once, rather than each after its own wait."""
        if (loss := self._lasting_loss()) is not None:
            raise failure or ClusterLostError(loss)
        job.may_travel = not self._is_local
        _at_hand.set((job, failure))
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


def _note(advance: Callable[[float], object], result: ProjectResult, line: str, share_done: float) -> None:
    get_run_logger().log(logging.INFO if result.status == "ok" else logging.ERROR, "%s", line)
    if not result.unchanged or share_done == 1:  # an unchanged repository takes less time than an update does
        advance(100 * share_done)
