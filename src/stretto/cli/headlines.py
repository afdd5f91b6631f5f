"""The result and the next step, with which every command's output starts."""

from rich.console import Console

from stretto.cli.terminal import say
from stretto.model.summary import Result, Summary

STYLES: dict[Result, str] = {
    "faster": "green",
    "unchanged": "",
    "not_checked": "yellow",
    "slower": "magenta",
    "failed": "red",
}


def show_summary(console: Console, summary: Summary) -> None:
    say(console, summary.headline, f"bold {STYLES[summary.result]}")
    if summary.next_step is not None:
        say(console, f"Next: {summary.next_step}")
    console.print()
