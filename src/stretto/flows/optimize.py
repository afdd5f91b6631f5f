"""Phase 3 as a Prefect flow."""

from pathlib import Path

from prefect import flow
from prefect_dask.task_runners import DaskTaskRunner

from stretto._version import __version__
from stretto.engine.optimization import Optimization
from stretto.engine.project.settings import Options
from stretto.engine.report.records import Report
from stretto.flows import naming
from stretto.flows.cluster import local_cluster
from stretto.flows.workers import Workers
from stretto.tasks import project as tasks
from stretto.tasks import publishing


@flow(
    name="stretto-optimize",
    flow_run_name=naming.for_project,
    version=__version__,
    task_runner=DaskTaskRunner(cluster_class=local_cluster),
    persist_result=False,
)
def optimize(project: str, options: Options | None = None) -> Report:
    """Scan a project's Rust, benchmark and route its kernels, rewrite and tune if asked, and set the Cargo profile."""
    run = Optimization(Path(project), options or Options())
    with run.recorded(), publishing.logging_stages():
        workers = Workers()
        run.find_targets(workers.scan(run.scan))
        if run.options.rewrite:
            tasks.profile_workloads(run)
        run.benchmark(workers.benchmark)
        tasks.route(run)
        run.plan_networks(workers)
        if run.options.rewrite:
            tasks.rewrite(run)
            # This and `tune` are no tasks: Prefect would send a task's arguments along with each that it submits.
            run.check_gpu(workers.check_gpu)
        if run.options.tune:
            run.tune(workers.build)
            run.report.warnings += workers.warnings
        tasks.apply(run)
        tasks.emit(run)
    return run.report
