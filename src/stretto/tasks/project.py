"""The stages that need the project's folder. They run in the flow's own process, not on a worker."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from stretto.engine.measure.benchmark import Measured
from stretto.engine.optimization import Optimization
from stretto.tasks import publishing


class Measurements:
    """A plain class, which Prefect passes on without walking through every timing."""

    def __init__(self, results: list[Measured]) -> None:
        self.results = results


@task(name="profile-workloads", cache_policy=NO_CACHE, persist_result=False)
def profile_workloads(run: Optimization) -> None:
    run.profile_workloads()


@task(name="route", cache_policy=NO_CACHE, persist_result=False)
def route(run: Optimization, measurements: Measurements) -> None:
    run.route(measurements.results)


@task(name="rewrite", cache_policy=NO_CACHE, persist_result=False)
def rewrite(run: Optimization) -> None:
    run.rewrite()


@task(name="apply-changes", cache_policy=NO_CACHE, persist_result=False)
def apply(run: Optimization) -> None:
    run.apply()


@task(name="emit-artifacts", cache_policy=NO_CACHE, persist_result=False)
def emit(run: Optimization) -> None:
    run.emit()
    publishing.warnings(run.report.warnings)
    publishing.optimization(run.report, run.handoff)
