"""`stretto validate`."""

from argparse import Namespace

from rich.console import Console
from rich.text import Text

from stretto.cli import headlines, terminal
from stretto.cli.terminal import plain, say
from stretto.flows import order
from stretto.model.comparison import CompareReport
from stretto.model.reports import ValidationReport
from stretto.model.settings import ValidationOptions
from stretto.phases.validate.job import open_job
from stretto.report import summaries, wording
from stretto.services.providing import services
from stretto.tasks.direct import Executor

_STYLES = {"passed": "green", "failed": "bold red", "not_run": "yellow"}


def run(arguments: Namespace) -> None:
    options = ValidationOptions(tuple(arguments.workloads), arguments.binary)

    def work() -> ValidationReport:
        if arguments.direct:
            return order.validate(arguments.project, options, Executor())
        with services([folder := open_job(arguments.project, options).project.folder]):
            from stretto.flows.phases import validate

            return validate(str(folder), options)

    terminal.present(arguments, work, _show, ValidationReport)


def show_checks(console: Console, report: ValidationReport | CompareReport) -> None:
    for check in report.checks:
        status = (f"{check.status.replace('_', ' '):8}", _STYLES[check.status])
        console.print(
            Text.assemble(status, plain(wording.check_name(check), "cyan"), ": ", plain(check.detail)), soft_wrap=True
        )
    for each in report.speedups if len(report.speedups) > 1 else ():
        say(console, f"{each.workload}: {wording.speedup(each.speedup)}")


def show_over_python(console: Console, report: ValidationReport) -> None:
    for each in report.over_python if report.verdict == "passed" else ():
        say(console, wording.over_python(each), "bold")


def _show(console: Console, report: ValidationReport, arguments: Namespace) -> None:
    headlines.show_summary(console, summaries.summary(report))
    show_checks(console, report)
    if report.lock_wait is not None:
        say(console, wording.lock_wait(report.lock_wait), "dim")
    if report.speedup is not None:
        say(console, wording.speedup(report.speedup))
    show_over_python(console, report)
    if report.verdict == "passed":
        console.print("Validation passed.", style="bold green")
    terminal.show_warnings(report.warnings, arguments.verbose)
