"""Runs a flow from the command line, on whatever services have to be started for it.

The flows are imported late, so that the server's process can start while Prefect loads here.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from stretto.engine.cores import usable_cores
from stretto.engine.measure.benchmark import has_cupy
from stretto.engine.measure.orders import Measured
from stretto.engine.optimization import Optimization
from stretto.engine.project.settings import RunOptions
from stretto.engine.report.records import BatchReport, ContractReport, Report, RunReport, ValidationReport
from stretto.engine.validation import Validation
from stretto.flows import folder_settings
from stretto.flows.services import server_only, services
from stretto.flows.sizes import ClusterSize, size_for

if TYPE_CHECKING:
    from stretto.engine.contraction.command import ContractCommand
    from stretto.engine.fleet.batching import BatchOptions
    from stretto.engine.gpu_check import GpuCheck


def launch_optimize(checked: Optimization, scheduler: str | None) -> Report:
    folder_settings.require_none_from([checked.project.folder])
    with services(scheduler, size_for(checked)) as runner:
        from stretto.flows.optimize import optimize

        return optimize.with_options(task_runner=runner)(str(checked.project.folder), checked.options)


def launch_validate(checked: Validation) -> ValidationReport:
    folder_settings.require_none_from([checked.project.folder])
    with server_only():
        from stretto.flows.validate import validate

        return validate(str(checked.project.folder), checked.options)


def launch_run(folder: Path, options: RunOptions, scheduler: str | None) -> RunReport:
    folder_settings.require_none_from([folder])
    with server_only(scheduler):
        from stretto.flows.run import run

        return run(str(folder), options, scheduler)


def launch_batch(
    places: list[str], fleet: str | None, options: RunOptions, own: "BatchOptions", scheduler: str | None
) -> BatchReport:
    with server_only(scheduler):
        from stretto.flows.batch import batch

        return batch(places, fleet, options, own, scheduler)


def launch_check_gpu(checked: "GpuCheck", scheduler: str) -> Report:
    folder_settings.require_none_from([checked.project.folder])
    with services(scheduler, ClusterSize()) as runner:
        from stretto.flows.check_gpu import check_gpu

        executable = str(checked.executable) if checked.executable else None
        return check_gpu.with_options(task_runner=runner)(str(checked.project.folder), executable)


def launch_contract(checked: "ContractCommand", scheduler: str | None) -> ContractReport:
    size = ClusterSize(gpu=checked.options.enable_gpu is not False and has_cupy(), threads=usable_cores())
    with services(scheduler, size) as runner:
        from stretto.flows.contract import contract

        return contract.with_options(task_runner=runner)(checked.network, checked.shapes, checked.options)


def launch_calibrate(scheduler: str, *, quick: bool, gpu: bool, trueno: bool) -> Measured:
    with services(scheduler, ClusterSize()) as runner:
        from stretto.flows.calibrate import calibrate

        return calibrate.with_options(task_runner=runner)(quick, gpu, trueno)
