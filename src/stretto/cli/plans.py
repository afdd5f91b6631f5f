"""Contractions in the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from stretto.cli.terminal import plain
from stretto.engine.contraction.records import Plan
from stretto.engine.report import contractions
from stretto.engine.scan.chains import Contraction

_SHOWN_CONTRACTIONS, _SHOWN_FINALISTS = 5, 8


def show_found(console: Console, found: Sequence[Contraction], is_verbose: bool) -> None:
    shown = found if is_verbose else [each for each in found if each.saving > 1][:_SHOWN_CONTRACTIONS]
    for each in shown:
        console.print(plain(contractions.found_in_code(each)), soft_wrap=True)


def show_plan(console: Console, plan: Plan, is_verbose: bool) -> None:
    console.print(plain(contractions.headline(plan), "bold"), soft_wrap=True)
    for line in contractions.details(plan, is_whole=is_verbose):
        console.print(plain(line), soft_wrap=True)
    if rows := contractions.finalist_rows(plan)[: None if is_verbose else _SHOWN_FINALISTS]:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for heading in rows[0]:
            table.add_column(heading, justify="left" if heading == "Planner" else "right", overflow="fold")
        for place, row in enumerate(rows):
            table.add_row(*map(plain, row.values()), style="green" if plan.seconds and not place else "dim")
        console.print(table)
