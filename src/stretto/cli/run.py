"""`stretto run`."""

from argparse import Namespace

from rich.console import Console
from rich.text import Text

from stretto.cli import flags, headlines, optimize, terminal, validate
from stretto.cli.terminal import say
from stretto.flows import order
from stretto.model.reports import RUN_PAGE, RunReport
from stretto.model.settings import RunOptions
from stretto.phases.pipeline.running import Pipeline
from stretto.report import gains, summaries, verdicts, wording
from stretto.services.providing import services

_STYLES = {"completed": "green", "failed": "bold red"}


def run(arguments: Namespace) -> None:
    options = flags.options(RunOptions, arguments)
    # Bad input is refused here, before any service has taken seconds to start.
    folder = Pipeline(arguments.project, options).project.folder

    def work() -> RunReport:
        if arguments.direct:
            return order.run(folder, options, order.Phases())
        with services([folder], arguments.scheduler):
            from stretto.flows.run import run

            return run(str(folder), options, arguments.scheduler)

    terminal.present(arguments, work, _show, RunReport)


def _show(console: Console, report: RunReport, arguments: Namespace) -> None:
    headlines.show_summary(console, summaries.summary(report))
    ran = {each.phase: each.status for each in report.phases}
    if report.transpile is not None and report.transpile.rephrased:
        say(console, wording.rephrased(report.transpile.rephrased))
    if ran["Optimization"] == "completed":
        optimize.show_findings(console, report, arguments.verbose)
    if report.validation is not None and ran["Validation"] != "unchanged":
        validate.show_checks(console, report.validation)
        console.print()
    for each in report.phases:
        outcome = (verdicts.phase_outcome(each), _STYLES.get(each.status, "dim"))
        console.print(Text.assemble(f"{verdicts.phase_name(each.phase):24}", outcome))
    if report.lock_wait is not None:
        say(console, wording.lock_wait(report.lock_wait), "dim")
    if report.rolled_back:
        say(console, f"Taken back: {', '.join(report.rolled_back)}.")
    if (speedup := gains.overall_speedup(report)) is not None:
        say(console, wording.against_original(speedup))
    if report.validation is not None:
        validate.show_over_python(console, report.validation)
    if report.is_unchanged:
        console.print("Nothing has changed since the last run. --force runs every phase again.", style="dim")
    optimize.show_branch(console, report)
    if not report.dry_run and arguments.branch is None:
        say(console, f"The report is {report.project}/.stretto/{RUN_PAGE}")
    terminal.show_warnings(report.warnings, arguments.verbose)
    if report.error is None and (report.dry_run or (arguments.verbose and not report.is_unchanged)):
        terminal.show_patch(report.patch, stderr=arguments.json)
