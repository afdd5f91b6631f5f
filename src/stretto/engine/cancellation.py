"""Lets a long wait end when nobody wants its result. A worker's thread cannot be interrupted from outside."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

POLL_SECONDS = 0.2
_is_cancelled: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled")


class CancelledError(Exception):
    pass


def check() -> None:
    if _is_cancelled.get(lambda: False)():
        raise CancelledError("The run that asked for this has ended.")


@contextmanager
def when(is_cancelled: Callable[[], bool]) -> Iterator[None]:
    """Any condition from further out holds too."""
    outer = _is_cancelled.get(lambda: False)
    token = _is_cancelled.set(lambda: outer() or is_cancelled())
    try:
        yield
    finally:
        _is_cancelled.reset(token)


@contextmanager
def until(end: float | None) -> Iterator[None]:
    """Ends the block quietly at this time on the monotonic clock. A cancellation from further out is still raised."""
    with suppress(CancelledError), when(lambda: end is not None and time.monotonic() > end):
        yield
    check()
