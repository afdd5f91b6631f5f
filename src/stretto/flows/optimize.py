"""Phase 3 as a Prefect flow."""

from pathlib import Path

from prefect import flow
from prefect_dask.task_runners import DaskTaskRunner

from stretto._version import __version__
from stretto.engine.optimization import Optimization
from stretto.engine.project.settings import Options
from stretto.engine.report.records import Report
from stretto.flows.cluster import local_cluster
from stretto.flows.workers import Workers
from stretto.tasks import project as tasks


@flow(
    name="stretto-optimize",
    version=__version__,
    task_runner=DaskTaskRunner(cluster_class=local_cluster),
    persist_result=False,
)
def optimize(project: str, options: Options | None = None) -> Report:
    """Scan a project's Rust, benchmark its kernels, route them, set the Cargo profile and emit artifacts."""
    run = Optimization(Path(project), options or Options())
    with run.recorded():
        workers = Workers()
        run.find_targets(workers.scan(run.scan))
        tasks.route(run, tasks.Measurements(workers.benchmark(run.orders())))
        tasks.apply_profile(run)
        tasks.emit(run)
    return run.report
