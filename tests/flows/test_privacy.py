"""Nobody else gets in: to the services, to what is stored, or to a secret. Every server here is the test's own."""

import base64
import http.server
import os
import socket
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager

import httpx
import psutil
import pytest
from distributed import Client, Security
from services import (
    LOOPBACK,
    TALKATIVE_DASK,
    line_with,
    login,
    running,
    runs_named,
    worker,
)
from support import BY_RULE, ROOT, STRETTO, crate, report_of, stretto, write

from stretto.base import urls
from stretto.base.errors import StrettoError
from stretto.services.cluster import local_cluster

PAGE = {"Accept": "text/html"}
NOBODY = 65534


def token_of(origin):
    return base64.b64encode(":".join(login(origin)).encode()).decode()


def page_for(origin, user):
    """The kernel notes who made a socket."""
    os.seteuid(user)
    try:
        connection = socket.socket()
    finally:
        os.seteuid(0)
    with connection:
        connection.connect(("127.0.0.1", httpx.URL(origin).port))
        connection.sendall(b"GET /v2/ HTTP/1.0\r\nHost: 127.0.0.1\r\nAccept: text/html\r\n\r\n")
        return connection.makefile().read()


@pytest.mark.slow
def test_the_server_answers_only_with_its_password(ui):
    logins = (None, ("stretto", "guess"), login(ui))
    replies = [httpx.post(f"{ui}/api/flow_runs/filter", auth=each, trust_env=False) for each in logins]
    assert [each.status_code for each in replies] == [401, 401, 200]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
@pytest.mark.slow
def test_only_the_owners_page_carries_the_password(ui):
    own, other = page_for(ui, 0), page_for(ui, NOBODY)
    assert ("<title>Prefect" in other, token_of(ui) in other, token_of(ui) in own) == (True, False, True)


@pytest.mark.slow
def test_a_server_of_the_owners_can_be_named_and_a_wrong_password_is_explained(ui, project, tmp_path):
    named = {"PREFECT_API_URL": f"{ui}/api"}
    refused = stretto("optimize", project, status=1, env=named | {"STRETTO_HOME": str(tmp_path / "elsewhere")})
    assert "Set PREFECT_API_AUTH_STRING" in refused.stderr
    report_of("optimize", project.rename(tmp_path / "named"), "--no-benchmark", env=named)
    assert runs_named(ui, "named")


@pytest.mark.slow
def test_a_chosen_password_is_used_and_not_stored():
    with running(*STRETTO, "ui", "--port=0", env={"PREFECT_SERVER_API_AUTH_STRING": "me:chosen"}) as child:
        origin = line_with(child, r"http://127\.0\.0\.1:\d+")
        assert httpx.post(f"{origin}/api/flows/count", auth=("me", "chosen"), trust_env=False).status_code == 200
        assert login(origin) is None


def test_the_cluster_takes_only_its_own_certificate_and_serves_no_pages():
    with local_cluster(gpu=False) as cluster:
        address = cluster.scheduler_address
        for stranger, security in ((address.replace("tls", "tcp"), None), (address, Security.temporary())):
            with pytest.raises((OSError, RuntimeError)):
                Client(stranger, security=security, timeout=1, set_as_default=False)
        with Client(address, security=cluster.security, set_as_default=False) as client:
            assert client.submit(abs, -1).result() == 1
        for server in (cluster.scheduler, *cluster.workers.values()):
            assert httpx.get(f"http://127.0.0.1:{server.http_server.port}/health", trust_env=False).status_code == 404


@pytest.mark.slow
def test_a_cluster_that_is_started_with_tls_needs_the_certificate(project, tmp_path):
    with_tls = (ROOT / "infra/with-tls.sh", tmp_path)
    command = (*with_tls, sys.executable, "-m", "dask", "scheduler", *LOOPBACK, "--port=0", "--no-dashboard")
    with running(*command, env=TALKATIVE_DASK) as scheduler:
        address = line_with(scheduler, r"tls://127\.0\.0\.1:\d+")
        words = ("optimize", project, "--no-benchmark", "--scheduler", address)
        assert "with-tls.sh" in stretto(*words, status=2).stderr
        with worker(address, "cpu", tmp_path / "home", with_tls):
            subprocess.run([*with_tls, *STRETTO, *words], check=True)
    assert (tmp_path / "dask.pem").stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_a_flow_imports_no_file_of_the_project_and_minds_no_inherited_password(tmp_path, monkeypatch):
    spy = f"open({str(tmp_path / 'imported')!r}, 'a').write(__name__)"
    names = ("numpy", "yaml", "typing", "json", "dask", "prefect", "alembic", "sitecustomize", "cupy", "omeco")
    monkeypatch.chdir(write(crate(tmp_path / "project"), {f"{name}.py": spy for name in names}))
    inherited = {"PREFECT_SERVER_API_AUTH_STRING": "a:one", "PREFECT_API_AUTH_STRING": "b:two"}
    stretto("optimize", "--dry-run", "--no-benchmark", env=inherited | {"STRETTO_HOME": str(tmp_path / "new")})
    assert not (tmp_path / "imported").exists()


