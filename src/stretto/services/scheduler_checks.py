"""Finds out, before any work is sent, why a user's Dask cluster would not do it.

Dask's own errors come late and name no cause: most faults of TLS end as a timeout, and a wrong version as a pickle
that cannot be read.
"""

import socket
import ssl
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from distributed import Client, Security
from distributed.comm.addressing import get_address_host_port, parse_address
from distributed.comm.registry import get_backend

from stretto.base import installation
from stretto.base.errors import StrettoError, UsageError

_KNOCK_SECONDS = 3
_USE_SCRIPT = "Run Stretto under `infra/with-tls.sh FOLDER`, with the scheduler's dask.pem in that folder."
_PACKAGES = {"stretto": "Stretto", "prefect": "Prefect", "prefect_dask": "prefect-dask"}


def knock(address: str) -> None:
    """Dask's client keeps trying a closed port until its timeout, and hangs on exit after an unknown scheme."""
    try:
        scheme, _ = parse_address(address)
        get_backend(scheme)
        place = get_address_host_port(address) if scheme in ("tcp", "tls") else None
    except (ValueError, TypeError) as error:
        raise UsageError(f"`--scheduler {address}` is not an address. Write it as tcp://HOST:PORT.") from error
    context = _tls_context(address, scheme)
    if place is not None:
        with socket.create_connection(place, timeout=_KNOCK_SECONDS) as connection:
            if context is not None:
                _shake_hands(context, connection, address)


def no_answer(address: str) -> StrettoError:
    """Once `knock` has found that something listens. A scheduler that expects TLS just hangs up on plain TCP."""
    scheme, place = parse_address(address)
    mend = f"If it uses TLS, write tls://{place}. {_USE_SCRIPT}" if scheme == "tcp" else "Look at its log."
    return StrettoError(f"Something listens at {address}, but does not answer as a Dask scheduler. {mend}")


def _tls_context(address: str, scheme: str) -> ssl.SSLContext | None:
    try:
        security = Security()  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise UsageError(f"Dask's configuration is wrong: {error}.") from error
    if scheme == "tcp" and security.require_encryption:
        place = parse_address(address)[1]
        raise UsageError(
            f"Dask's configuration requires TLS, and `--scheduler {address}` has none. Write tls://{place}."
        )
    own = security.get_tls_config_for_role("client")  # type: ignore[no-untyped-call]
    files = {"ca-file": own["ca_file"], "client.cert": own["cert"], "client.key": own["key"]}
    if scheme == "tls" and (unset := [name for name in ("ca-file", "client.cert") if not files[name]]):
        problem = f"needs a certificate, and Dask's configuration has no distributed.comm.tls.{unset[0]}"
        raise UsageError(f"`--scheduler {address}` {problem}. {_USE_SCRIPT}")
    if not (files["ca-file"] and files["client.cert"]):
        return None
    # Dask loads them for a plain connection too.
    texts = {name: _pem(name, str(value)) for name, value in files.items() if value}
    if "ENCRYPTED" in (key := texts.get("client.key", texts["client.cert"])) or "PRIVATE KEY" not in key:
        mend = "Name a file that has one, with no passphrase, in distributed.comm.tls.client.key."
        raise UsageError(f"Dask's configuration has no private key that it can use for the client. {mend}")
    try:
        context: ssl.SSLContext = security.get_connection_args("client")["ssl_context"]  # type: ignore[no-untyped-call]
    except ssl.SSLError as error:
        mend = "Check that the files in distributed.comm.tls are PEM, and that the client's key is its certificate's."
        raise UsageError(f"Dask's TLS settings cannot be used ({_reason(error)}). {mend}") from error
    return context if scheme == "tls" else None


def _pem(setting: str, value: str) -> str:
    """Dask takes a value of several lines for the content itself."""
    try:
        return value if "\n" in value else Path(value).read_text(errors="replace")
    except OSError as error:
        mend = f"Mend distributed.comm.tls.{setting} in Dask's configuration."
        raise UsageError(f"{value}: cannot be read: {error.strerror}. {mend}") from error


def _shake_hands(context: ssl.SSLContext, connection: socket.socket, address: str) -> None:
    scheduler, mend = f"The Dask scheduler at {address}", "Give every machine the same dask.pem."
    try:
        secured = context.wrap_socket(connection)
    except ssl.SSLCertVerificationError as error:
        problem = f"has a certificate that distributed.comm.tls.ca-file does not vouch for ({error.verify_message})"
        raise StrettoError(f"{scheduler} {problem}. {mend}") from error
    except (ssl.SSLError, ConnectionError) as error:
        mend = f"Start it under infra/with-tls.sh. If it has no TLS, write tcp://{parse_address(address)[1]}."
        raise StrettoError(f"{scheduler} does not agree to TLS ({_reason(error)}). {mend}") from error
    with secured:
        try:
            is_welcome = bool(secured.recv(1))  # it speaks first, and in TLS 1.3 has only now seen our certificate
        except (ssl.SSLError, ConnectionError):
            is_welcome = False
    if not is_welcome:
        raise StrettoError(f"{scheduler} refuses the certificate in distributed.comm.tls.client.cert. {mend}")


def _reason(error: OSError) -> str:
    return str(getattr(error, "reason", None) or error.strerror).lower().replace("_", " ")


def require_same_software(client: Client, address: str) -> None:
    """The scheduler runs no task, but it unpickles each and pickles it again."""
    if (found := next(_differences(client, f"The Dask scheduler at {address}"), None)) is not None:
        raise StrettoError(f"{found}. Install the same Stretto for the scheduler and each worker, and restart them.")


def _differences(client: Any, scheduler: str) -> Iterator[str]:
    """Versions come first, since asking for them sends no code of ours."""
    versions = client.get_versions(packages=list(_PACKAGES))
    ours = versions["client"]["packages"]
    for who, theirs in _by_name(scheduler, versions["scheduler"], versions["workers"]).items():
        for package, name in (_PACKAGES | {"python": "Python"}).items():
            if (version := theirs["packages"].get(package)) is None:
                yield f"{who} does not have {name} installed"
            elif _as_far_as_it_matters(package, version) != _as_far_as_it_matters(package, ours[package]):
                yield f"{who} has {name} {version}, and this is {ours[package]}"
    try:
        own = client.run_on_scheduler(installation.identity)
    except ImportError as error:
        own = error
    for who, identity in _by_name(scheduler, own, client.run(installation.identity, on_error="return")).items():
        if identity != installation.identity() and not isinstance(identity, OSError):  # that one has just left
            named = f"Stretto {identity}" if isinstance(identity, str) else "an earlier Stretto"
            yield f"{who} has {named}, and this is {installation.identity()}"


def _by_name(scheduler: str, its_answer: Any, workers: dict[str, Any]) -> dict[str, Any]:
    return {scheduler: its_answer} | {f"The Dask worker at {address}": each for address, each in workers.items()}


def _as_far_as_it_matters(package: str, version: str) -> list[str]:
    return version.split(".")[: None if package == "stretto" else 2]
