"""Places tasks on the Dask workers that can run them. Dask itself would wait for ever for one that is not there."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

from dask.base import annotate
from distributed import KilledWorker
from distributed.client import FutureCancelledError
from prefect.context import FlowRunContext
from prefect.futures import PrefectFuture
from prefect_dask.task_runners import DaskTaskRunner

from stretto.engine import cancellation, progress
from stretto.engine.cargo import jobs
from stretto.engine.cargo.jobs import BuildJob, Built
from stretto.engine.contraction.jobs import Done, Job, Probe
from stretto.engine.dispatch.errand import Errand
from stretto.engine.dispatch.records import GpuPath
from stretto.engine.errors import StrettoError
from stretto.engine.fleet.isolation import Outcome
from stretto.engine.fleet.parcels import Parcel
from stretto.engine.fleet.repositories import Limits
from stretto.engine.measure.benchmark import no_gpu
from stretto.engine.measure.jobs import Device
from stretto.engine.measure.orders import Measured, Order
from stretto.engine.scan.scanner import Scan
from stretto.engine.scan.summaries import FileSummary
from stretto.tasks.benchmark import benchmark_device
from stretto.tasks.build import build_candidate
from stretto.tasks.contraction import Sealed, contraction_job
from stretto.tasks.gpu_check import check_on_gpu
from stretto.tasks.repository import run_phases
from stretto.tasks.scan import scan_shard

Result = TypeVar("Result")
# Long enough for a nanny to restart a worker that died.
_ABSENCE_SECONDS = 10
# A timeout also covers fetching the result, and a poll that ran out would start that over.
_TRANSFER_SECONDS = 600


class ClusterLostError(StrettoError):
    """No worker is left that could run the task."""


class Workers:
    """The cluster of the flow run that this is made in."""

    def __init__(self) -> None:
        context = FlowRunContext.get()
        if context is None or not isinstance(context.task_runner, DaskTaskRunner):
            raise StrettoError("Stretto's flows need a DaskTaskRunner.")
        self._address = context.task_runner.address
        try:
            self._client: Any = context.task_runner.client
        except OSError as error:
            raise self._scheduler_lost() from error
        self.warnings: list[str] = []

    def have(self, resource: str | None) -> bool:
        return bool(self._having(resource))

    def _having(self, resource: str | None) -> list[str]:
        try:
            workers = self._client.scheduler_info(n_workers=-1)["workers"].items()
        except (OSError, KeyError) as error:
            raise self._scheduler_lost() from error
        if self._client.status != "running":  # it then answers from what it last knew
            raise self._scheduler_lost()
        return [address for address, own in workers if resource is None or own["resources"].get(resource, 0) >= 1]

    def scan(self, scan: Scan) -> Iterator[list[FileSummary]]:
        return scan.with_progress(self._summaries(scan))

    def _summaries(self, scan: Scan) -> Iterator[tuple[int, list[FileSummary]]]:
        submitted = [(shard.size, scan_shard.submit(shard.compressed())) for shard in scan.shards()]
        for size, future in submitted:
            yield size, self._result(future, None)

    def benchmark(self, orders: dict[Device, Order]) -> list[Measured]:
        if not orders:
            return []
        present = {device for device in orders if self.have(device.upper())}
        listener, topic = progress.current(), f"stretto-{uuid.uuid4().hex}"
        self._client.subscribe_topic(topic, lambda event: listener(*event[1]))
        results, submitted = [], []
        for device, order in orders.items():
            resource = device.upper() if device in present else None
            if resource is None and device == "gpu":
                results.append(no_gpu("there is no GPU worker (one that has CuPy and the Dask resource GPU=1)"))
                continue
            if resource is None:
                results.append(
                    Measured(warnings=["No Dask worker has the resource CPU=1, so any worker ran the CPU benchmarks."])
                )
            with annotate(resources={resource: 1} if resource else {}):
                submitted.append((resource, benchmark_device.submit(device, order, topic)))
        return results + [self._result(future, resource) for resource, future in submitted]

    def build(self, wanted: Sequence[BuildJob]) -> list[Built]:
        if not wanted:
            return []
        on_cpu = self._having("CPU")
        answers = self._client.run(jobs.can_run, wanted[0], on_error="ignore")
        able = [address for address in on_cpu if answers.get(address) is True]
        if not able:
            self.warnings = [
                "No CPU worker has Cargo and this machine's files, so the builds ran in the flow's process."
            ]
            return jobs.run_here(wanted)
        # By address only if it must be, since a worker that is restarted has a new one.
        among = able if len(able) < len(on_cpu) else None
        with annotate(resources={"CPU": 1}, **({"workers": among} if among else {})):
            submitted = [build_candidate.submit(job) for job in wanted]
        return [self._result(future, "CPU", among) for future in submitted]

    def check_gpu(self, pack: Callable[[], Errand]) -> list[GpuPath] | None:
        if not self.have("GPU"):
            return None
        with annotate(resources={"GPU": 1}):
            future = check_on_gpu.submit(pack())
        return self._result(future, "GPU")

    def probe(self, job: Probe) -> list[Done]:
        addresses = self._having("GPU") if job.on_gpu else self._having("CPU") or self._having(None)
        submitted = []
        for address in addresses:
            with annotate(workers=[address]):
                submitted.append(contraction_job.submit(job.name, Sealed(job)))
        return [self._result(future, None, [address]) for future, address in zip(submitted, addresses, strict=True)]

    def perform(self, wanted: Sequence[Job]) -> list[Done]:
        """They are all for one kind of device."""
        resource = "GPU" if wanted[0].on_gpu else "CPU" if self.have("CPU") else None
        with annotate(resources={resource: 1} if resource else {}):
            submitted = [contraction_job.submit(job.name, Sealed(job)) for job in wanted]
        return [self._result(future, resource) for future in submitted]

    def run_phases(self, parcel: Parcel, origin: str, limits: Limits, *, wants_gpu: bool) -> Outcome:
        resource = next((each for each in ["GPU"] * wants_gpu + ["CPU"] if self.have(each)), None)
        with annotate(resources={resource: 1} if resource else {}):
            future = run_phases.submit(parcel, origin, limits)
        return self._result(future, resource)

    def _scheduler_lost(self) -> ClusterLostError:
        return ClusterLostError(
            f"The Dask scheduler at {self._address} has stopped answering. Start it, and run again."
        )

    def _result(self, future: PrefectFuture[Result], resource: str | None, among: list[str] | None = None) -> Result:
        """Always `result`, never `wait`, which says nothing when a task has killed its worker."""
        last_seen = time.monotonic()
        while True:
            try:
                return future.result(timeout=_TRANSFER_SECONDS if cast(Any, future).wrapped_future.done() else 1)
            except KilledWorker as error:
                raise StrettoError(f"A task took down its Dask worker, perhaps for lack of memory: {error}") from error
            except FutureCancelledError as error:
                raise self._scheduler_lost() from error
            except TimeoutError as error:
                if error.__cause__ is None:  # the task's own failure, and not our poll running out
                    raise
                cancellation.check()
                if any(among is None or address in among for address in self._having(resource)):
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > _ABSENCE_SECONDS:
                    kind = f"{resource} worker" if resource else "worker"
                    raise ClusterLostError(
                        f"The Dask cluster at {self._client.scheduler.address} has had no {kind} for "
                        f"{_ABSENCE_SECONDS} s. Start one, and run again."
                    ) from None
