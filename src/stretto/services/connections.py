"""Connects to a Prefect server and a Dask scheduler, and fails quickly and clearly if one is not there."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import httpx
from distributed import Client, Security
from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, get_current_settings, temporary_settings
from prefect_dask.task_runners import DaskTaskRunner

from stretto.base.errors import StrettoError, UsageError
from stretto.base.urls import redacted
from stretto.services import passwords, scheduler_checks
from stretto.services.server import EmbeddedServer

_CONNECT_SECONDS = 5
_FLUSH_SECONDS = 5


@dataclass(frozen=True)
class Cluster:
    address: str
    security: Security | None = None
    """None is whatever Dask's own configuration says."""

    def task_runner(self) -> DaskTaskRunner:
        # By address, since Prefect drops a `cluster` when it copies the runner.
        return DaskTaskRunner(
            address=self.address, client_kwargs={"timeout": _CONNECT_SECONDS, "security": self.security}
        )

    def client(self) -> Client:
        return Client(self.address, timeout=_CONNECT_SECONDS, set_as_default=False, security=self.security)  # type: ignore[no-untyped-call]

    def cpu_slots(self) -> int:
        """How many repositories it can work on at once."""
        with suppress(OSError), self.client() as client:
            workers = _workers_of(client)
            return sum(int(min(each["resources"].get("CPU", 0), each["nthreads"])) for each in workers) or len(workers)
        return 0


def configured_api_url() -> str | None:
    """From `PREFECT_API_URL` or the active Prefect profile."""
    return get_current_settings().api.url or None


@contextmanager
def connected(server: EmbeddedServer | None, scheduler: str | None) -> Iterator[None]:
    """To our own server, which this tells to serve, or else to the user's."""
    if scheduler is not None:
        require_scheduler(scheduler, needs_local_workers=server is not None)
    if server is not None:
        server.serve()
    url = server.api_url if server else configured_api_url() or ""
    password = server.password if server else passwords.stored_for(url)
    with _using_api(url, password) if password else nullcontext():
        if server is None:
            require_server(url)
        yield


@contextmanager
def _using_api(url: str, password: str) -> Iterator[None]:
    """Workers in other processes read the environment. A proxy must not get between us and loopback."""
    bypass = ",".join(filter(None, (os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1")))
    wanted = {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": password, "no_proxy": bypass}
    before = {name: os.environ[name] for name in wanted if name in os.environ}
    os.environ.update(wanted)
    try:
        with temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: password}):
            yield
    finally:
        for name in wanted:
            del os.environ[name]
        os.environ.update(before)


def flush() -> None:
    """Task runs and logs travel in the background, and must arrive before the server stops."""
    EventsWorker.drain_all(_FLUSH_SECONDS)
    APILogWorker.drain_all(_FLUSH_SECONDS)


def require_server(url: str) -> None:
    """Prefect's own client would retry for a minute and end in a traceback."""
    try:
        with temporary_settings({"client.max_retries": 0}):
            client = get_client(httpx_settings={"timeout": _CONNECT_SECONDS}, sync_client=True)
            client.read_flows(limit=1)  # unlike the health check, this needs the password
    except httpx.HTTPStatusError as error:
        if error.response.status_code == httpx.codes.UNAUTHORIZED:
            mend = "Set PREFECT_API_AUTH_STRING to its password, or PREFECT_API_KEY for Prefect Cloud."
            raise StrettoError(f"The Prefect server at {redacted(url)} does not let Stretto in. {mend}") from error
        raise _no_answer(url, f"status {error.response.status_code}") from error
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise _no_answer(url, type(error).__name__) from error


@contextmanager
def naming_lost_server() -> Iterator[None]:
    """Once Prefect's client has given up, which by default it does after a minute of tries."""
    try:
        yield
    except httpx.TransportError as error:
        raise _no_answer(configured_api_url() or "", type(error).__name__) from error


def _no_answer(url: str, cause: str) -> StrettoError:
    mend = "Start it, or unset PREFECT_API_URL to use Stretto's own."
    return StrettoError(f"The Prefect server at {redacted(url)} does not answer ({cause}). {mend}")


def require_scheduler(address: str, *, needs_local_workers: bool) -> None:
    try:
        scheduler_checks.knock(address)
    except OSError as error:
        raise StrettoError(
            f"The Dask scheduler at {address} does not answer. Start it, or leave out `--scheduler`."
        ) from error
    try:
        with Cluster(address).client() as client:
            scheduler_checks.require_same_software(client, address)
            hosts = {worker["host"] for worker in _workers_of(client)}
    except OSError as error:
        raise scheduler_checks.no_answer(address) from error
    if needs_local_workers and (remote := sorted(host for host in hosts if not _is_this_machine(host))):
        raise UsageError(
            f"The worker on {remote[0]} could not reach Stretto's own Prefect server, which listens on loopback. "
            "Set PREFECT_API_URL to a server that every worker can reach."
        )


def _workers_of(client: Any) -> list[dict[str, Any]]:
    return list(client.scheduler_info(n_workers=-1)["workers"].values())


def _is_this_machine(host: str) -> bool:
    with suppress(OSError), socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.bind((host, 0))
        return True
    return False
