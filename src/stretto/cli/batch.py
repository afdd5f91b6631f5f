"""`stretto batch`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from stretto.cli import flags, terminal
from stretto.cli.terminal import plain
from stretto.engine.errors import StrettoError
from stretto.engine.fleet import batching
from stretto.engine.fleet.batching import Batch, work_directly
from stretto.engine.fleet.repositories import public_forms
from stretto.engine.report import pages, verdicts, wording
from stretto.engine.report.records import BatchReport
from stretto.engine.units import counted

_SHOWN_ROWS = 25
_SHOWN_LINES = 8


def run(arguments: Namespace) -> None:
    given = (public_forms(arguments.projects), flags.fleet_path(arguments))
    options, own = flags.run_options(arguments), flags.batch_options(arguments)
    # Bad input is refused here, before any service has taken seconds to start.
    checked, errors = Batch(*given, options, own), terminal.console(stderr=True)
    try:
        with (
            redirect_stdout(sys.stderr),
            terminal.showing_progress(errors),
            batching.watched(lambda line: errors.print(plain(line), soft_wrap=True)),
        ):
            if arguments.direct:
                report = checked.run(work_directly, checked.jobs_on_this_machine)
                checked.require_passed()
            else:
                from stretto.flows import folder_settings
                from stretto.flows.launch import launch_batch

                folder_settings.require_none_from(checked.folders)
                report = launch_batch(*given, options, own, arguments.scheduler)
    except StrettoError as error:
        if isinstance(error.report, BatchReport):
            _show(terminal.console(stderr=arguments.json), error.report, arguments.verbose)
        raise
    _show(terminal.console(stderr=arguments.json), report, arguments.verbose)
    if arguments.json:
        terminal.print_json(report)


def _show(console: Console, report: BatchReport, is_verbose: bool) -> None:
    rows = verdicts.gain_rows(report)
    if shown := rows if is_verbose else rows[:_SHOWN_ROWS]:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for heading in rows[0]:
            table.add_column(heading, justify="right" if heading in ("Speed-up", "Edits") else "left", overflow="fold")
        for row in shown:
            table.add_row(*map(plain, row.values()))
        console.print(table)
    if len(shown) < len(rows):
        console.print(
            f"... and {counted(len(rows) - len(shown), 'more row')}. -v and --json list them all.", style="dim"
        )
    for each in report.projects:
        if each.is_slower and each.against_last:
            console.print(plain(f"{each.name}: {verdicts.against_last(each.against_last)}", "yellow"), soft_wrap=True)
        if each.branch:
            console.print(plain(f"{each.name}: the branch {each.branch} is in {each.clone}"), soft_wrap=True)
        if each.error is not None:
            where = f" in {verdicts.phase_name(each.failed_phase)}" if each.failed_phase else ""
            console.print(
                Text.assemble(plain(f"{each.name} failed{where}", "bold red"), plain(f" ({each.path})", "dim"))
            )
            for line in each.error.splitlines()[: None if is_verbose else _SHOWN_LINES]:
                console.print(plain(f"    {line}"), soft_wrap=True)
    mean = verdicts.mean_gain(report)
    gain = f" The geometric mean speed-up is {wording.ratio(mean)}x." if mean else ""
    console.print(plain(verdicts.batch_headline(report) + gain, "bold"), soft_wrap=True)
    patches = sum(each.patch is not None for each in report.projects)
    beside = f", with {patches:,} {'patch' if patches == 1 else 'patches'} beside it" if patches else ""
    console.print(plain(f"The report is {report.folder}/{pages.BATCH_PAGE}{beside}"), soft_wrap=True)
