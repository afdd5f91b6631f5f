"""Real servers, clusters and a browser, for the tests of the flows."""

import html
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from support import ROOT

from stretto.services import passwords

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
ON_PATH = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
TALKATIVE_DASK = {"DO_NOT_TRACK": "1", "DASK_LOGGING__DISTRIBUTED": "info"}
needs_browser = pytest.mark.skipif(not shutil.which("chromium"), reason="there is no `chromium` on PATH")


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


@contextmanager
def running(*command, env=None, cwd=None):
    words, environment = list(map(str, command)), os.environ | (env or {})
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment, cwd=cwd
    ) as child:
        try:
            yield child
        finally:
            child.terminate()
            try:
                child.wait(20)
            finally:
                child.kill()


def line_with(child, pattern):
    for line in child.stdout:
        if match := re.search(pattern, line):
            return match[0]
    pytest.fail(f"the process ended before it printed {pattern}")


def login(origin):
    """For httpx. None unless the server is Stretto's own."""
    stored = passwords.stored_for(f"{origin}/api")
    return tuple(stored.split(":")) if stored else None


def listed(origin, kind, **filters):
    reply = httpx.post(f"{origin}/api/{kind}/filter", json=filters, auth=login(origin), trust_env=False)
    return reply.raise_for_status().json()


def runs_named(origin, name, flow=None):
    """The oldest first. A run that has ended has its result after its name."""
    flows = {"flows": {"name": {"any_": [flow]}}} if flow else {}
    found = listed(origin, "flow_runs", flow_runs={"name": {"like_": name}}, sort="START_TIME_ASC", **flows)
    return [each for each in found if each["name"].partition(": ")[0] == name]


def history(origin, name):
    """The state of the project's flow run, its tasks' states by name, and its artifacts."""
    (run,) = runs_named(origin, name)
    this_run = {"flow_runs": {"id": {"any_": [run["id"]]}}}
    tasks = [
        (re.sub(r"(?<=^scan)-\w+|-([cg]pu|\d+)$", "", task["name"]), task["state_type"])
        for task in listed(origin, "task_runs", **this_run)
    ]
    return run["state_type"], sorted(tasks), listed(origin, "artifacts", **this_run)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def scheduler():
    command = (sys.executable, "-m", "dask", "scheduler", *LOOPBACK, "--port", "0", "--no-dashboard")
    with running(*command, env=TALKATIVE_DASK) as child:
        yield line_with(child, r"tcp://127\.0\.0\.1:\d+")


@contextmanager
def worker(address, kind, home, wrapper=()):
    environment = TALKATIVE_DASK | ON_PATH | {"STRETTO_HOME": str(home)}
    with running(*wrapper, ROOT / "infra/worker.sh", kind, address, "--no-nanny", env=environment) as child:
        line_with(child, "Registered to")
        yield child


@contextmanager
def cluster(folder, kind):
    """A scheduler and a worker, started apart from Stretto, with their own home."""
    with scheduler() as address, worker(address, kind, folder / "worker-home") as child:
        yield address, child


def browsed(url, profile):
    """The document as a browser has built it."""
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
    command = ["chromium", "--headless", "--disable-gpu", *quiet, f"--user-data-dir={profile}"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--virtual-time-budget=20000", "--dump-dom"]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    return subprocess.run([*command, url], capture_output=True, text=True, timeout=120, check=True).stdout


def texts_of(tag, document):
    found = re.findall(rf"<{tag}\b.*?</{tag}>", document, re.S)
    return [html.unescape(re.sub(r"<[^>]*>", "", each)).strip() for each in found]
