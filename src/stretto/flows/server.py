"""Starts a Prefect server on loopback, on the history that Stretto keeps."""

import json
import os
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from filelock import FileLock

from stretto.engine import cancellation, children, stopping
from stretto.engine.errors import StrettoError
from stretto.engine.folders import cache_folder, data_folder

_START_SECONDS = 180
_STOP_SECONDS = 10


@dataclass
class EmbeddedServer:
    origin: str
    process: "subprocess.Popen[bytes]"
    _errors: IO[bytes]
    _starting: FileLock
    _request: bytes
    is_serving: bool = False

    @property
    def api_url(self) -> str:
        return f"{self.origin}/api"

    def serve(self) -> None:
        # Two servers that start together would both migrate the database.
        self._starting.acquire()
        children.send_line(self.process, self._request)

    def wait_until_ready(self) -> None:
        self.is_serving = any(line == b"ready" for line in children.lines_of(self.process, _START_SECONDS))
        self._starting.release()
        if not self.is_serving:
            self._errors.seek(0)
            lines = [line for line in self._errors.read().decode(errors="replace").splitlines() if "Error" in line]
            raise StrettoError(
                f"The Prefect server did not start ({lines[-1].strip() if lines else 'it gave no reason'}). If its "
                f"history is damaged, move {data_folder('prefect')} away. `--direct` runs without a server."
            )

    @contextmanager
    def relied_on(self) -> Iterator[None]:
        """Nothing would start it again, so the run stops if it dies."""
        is_over = threading.Event()

        def watch() -> None:
            while not is_over.wait(cancellation.POLL_SECONDS):
                if (status := self.process.poll()) is not None:
                    mend = "Run again, or use `--direct`, which needs no server."
                    stopping.stop_because(f"The Prefect server ended with status {status} during the run. {mend}")
                    return

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()


@contextmanager
def embedded_server(port: int = 0, *, ui: bool = False) -> Iterator[EmbeddedServer]:
    """Gives the server at once, as a process that is loading Prefect and will wait for `serve`."""
    try:
        # Bound here and handed over, so that nothing can take the port in between.
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise StrettoError(
            f"Cannot listen on 127.0.0.1:{port}: {os.strerror(error.errno or 0)}. Choose another `--port`."
        ) from error
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    home = data_folder("prefect")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_LOGGING_")}
    environment = inherited | {
        "PREFECT_HOME": str(home),
        # A run's slot is in the database. With its lease in memory, a crash would keep it taken for ever.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
        "PREFECT_API_URL": f"{origin}/api",
        "PREFECT_SERVER_UI_API_URL": f"{origin}/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(cache_folder("ui")),
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"{origin},{origin.replace('127.0.0.1', 'localhost')}",
    }
    module, descriptor = "stretto.flows.server_process", listener.fileno()
    request, starting = json.dumps({"socket": descriptor, "ui": ui}).encode(), FileLock(home / "start.lock")
    with (
        listener,
        tempfile.TemporaryFile() as errors,
        children.python_child(module, environment, errors, _STOP_SECONDS, (descriptor,)) as process,
    ):
        listener.close()
        server = EmbeddedServer(origin, process, errors, starting, request)
        try:
            yield server
        finally:
            if not server.is_serving:  # it has nothing to save, and a migration is a transaction
                process.kill()
            starting.release()
