"""The check of a project's GPU paths as a Prefect flow, which runs the program on a GPU worker."""

from pathlib import Path

from prefect import flow

from stretto._version import __version__
from stretto.engine.gpu_check import GpuCheck
from stretto.engine.report.records import Report
from stretto.flows import naming
from stretto.flows.workers import Workers


@flow(name="stretto-check-gpu", flow_run_name=naming.for_project, version=__version__, persist_result=False)
def check_gpu(project: str, executable: str | None = None) -> Report:
    """Run the workloads with the GPU paths barred and forced, and record the verdict in Phase 3's report."""
    return GpuCheck(Path(project), Path(executable) if executable else None).run(Workers().check_gpu)
