"""The embedded Prefect server's own process. It prints one line once it is ready."""

import asyncio
import json
import os
import socket
import sys
import threading

import uvicorn

from stretto.engine import collector
from stretto.engine.children import when_parent_lets_go
from stretto.flows.origins import OwnOriginOnly

_SHUTDOWN_SECONDS = 10


class _Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            print("ready", flush=True)
            os.dup2(2, 1)  # nobody reads the pipe from here on

    def let_go(self) -> None:
        # An orderly stop writes the last task runs to the database. A stuck one must still end.
        self.should_exit = True
        deadline = threading.Timer(_SHUTDOWN_SECONDS, os._exit, (1,))
        deadline.daemon = True
        deadline.start()


def main() -> None:
    with collector.paused_for_imports():
        from prefect.server.api.collections import KNOWN_VIEWS
        from prefect.server.api.server import create_app

        # The UI would have the server fetch these lists from GitHub. With no address it uses the copies that it has.
        KNOWN_VIEWS.update(dict.fromkeys(KNOWN_VIEWS, ""))

        if not (line := sys.stdin.readline()):
            return
        request = json.loads(line)
        # The ephemeral form has no UI and runs no schedules, which a single run has no use for.
        application = create_app(ephemeral=not request["ui"], final=True)
    listener = socket.socket(fileno=request["socket"])
    guarded = OwnOriginOnly(application, listener.getsockname()[1])
    server = _Server(uvicorn.Config(guarded, log_level="warning", timeout_graceful_shutdown=2))
    when_parent_lets_go(server.let_go)
    asyncio.run(server.serve([listener]))
    os._exit(0)  # unloading Prefect's modules would keep the user waiting for another second


if __name__ == "__main__":
    main()
