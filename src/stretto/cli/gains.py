"""The outcome of `--rewrite`, `--allow` and `--tune` in the terminal."""

import textwrap
from collections.abc import Sequence

from rich.console import Console

from stretto.cli.terminal import plain, say, show_rest, show_table
from stretto.model.diagnosis import Diagnosis
from stretto.model.rewrite import Rewrite
from stretto.model.trade_offs import TradeOff
from stretto.model.tune import Tune
from stretto.report import diagnoses, wording

_SHOWN_ROWS, _SHOWN_HOT_SPOTS = 12, 5
_INDENT, _WIDEST_TEXT = " " * 5, 116


def show_rewrite(console: Console, rewrite: Rewrite, is_dry_run: bool, is_verbose: bool) -> None:
    if rewrite.hot_spots:
        console.print(plain(wording.hot_spots(rewrite.hot_spots[: None if is_verbose else _SHOWN_HOT_SPOTS])))
    console.print(plain(wording.rewrite_headline(rewrite, is_dry_run), "bold"))
    rows = wording.edit_rows(rewrite.edits)
    shown = rows if is_verbose else rows[:_SHOWN_ROWS]
    columns = {"Function": "{Function}\n{Where}", "Rule": "{Rule}", "Result": "{Result}: {Why}"}
    styles = ["green" if row["Result"].startswith("kept") else "dim" for row in shown]
    show_table(console, [{name: cell.format_map(row) for name, cell in columns.items()} for row in shown], (), styles)
    show_rest(console, len(rows) - len(shown))
    styles = ["green" if each.status == "kept" else "dim" for each in rewrite.proposals]
    show_table(console, wording.proposal_rows(rewrite.proposals), ("Speed-up",), styles)
    for added in rewrite.dependencies:
        say(console, wording.dependency(added, is_dry_run))
    if rewrite.verified and rewrite.speedup is not None:
        console.print(plain(wording.speedup(rewrite.speedup), "bold green"))
    console.print()


def show_diagnosis(console: Console, found: Diagnosis, is_verbose: bool) -> None:
    console.print(plain(diagnoses.headline(found), "bold"))
    for line in filter(None, (diagnoses.method(found), diagnoses.causes(found).capitalize())):
        say(console, line, "dim")
    shown = found.hot_spots[: None if is_verbose else _SHOWN_HOT_SPOTS]
    for spot in shown:
        console.print()
        where = f"{spot.file}:{spot.line}"
        say(console, f"{spot.share:4.0%} {spot.function}, {where}: {spot.cause}, {diagnoses.most_gain(spot)}", "bold")
        code = [(each.text.strip(), "cyan") for each in spot.lines if each.line == spot.line]
        notes = [(diagnoses.rule_note(each), "dim") for each in spot.rules if is_verbose]
        for text, style in (*code, (spot.advice, ""), *notes):
            for line in textwrap.wrap(text, min(console.width, _WIDEST_TEXT) - len(_INDENT), break_on_hyphens=False):
                say(console, _INDENT + line, style)
    show_rest(console, len(found.hot_spots) - len(shown))
    console.print()


def show_tune(console: Console, tune: Tune, is_dry_run: bool) -> None:
    console.print(plain(wording.tune_headline(tune, is_dry_run), "bold"))
    styles = ["green" if each.status == "chosen" else "dim" for each in tune.candidates]
    show_table(console, wording.candidate_rows(tune.candidates), ("Run", "Speed", "Build CPU", "Size"), styles)
    if tune.speedup is not None:
        console.print(plain(wording.speedup(tune.speedup), "bold green" if tune.outcome == "tuned" else "dim"))
    console.print()


def show_trade_offs(console: Console, trade_offs: Sequence[TradeOff]) -> None:
    rows = wording.trade_off_rows(trade_offs)
    styles = [{"kept": "green", "offered": "yellow"}.get(row["Result"].partition(":")[0], "dim") for row in rows]
    show_table(console, rows, ("Speed-up",), styles)
