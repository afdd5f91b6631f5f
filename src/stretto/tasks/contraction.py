"""One job of a contraction: a probe, a planner's restarts, the finalists' timings, or a share of the slices."""

from distributed import get_worker
from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from stretto.engine.contraction.jobs import Done, Job
from stretto.engine.contraction.process import perform
from stretto.tasks.abandonment import cancelled_when_abandoned


class Sealed:
    """Prefect would walk through every index of a network that a task takes in a dataclass."""

    def __init__(self, job: Job) -> None:
        self.job = job


@task(name="contraction", task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
def contraction_job(name: str, sealed: Sealed) -> Done:
    with cancelled_when_abandoned():
        done = perform(sealed.job)
    get_run_logger().info("On %s: %s.", get_worker().address, done.problem or f"{len(done.results)} results")
    return done
