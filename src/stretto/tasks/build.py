"""One of `--tune`'s builds."""

from distributed import get_worker
from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from stretto.engine.cargo import jobs
from stretto.engine.cargo.jobs import BuildJob, Built
from stretto.tasks.abandonment import cancelled_when_abandoned


@task(name="build", task_run_name="build {job.name}", cache_policy=NO_CACHE, persist_result=False)
def build_candidate(job: BuildJob) -> Built:
    with cancelled_when_abandoned():
        built = jobs.run(job)
    get_run_logger().info("On %s: %s.", get_worker().address, built.failure or "built")
    return built
