"""Places tasks on the Dask workers that can run them. Dask itself would wait for ever for one that is not there."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

from dask.base import annotate
from distributed import KilledWorker
from distributed.client import FutureCancelledError
from prefect.client.orchestration import get_client
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound, PrefectHTTPStatusError
from prefect.futures import PrefectFuture
from prefect.states import Crashed
from prefect_dask.task_runners import DaskTaskRunner

from stretto.base import cancellation, clock, installation, progress
from stretto.base.errors import StrettoError
from stretto.cargo import jobs
from stretto.cargo.jobs import BuildJob, Built
from stretto.contraction.jobs import Done, Job
from stretto.contraction.process import perform, probed
from stretto.fleet import isolation
from stretto.fleet.isolation import Outcome
from stretto.fleet.repositories import Limits
from stretto.measure.benchmark import benchmark, no_gpu
from stretto.measure.jobs import Device
from stretto.measure.requests import BenchmarkRequest, Measured
from stretto.offload.jobs import ProgramJob
from stretto.project.archive import Archive
from stretto.project.last_build import LastBuild
from stretto.scan.scanner import Scan, summarize_shard
from stretto.scan.summaries import FileSummary
from stretto.tasks import publishing
from stretto.tasks.direct import or_its_error
from stretto.tasks.in_flow import FlowExecutor, Opaque, value_of
from stretto.tasks.on_workers import on_worker

Result = TypeVar("Result")
# Long enough for a nanny to restart a worker that died.
_ABSENCE_SECONDS = 10
# A timeout also covers fetching the result, and a poll that ran out would start that over.
_TRANSFER_SECONDS = 600


class ClusterLostError(StrettoError):
    """No worker is left that could run the task."""


class ClusterExecutor(FlowExecutor):
    """The cluster of the flow run that this is made in."""

    def __init__(self) -> None:
        super().__init__()
        context = FlowRunContext.get()
        if context is None or not isinstance(context.task_runner, DaskTaskRunner):
            raise StrettoError("Stretto's flows need a DaskTaskRunner.")
        self._address = context.task_runner.address
        try:
            self._client: Any = context.task_runner.client
        except OSError as error:
            raise self._scheduler_lost() from error
        self._builders: dict[tuple[str, ...], list[str]] = {}

    def first_of(self, *resources: str) -> str | None:
        """That some worker has."""
        return next(filter(self._having, resources), None)

    def _having(self, resource: str | None) -> list[str]:
        try:
            workers = self._client.scheduler_info(n_workers=-1)["workers"].items()
        except (OSError, KeyError) as error:
            raise self._scheduler_lost() from error
        if self._client.status != "running":  # it then answers from what it last knew
            raise self._scheduler_lost()
        return [address for address, own in workers if resource is None or own["resources"].get(resource, 0) >= 1]

    def scan(self, scan: Scan) -> Iterator[list[FileSummary]]:
        works = ((shard.size, partial(summarize_shard, shard.compressed())) for shard in scan.shards())
        waiting = [(size, self._submit("scan", "scan", work)) for size, work in works]
        return scan.with_progress((size, wait()) for size, wait in waiting)

    def benchmark(self, requests: dict[Device, BenchmarkRequest]) -> list[Measured]:
        """One task for each device, so that all its timings come from one machine."""
        listener, topic = progress.current(), f"stretto-{uuid.uuid4().hex}"
        self._client.subscribe_topic(topic, lambda event: listener(*event[1]))
        results, waiting, paused = [], [], clock.paused_seconds()
        for device, request in requests.items():
            resource = self.first_of(device.upper())
            if resource is None and device == "gpu":
                results.append(no_gpu("there is no GPU worker (one that has CuPy and the Dask resource GPU=1)"))
                continue
            if resource is None:
                self.warnings.append("No Dask worker has the resource CPU=1, so any worker ran the CPU benchmarks.")
            work = partial(benchmark, device, request)
            waiting.append(self._submit("benchmark", f"benchmark-{device}", work, resource, topic=topic))
        results += [wait() for wait in waiting]
        clock.catch_up(paused, max((each.waited_seconds for each in results), default=0))
        return results

    def builds_at_once(self) -> int:
        return max(1, min(len(self._having("CPU")), jobs.builds_at_once()))

    def build(self, wanted: Sequence[BuildJob]) -> list[Built]:
        on_cpu = tuple(self._having("CPU"))
        if on_cpu not in self._builders:
            conditions = jobs.conditions_in(wanted[0].folder, wanted[0].read_variables)
            answers = self._client.run(jobs.can_run, wanted[0], conditions, on_error="ignore")
            self._builders[on_cpu] = [address for address in on_cpu if answers.get(address) is True]
        if not (able := self._builders[on_cpu]):
            cause = "No CPU worker has this machine's files and the same Cargo set-up"
            self.warnings.append(f"{cause}, so the builds ran in the flow's process.")
            return self.stage(super().build, wanted)
        # By address only if it must be, since a worker that is restarted has a new one.
        among, paused = able if len(able) < len(on_cpu) else None, clock.paused_seconds()
        waiting = [self._submit("build", f"build {job.name}", partial(jobs.run, job), "CPU", among) for job in wanted]
        results = list(map(or_its_error, waiting))
        clock.catch_up(paused, max(each.waited_seconds for each in results))
        return results

    def send(self, name: str, device: Device, pack: Callable[[], ProgramJob[Result]]) -> Result | None:
        return self._submit(name, name, pack().run, device.upper())() if self._having(device.upper()) else None

    def probe(self, *, on_gpu: bool) -> list[Done]:
        addresses = self._having("GPU" if on_gpu else self.first_of("CPU"))
        waiting = [self._submit("contraction", "probe", partial(probed, on_gpu), None, [each]) for each in addresses]
        return [wait() for wait in waiting]

    def perform(self, jobs: Sequence[Job]) -> list[Done]:
        """They are all for one kind of device."""
        resource = "GPU" if jobs[0].on_gpu else self.first_of("CPU")
        waiting = [self._submit("contraction", job.name, partial(perform, job), resource) for job in jobs]
        return [wait() for wait in waiting]

    def run_phases(self, packed: Archive, last: LastBuild | None, limits: Limits, *, wants_gpu: bool) -> Outcome:
        """It changes nothing but its own copy, so Dask can run it again if its worker is lost."""
        work, resource = partial(isolation.run, packed, last, limits), self.first_of(*["GPU"] * wants_gpu, "CPU")
        return self._submit("run-phases", "run-phases", work, resource)()

    def _submit(
        self,
        kind: str,
        name: str,
        work: Callable[[], Result],
        resource: str | None = None,
        among: list[str] | None = None,
        topic: str | None = None,
    ) -> Callable[[], Result]:
        """Gives the function that waits for its result."""
        named = on_worker.with_options(name=kind, task_run_name=publishing.task_name(name))
        with annotate(resources={resource: 1} if resource else {}, **({"workers": among} if among else {})):
            future: PrefectFuture[Any] = named.submit(Opaque(work), topic, installation.identity())

        def wait() -> Result:
            try:
                ended = self._result(future, resource, among)
            except StrettoError as error:
                _mark_as_crashed(future, error)
                raise
            if isinstance(result := value_of(ended), cancellation.CancelledError):
                cancellation.check()
                raise StrettoError(f"A Dask worker was stopped during `{name}`. Run again.")
            self._states[name] = future.state
            return cast(Result, result)

        return wait

    def _scheduler_lost(self) -> ClusterLostError:
        return ClusterLostError(
            f"The Dask scheduler at {self._address} has stopped answering. Start it, and run again."
        )

    def _result(self, future: PrefectFuture[Any], resource: str | None, among: list[str] | None) -> object:
        """Always `result`, never `wait`, which says nothing when a task has killed its worker."""
        last_seen = time.monotonic()
        while True:
            try:
                seconds = _TRANSFER_SECONDS if cast(Any, future).wrapped_future.done() else 1
                return future.result(timeout=seconds, raise_on_failure=False)
            except KilledWorker as error:
                raise StrettoError(f"A task took down its Dask worker, perhaps for lack of memory: {error}") from error
            except FutureCancelledError as error:
                raise self._scheduler_lost() from error
            except TimeoutError:
                cancellation.check()
                if any(among is None or address in among for address in self._having(resource)):
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > _ABSENCE_SECONDS:
                    kind = f"{resource} worker" if resource else "worker"
                    raise ClusterLostError(
                        f"The Dask cluster at {self._client.scheduler.address} has had no {kind} for "
                        f"{_ABSENCE_SECONDS} s. Start one, and run again."
                    ) from None


def _mark_as_crashed(future: PrefectFuture[Any], error: StrettoError) -> None:
    """A worker that is gone cannot say so, and its task would be running for ever. One that never began is unknown."""
    with suppress(ObjectNotFound, PrefectHTTPStatusError), get_client(sync_client=True) as client:
        client.set_task_run_state(cast(Any, future).task_run_id, Crashed(message=str(error)), force=True)
