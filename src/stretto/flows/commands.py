"""The flows of the commands outside the three phases."""

from dataclasses import replace
from pathlib import Path

from prefect import flow

from stretto._version import __version__
from stretto.commands.check_gpu import GpuCheck
from stretto.contraction.stage import open_network, plan_network
from stretto.flows import naming, order, outcomes
from stretto.measure.requests import Measured
from stretto.model.contraction import ContractOptions
from stretto.model.diagnosis import DiagnoseOptions, DiagnoseReport
from stretto.model.reports import ContractReport, Report
from stretto.report import artifacts
from stretto.routing.stage import calibrated
from stretto.tasks import publishing
from stretto.tasks.in_flow import FlowExecutor
from stretto.tasks.workers import ClusterExecutor


@flow(name="stretto-calibrate", version=__version__, persist_result=False)
@outcomes.told(outcomes.only_if_it_fails)
def calibrate(quick: bool, gpu: bool, trueno: bool = False) -> Measured:
    """Time every kind of kernel on a CPU worker, and on a GPU worker if there is one."""
    workers = ClusterExecutor()
    found = calibrated(workers.benchmark, quick=quick, gpu=gpu and workers.first_of("GPU") is not None, trueno=trueno)
    return replace(found, warnings=workers.warnings + found.warnings)


@flow(name="stretto-check-gpu", flow_run_name=naming.for_project, version=__version__, persist_result=False)
@outcomes.told(outcomes.only_if_it_fails)
def check_gpu(project: str, executable: str | None = None) -> Report:
    """Run the workloads with the GPU paths barred and forced, and record the verdict in Phase 3's report."""
    return GpuCheck(Path(project), Path(executable) if executable else None).run(ClusterExecutor().send)


@flow(name="stretto-diagnose", flow_run_name=naming.for_project, version=__version__, persist_result=False)
@outcomes.told(outcomes.only_if_it_fails)
def diagnose(project: str, options: DiagnoseOptions | None = None) -> DiagnoseReport:
    """Sample a project's workloads, and say for each hot function why it is hot and what would help."""
    report = order.diagnose(Path(project), options or DiagnoseOptions(), FlowExecutor())
    publishing.create(report.project, artifacts.diagnosis(report))
    return report


@flow(name="stretto-contract", flow_run_name=naming.for_network, version=__version__, persist_result=False)
@outcomes.told(outcomes.only_if_it_fails)
def contract(network: str, shapes: list[list[int]], options: ContractOptions) -> ContractReport:
    """Plan a network file, or an einsum equation with shapes. With `tune`, time the finalists and check the fastest."""
    report = publishing.logged(lambda: plan_network(open_network(network, shapes, options), ClusterExecutor()))
    publishing.warn(report.warnings)
    publishing.create(report.name, artifacts.plan(report))
    return report
