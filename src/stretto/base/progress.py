"""How stages tell whoever is watching where they are, and how long they may still take."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from itertools import count
from typing import Protocol, TypeVar

from stretto.base.units import counted

Item = TypeVar("Item")
# A long stage's lines come ever more seldom, so that a night's log can still be read.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 15.0, 120.0
# So many are bytes, which say less than a share does.
_MOST_COUNTED = 5000


class Listener(Protocol):
    def __call__(self, stage: str, done: int, total: int, seconds_left: float | None = None, /) -> object:
        """The stage is over once `done` is `total`. A search knows no total, but the most time that it has left."""


_listener: ContextVar[Listener] = ContextVar("progress")
_on_step: ContextVar[Callable[[], object]] = ContextVar("on_step")


def current() -> Listener:
    return _listener.get(lambda *_: None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """For a stage whose steps cannot be counted beforehand."""
    current()(name, 0, 1)
    yield
    current()(name, 1, 1)


@contextmanager
def search(name: str, seconds_left: Callable[[], float]) -> Iterator[None]:
    """For a stage that takes steps until it has its answer, or its time is up."""
    listener, steps = current(), count()

    def tell() -> None:
        listener(name, done := next(steps), done + 1, seconds_left())

    tell()
    token = _on_step.set(tell)
    try:
        yield
    finally:
        _on_step.reset(token)
    listener(name, 1, 1)


def count_step() -> None:
    _on_step.get(lambda: None)()


def counting(name: str, items: Collection[Item]) -> Iterator[Item]:
    for done, item in enumerate(items):
        current()(name, done, len(items))
        yield item
    current()(name, len(items), len(items))


@dataclass(frozen=True)
class _Standing:
    began: float
    heard: float
    done: int
    total: int
    seconds_left: float | None


class Board:
    """A listener that knows where each stage under way stands."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._stages: dict[str, _Standing] = {}

    def __call__(self, stage: str, done: int, total: int, seconds_left: float | None = None, /) -> None:
        names, now = list(self._stages), self._now()
        if done < total:
            began = self._stages[stage].began if stage in names else now
            self._stages = self._stages | {stage: _Standing(began, now, done, total, seconds_left)}
        elif stage in names:  # any that began within it and is still there was cut short
            self._stages = {name: self._stages[name] for name in names[: names.index(stage)]}

    def under_way(self, for_seconds: float = 0) -> list[str]:
        """The outermost first."""
        return [name for name, own in self._stages.items() if self._now() - own.began >= for_seconds]

    def outlook(self, stage: str) -> str:
        """Such as "3 of 10, about 40 s left". It leaves out what is not known, and an estimate that has run out."""
        if (own := self._stages.get(stage)) is None:
            return ""
        if own.seconds_left is not None:
            tally, qualifier, seconds = counted(own.done, "step"), "at most", own.seconds_left
        elif own.total > 1:
            tally = f"{own.done:,} of {own.total:,}" if own.total <= _MOST_COUNTED else f"{own.done / own.total:.0%}"
            qualifier, seconds = "about", (own.heard - own.began) * (own.total / own.done - 1) if own.done else 0
        else:
            return ""
        seconds -= self._now() - own.heard
        return f"{tally}, {qualifier} {_roughly(seconds)} left" if seconds >= 1 else tally

    def line(self, stage: str) -> str:
        own = self._stages.get(stage)
        so_far = f"{_roughly(self._now() - own.began)} so far" if own else "done"
        return f"{stage}: {', '.join(filter(None, (so_far, self.outlook(stage))))}."


@contextmanager
def logged(write: Callable[[str], object]) -> Iterator[None]:
    """A line as each stage begins, and more while it lasts. Whoever was listening still hears everything."""
    outer, board, announced, is_over = current(), Board(), set[str](), threading.Event()

    def listener(stage: str, done: int, total: int, seconds_left: float | None = None, /) -> None:
        board(stage, done, total, seconds_left)
        if stage not in announced and done < total:
            announced.add(stage)
            write(f"{stage}...")
        outer(stage, done, total, seconds_left)

    def remind() -> None:
        pause = _FIRST_PAUSE_SECONDS
        while not is_over.wait(pause):
            stages = board.under_way(for_seconds=_FIRST_PAUSE_SECONDS / 2)
            # The innermost says what goes on, and one further out may know how far it has come.
            if shown := [name for name in stages[:-1] if board.outlook(name)] + stages[-1:]:
                write(" ".join(map(board.line, shown)))
            pause = min(1.25 * pause, _LONGEST_PAUSE_SECONDS)

    threading.Thread(target=copy_context().run, args=(remind,), daemon=True).start()
    try:
        with listening(listener):
            yield
    finally:
        is_over.set()


def _roughly(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
