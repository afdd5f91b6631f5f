import io
import queue

from rich.console import Console
from rich.text import Text

from stretto.base import progress
from stretto.cli import progress_bars
from stretto.trials.steps import Step


def test_the_time_left_follows_from_the_pace_and_is_dropped_once_it_has_run_out():
    clock = [0]
    board, said = progress.Board(lambda: clock[0]), []
    for clock[0], done in ((0, 0), (30, 1), (40, None), (240, 8), (400, None), (410, 10)):
        if done is not None:
            board("Repositories", done, 10)
        said.append(board.outlook("Repositories"))
    assert said == [
        "0 of 10",
        "1 of 10, about 4 min left",
        "1 of 10, about 4 min left",
        "8 of 10, about 60 s left",
        "8 of 10",
        "",
    ]


def test_a_search_counts_its_steps_and_a_stage_that_was_cut_short_ends_with_it():
    board = progress.Board(lambda: 0)
    with progress.listening(board):
        with progress.search("Trying", lambda: 45):
            for _ in range(2):
                Step("time", "nothing", int).perform()
            board("Cut short", 0, 1)
            assert board.line("Trying") == "Trying: 0 s so far, 2 steps, at most 45 s left."
        Step("time", "nothing", int).perform()
    assert board.under_way() == []


def test_a_log_hears_of_a_silent_stage_while_it_lasts(monkeypatch):
    monkeypatch.setattr(progress, "_FIRST_PAUSE_SECONDS", 0.05)
    lines = queue.Queue()
    with progress.logged(lines.put):
        next(progress.counting("Workloads", "abc"))
        with progress.stage("Building"):
            said = [lines.get(timeout=10) for _ in range(4)]
    assert (said[0], "Building..." in said) == ("Workloads...", True)
    assert "s so far, 0 of 3. Building: " in said[-1]


def test_a_bar_shows_its_count_and_its_name_as_text():
    screen = Console(file=io.StringIO(), width=80)
    with progress_bars.shown_on(screen, Text):
        progress.current()("Transpiling [red]a.py", 2, 5)
    assert all(each in screen.file.getvalue() for each in ("Transpiling [red]a.py", "2 of 5"))
