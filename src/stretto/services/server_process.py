"""The embedded Prefect server's own process. It sends one message once it is ready."""

import asyncio
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

import uvicorn

from stretto.base import collector
from stretto.base.children import request_from
from stretto.services import history
from stretto.services.origins import OwnOriginOnly
from stretto.services.sign_in import SignsOwnerIn

_SHUTDOWN_SECONDS = 10
_SECONDS_BETWEEN_SWEEPS, _SECONDS_BETWEEN_PRUNINGS = 15, 3600


class _Server(uvicorn.Server):
    parent: Connection

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            await asyncio.to_thread(_tend, _end_abandoned_runs)
            _repeat(_end_abandoned_runs, _SECONDS_BETWEEN_SWEEPS)
            _repeat(history.prune, _SECONDS_BETWEEN_PRUNINGS)
        self.parent.send(self.started)

    def let_go(self) -> None:
        # An orderly stop writes the last task runs to the database. A stuck one must still end.
        deadline = threading.Timer(_SHUTDOWN_SECONDS, os._exit, (1,))
        deadline.daemon = True
        deadline.start()
        if self.started:
            _tend(_end_abandoned_runs)
        self.should_exit = True


def _end_abandoned_runs() -> None:
    from stretto.services import abandoned_runs

    abandoned_runs.end_all()


def _tend(chore: Callable[[], object]) -> None:
    """One that fails is no reason to stop a run. It is tried again the next time."""
    try:
        chore()
    except Exception:
        logging.getLogger(__name__).exception("The history was not tidied")


def _repeat(chore: Callable[[], object], seconds: float) -> None:
    def loop() -> None:
        while True:
            time.sleep(seconds)
            _tend(chore)

    threading.Thread(target=loop, daemon=True).start()


def serve(parent: Connection) -> None:
    servers: list[_Server] = []
    with collector.paused(for_imports=True):
        from prefect.server.api.collections import KNOWN_VIEWS
        from prefect.server.api.server import create_app

        from stretto.services import network_disks

        # The UI would have the server fetch these lists from GitHub. With no address it uses the copies that it has.
        KNOWN_VIEWS.update(dict.fromkeys(KNOWN_VIEWS, ""))

        descriptor, has_ui = request_from(parent, lambda: servers[0].let_go() if servers else os._exit(0))
        if network_disks.is_on_network(history.path()):
            network_disks.keep_to_rollback_journal(history.path())
        _tend(history.prune)
        # The ephemeral form has no UI and runs no schedules, which a single run has no use for.
        application = create_app(ephemeral=not has_ui, final=True)
    listener = socket.socket(fileno=descriptor)
    signing = SignsOwnerIn(application, os.environ["PREFECT_SERVER_API_AUTH_STRING"])
    guarded = OwnOriginOnly(signing if has_ui else application, listener.getsockname()[1])
    # With `proxy_headers`, a request could name the owner's connection as its own.
    server = _Server(uvicorn.Config(guarded, log_level="warning", timeout_graceful_shutdown=2, proxy_headers=False))
    server.parent = parent
    servers.append(server)
    asyncio.run(server.serve([listener]))
    os._exit(0)  # unloading Prefect's modules would keep the user waiting for another second
