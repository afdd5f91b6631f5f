"""The task that Dask workers run.

Prefect's cache knows neither a worker's machine nor the files that a job names, so builds use `base/cache.py`.
"""

from functools import partial
from typing import Any

from distributed import Status, get_worker
from prefect import State, get_run_logger

from stretto.base import cancellation, installation, progress
from stretto.base.errors import StrettoError
from stretto.tasks.in_flow import Opaque, outcome_of, retried_task


@retried_task
def on_worker(work: Opaque, progress_topic: str | None, sender: str) -> State[Any]:
    """It ends when nobody waits for it any more, since Dask cannot interrupt its thread."""
    worker, logger = get_worker(), get_run_logger()
    key = worker.get_current_task()
    logger.info("On the worker at %s.", worker.address)
    if sender != installation.identity():  # it has joined since the cluster was checked
        problem = f"has Stretto {installation.identity()}, and the flow {sender}"
        raise StrettoError(f"The Dask worker at {worker.address} {problem}. Install the same there, and restart it.")

    def is_unwanted() -> bool:
        state = worker.state.tasks.get(key)
        return state is None or state.state == "cancelled" or worker.status in (Status.closing, Status.closed)

    if progress_topic is None:
        heard = progress.logged(partial(logger.info, "%s"))
    else:
        heard = progress.listening(lambda *step: worker.log_event(progress_topic, step))
    with cancellation.when(is_unwanted), heard:
        return outcome_of(work, Opaque)
