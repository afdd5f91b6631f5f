"""`stretto check-gpu`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from stretto.cli import terminal
from stretto.engine.gpu_check import GpuCheck


def run(arguments: Namespace) -> None:
    checked = GpuCheck(arguments.project, arguments.executable)
    with redirect_stdout(sys.stderr), terminal.showing_progress():
        if arguments.scheduler is None:
            report = checked.run()
        else:
            from stretto.flows.launch import launch_check_gpu

            report = launch_check_gpu(checked, arguments.scheduler)
    for path in report.gpu_paths:
        terminal.console(stderr=arguments.json).print(terminal.plain(f"{path}.", "green"), soft_wrap=True)
    if arguments.json:
        terminal.print_json(report)
