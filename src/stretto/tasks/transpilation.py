"""The stages of Phase 2. They need the project's folder, so they run in the flow's own process."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from stretto.engine.transpilation import Transpilation
from stretto.tasks import publishing


@task(name="transpile", cache_policy=NO_CACHE, persist_result=False)
def transpile(run: Transpilation) -> None:
    run.transpile()


@task(name="check-build", cache_policy=NO_CACHE, persist_result=False)
def check(run: Transpilation) -> None:
    run.check()


@task(name="write-output", cache_policy=NO_CACHE, persist_result=False)
def install(run: Transpilation) -> None:
    run.install()
    publishing.warnings(run.record.warnings)