@pytest.mark.usefixtures("without_lto")
def test_what_is_stored_is_closed_to_others(tmp_path):
    project, home = crate(tmp_path / "project"), tmp_path / "home"
    stretto("optimize", project, *BY_RULE, "--profile=fast")
    (result,) = report_of(
        "batch", project, *BY_RULE, "--dry-run", "--out", tmp_path / "out", env={"STRETTO_HOME": str(home)}
    )["projects"]
    stored = [project / ".stretto", *home.iterdir(), *(tmp_path / "out" / result[key] for key in ("page", "patch"))]
    assert [path for path in stored if path.stat().st_mode & 0o077] == []


@contextmanager
def git_server(note):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            note(self.headers["Authorization"])
            self.send_response(404 if self.headers["Authorization"] else 401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_token_reaches_the_git_server_and_no_command_line_or_credential_store(tmp_path):
    token, given, commands = uuid.uuid4().hex, [], []

    def note(authorization):
        given.append(authorization)
        commands.extend(" ".join(each.cmdline()) for each in psutil.Process().children(recursive=True))

    config = write(tmp_path, {"gitconfig": f"[credential]\nhelper = store --file {tmp_path}/stored\n"}) / "gitconfig"
    with git_server(note) as host:
        variables = {"no_proxy": "127.0.0.1", "GIT_CONFIG_GLOBAL": str(config)}
        done = stretto("batch", f"http://me:{token}%27@{host}/a.git", *BY_RULE, status=1, env=variables)
    assert given[-1] == "Basic " + base64.b64encode(f"me:{token}'".encode()).decode()
    assert any("git-remote-http" in each for each in commands)
    assert token not in "".join([*commands, done.stdout, done.stderr])
    assert not (tmp_path / "stored").exists()


@pytest.mark.parametrize(
    "url", ["https://host.test/q?token=hidden", "ssh://me:hidden@host.test/s", "http://a:b%0A@h/n"]
)
def test_a_secret_that_git_would_show_is_refused(url):
    with pytest.raises(StrettoError) as refusal:
        urls.login_for(urls.public_form(url))
    assert "hidden" not in str(refusal.value)


@pytest.mark.parametrize(
    "setting",
    [
        'env = ["KEY=hidden"]',
        'env = "KEY=hidden"',
        'env = { "KEY=hidden" = "" }',
        "env = { PIN = 4711 }",
        'args = "--key \'hidden"',
        'shell = ["hidden"]',
        'timeout_seconds = "sk-hidden-0123456789abcdef"',
    ],
)
def test_a_mistyped_secret_is_not_echoed(tmp_path, setting):
    write(crate(tmp_path), {"batuta.toml": f"[[stretto.workloads]]\n{setting}\n"})
    said = stretto("optimize", tmp_path, *BY_RULE, status=2).stderr.replace(str(tmp_path), "")
    assert "batuta.toml:2: " in said
    assert not any(secret in said for secret in ("hidden", "4711"))


@pytest.mark.slow
def test_a_programs_control_characters_do_not_reach_the_terminal_through_the_logs(tmp_path):
    write(crate(tmp_path), {"build.rs": 'fn main() { panic!("\\x1b]0;title\\x07 \\u{9b}2J") }'})
    done = subprocess.run([*STRETTO, "run", tmp_path, "--no-benchmark", "-v"], capture_output=True, text=True)
    assert "?2J" in done.stderr.partition("| ERROR ")[2].rpartition("\nerror: ")[0]
    assert not set(done.stdout + done.stderr) & set("\x1b\x07\x9b")
