"""The check of a build's GPU paths, on a worker that has a GPU."""

from distributed import get_worker
from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from stretto.engine.dispatch.errand import Errand
from stretto.engine.dispatch.records import GpuPath
from stretto.tasks.abandonment import cancelled_when_abandoned


@task(name="check-gpu", cache_policy=NO_CACHE, persist_result=False)
def check_on_gpu(errand: Errand) -> list[GpuPath]:
    with cancelled_when_abandoned():
        paths = errand.run()
    for path in paths:
        get_run_logger().info("On %s: %s.", get_worker().address, path)
    return paths
