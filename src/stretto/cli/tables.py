"""Targets in the terminal."""

from collections import Counter
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from stretto.cli.terminal import plain
from stretto.model.routing import RoutedTarget
from stretto.model.selector import Backend
from stretto.model.targets import Target
from stretto.report import wording

_SHOWN_ROWS = 15
_SHOWN_REASONS = 3
_BACKEND_STYLES = {Backend.GPU: "bold magenta", Backend.SIMD: "bold green", Backend.SCALAR: "none"}


def show_targets(console: Console, targets: Sequence[Target], files: int, is_verbose: bool) -> None:
    """Targets come sorted, with the most time or work first."""
    console.print(plain(wording.headline(targets, files), "bold"))
    if not targets:
        return
    shown = targets[:_SHOWN_ROWS]
    console.print(_table(shown))
    explained = targets if is_verbose else shown
    routed = [each for each in explained if isinstance(each, RoutedTarget)]
    own_notes, shared_notes = wording.target_notes(routed)
    notes = [
        (each, f"{each.selected}. {note}") for each, note in zip(routed, own_notes, strict=True) if note or is_verbose
    ]
    for target, note in notes[: None if is_verbose else _SHOWN_REASONS]:
        _explain(console, target, note, is_verbose)
    for note in shared_notes[: None if is_verbose else _SHOWN_REASONS]:
        console.print(plain(note), soft_wrap=is_verbose)
    for each in explained if is_verbose and not routed else ():
        _explain(console, each, f"{wording.kernel(each)}, {wording.size(each)}, {each.recommended} recommended", True)
    if (rest := targets[len(shown) :]) and not is_verbose:
        kinds = ", ".join(
            f"{count:,} {pattern}" for pattern, count in Counter(each.pattern for each in rest).most_common()
        )
        console.print(f"... and {len(rest):,} more ({kinds}). -v and --json list them all.", style="dim")


def _explain(console: Console, target: Target, note: str, is_verbose: bool) -> None:
    name = plain(f"{target.function} ({wording.place(target)})", "cyan")
    console.print(Text.assemble(name, ": ", plain(note.strip())), soft_wrap=is_verbose)


def _table(targets: Sequence[Target]) -> Table:
    """Two lines to a target, so that it fits 80 columns."""
    routed = [target for target in targets if isinstance(target, RoutedTarget)]
    has_times = any(map(wording.time, routed))
    has_shares = any(target.observed for target in routed)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, caption_justify="left")
    for heading in ("Function", "Kernel", "Recommended", *["Selected"] * bool(routed), *["Of run"] * has_shares):
        table.add_column(heading, overflow="fold")
    for target in targets:
        cells = [
            Text.assemble(plain(target.function, "cyan"), "\n", plain(wording.place(target), "dim")),
            Text.assemble(plain(wording.kernel(target)), "\n", plain(wording.size(target), "dim")),
            Text(target.recommended),
        ]
        if isinstance(target, RoutedTarget):
            selected = (wording.backend(target), _BACKEND_STYLES[target.selected] if target.applied else "dim")
            cells.append(Text.assemble(selected, "\n", plain(wording.time(target), "dim")))
        table.add_row(*cells, *[wording.share(target)] * has_shares)
    if has_times:
        table.caption = "Times are of one call of your loop, with its gain over scalar. ~ is an estimate."
    return table
