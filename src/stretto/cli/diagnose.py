"""`stretto diagnose`."""

from argparse import Namespace

from rich.console import Console

from stretto.cli import flags, gains, terminal
from stretto.cli.terminal import say
from stretto.commands.diagnose import open_job
from stretto.flows import order
from stretto.model.diagnosis import DiagnoseOptions, DiagnoseReport
from stretto.services.providing import services
from stretto.tasks.direct import Executor


def run(arguments: Namespace) -> None:
    options = flags.options(DiagnoseOptions, arguments)

    def work() -> DiagnoseReport:
        if arguments.direct:
            return order.diagnose(arguments.project, options, Executor())
        with services([folder := open_job(arguments.project, options).project.folder]):
            from stretto.flows.commands import diagnose

            return diagnose(str(folder), options)

    terminal.present(arguments, work, _show)


def _show(console: Console, report: DiagnoseReport, arguments: Namespace) -> None:
    gains.show_diagnosis(console, report, arguments.verbose)
    say(console, f"The flame graph and the hot lines are in {report.page}")
    say(console, f"speedscope opens {report.profile}", "dim")
    terminal.show_warnings(report.warnings, arguments.verbose)
