"""Phases 2, 3 and 4 as one Prefect flow, with a subflow for each that is due."""

from pathlib import Path
from typing import TYPE_CHECKING, cast

from prefect import flow, get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact

from stretto._version import __version__
from stretto.engine.errors import StrettoError
from stretto.engine.optimization import Optimization
from stretto.engine.pipeline.records import Transpiled
from stretto.engine.pipeline.rehearsal import run_or_rehearse
from stretto.engine.pipeline.running import Phases
from stretto.engine.project.settings import Options, RunOptions, ValidationOptions
from stretto.engine.report import verdicts
from stretto.engine.report.records import Report, RunReport, ValidationReport
from stretto.flows import connections, naming
from stretto.flows.cluster import cluster_at
from stretto.flows.optimize import optimize
from stretto.flows.sizes import size_for
from stretto.flows.transpile import transpile
from stretto.flows.validate import validate
from stretto.tasks import publishing

if TYPE_CHECKING:
    from uuid import UUID


@flow(name="stretto-run", flow_run_name=naming.for_project, version=__version__, persist_result=False)
def run(project: str, options: RunOptions | None = None, scheduler: str | None = None) -> RunReport:
    """Transpile, optimize and validate a project, from the first phase whose inputs have changed.

    Args:
        project: The absolute path of its folder.
        options: The flags of `stretto run`.
        scheduler: A Dask scheduler's address. Without one, Phase 3 starts a cluster of its own.
    """
    subflows = _Subflows(scheduler)
    try:
        report = run_or_rehearse(
            Path(project), options or RunOptions(), Phases(subflows.transpile, subflows.optimize, subflows.validate)
        )
    except StrettoError as error:
        if isinstance(error.report, RunReport):
            publishing.verdict(error.report)
        raise
    for each in report.phases:
        get_run_logger().info("%s: %s.", verdicts.phase_name(each.phase), verdicts.phase_outcome(each))
    subflows.advance(3)
    publishing.verdict(report)
    return report


class _Subflows:
    def __init__(self, scheduler: str | None) -> None:
        self._scheduler = scheduler
        self._progress = cast("UUID", create_progress_artifact(0.0, description="Phases 2 to 4"))

    def advance(self, phases_done: int) -> None:
        update_progress_artifact(self._progress, 100 * phases_done / 3)

    def transpile(self, folder: Path, transpiler: str | None) -> Transpiled:
        return transpile(str(folder), transpiler)

    def optimize(self, folder: Path, options: Options) -> Report:
        self.advance(1)
        with cluster_at(self._scheduler, size_for(Optimization(folder, options))) as address:
            return optimize.with_options(task_runner=connections.task_runner(address))(str(folder), options)

    def validate(self, folder: Path, options: ValidationOptions) -> ValidationReport:
        self.advance(2)
        return validate(str(folder), options)
