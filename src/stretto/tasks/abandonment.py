"""Ends a worker's task when nobody waits for it any more. Dask cannot interrupt its thread."""

from contextlib import AbstractContextManager

from distributed import Status, get_worker

from stretto.engine import cancellation


def cancelled_when_abandoned() -> AbstractContextManager[None]:
    worker = get_worker()
    key = worker.get_current_task()

    def is_unwanted() -> bool:
        state = worker.state.tasks.get(key)
        return state is None or state.state == "cancelled" or worker.status in (Status.closing, Status.closed)

    return cancellation.when(is_unwanted)
