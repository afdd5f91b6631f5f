"""`stretto batch`."""

from argparse import Namespace
from dataclasses import replace

from rich.console import Console

from stretto.cli import credentials, flags, terminal
from stretto.cli.terminal import plain, say
from stretto.fleet import batching
from stretto.fleet.batching import Batch, BatchOptions
from stretto.fleet.repositories import public_forms
from stretto.flows import order
from stretto.model.reports import BATCH_PAGE, BatchReport
from stretto.model.settings import RunOptions
from stretto.report import verdicts, wording
from stretto.services.providing import services

_SHOWN_ROWS = 25
_SHOWN_LINES = 8


def run(arguments: Namespace) -> None:
    credentials.hide(arguments.projects)
    places, fleet = public_forms(arguments.projects), flags.stored(arguments.fleet)
    options, own = fleet_options(arguments)
    # Bad input is refused here, before any service has taken seconds to start.
    checked = Batch(places, fleet, options, own)

    def work() -> BatchReport:
        if arguments.direct:
            return checked.run(order.repository_directly, checked.jobs_on_this_machine).require_ok()
        with services(checked.folders, arguments.scheduler):
            from stretto.flows.batch import batch

            return batch(places, fleet, options, own, arguments.scheduler)

    batching.watcher.set(lambda line: say(terminal.console(stderr=True), line))
    terminal.present(arguments, work, _show, BatchReport)


def fleet_options(arguments: Namespace) -> tuple[RunOptions, BatchOptions]:
    """Here `--branch` is for Stretto's own clones, and so the batch's."""
    return replace(flags.options(RunOptions, arguments), branch=None), flags.options(BatchOptions, arguments)


def _show(console: Console, report: BatchReport, arguments: Namespace) -> None:
    rows, is_verbose = verdicts.gain_rows(report), arguments.verbose
    terminal.show_table(console, shown := rows if is_verbose else rows[:_SHOWN_ROWS], ("Speed-up", "Edits"))
    terminal.show_rest(console, len(rows) - len(shown))
    for each in report.projects:
        if each.is_slower and each.against_last:
            say(console, f"{each.name}: {verdicts.against_last(each.against_last)}", "yellow")
        if each.branch:
            say(console, f"{each.name}: the branch {each.branch} is in {each.clone}")
        if each.error is not None:
            where = f" in {verdicts.phase_name(each.failed_phase)}" if each.failed_phase else ""
            console.print(plain(f"{each.name} failed{where}", "bold red"), plain(f"({each.path})", "dim"))
            for line in each.error.splitlines()[: None if is_verbose else _SHOWN_LINES]:
                say(console, f"    {line}")
    mean = verdicts.mean_gain(report)
    gain = f" The geometric mean speed-up is {wording.ratio(mean)}x." if mean else ""
    say(console, verdicts.batch_headline(report) + gain, "bold")
    patches = sum(each.patch is not None for each in report.projects)
    beside = f", with {patches:,} {'patch' if patches == 1 else 'patches'} beside it" if patches else ""
    say(console, f"The report is {report.folder}/{BATCH_PAGE}{beside}")
