"""Provides the Prefect server and the Dask cluster that a flow runs on: the user's, or our own."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from stretto.engine import collector, progress
from stretto.flows.server import embedded_server

if TYPE_CHECKING:
    from prefect_dask.task_runners import DaskTaskRunner


@contextmanager
def services(scheduler: str | None, *, processes: int = 0, gpu: bool = False) -> Iterator["DaskTaskRunner"]:
    listener, stage = progress.current(), "Starting Prefect and Dask"
    listener(stage, 0, 1)
    with ExitStack() as stack:
        # Both processes take seconds to import Prefect, so the server's begins before we know that
        # no Prefect profile names another. It touches nothing until it is told to serve.
        server = None if os.environ.get("PREFECT_API_URL") else stack.enter_context(embedded_server())
        with collector.paused_for_imports():
            from stretto.flows import connections
            from stretto.flows.cluster import local_cluster

        url = connections.configured_api_url()
        if url is not None and server is not None:
            stack.close()
            server = None
        if scheduler is not None:
            connections.require_scheduler(scheduler, needs_local_workers=server is not None)
        if server is not None:
            server.serve()
            # Before the cluster is made, or each worker process would start a server of its own.
            stack.enter_context(connections.using_api(server.api_url))
        elif url is not None:
            connections.require_server(url)
        if scheduler is None:
            scheduler = stack.enter_context(local_cluster(processes, gpu=gpu)).scheduler_address
        if server is not None:
            server.wait_until_ready()
            stack.callback(connections.flush)
        listener(stage, 1, 1)
        yield connections.task_runner(scheduler)
