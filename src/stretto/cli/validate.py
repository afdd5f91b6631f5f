"""`stretto validate`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from rich.console import Console
from rich.text import Text

from stretto.cli import terminal
from stretto.cli.terminal import plain
from stretto.engine.project.settings import ValidationOptions
from stretto.engine.report import wording
from stretto.engine.report.records import ValidationReport
from stretto.engine.validation import Validation, ValidationFailedError, run_directly

_STYLES = {"passed": "green", "failed": "bold red", "not_run": "yellow"}


def run(arguments: Namespace) -> None:
    checked = Validation(arguments.project, ValidationOptions(tuple(arguments.workloads), arguments.binary))
    try:
        with redirect_stdout(sys.stderr), terminal.showing_progress():
            if arguments.direct:
                report = run_directly(checked)
            else:
                from stretto.flows.launch import launch_validate

                report = launch_validate(checked)
    except ValidationFailedError as error:
        assert isinstance(error.report, ValidationReport)
        _show(error.report, arguments)
        raise
    _show(report, arguments)
    if arguments.json:
        terminal.print_json(report)


def show_checks(console: Console, report: ValidationReport) -> None:
    for check in report.checks:
        status = (f"{check.status.replace('_', ' '):8}", _STYLES[check.status])
        console.print(
            Text.assemble(status, plain(wording.check_name(check), "cyan"), ": ", plain(check.detail)), soft_wrap=True
        )
    for each in report.speedups if len(report.speedups) > 1 else ():
        console.print(plain(f"{each.workload}: {wording.speedup(each.speedup)}"), soft_wrap=True)


def _show(report: ValidationReport, arguments: Namespace) -> None:
    show_checks(console := terminal.console(stderr=arguments.json), report)
    if report.speedup is not None:
        console.print(plain(wording.speedup(report.speedup), "bold"), soft_wrap=True)
    if report.verdict == "passed":
        console.print("Validation passed.", style="bold green")
    terminal.show_warnings(report.warnings, arguments.verbose)
