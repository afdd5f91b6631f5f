"""The outcome of `--tune` in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from stretto.cli.terminal import plain
from stretto.engine.report import wording
from stretto.engine.tune.records import Tune


def show_tune(console: Console, tune: Tune, is_dry_run: bool) -> None:
    console.print(plain(wording.tune_headline(tune, is_dry_run), "bold"))
    if rows := wording.candidate_rows(tune.candidates):
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for heading in rows[0]:
            is_figure = heading not in ("Settings", "Result")
            table.add_column(heading, justify="right" if is_figure else "left", no_wrap=is_figure, overflow="fold")
        for tried, row in zip(tune.candidates, rows, strict=True):
            table.add_row(*map(plain, row.values()), style="green" if tried.status == "chosen" else "dim")
        console.print(table)
    if tune.speedup is not None:
        console.print(plain(wording.speedup(tune.speedup), "bold green" if tune.outcome == "tuned" else "dim"))
    console.print()
