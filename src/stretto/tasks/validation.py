"""The stages of Phase 4. They need the project's folder, so they run in the flow's own process."""

from prefect import task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from stretto.engine.report import artifacts
from stretto.engine.validation import Validation
from stretto.tasks import publishing


@task(name="build-both", cache_policy=NO_CACHE, persist_result=False)
def build(run: Validation) -> None:
    run.build()


@task(name="cargo-test", cache_policy=NO_CACHE, persist_result=False)
def test(run: Validation) -> None:
    run.test()


@task(name="compare-behaviour", cache_policy=NO_CACHE, persist_result=False)
def compare(run: Validation) -> None:
    run.compare()


@task(name="measure-speedup", cache_policy=NO_CACHE, persist_result=False)
def measure(run: Validation) -> None:
    run.measure()


@task(name="compare-with-last-run", cache_policy=NO_CACHE, persist_result=False)
def compare_with_last(run: Validation) -> None:
    run.compare_with_last()


@task(name="emit-validation", cache_policy=NO_CACHE, persist_result=False)
def emit(run: Validation) -> None:
    run.emit()
    publishing.warnings(run.report.warnings)
    create_markdown_artifact(artifacts.validation_page(run.report), key=artifacts.key(run.report.project, "validation"))
