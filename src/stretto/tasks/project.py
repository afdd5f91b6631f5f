"""The stages that need the project's folder. They run in the flow's own process, not on a worker."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from stretto.engine.optimization import Optimization
from stretto.tasks import publishing


@task(name="profile-workloads", cache_policy=NO_CACHE, persist_result=False)
def profile_workloads(run: Optimization) -> None:
    run.profile_workloads()


@task(name="route", cache_policy=NO_CACHE, persist_result=False)
def route(run: Optimization) -> None:
    run.route()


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
    publishing.optimization(run.report, run.handover.written)
