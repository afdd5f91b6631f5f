"""Provides the Prefect server and the Dask cluster that a flow runs on: the user's, or our own."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

import httpx
from distributed import Client
from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect_dask.task_runners import DaskTaskRunner

from stretto.engine import progress
from stretto.engine.errors import StrettoError, UsageError
from stretto.flows.cluster import local_cluster
from stretto.flows.server import embedded_server

CONNECT_SECONDS = 5
_FLUSH_SECONDS = 5


def configured_api_url() -> str | None:
    """From `PREFECT_API_URL` or the active Prefect profile."""
    return get_current_settings().api.url or None


@contextmanager
def services(scheduler: str | None, *, processes: int = 0, gpu: bool = False) -> Iterator[DaskTaskRunner]:
    listener, stage = progress.current(), "Starting Prefect and Dask"
    listener(stage, 0, 1)
    with ExitStack() as stack:
        url, server = configured_api_url(), None
        if scheduler is not None:
            _require_scheduler(scheduler, needs_local_workers=url is None)
        if url is None:
            server = stack.enter_context(embedded_server())
            # Before the cluster is made, or each worker process would start a server of its own.
            stack.enter_context(_api_url(server.api_url))
        else:
            _require_server(url)
        if scheduler is None:
            scheduler = stack.enter_context(local_cluster(processes, gpu=gpu)).scheduler_address
        if server is not None:
            server.wait_until_ready()
            stack.callback(_flush)
        listener(stage, 1, 1)
        yield DaskTaskRunner(address=scheduler, client_kwargs={"timeout": CONNECT_SECONDS})


@contextmanager
def _api_url(url: str) -> Iterator[None]:
    """Workers in other processes read the environment. A proxy must not get between us and loopback."""
    bypass = ",".join(filter(None, (os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1")))
    wanted = {"PREFECT_API_URL": url, "no_proxy": bypass}
    before = {name: os.environ.get(name) for name in wanted}
    os.environ.update(wanted)
    try:
        with temporary_settings({PREFECT_API_URL: url}):
            yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _flush() -> None:
    """Task runs and logs travel in the background, and must arrive before the server stops."""
    EventsWorker.drain_all(_FLUSH_SECONDS)
    APILogWorker.drain_all(_FLUSH_SECONDS)


def _require_server(url: str) -> None:
    """Prefect's own client would retry for a minute and end in a traceback."""
    parts = urlsplit(url)
    shown = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    try:
        with temporary_settings({"client.max_retries": 0}):
            client = get_client(httpx_settings={"timeout": CONNECT_SECONDS}, sync_client=True)
            error: Exception | None = client.api_healthcheck()
    except (httpx.InvalidURL, ValueError) as invalid:
        error = invalid
    if error is not None:
        cause = (
            f"status {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
        )
        raise StrettoError(
            f"The Prefect server at {shown} does not answer ({cause}). "
            "Start it, or unset PREFECT_API_URL to use Stretto's own."
        )


def _require_scheduler(address: str, *, needs_local_workers: bool) -> None:
    try:
        with Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client:  # type: ignore[no-untyped-call]
            hosts = {worker["host"] for worker in client.scheduler_info(n_workers=-1)["workers"].values()}
    except OSError as error:
        raise StrettoError(
            f"The Dask scheduler at {address} does not answer. Start it, or leave out `--scheduler`."
        ) from error
    except (ValueError, TypeError) as error:
        raise UsageError(f"`--scheduler {address}` is not an address. Write it as tcp://HOST:PORT.") from error
    if needs_local_workers and (remote := sorted(host for host in hosts if not _is_this_machine(host))):
        raise UsageError(
            f"The worker on {remote[0]} could not reach Stretto's own Prefect server, which listens on loopback. "
            "Set PREFECT_API_URL to a server that every worker can reach."
        )


def _is_this_machine(host: str) -> bool:
    with suppress(OSError), socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.bind((host, 0))
        return True
    return False
