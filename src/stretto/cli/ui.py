"""`stretto ui`."""

from argparse import Namespace
from contextlib import suppress

from stretto.cli import terminal
from stretto.engine.errors import StrettoError
from stretto.flows.connections import configured_api_url
from stretto.flows.server import embedded_server


def run(arguments: Namespace) -> None:
    console = terminal.console()
    with suppress(KeyboardInterrupt), embedded_server(arguments.port, ui=True) as server:
        if configured_api_url() is not None:
            terminal.show_warnings(
                ["Runs made with PREFECT_API_URL set are in that server's own UI, not in this one."], True
            )
        server.serve()
        server.wait_until_ready()
        console.print(f"The Prefect UI is at {server.origin} until you press Ctrl-C.")
        raise StrettoError(f"The Prefect server stopped with status {server.process.wait()}.")
