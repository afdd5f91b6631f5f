"""A fleet as a Prefect flow, with a subflow for each repository that has changed."""

import time
from contextvars import ContextVar
from threading import Lock
from typing import TYPE_CHECKING, cast

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact, create_progress_artifact, update_progress_artifact

from stretto._version import __version__
from stretto.engine.fleet.batching import Batch, BatchOptions
from stretto.engine.fleet.records import ProjectResult
from stretto.engine.fleet.visit import Visit
from stretto.engine.project.settings import RunOptions
from stretto.engine.report import artifacts, verdicts
from stretto.engine.report.records import BatchReport
from stretto.flows import connections, naming
from stretto.flows.cluster import cluster_at
from stretto.flows.sizes import ClusterSize
from stretto.flows.workers import ClusterLostError, Workers
from stretto.tasks import repository as tasks

if TYPE_CHECKING:
    from uuid import UUID

_SECONDS_BETWEEN_PROBES = 10
# Not parameters, which Prefect would store on its server and send to the worker with each task.
_at_hand: ContextVar[tuple[Visit, Exception | None]] = ContextVar("at_hand")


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
    with cluster_at(scheduler, ClusterSize(threads=run.jobs_on_this_machine)) as address:
        jobs = own.jobs or (connections.cpu_slots(address) or 1 if scheduler else run.jobs_on_this_machine)
        report = run.run(_Subflows(address).work, jobs, _Progress(len(run.repositories)).note)
    get_run_logger().info("%s", verdicts.batch_headline(report))
    create_markdown_artifact(artifacts.batch_page(report), key=artifacts.key(run.name, "batch"))
    run.require_passed()
    return report


@flow(name="stretto-repository", version=__version__, persist_result=False)
def repository(path: str) -> None:
    """One repository of a batch. Its phases run on a Dask worker, in a copy."""
    visit = _opened_visit()
    parcel = tasks.pack(visit)
    tasks.deliver(visit, Workers().run_phases(parcel, path, visit.repository.limits, wants_gpu=visit.wants_gpu))


def _opened_visit() -> Visit:
    """Apart from the flow, whose code is pickled for the worker with every global that it names."""
    visit, failure = _at_hand.get()
    if failure is not None:
        raise failure
    return visit


class _Subflows:
    def __init__(self, scheduler: str) -> None:
        self._scheduler = scheduler
        self._loss: str | None = None
        self._probed_at, self._probing = 0.0, Lock()

    def work(self, visit: Visit, failure: Exception | None) -> None:
        """Once the cluster is gone, the rest fail at once, rather than each after its own wait."""
        if (loss := self._lasting_loss()) is not None:
            raise failure or ClusterLostError(loss)
        _at_hand.set((visit, failure))
        runner = connections.task_runner(self._scheduler)
        try:
            repository.with_options(flow_run_name=naming.safe(visit.repository.name), task_runner=runner)(
                visit.repository.path
            )
        except ClusterLostError as error:
            self._loss, self._probed_at = str(error), time.monotonic()
            raise

    def _lasting_loss(self) -> str | None:
        with self._probing:
            if self._loss is not None and time.monotonic() - self._probed_at > _SECONDS_BETWEEN_PROBES:
                self._loss = None if connections.cpu_slots(self._scheduler) else self._loss
                self._probed_at = time.monotonic()
            return self._loss


class _Progress:
    def __init__(self, total: int) -> None:
        self._total, self._done, self._logger = total, 0, get_run_logger()
        self._artifact = cast("UUID", create_progress_artifact(0.0, description="Repositories"))

    def note(self, result: ProjectResult, line: str) -> None:
        self._done += 1
        (self._logger.info if result.status == "ok" else self._logger.error)("%s", line)
        # An unchanged repository takes less time than an update does.
        if not result.unchanged or self._done == self._total:
            update_progress_artifact(self._artifact, 100 * self._done / self._total)
