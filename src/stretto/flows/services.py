"""Provides the Prefect server and the Dask cluster that a flow runs on: the user's, or our own."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from stretto.engine import collector, progress
from stretto.flows.server import EmbeddedServer, embedded_server

if TYPE_CHECKING:
    from prefect_dask.task_runners import DaskTaskRunner


@contextmanager
def services(
    scheduler: str | None, *, processes: int = 0, gpu: bool = False, threads: int = 1
) -> Iterator["DaskTaskRunner"]:
    with ExitStack() as stack:
        with progress.stage("Starting Prefect and Dask"):
            server = _own_server(stack)
            with collector.paused_for_imports():
                from stretto.flows import connections
                from stretto.flows.cluster import local_cluster

            if scheduler is not None:
                connections.require_scheduler(scheduler, needs_local_workers=server is not None)
            # Before the cluster is made, or each worker process would start a server of its own.
            _connect(stack, server)
            if scheduler is None:
                scheduler = stack.enter_context(local_cluster(processes, gpu=gpu, threads=threads)).scheduler_address
            _wait_for(stack, server)
        yield connections.task_runner(scheduler)


@contextmanager
def server_only() -> Iterator[None]:
    """For a flow that has no work for Dask."""
    with ExitStack() as stack:
        with progress.stage("Starting Prefect"):
            server = _own_server(stack)
            _connect(stack, server)
            _wait_for(stack, server)
        yield


def _own_server(stack: ExitStack) -> EmbeddedServer | None:
    """None if the user has one."""
    # Both processes take seconds to import Prefect, so the server's begins before we know that
    # no Prefect profile names another. It touches nothing until it is told to serve.
    server = None if os.environ.get("PREFECT_API_URL") else stack.enter_context(embedded_server())
    with collector.paused_for_imports():
        from stretto.flows import connections

    if connections.configured_api_url() is None:
        return server
    stack.close()
    return None


def _connect(stack: ExitStack, server: EmbeddedServer | None) -> None:
    from stretto.flows import connections

    if server is not None:
        server.serve()
        stack.enter_context(connections.using_api(server.api_url))
    elif (url := connections.configured_api_url()) is not None:
        connections.require_server(url)


def _wait_for(stack: ExitStack, server: EmbeddedServer | None) -> None:
    from stretto.flows import connections

    if server is not None:
        server.wait_until_ready()
        stack.callback(connections.flush)
