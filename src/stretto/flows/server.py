"""Starts a Prefect server on loopback, on the history that Stretto keeps."""

import json
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from filelock import FileLock

from stretto.engine import children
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

    @property
    def api_url(self) -> str:
        return f"{self.origin}/api"

    def wait_until_ready(self) -> None:
        is_ready = any(line == b"ready\n" for line in children.lines_of(self.process, _START_SECONDS))
        self._starting.release()
        if not is_ready:
            self._errors.seek(0)
            lines = [line for line in self._errors.read().decode(errors="replace").splitlines() if "Error" in line]
            raise StrettoError(
                f"The Prefect server did not start ({lines[-1].strip() if lines else 'it gave no reason'}). If its "
                f"history is damaged, move {data_folder('prefect')} away. `--direct` runs without a server."
            )


@contextmanager
def embedded_server(port: int = 0, *, ui: bool = False) -> Iterator[EmbeddedServer]:
    """Gives the server at once, so that the caller can get on with other things while it starts."""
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
        "PREFECT_API_URL": f"{origin}/api",
        "PREFECT_SERVER_UI_API_URL": f"{origin}/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(cache_folder("ui")),
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"{origin},{origin.replace('127.0.0.1', 'localhost')}",
    }
    # Two servers that start together would both migrate the database.
    with listener, tempfile.TemporaryFile() as errors, FileLock(home / "start.lock") as starting:
        module = "stretto.flows.server_process"
        with children.python_child(module, environment, errors, _STOP_SECONDS, (listener.fileno(),)) as process:
            children.send_line(process, json.dumps({"socket": listener.fileno(), "ui": ui}).encode())
            listener.close()
            yield EmbeddedServer(origin, process, errors, starting)
