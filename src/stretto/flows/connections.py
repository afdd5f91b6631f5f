"""Connects to a Prefect server and a Dask scheduler, and fails quickly and clearly if one is not there."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import httpx
from distributed import Client
from distributed.comm.addressing import get_address_host_port, parse_address
from distributed.comm.registry import get_backend
from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect_dask.task_runners import DaskTaskRunner

from stretto.engine.errors import StrettoError, UsageError

_CONNECT_SECONDS = 5
_KNOCK_SECONDS = 3
_FLUSH_SECONDS = 5


def task_runner(scheduler: str) -> DaskTaskRunner:
    # By address, since Prefect drops a `cluster` when it copies the runner.
    return DaskTaskRunner(address=scheduler, client_kwargs={"timeout": _CONNECT_SECONDS})


def configured_api_url() -> str | None:
    """From `PREFECT_API_URL` or the active Prefect profile."""
    return get_current_settings().api.url or None


@contextmanager
def using_api(url: str) -> Iterator[None]:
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


def flush() -> None:
    """Task runs and logs travel in the background, and must arrive before the server stops."""
    EventsWorker.drain_all(_FLUSH_SECONDS)
    APILogWorker.drain_all(_FLUSH_SECONDS)


def require_server(url: str) -> None:
    """Prefect's own client would retry for a minute and end in a traceback."""
    try:
        with temporary_settings({"client.max_retries": 0}):
            client = get_client(httpx_settings={"timeout": _CONNECT_SECONDS}, sync_client=True)
            error: Exception | None = client.api_healthcheck()
    except (httpx.InvalidURL, ValueError) as invalid:
        error = invalid
    if error is not None:
        cause = (
            f"status {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
        )
        raise _no_answer(url, cause)


@contextmanager
def naming_lost_server() -> Iterator[None]:
    """Once Prefect's client has given up, which by default it does after a minute of tries."""
    try:
        yield
    except httpx.TransportError as error:
        raise _no_answer(configured_api_url() or "", type(error).__name__) from error


def _no_answer(url: str, cause: str) -> StrettoError:
    parts = urlsplit(url)
    shown = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    mend = "Start it, or unset PREFECT_API_URL to use Stretto's own."
    return StrettoError(f"The Prefect server at {shown} does not answer ({cause}). {mend}")


def require_scheduler(address: str, *, needs_local_workers: bool) -> None:
    try:
        _knock(address)
        with Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:  # type: ignore[no-untyped-call]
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


def _knock(address: str) -> None:
    """Dask's client keeps trying a closed port until its timeout, and hangs on exit after an unknown scheme."""
    scheme, _ = parse_address(address)
    get_backend(scheme)
    if scheme in ("tcp", "tls"):
        socket.create_connection(get_address_host_port(address), timeout=_KNOCK_SECONDS).close()


def cpu_slots(address: str) -> int:
    """How many repositories the cluster can work on at once."""
    with suppress(OSError), Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:  # type: ignore[no-untyped-call]
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        slots = sum(int(min(worker["resources"].get("CPU", 0), worker["nthreads"])) for worker in workers)
        return slots or len(workers)
    return 0


def _is_this_machine(host: str) -> bool:
    with suppress(OSError), socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.bind((host, 0))
        return True
    return False
