"""`stretto run`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from rich.text import Text

from stretto.cli import optimize, terminal, validate
from stretto.cli.flags import run_options
from stretto.cli.terminal import plain
from stretto.engine.errors import StrettoError
from stretto.engine.pipeline.rehearsal import run_or_rehearse
from stretto.engine.pipeline.running import DIRECT, Pipeline
from stretto.engine.report import pages, verdicts, wording
from stretto.engine.report.records import RunReport

_STYLES = {"completed": "green", "failed": "bold red"}


def run(arguments: Namespace) -> None:
    options = run_options(arguments)
    # Bad input is refused here, before any service has taken seconds to start.
    folder = Pipeline(arguments.project, options).project.folder
    try:
        with redirect_stdout(sys.stderr), terminal.showing_progress():
            if arguments.direct:
                report = run_or_rehearse(folder, options, DIRECT)
            else:
                from stretto.flows.launch import launch_run

                report = launch_run(folder, options, arguments.scheduler)
    except StrettoError as error:
        if isinstance(error.report, RunReport):
            _show(error.report, arguments)
        raise
    _show(report, arguments)
    if arguments.json:
        terminal.print_json(report)


def _show(report: RunReport, arguments: Namespace) -> None:
    console, ran = terminal.console(stderr=arguments.json), {each.phase: each.status for each in report.phases}
    if ran["Optimization"] == "completed":
        optimize.show_findings(console, report, arguments.verbose)
    if report.validation is not None and ran["Validation"] != "unchanged":
        validate.show_checks(console, report.validation)
        console.print()
    for each in report.phases:
        outcome = (verdicts.phase_outcome(each), _STYLES.get(each.status, "dim"))
        console.print(Text.assemble(f"{verdicts.phase_name(each.phase):24}", outcome))
    if report.rolled_back:
        console.print(plain(f"Put back as before the run: {', '.join(report.rolled_back)}."), soft_wrap=True)
    if (speedup := verdicts.overall_speedup(report)) is not None:
        console.print(plain(wording.speedup(speedup), "bold"), soft_wrap=True)
    if report.is_unchanged:
        console.print("Nothing has changed since the last run. --force runs every phase again.", style="dim")
    if not report.dry_run:
        console.print(plain(f"The report is {report.project}/.stretto/{pages.RUN_PAGE}"), soft_wrap=True)
    terminal.show_warnings(report.warnings, arguments.verbose)
    if report.error is None and (report.dry_run or (arguments.verbose and not report.is_unchanged)):
        terminal.show_patch(report.patch, stderr=arguments.json)
