"""Starts a Prefect server on loopback, on the history that Stretto keeps."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from filelock import FileLock

from stretto.base import children, stopping
from stretto.base.children import Child
from stretto.base.errors import StrettoError
from stretto.base.folders import cache_folder, data_folder
from stretto.services import history, passwords

_MODULE = "stretto.services.server_process"
_START_SECONDS = 180
_STOP_SECONDS = 10


@dataclass
class EmbeddedServer:
    port: int
    password: str
    child: Child
    _starting: FileLock
    _request: tuple[int, bool]
    is_serving: bool = False

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def api_url(self) -> str:
        return f"{self.origin}/api"

    def directions(self) -> list[str]:
        file = passwords.file_for(self.port)
        stored = [f"Your own browser is signed in. Prefect's other clients need the password in {file}"]
        return [f"The Prefect UI is at {self.origin} until you press Ctrl-C.", *(stored if file.exists() else [])]

    def serve(self) -> None:
        # Two servers that start together would both migrate the database.
        self._starting.acquire()
        self.child.send(self._request)

    def wait_until_ready(self) -> None:
        self.is_serving = any(self.child.messages(_START_SECONDS))
        self._starting.release()
        if not self.is_serving:
            lines = [line for line in self.child.printed() if "Error" in line]
            raise StrettoError(
                f"The Prefect server did not start ({lines[-1].strip() if lines else 'it gave no reason'}). If its "
                f"history is damaged, move {data_folder('prefect')} away. `--direct` runs without a server."
            )

    @contextmanager
    def relied_on(self) -> Iterator[None]:
        """Nothing would start it again, so the run stops if it dies."""
        is_over = threading.Event()

        def watch() -> None:
            status, mend = self.child.process.wait(), "Run again, or use `--direct`, which needs no server."
            if not is_over.is_set():
                stopping.stop_because(f"The Prefect server ended with status {status} during the run. {mend}")

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()


@contextmanager
def embedded_server(port: int = 0, *, ui: bool = False) -> Iterator[EmbeddedServer]:
    """Gives the server at once, as a process that is loading Prefect and will wait for `serve`."""
    history.limits()  # a wrong one is refused here, where the user hears of it
    try:
        # Bound here and handed over, so that nothing can take the port in between.
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise StrettoError(
            f"Cannot listen on 127.0.0.1:{port}: {os.strerror(error.errno or 0)}. Choose another `--port`."
        ) from error
    port, descriptor = listener.getsockname()[1], listener.fileno()
    starting = FileLock(data_folder("prefect") / "start.lock")
    with (
        listener,
        passwords.for_server(port, is_lasting=ui) as password,
        children.started(_MODULE, _environment(port, password), _STOP_SECONDS, descriptor) as child,
    ):
        listener.close()
        server = EmbeddedServer(port, password, child, starting, (descriptor, ui))
        try:
            yield server
        finally:
            if not server.is_serving:  # it has nothing to save, and a migration is a transaction
                child.process.kill()
            starting.release()


def _environment(port: int, password: str) -> dict[str, str]:
    origin = f"http://127.0.0.1:{port}"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_LOGGING_")}
    return inherited | {
        "PREFECT_HOME": str(data_folder("prefect")),
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_API_AUTH_STRING": password,
        # A run's slot is in the database. With its lease in memory, a crash would keep it taken for ever.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
        "PREFECT_API_URL": f"{origin}/api",
        "PREFECT_SERVER_UI_API_URL": f"{origin}/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(cache_folder("ui")),
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"{origin},{origin.replace('127.0.0.1', 'localhost')}",
    }
