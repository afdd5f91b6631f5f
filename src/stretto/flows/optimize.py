"""Phase 3 as a Prefect flow."""

import re
from pathlib import Path

from prefect import flow
from prefect_dask.task_runners import DaskTaskRunner

from stretto._version import __version__
from stretto.engine.measure.host import usable_cores
from stretto.engine.optimization import Optimization
from stretto.engine.project.settings import Options
from stretto.engine.report.records import Report
from stretto.engine.scan.scanner import SHARD_BYTES
from stretto.flows.cluster import local_cluster
from stretto.flows.services import services
from stretto.flows.workers import Workers
from stretto.tasks import project as tasks

# A worker process takes as long to start as two shards take to scan.
_SHARDS_PER_PROCESS = 3
_MAX_PROCESSES = 8


@flow(
    name="stretto-optimize",
    version=__version__,
    task_runner=DaskTaskRunner(cluster_class=local_cluster),  # type: ignore[arg-type]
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


def run_as_flow(checked: Optimization, scheduler: str | None) -> Report:
    """Start whatever services are missing, and run the flow on a project that has passed its checks."""
    processes = min(checked.scan.total_bytes // (SHARD_BYTES * _SHARDS_PER_PROCESS), usable_cores(), _MAX_PROCESSES)
    # A run's name is a format string to Prefect, and some characters are refused in it.
    name = re.sub(r"[^\w .-]", "_", checked.project.folder.name) or "project"
    with services(scheduler, processes=processes if processes > 1 else 0, gpu=checked.settings.enable_gpu) as runner:
        placed = optimize.with_options(task_runner=runner, flow_run_name=name)  # type: ignore[arg-type]
        return placed(str(checked.project.folder), checked.options)
