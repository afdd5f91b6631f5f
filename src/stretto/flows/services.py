"""Provides the Prefect server and the Dask cluster that a flow runs on: the user's, or our own."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from stretto.engine import collector, progress
from stretto.flows.server import EmbeddedServer, embedded_server
from stretto.flows.sizes import ClusterSize

if TYPE_CHECKING:
    from prefect_dask.task_runners import DaskTaskRunner


@contextmanager
def services(scheduler: str | None, size: ClusterSize) -> Iterator["DaskTaskRunner"]:
    with ExitStack() as stack:
        with progress.stage("Starting Prefect and Dask"):
            server = _own_server(stack)
            with collector.paused_for_imports():
                from stretto.flows import connections
                from stretto.flows.cluster import cluster_at

            # Before the cluster is made, or each worker process would start a server of its own.
            _connect(stack, server, scheduler)
            address = scheduler or stack.enter_context(cluster_at(None, size))
            _wait_for(stack, server)
        _rely_on(stack, server)
        yield connections.task_runner(address)


@contextmanager
def server_only(scheduler: str | None = None) -> Iterator[None]:
    """For a flow that has no work for Dask, or sees to its own cluster. A scheduler is only checked."""
    with ExitStack() as stack:
        with progress.stage("Starting Prefect"):
            server = _own_server(stack)
            _connect(stack, server, scheduler)
            _wait_for(stack, server)
        _rely_on(stack, server)
        yield


@contextmanager
def lasting_server(port: int, scheduler: str | None) -> Iterator[str | None]:
    """One that has the UI and runs schedules. Gives its address, unless it is the user's."""
    from stretto.flows import connections

    with ExitStack() as stack:
        is_own = connections.configured_api_url() is None
        server = stack.enter_context(embedded_server(port, ui=True)) if is_own else None
        _connect(stack, server, scheduler)
        _wait_for(stack, server)
        yield server.origin if server else None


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


def _connect(stack: ExitStack, server: EmbeddedServer | None, scheduler: str | None) -> None:
    from stretto.flows import connections

    if scheduler is not None:
        connections.require_scheduler(scheduler, needs_local_workers=server is not None)
    if server is not None:
        server.serve()
        stack.enter_context(connections.using_api(server.api_url))
    elif (url := connections.configured_api_url()) is not None:
        connections.require_server(url)


def _rely_on(stack: ExitStack, server: EmbeddedServer | None) -> None:
    from stretto.flows import connections

    stack.enter_context(server.relied_on() if server else connections.naming_lost_server())


def _wait_for(stack: ExitStack, server: EmbeddedServer | None) -> None:
    from stretto.flows import connections

    if server is not None:
        server.wait_until_ready()
        stack.callback(connections.flush)
