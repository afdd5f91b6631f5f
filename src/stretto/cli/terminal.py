"""Consoles, messages and progress. Users' text is always printed as text, never as markup or control codes."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from stretto.engine import progress

if TYPE_CHECKING:
    from stretto.engine.report.records import Record

_SHOWN_WARNINGS = 10
_WIDTH_WHEN_PIPED = 160


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else _WIDTH_WHEN_PIPED
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def plain(text: str, style: str = "") -> Text:
    printable = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)
    encoding = sys.stdout.encoding or "utf-8"
    return Text(printable.encode(encoding, "replace").decode(encoding), style)


def show_error(message: str) -> None:
    console(stderr=True).print(Text.assemble(("error: ", "bold red"), plain(message)), soft_wrap=True)


def show_warnings(warnings: list[str], is_verbose: bool) -> None:
    errors, shown = console(stderr=True), warnings if is_verbose else warnings[:_SHOWN_WARNINGS]
    for warning in shown:
        errors.print(Text.assemble(("warning: ", "yellow"), plain(warning)), soft_wrap=True)
    if len(shown) < len(warnings):
        errors.print(f"... and {len(warnings) - len(shown):,} more warnings, which -v shows.")


def show_patch(patch: str, *, stderr: bool = False) -> None:
    """In colour in a terminal. Anywhere else byte for byte, so that `git apply` takes it."""
    stream = sys.stderr if stderr else sys.stdout
    if not stream.isatty():
        stream.flush()
        stream.buffer.write(patch.encode())
        stream.flush()
        return
    screen = console(stderr=stderr)
    for line in patch.splitlines():
        screen.print(plain(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], "")), soft_wrap=True)


def print_json(report: "Record") -> None:
    from stretto.engine.report.records import json_chunks

    sys.stdout.flush()
    sys.stdout.buffer.writelines(json_chunks(report))


@contextmanager
def showing_progress(errors: Console | None = None) -> Iterator[None]:
    """Live bars in a terminal. A log gets one line for each stage."""
    errors = errors or console(stderr=True)
    if not errors.is_terminal:
        with progress.listening(progress.announcing(lambda stage: errors.print(f"{stage}..."))):
            yield
        return

    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TimeElapsedColumn

    columns = (
        SpinnerColumn(finished_text="[green]✓"),
        "{task.description}",
        BarColumn(),
        TimeElapsedColumn(),
    )
    # A slow refresh, since drawing shares the cores with the timings.
    with Progress(*columns, console=errors, refresh_per_second=4, redirect_stdout=False) as bars:
        stages: dict[str, TaskID] = {}

        def update(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage)
            bars.update(stages[stage], completed=done, total=total)

        with progress.listening(update):
            yield
