"""Asks a worker whether a repository is up to date, since only it knows its compiler, transpiler and variables.

This is no task. One would wait for a free worker, which can take an hour, and would add a run to each night's list.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from stretto.base import machine
from stretto.fleet import isolation
from stretto.project.archive import Archive


class Workers:
    def __init__(self, connect: Callable[[], Any]) -> None:
        self._connect = connect

    def find_up_to_date(self, packed: Archive, last_machine: str) -> bool:
        """A worker on that machine is asked, if there still is one. Without an answer, the repository is run."""
        with suppress(OSError), self._connect() as client:
            by_preference = sorted(self._machines, key=lambda address: self._machines[address] != last_machine)
            if asked := by_preference[:1]:
                return True in client.run(_judge, packed, workers=asked, on_error="ignore").values()
        return False

    @cached_property
    def _machines(self) -> dict[str, str]:
        with self._connect() as client:
            return dict(client.run(machine.identity, on_error="ignore"))


async def _judge(packed: Archive) -> bool:
    """The worker's event loop must go on sending heartbeats."""
    return await asyncio.to_thread(isolation.is_up_to_date, packed)
