"""Keeps Python's cycle collector from walking the same long-lived objects again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused() -> Iterator[None]:
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


@contextmanager
def paused_for_imports() -> Iterator[None]:
    """Prefect builds a million objects that live for ever, so later collections pass over them too."""
    with paused():
        try:
            yield
        finally:
            gc.freeze()
