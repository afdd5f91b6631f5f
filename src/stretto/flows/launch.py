"""Runs a flow from the command line, on whatever services have to be started for it.

The flows are imported late, so that the server's process can start while Prefect loads here.
"""

import re

from stretto.engine.cargo.jobs import builds_at_once
from stretto.engine.cores import usable_cores
from stretto.engine.measure.benchmark import Measured
from stretto.engine.optimization import Optimization
from stretto.engine.project.layout import Project
from stretto.engine.report.records import Report, ValidationReport
from stretto.engine.scan.scanner import SHARD_BYTES
from stretto.engine.validation import Validation
from stretto.flows.services import server_only, services

# A worker process takes as long to start as two shards take to scan.
_SHARDS_PER_PROCESS = 3
_MAX_PROCESSES = 8


def launch_optimize(checked: Optimization, scheduler: str | None) -> Report:
    processes = min(checked.scan.total_bytes // (SHARD_BYTES * _SHARDS_PER_PROCESS), usable_cores(), _MAX_PROCESSES)
    threads, gpu = builds_at_once() if checked.options.tune else 1, checked.settings.enable_gpu
    with services(scheduler, processes=processes if processes > 1 else 0, gpu=gpu, threads=threads) as runner:
        from stretto.flows.optimize import optimize

        placed = optimize.with_options(task_runner=runner, flow_run_name=_run_name(checked.project))
        return placed(str(checked.project.folder), checked.options)


def launch_validate(checked: Validation) -> ValidationReport:
    with server_only():
        from stretto.flows.validate import validate

        named = validate.with_options(flow_run_name=_run_name(checked.project))
        return named(str(checked.project.folder), checked.options)


def _run_name(project: Project) -> str:
    """A run's name is a format string to Prefect, and some characters are refused in it."""
    return re.sub(r"[^\w .-]", "_", project.folder.name) or "project"


def launch_calibrate(scheduler: str, *, quick: bool, gpu: bool) -> Measured:
    with services(scheduler) as runner:
        from stretto.flows.calibrate import calibrate

        return calibrate.with_options(task_runner=runner)(quick, gpu)
