"""`stretto batch`."""

from argparse import Namespace
from dataclasses import replace

from rich.console import Console

from stretto.base.units import counted, listed
from stretto.cli import credentials, flags, headlines, terminal
from stretto.cli.terminal import plain, say
from stretto.fleet import batching
from stretto.fleet.batching import Batch, BatchOptions
from stretto.fleet.repositories import public_forms
from stretto.flows import order
from stretto.model.reports import BATCH_PAGE, BatchReport
from stretto.model.settings import RunOptions
from stretto.report import nights, summaries, verdicts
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
    headlines.show_summary(console, summaries.summary(report))
    is_verbose, most = arguments.verbose, None if arguments.verbose else _SHOWN_ROWS
    news = nights.news(report) or []
    for new in news[:most]:
        say(console, f"New: {new.project.name} {new.text}", headlines.STYLES[new.tone])
    terminal.show_rest(console, len(news) - len(news[:most]))
    rows = verdicts.gain_rows(report)
    terminal.show_table(console, rows[:most], ("Speed-up", "Before", "After"))
    terminal.show_rest(console, len(rows) - len(rows[:most]))
    for each in report.projects:
        if each.is_slower and each.against_last:
            say(console, f"{each.name}: {verdicts.against_last(each.against_last)}", headlines.STYLES["slower"])
        if each.branch:
            say(console, f"{each.name}: the branch {each.branch} is in {each.clone}")
    for alike in verdicts.by_cause(report):
        first, where = alike[0], f" in {verdicts.phase_name(phase)}" if (phase := alike[0].failed_phase) else ""
        names = (
            f"{counted(len(alike), 'project')} ({listed([each.name for each in alike])})" if alike[1:] else first.name
        )
        console.print(plain(f"{names} failed{where}", "bold red"), plain("" if alike[1:] else f"({first.path})", "dim"))
        for line in (first.error or "").splitlines()[: None if is_verbose else _SHOWN_LINES]:
            say(console, f"    {line}")
    patches = sum(each.patch is not None for each in report.projects)
    beside = f", with {patches:,} {'patch' if patches == 1 else 'patches'} beside it" if patches else ""
    say(console, f"The report is {report.folder}/{BATCH_PAGE}{beside}")
    terminal.show_warnings(report.warnings, is_verbose)
