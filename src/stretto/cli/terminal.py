"""Consoles, messages and progress. Users' text is always printed as text, never as markup or control codes."""

import re
import sys
from argparse import Namespace
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING, TypeVar

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from stretto.base import controls, progress
from stretto.base.errors import StrettoError
from stretto.base.units import counted

if TYPE_CHECKING:
    from stretto.model.reports import Record

_SHOWN_WARNINGS = 10
_WIDTH_WHEN_PIPED = 160
_RAW_CONTROLS = re.compile(rb"\x7f|\xc2[\x80-\x9f]")

Shown = TypeVar("Shown", bound="Record")


@cache
def console(*, stderr: bool = False) -> Console:
    """One for each stream, so that a line that is printed while there are bars goes above them."""
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else _WIDTH_WHEN_PIPED
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def plain(text: str, style: str = "") -> Text:
    encoding = sys.stdout.encoding or "utf-8"
    return Text(controls.defused(text).encode(encoding, "replace").decode(encoding), style)


def say(screen: Console, text: str, style: str = "") -> None:
    """The terminal wraps it, so that a path can be copied."""
    screen.print(plain(text, style), soft_wrap=True)


def show_table(
    screen: Console, rows: Sequence[Mapping[str, str]], figures: Container[str], styles: Sequence[str] = ()
) -> None:
    """`figures` are the headings of the columns that are set to the right."""
    if rows:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for heading in rows[0]:
            is_figure = heading in figures
            table.add_column(heading, justify="right" if is_figure else "left", no_wrap=is_figure, overflow="fold")
        for row, style in zip_longest(rows, styles):
            table.add_row(*map(plain, row.values()), style=style)
        screen.print(table)


def show_rest(screen: Console, count: int) -> None:
    if count:
        screen.print(f"... and {counted(count, 'more row')}. -v and --json list them all.", style="dim")


def present(
    arguments: Namespace,
    work: Callable[[], Shown],
    show: Callable[[Console, Shown, Namespace], None],
    shown_on_failure: type[Shown] | tuple[()] = (),
) -> None:
    """Does a command's work, and shows its report. With `--json`, stdout gets nothing else."""
    screen = console(stderr=arguments.json)
    try:
        with redirect_stdout(sys.stderr), showing_progress():
            report = work()
    except StrettoError as error:
        if isinstance(error.report, shown_on_failure):
            show(screen, error.report, arguments)
        raise
    show(screen, report, arguments)
    if arguments.json:
        print_json(report)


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
        say(screen, line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], ""))


def print_json(report: "Record") -> None:
    from stretto.model.reports import json_chunks

    sys.stdout.flush()
    # JSON has the other control characters escaped already.
    sys.stdout.buffer.writelines(
        _RAW_CONTROLS.sub(lambda found: rb"\u00%x" % found[0][-1], each) for each in json_chunks(report)
    )


@contextmanager
def showing_progress() -> Iterator[None]:
    """Live bars in a terminal. A log gets a line for each stage, and more for one that lasts."""
    errors = console(stderr=True)
    if not errors.is_terminal:
        with progress.logged(lambda line: say(errors, line)):
            yield
        return

    from stretto.cli import progress_bars

    with progress_bars.shown_on(errors, plain):
        yield
