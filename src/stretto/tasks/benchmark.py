"""One device's benchmarks, as one task, so that all its timings come from one machine."""

from distributed import get_worker
from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from stretto.engine.measure.benchmark import benchmark
from stretto.engine.measure.jobs import Device
from stretto.engine.measure.orders import Measured, Order
from stretto.tasks.abandonment import cancelled_when_abandoned


# Not cached by Prefect: only the worker knows which machine it is, and it keeps its own history.
@task(name="benchmark", task_run_name="benchmark-{device}", cache_policy=NO_CACHE, persist_result=False)
def benchmark_device(device: Device, order: Order, progress_topic: str) -> Measured:
    worker = get_worker()
    with cancelled_when_abandoned():
        measured = benchmark(device, order, lambda *step: worker.log_event(progress_topic, step))
    get_run_logger().info(
        "Timed %d of %d candidates afresh on %s.", measured.fresh, len(order.candidates), worker.address
    )
    return measured
