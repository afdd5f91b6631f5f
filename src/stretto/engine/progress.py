"""How stages tell whoever is watching where they are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]
"""Takes a stage's name, the steps done and the steps in all."""

_listener: ContextVar[Listener] = ContextVar("progress")


def current() -> Listener:
    return _listener.get(lambda stage, done, total: None)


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
