"""`stretto clean`."""

from argparse import Namespace

from rich.console import Console

from stretto.base.files import printable
from stretto.base.units import byte_size
from stretto.cli import terminal
from stretto.cli.terminal import say
from stretto.model.cleaning import Cleaned, CleanReport
from stretto.project import housekeeping
from stretto.services import history


def run(arguments: Namespace) -> None:
    history.limits()  # a wrong one is named before anything is removed

    def work() -> CleanReport:
        folders, warnings = housekeeping.clean(arguments.keep_days, dry_run=arguments.dry_run)
        runs = history.prune(arguments.keep_days, dry_run=arguments.dry_run)
        folders.insert(
            0,
            Cleaned(
                name="prefect",
                folder=printable(runs.path.parent),
                removed=runs.runs,
                freed_bytes=runs.freed_bytes,
                kept_bytes=runs.kept_bytes,
            ),
        )
        freed = sum(each.freed_bytes for each in folders)
        return CleanReport(dry_run=arguments.dry_run, freed_bytes=freed, folders=folders, warnings=warnings)

    terminal.present(arguments, work, _show)


def _show(console: Console, report: CleanReport, arguments: Namespace) -> None:
    kept = byte_size(sum(each.kept_bytes for each in report.folders))
    if any(each.removed for each in report.folders):
        verbs = ("Would free", "keep") if report.dry_run else ("Freed", "kept")
        say(console, f"{verbs[0]} {byte_size(report.freed_bytes)}, and {verbs[1]} {kept}.", "bold")
    else:
        say(console, f"Nothing is past its limit. Stretto keeps {kept}. `--keep-days 1` removes more.", "bold")
    headings = ("To remove", "Size", "Stays") if report.dry_run else ("Removed", "Freed", "Kept")
    figures = {
        each.folder: (f"{each.removed:,}", byte_size(each.freed_bytes), byte_size(each.kept_bytes))
        for each in report.folders
        if each.removed or each.kept_bytes
    }
    rows = [{"Folder": folder, **dict(zip(headings, own, strict=True))} for folder, own in figures.items()]
    terminal.show_table(console, rows, headings)
    for each in report.folders:
        for path in each.paths if arguments.verbose else ():
            say(console, f"{'Would remove' if report.dry_run else 'Removed'} {path}")
        for path in each.in_use:
            say(console, f"{path} stays, since a run is using it.")
    terminal.show_warnings(report.warnings, arguments.verbose)
