"""Phase 4 as a Prefect flow."""

from pathlib import Path

from prefect import flow

from stretto._version import __version__
from stretto.engine.project.settings import ValidationOptions
from stretto.engine.report.records import ValidationReport
from stretto.engine.validation import Validation
from stretto.flows import naming
from stretto.tasks import publishing
from stretto.tasks import validation as tasks


@flow(name="stretto-validate", flow_run_name=naming.for_project, version=__version__, persist_result=False)
def validate(project: str, options: ValidationOptions | None = None) -> ValidationReport:
    """Build a project as it was and as Phase 3 left it, and compare the two. The run fails unless they agree."""
    run = Validation(Path(project), options or ValidationOptions())
    with run.recorded(), publishing.logging_stages():
        tasks.build(run)
        tasks.test(run)
        tasks.compare(run)
        tasks.measure(run)
        if run.options.history is not None:
            tasks.compare_with_last(run)
        tasks.emit(run)
        run.require_passed()
    return run.report
