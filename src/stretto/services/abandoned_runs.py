"""Ends the runs whose process is gone, which Prefect would show as running for ever.

Each run holds a lock while it lives. The system lets go of that however the process ends, and on a restart.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

from filelock import FileLock, Timeout
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed

from stretto.base.folders import data_folder

_MESSAGE = "Its process was killed, or the machine went down. The next run goes on from what it had finished."


@contextmanager
def watched(run: UUID) -> Iterator[None]:
    """After a signal the mark stays, since the process may not live to tell the server."""
    mark = _folder() / f"{run}.running"
    with FileLock(lock := mark.with_suffix(".lock")):
        mark.touch()
        yield
        mark.unlink(missing_ok=True)
        lock.unlink(missing_ok=True)


def end_all() -> None:
    """For Stretto's own server."""
    for mark in _folder().glob("*.running"):
        with suppress(Timeout), FileLock(lock := mark.with_suffix(".lock"), timeout=0):
            if mark.exists():  # or its run has just ended in order
                with suppress(ObjectNotFound), get_client({"trust_env": False}, sync_client=True) as client:
                    _end(client, UUID(mark.stem))
            mark.unlink(missing_ok=True)
            lock.unlink(missing_ok=True)


def _folder() -> Path:
    return data_folder("running")


def _end(client: SyncPrefectClient, run: UUID) -> None:
    if (state := client.read_flow_run(run).state) is None or not (state.is_running() or state.is_cancelling()):
        return
    its_own = FlowRunFilter.model_validate({"id": {"any_": [run]}})
    unfinished = TaskRunFilter.model_validate({"state": {"type": {"any_": ["PENDING", "RUNNING"]}}})
    for task in client.read_task_runs(flow_run_filter=its_own, task_run_filter=unfinished):
        client.set_task_run_state(task.id, Crashed(message=_MESSAGE), force=True)
    client.set_flow_run_state(run, Cancelled() if state.is_cancelling() else Crashed(message=_MESSAGE), force=True)
