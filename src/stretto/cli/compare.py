"""`stretto compare`."""

import shutil
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from stretto.base.errors import StrettoError, UsageError, explained, located
from stretto.base.folders import scratch_folder
from stretto.cli import flags, terminal
from stretto.cli.terminal import say
from stretto.cli.validate import show_checks
from stretto.flows import compare_order
from stretto.model.comparison import CompareOptions, CompareReport
from stretto.phases.compare.job import open_job
from stretto.report import comparisons, wording
from stretto.services.providing import services
from stretto.tasks.direct import Executor

_SHOWN_ROWS = 20


def run(arguments: Namespace) -> None:
    if (page := arguments.markdown) is not None and (page.is_dir() or not page.absolute().parent.is_dir()):
        raise UsageError(
            located(page, None, "no file can be written there", "Give --markdown a file in a folder that exists.")
        )

    def work() -> CompareReport:
        try:
            report = _compared(arguments)
        except StrettoError as error:
            if isinstance(error.report, CompareReport):
                _write(page, error.report)
            raise
        _write(page, report)
        return report

    terminal.present(arguments, work, _show, CompareReport)


def _compared(arguments: Namespace) -> CompareReport:
    options = flags.options(CompareOptions, arguments)
    if arguments.direct:
        return compare_order.compare(open_job(arguments.project, options), Executor()).require_ok()
    with ExitStack() as stack:
        if arguments.patch is not None and (arguments.patch.is_fifo() or arguments.patch.is_socket()):
            # The flow reads it again, and a pipe can be read once.
            with (
                arguments.patch.open("rb") as pipe,
                (kept := stack.enter_context(scratch_folder()) / "the patch").open("wb") as file,
            ):
                shutil.copyfileobj(pipe, file)
            options = replace(options, patch=str(kept))
        stack.enter_context(services([folder := open_job(arguments.project, options).project.folder]))
        from stretto.flows.compare import compare

        return compare(str(folder), options)


def _write(page: Path | None, report: CompareReport) -> None:
    """In place, since it may be a pipe, or the file that a CI system is about to read."""
    if page is not None:
        with explained(page, "cannot be written"):
            page.write_bytes(comparisons.markdown(report).encode(errors="replace"))


def _show(console: Console, report: CompareReport, arguments: Namespace) -> None:
    show_checks(console, report)
    if rows := comparisons.function_rows(report.beyond):
        shown = rows if arguments.verbose else rows[:_SHOWN_ROWS]
        terminal.show_table(console, shown, ())
        terminal.show_rest(console, len(rows) - len(shown))
        say(console, comparisons.tried(report.beyond))
    for lines in report.beyond.lines:
        say(console, comparisons.reach(lines), "yellow" if lines.not_run else "")
    for difference in report.beyond.differences:
        say(console, f"\nTo see it, paste this test at the end of {difference.file}:\n")
        say(console, difference.test)
    if report.speedup is not None:
        say(console, wording.speedup(report.speedup), "bold")
    if report.verdict not in ("differs", "incomplete"):  # those end with the error
        say(console, comparisons.headline(report), "bold yellow" if report.verdict == "slower" else "bold green")
    terminal.show_warnings(report.warnings, arguments.verbose)
