"""`stretto status`."""

from argparse import Namespace
from contextlib import suppress
from datetime import datetime

from rich.text import Text

from stretto.cli import headlines, terminal
from stretto.cli.terminal import say
from stretto.commands.status import status_of
from stretto.model.pipeline import PhaseState
from stretto.report import verdicts, wording

_WORDS = {
    "NotStarted": ("not started", "dim"),
    "InProgress": ("in progress", "yellow"),
    "Completed": ("completed", "green"),
    "Failed": ("failed", "bold red"),
}


def run(arguments: Namespace) -> None:
    report = status_of(arguments.project)
    terminal.show_warnings(report.warnings, arguments.verbose)
    if arguments.json:
        terminal.print_json(report)
        return
    console = terminal.console()
    if report.summary is not None:
        headlines.show_summary(console, report.summary)
    say(console, report.project or "", "bold")
    for each in report.phases:
        word, style = _WORDS[each.status]
        word = "interrupted" if each.status == "InProgress" and not report.is_running else word
        console.print(
            Text.assemble(f"{verdicts.phase_name(each.phase):24}", (f"{word:13}", style), (_when(each), "dim"))
        )
        for line in (each.error or "").splitlines()[: None if arguments.verbose else 3]:
            say(console, f"    {line}")
    if report.speedup is not None:
        say(console, wording.against_original(report.speedup))
    if report.is_running:
        console.print("A run is at work here.")
    elif report.next_phase is None:
        console.print("Nothing has changed since the last run.")
    else:
        console.print(f"`stretto run` would start at {verdicts.phase_name(report.next_phase)}.")


def _when(phase: PhaseState) -> str:
    with suppress(ValueError, OverflowError):
        return f"{datetime.fromisoformat(phase.completed_at or phase.started_at or '').astimezone():%Y-%m-%d %H:%M %Z}"
    return ""
