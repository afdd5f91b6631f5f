"""Whether a batch over TLS, on a scheduler and two workers in network namespaces, survives the loss of a worker.

    python benchmarks/namespaces.py [--size 12] [--loss kill|unplug]

It needs root, `unshare`, `nsenter` and `ip`. It first moves into a network namespace of its own, which has no link to
the machine's network. That has the Prefect server, the flow, and a bridge to a namespace for each of the others.
The workers have their own host names and homes, and cannot see the fleet's folder. One is lost while it works on a
repository: `kill` ends its process, and `unplug` takes its link down, so that nobody is told.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from fleet import WORKER, batch, make_fleet, started, tally

FLOW, SCHEDULER, WORKERS = "10.77.0.1", "10.77.0.2", {"doomed": "10.77.0.11", "spared": "10.77.0.12"}
API, ADDRESS, LOGIN = f"http://{FLOW}:4200/api", f"tls://{SCHEDULER}:8786", ("stretto", os.urandom(12).hex())
NO_DASHBOARD = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@dataclass(frozen=True)
class Host:
    name: str
    enter: list[str]
    """Goes before a command that is to run there."""


def ip(words: str, on: Host | None = None) -> None:
    subprocess.run([*(on.enter if on else []), "ip", *words.split()], check=True)


def new_host(stack: ExitStack, name: str, address: str, hidden: Path) -> Host:
    script = 'hostname "$0" && mount -t tmpfs none "$1" && echo ready && exec sleep infinity'
    holder, _ = stack.enter_context(started(["unshare", "-n", "-m", "-u", "sh", "-c", script, name, hidden], "ready"))
    host = Host(name, ["nsenter", "-t", str(holder.pid), "-n", "-m", "-u"])
    ip(f"link add {name} up master switch type veth peer name cable netns {holder.pid}")
    for words in ("link set lo up", f"address add {address}/24 dev cable", "link set cable up"):
        ip(words, host)
    return host


def start_prefect(stack: ExitStack, scratch: Path) -> None:
    os.environ |= {"PREFECT_HOME": str(scratch / "prefect"), "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
    os.environ |= dict.fromkeys(("PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING"), ":".join(LOGIN))
    os.environ |= {"PREFECT_API_URL": API, "DO_NOT_TRACK": "1"}
    server, _ = stack.enter_context(started(["prefect", "server", "start", "--host", FLOW, "--no-ui"], "API"))
    while server.poll() is None:
        with suppress(httpx.TransportError):
            httpx.get(f"{API}/health")
            return
        time.sleep(1)
    sys.exit("The Prefect server did not start.")


def states_of(kind: str) -> Counter[str]:
    found = httpx.post(f"{API}/{kind}/filter", json={}, auth=LOGIN, timeout=60).raise_for_status().json()
    return Counter(each["state_name"] for each in found)


def require_tls(folder: Path) -> None:
    """The same batch without the certificate must be refused."""
    plain = {name: value for name, value in os.environ.items() if not name.startswith("DASK_DISTRIBUTED")}
    command = ["stretto", "batch", "--from", folder / "fleet.txt", "--scheduler", ADDRESS.replace("tls:", "tcp:")]
    done = subprocess.run(command, env=plain, capture_output=True, text=True)
    if "If it uses TLS" not in done.stderr:
        sys.exit(f"A batch without the certificate was not refused: {done.stderr}")


def lose_a_worker(scratch: Path, size: int, loss: str) -> None:
    folder, lost_at = scratch / "fleet", []
    causes = make_fleet(folder, size)

    def lose_it_at_work() -> None:
        is_due = not lost_at and len(list(folder.glob("out/*.run.html"))) >= size // 3
        if is_due and list(scratch.glob("doomed/work/*/mirror")):
            lost_at.append(time.monotonic())
            workers["doomed"].kill() if loss == "kill" else ip("link set doomed down")

    with ExitStack() as stack:
        for words in ("link set lo up", "link add switch up type bridge", f"address add {FLOW}/24 dev switch"):
            ip(words)
        start_prefect(stack, scratch)
        command = [*new_host(stack, "scheduler", SCHEDULER, folder).enter, "dask", "scheduler", "--host", SCHEDULER]
        stack.enter_context(started([*command, *NO_DASHBOARD], ADDRESS))
        workers = {}
        for name, address in WORKERS.items():
            command = [*new_host(stack, name, address, folder).enter, "env", f"STRETTO_HOME={scratch / name}"]
            command += [WORKER, "cpu", ADDRESS, "--host", address, "--no-nanny"]
            workers[name], _ = stack.enter_context(started(command, "Registered to"))
        require_tls(folder)
        measured = batch(folder, "--scheduler", ADDRESS, meanwhile=lose_it_at_work)
        if not lost_at:
            sys.exit("The batch ended before the worker could be lost.")
        seconds_after = time.monotonic() - lost_at[0]
        time.sleep(10)  # the server records tasks in the background
        runs, tasks = states_of("flow_runs"), states_of("task_runs")
        workers["doomed"].kill()
    hosts = Counter(each["host"] for each in measured.projects)
    print(f"Results and failures: {tally(measured, size, causes)}, of which {len(causes)} planted.")
    print(f"It took {measured.seconds:.0f} s, {seconds_after:.0f} s of them after the loss.")
    print(f"By worker: {json.dumps(hosts)}. Flow runs: {json.dumps(runs)}. Tasks: {json.dumps(tasks)}.")
    if hosts.keys() != WORKERS.keys() or {"Pending", "Running"} & {*runs, *tasks}:
        sys.exit("Each worker should have done some, and nothing should be left running.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=12)
    parser.add_argument("--loss", choices=["kill", "unplug"], default="kill")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside is not None:
        if any(each.family == socket.AF_INET for own in psutil.net_if_addrs().values() for each in own):
            sys.exit("This is not a new network namespace.")
        lose_a_worker(options.inside, options.size, options.loss)
        return
    kept = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with tempfile.TemporaryDirectory() as scratch:
        kept |= {"PATH": f"{Path(sys.executable).parent}:{kept['PATH']}", "STRETTO_HOME": f"{scratch}/home"}
        command = ["unshare", "--net", WORKER.with_name("with-tls.sh"), f"{scratch}/tls", sys.executable, *sys.argv]
        sys.exit(subprocess.run([*command, "--inside", scratch], env=kept).returncode)


if __name__ == "__main__":
    main()
