"""Phase 2 as a Prefect flow."""

from pathlib import Path

from prefect import flow

from stretto._version import __version__
from stretto.engine.pipeline.records import Transpiled
from stretto.engine.transpilation import Transpilation
from stretto.flows import naming
from stretto.tasks import publishing
from stretto.tasks import transpilation as tasks


@flow(name="stretto-transpile", flow_run_name=naming.for_project, version=__version__, persist_result=False)
def transpile(project: str, transpiler: str | None = None) -> Transpiled:
    """Run the project's transpiler, make a Cargo project of its output, and check that it builds."""
    run = Transpilation(Path(project), transpiler)
    with run.recorded(), publishing.logging_stages():
        tasks.transpile(run)
        tasks.check(run)
        tasks.install(run)
    return run.record
