"""The outcome of `--rewrite` in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from stretto.cli.terminal import plain
from stretto.engine.report import wording
from stretto.engine.rewrite.records import Rewrite
from stretto.engine.units import counted

_SHOWN_ROWS = 12


def show_rewrite(console: Console, rewrite: Rewrite, is_dry_run: bool, is_verbose: bool) -> None:
    console.print(plain(wording.rewrite_headline(rewrite, is_dry_run), "bold"))
    rows = wording.edit_rows(rewrite.edits)
    shown = rows if is_verbose else rows[:_SHOWN_ROWS]
    if shown:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for heading in ("Function", "Rule", "Result"):
            table.add_column(heading, overflow="fold")
        for row in shown:
            style = "green" if row["Result"].startswith("kept") else "dim"
            function = plain(row["Function"], "cyan") + plain(f"\n{row['Where']}", "dim")
            table.add_row(function, plain(row["Rule"]), plain(f"{row['Result']}: {row['Why']}", style))
        console.print(table)
    if len(shown) < len(rows):
        console.print(
            f"... and {counted(len(rows) - len(shown), 'more row')}. -v and --json list them all.", style="dim"
        )
    for added in rewrite.dependencies:
        console.print(plain(wording.dependency(added, is_dry_run)), soft_wrap=True)
    if rewrite.verified and rewrite.speedup is not None:
        console.print(plain(wording.speedup(rewrite.speedup), "bold green"))
    console.print()
