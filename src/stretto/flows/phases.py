"""Phases 2, 3 and 4, each as a Prefect flow."""

from pathlib import Path

from prefect import flow
from prefect_dask.task_runners import DaskTaskRunner

from stretto._version import __version__
from stretto.flows import naming, order, outcomes
from stretto.model.pipeline import Transpiled
from stretto.model.reports import Report, ValidationReport
from stretto.model.settings import Options, RunOptions, ValidationOptions
from stretto.services.cluster import local_cluster
from stretto.tasks.in_flow import FlowExecutor
from stretto.tasks.workers import ClusterExecutor


@flow(name="stretto-transpile", flow_run_name=naming.for_project, version=__version__, persist_result=False)
@outcomes.told(outcomes.only_if_it_fails)
def transpile(
    project: str, transpiler: str | None = None, workloads: tuple[str, ...] = (), binary: str | None = None
) -> Transpiled:
    """Run the project's transpiler, make a Cargo project of its output, and check that it builds."""
    return order.transpile(
        Path(project), RunOptions(transpiler=transpiler, workloads=workloads, binary=binary), FlowExecutor()
    )


@flow(
    name="stretto-optimize",
    flow_run_name=naming.for_project,
    version=__version__,
    task_runner=DaskTaskRunner(cluster_class=local_cluster),
    persist_result=False,
)
@outcomes.told(outcomes.by_its_report)
def optimize(project: str, options: Options | None = None) -> Report:
    """Scan a project's Rust, benchmark and route its kernels, rewrite and tune if asked, and set the Cargo profile."""
    return order.optimize(Path(project), options or Options(), ClusterExecutor())


@flow(name="stretto-validate", flow_run_name=naming.for_project, version=__version__, persist_result=False)
@outcomes.told(outcomes.by_its_report)
def validate(project: str, options: ValidationOptions | None = None) -> ValidationReport:
    """Build a project as it was and as Phase 3 left it, and compare the two. The run fails unless they agree."""
    return order.validate(Path(project), options or ValidationOptions(), FlowExecutor())
