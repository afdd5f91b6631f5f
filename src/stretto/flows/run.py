"""Phases 2, 3 and 4 as one Prefect flow, with a subflow for each that is due."""

from pathlib import Path

from prefect import flow, get_run_logger

from stretto._version import __version__
from stretto.flows import naming, order, outcomes
from stretto.flows.phases import optimize, transpile, validate
from stretto.model.reports import Report, RunReport, ValidationReport
from stretto.model.settings import Options, RunOptions, ValidationOptions
from stretto.phases.optimize.job import open_job
from stretto.report import verdicts
from stretto.services.cluster import cluster_at
from stretto.tasks import publishing


@flow(name="stretto-run", flow_run_name=naming.for_project, version=__version__, persist_result=False)
@outcomes.told(outcomes.by_its_report)
def run(project: str, options: RunOptions | None = None, scheduler: str | None = None) -> RunReport:
    """Transpile, optimize and validate a project, from the first phase whose inputs have changed.

    Args:
        project: The absolute path of its folder.
        options: The flags of `stretto run`.
        scheduler: A Dask scheduler's address. Without one, Phase 3 starts a cluster of its own.
    """
    advance = publishing.progress_bar("Progress: it has begun Phase 2 of Phases 2 to 4.")

    def phase_3(folder: Path, own: Options) -> Report:
        advance(100 / 3, "Progress: it has begun Phase 3 of Phases 2 to 4.")
        with cluster_at(scheduler, open_job(folder, own).cluster_size) as cluster:
            return optimize.with_options(task_runner=cluster.task_runner())(str(folder), own)

    def phase_4(folder: Path, own: ValidationOptions) -> ValidationReport:
        advance(200 / 3, "Progress: it has begun Phase 4, the last.")
        return validate(str(folder), own)

    phases = order.Phases(
        lambda folder, own: transpile(str(folder), own.transpiler, own.workloads, own.binary), phase_3, phase_4
    )
    with outcomes.of_phases():
        report = order.run(Path(project), options or RunOptions(), phases)
    for each in report.phases:
        get_run_logger().info("%s: %s.", verdicts.phase_name(each.phase), verdicts.phase_outcome(each))
    advance(100, "Progress: every phase is done.")
    return report
