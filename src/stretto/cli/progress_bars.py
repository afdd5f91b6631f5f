"""Live bars for the stages, each with its count and the time left."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, SpinnerColumn, Task, TaskID, TimeElapsedColumn
from rich.text import Text

from stretto.base import progress


class _Words(ProgressColumn):
    def __init__(self, of_stage: Callable[[str], Text]) -> None:
        super().__init__()
        self._of_stage = of_stage

    def render(self, task: Task) -> Text:
        return self._of_stage(task.description)


@contextmanager
def shown_on(screen: Console, plain: Callable[[str], Text]) -> Iterator[None]:
    board, stages = progress.Board(), dict[str, TaskID]()
    outlook = _Words(lambda stage: Text(board.outlook(stage), "dim"))
    columns = SpinnerColumn(finished_text="[green]✓"), _Words(plain), BarColumn(20), TimeElapsedColumn(), outlook
    # A slow refresh, since drawing shares the cores with the timings.
    with Progress(*columns, console=screen, refresh_per_second=4, redirect_stdout=False) as bars:

        def update(stage: str, done: int, total: int, seconds_left: float | None = None, /) -> None:
            board(stage, done, total, seconds_left)
            if stage not in stages:
                stages[stage] = bars.add_task(stage)
            bars.update(stages[stage], completed=done if seconds_left is None else 0, total=total)

        with progress.listening(update):
            yield
