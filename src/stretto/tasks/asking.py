"""Asks a worker whether a repository is up to date, since only it knows its compiler, transpiler and variables.

This is no task. One would wait for a free worker, which can take an hour, and would add a run to each night's list.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from stretto.base import machine
from stretto.fleet import isolation
from stretto.project.archive import Archive


def is_up_to_date(connect: Callable[[], Any], packed: Archive, last_machine: str) -> bool:
    """A worker on that machine is asked, if there still is one. Without an answer, the repository is run."""
    with suppress(OSError), connect() as client:
        machines = client.run(machine.identity, on_error="ignore")
        if asked := sorted(machines, key=lambda address: machines[address] != last_machine)[:1]:
            return True in client.run(_judge, packed, workers=asked, on_error="ignore").values()
    return False


async def _judge(packed: Archive) -> bool:
    """The worker's event loop must go on sending heartbeats."""
    return await asyncio.to_thread(isolation.is_up_to_date, packed)
