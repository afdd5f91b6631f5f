"""`run`, `batch` and `serve` on real Prefect servers, Prefect workers and Dask clusters."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import httpx
import pytest
from services import ON_PATH, free_port, line_with, listed, login, running, runs_named, scheduler, wait_for, worker
from support import (
    ROOT,
    STRETTO,
    committed,
    crate,
    outcomes,
    processes_marked,
    python_project,
    report_of,
    sleeping,
    stretto,
    write,
)

pytestmark = pytest.mark.usefixtures("without_lto")
KERNEL = """fn main() {
    let a = vec![1.5_f32; 4096];
    let mut total = 0.0;
    for i in 0..a.len() { total += a[i]; }
    println!("{total}");
}
"""


def runs_of(origin, flow):
    return listed(origin, "flow_runs", flows={"name": {"any_": [flow]}}, sort="START_TIME_ASC")


def subflows_of(origin, run):
    found = listed(origin, "flow_runs", flow_runs={"parent_flow_run_id": {"any_": [run["id"]]}}, sort="START_TIME_ASC")
    names = {flow["id"]: flow["name"] for flow in listed(origin, "flows")}
    return [(names[each["flow_id"]], each["name"].partition(": ")[0], each["state_type"]) for each in found]


def events(origin, name):
    return listed(origin, "events", filter={"event": {"name": [name]}})["events"]


@pytest.mark.slow
def test_a_run_has_a_subflow_for_each_phase_that_is_due(tmp_path, ui):
    project = python_project(tmp_path / "phased {0}", KERNEL, python="print(6144)")
    server = {"PREFECT_API_URL": f"{ui}/api"}
    assert outcomes(report_of("run", project, env=server)) == ["completed"] * 3
    assert outcomes(report_of("run", write(project, {"source/app.py": "("}), env=server, status=1))[0] == "failed"
    first, second = runs_named(ui, "phased _0_", "stretto-run")
    phases = ("stretto-transpile", "stretto-optimize", "stretto-validate")
    assert subflows_of(ui, first) == [(phase, "phased _0_", "COMPLETED") for phase in phases]
    assert (second["state_type"], subflows_of(ui, second)) == ("FAILED", [(phases[0], "phased _0_", "FAILED")])
    artifacts = [
        each for each in listed(ui, "artifacts", sort="CREATED_DESC") if (each["key"] or "").startswith("phased")
    ]
    (chart,) = (each for each in artifacts if each["type"] == "image")
    assert chart["data"].startswith("data:image/svg+xml;base64,")
    assert [(each["state_name"], each["tags"]) for each in (first, second)] == [
        ("Not checked", ["not-checked"]),
        ("Failed", ["failed"]),
    ]
    assert [each["tags"] for each in runs_named(ui, "phased _0_") if each["parent_task_run_id"]] == [[]] * 4
    pages = {each["key"].rpartition("-")[2] for each in artifacts if each["flow_run_id"] == first["id"]}
    assert pages >= {"verdict", "diff", "report"}
    assert artifacts[0]["data"].startswith("### Failed in Phase 2")


def without(folder, name="far"):
    """A prefix for commands that makes them another machine, to which the folder is empty."""
    prefix = [
        "unshare",
        "--mount",
        "--uts",
        "sh",
        "-c",
        f'mount -t tmpfs none "$0" && hostname {name} && exec "$@"',
        folder,
    ]
    return prefix if shutil.which("unshare") and subprocess.run([*prefix, "true"]).returncode == 0 else []


@pytest.mark.slow
def test_a_batch_on_a_cluster_that_shares_no_files_loses_nothing_with_a_worker(tmp_path, ui):
    fleet = tmp_path / "fleet"
    transpiled = python_project(fleet / "b", KERNEL, python="print(6144)")
    folders = [crate(fleet / "a", KERNEL), transpiled, crate(fleet / "c", "fn main() { 1 }")]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://me:kept-secret@127.0.0.1:{closed.getsockname()[1]}/d.git"
        with (
            scheduler() as address,
            worker(address, "cpu", tmp_path / "doomed", without(fleet)) as doomed,
            worker(address, "cpu", tmp_path / "spared", without(fleet)),
            open(tmp_path / "report.json", "w") as stdout,  # noqa: PTH123
        ):
            command = [*STRETTO, "batch", *folders, url, "--scheduler", address, "--json"]
            with subprocess.Popen(command, stdout=stdout, env=os.environ | {"PREFECT_API_URL": f"{ui}/api"}) as child:
                wait_for(lambda: list(tmp_path.glob("doomed/work/*/mirror")))
                doomed.kill()
                assert child.wait(180) == 1
    projects = json.loads((tmp_path / "report.json").read_text())["projects"]
    assert [(each["name"], each["status"]) for each in projects] == list(
        zip("abcd", ["ok", "ok", "failed", "failed"], strict=True)
    )
    assert projects[0]["host"] == ("far" if without(fleet) else socket.gethostname())
    assert "mismatched types" in projects[2]["error"]
    assert len(list(tmp_path.glob("spared/timings/*.sqlite"))) == 1
    assert 'lto = "thin"' in (fleet / "b/rust-output/Cargo.toml").read_text()

    (run,) = runs_named(ui, "a and 3 more")
    states = zip("abcd", ["COMPLETED", "COMPLETED", "FAILED", "FAILED"], strict=True)
    assert sorted(subflows_of(ui, run)) == [("stretto-repository", *each) for each in states]
    stored = [listed(ui, kind) for kind in ("flow_runs", "task_runs", "logs", "artifacts")]
    assert ("d.git" in json.dumps(stored), "kept-secret" in json.dumps(stored)) == (True, False)


@pytest.mark.slow
@pytest.mark.usefixtures("without_lto")
def test_workers_that_take_turns_flag_a_slowdown_once_and_skip_what_is_unchanged(tmp_path, ui, monkeypatch):
    def night(address, source=None):
        if source:
            committed(crate(origin, source))
        (found,) = report_of("batch", f"file://{origin}", "--no-benchmark", "--scheduler", address)["projects"]
        return found["unchanged"], found["against_last"] and found["against_last"]["is_slower"]

    (origin := tmp_path / "origin/in-turns").mkdir(parents=True)
    monkeypatch.setenv("PREFECT_API_URL", f"{ui}/api")
    with (
        scheduler() as east,
        scheduler() as west,
        worker(east, "cpu", tmp_path / "east", without(origin, "east")),
        worker(west, "cpu", tmp_path / "west", without(origin, "west")),
    ):
        assert [night(east, sleeping(22)), night(east)] == [(False, None), (True, None)]
        assert night(west, sleeping(44)) == (False, True)
        assert night(east, sleeping(44) + "#[used] static MARK: u8 = 1;\n") == (False, False)
    assert [run["name"].startswith("in-turns") for run in runs_of(ui, "stretto-repository")].count(True) == 3
    assert not list(tmp_path.glob("*st/last-builds/*"))


def flagged(origin):
    """Other tests' projects are in the same history."""
    return [each["resource"]["prefect.resource.name"] for each in events(origin, "stretto.run.slower")]


@pytest.mark.slow
def test_a_schedule_fires_without_overlap_and_a_slower_run_sets_off_an_automation(tmp_path):
    project, mark = crate(tmp_path / "nightly", sleeping(22)), uuid.uuid4().hex
    flags = ("--interval=4s", "--timezone=europe/berlin", "--port=0", "--no-benchmark")
    with running(*STRETTO, "serve", project, *flags, env={"TEST_MARK": mark}) as child:
        origin = line_with(child, r"http://127\.0\.0\.1:\d+")
        trigger = {"type": "event", "posture": "Reactive", "expect": ["stretto.run.slower"], "threshold": 1}
        automation = {"name": "slower", "trigger": trigger, "actions": [{"type": "do-nothing"}]}
        httpx.post(
            f"{origin}/api/automations/", json=automation, auth=login(origin), trust_env=False
        ).raise_for_status()
        wait_for((project / ".stretto/run.json").exists)
        write(project, {"src/main.rs": sleeping(44)})
        wait_for(lambda: any(Path(os.environ["STRETTO_HOME"], "prefect/concurrency_leases").glob("*-*.json")))
        # Its timings wait for those of any other test on this machine.
        assert wait_for(lambda: flagged(origin).count(str(project)), 480) == 1
        wait_for(lambda: events(origin, "prefect.automation.triggered"))
        (deployment,) = listed(origin, "deployments", deployments={"name": {"like_": "nightly-"}})
        assert deployment["schedules"][0]["schedule"]["timezone"] == "Europe/Berlin"
        runs = [each for each in runs_of(origin, "stretto-run") if each["deployment_id"] == deployment["id"]]
        child.send_signal(signal.SIGINT)
        assert child.wait(30) == 0
    ended = [each for each in runs if each["state_type"] == "COMPLETED"]
    assert ({each["name"].partition(": ")[0] for each in ended}, "FAILED" in {each["state_type"] for each in runs}) == (
        {"nightly"},
        False,
    )
    assert all(one["end_time"] <= other["start_time"] for one, other in pairwise(ended))
    assert any(each["state_type"] == "CANCELLED" for each in runs)
    wait_for(lambda: not processes_marked(mark), 20)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--cron", "every night"], "is no cron expression"),
        (["--interval=1h", "--timezone=Europe/Berlim"], "Did you mean Europe/Berlin?"),
        (["--interval=1h", "https://me:word@host.test/a"], "would store that URL with its credentials"),
    ],
)
def test_a_wrong_schedule_is_refused(tmp_path, flags, said):
    assert said in stretto("serve", crate(tmp_path), *flags, status=2).stderr


def postgres_folder():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


@contextmanager
def postgres():
    tools, port, user = postgres_folder(), free_port(), "nobody" if os.geteuid() == 0 else None  # it refuses root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        quiet = {"user": user, "cwd": folder, "check": True, "stdout": subprocess.DEVNULL}
        subprocess.run(
            [tools / "initdb", "--no-sync", "--username=prefect", "--auth=trust", "-E", "UTF8", "data"], **quiet
        )
        options = f"-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -p {port}"
        subprocess.run([tools / "pg_ctl", "start", "-D", "data", "-l", "log", "-o", options], **quiet)
        try:
            yield f"postgresql+asyncpg://prefect@127.0.0.1:{port}/postgres"
        finally:
            subprocess.run([tools / "pg_ctl", "stop", "-D", "data", "-m", "immediate"], **quiet)


@pytest.mark.long
@pytest.mark.slow
@pytest.mark.skipif(not postgres_folder(), reason="PostgreSQL is not installed")
def test_a_prefect_worker_runs_the_example_deployment_from_a_server_on_postgresql(tmp_path, monkeypatch):
    project = crate(tmp_path / "pooled")
    write(tmp_path, {"pool.toml": '[defaults]\nbenchmark = false\n[[repositories]]\npath = "pooled"\n'})
    infra = shutil.copytree(ROOT / "infra", tmp_path / "infra")
    monkeypatch.setenv("STRETTO_HOME", str(tmp_path / "home"))
    with (
        postgres() as database,
        running(*STRETTO, "ui", "--port=0", env={"PREFECT_SERVER_DATABASE_CONNECTION_URL": database}) as server,
    ):
        origin = line_with(server, r"http://127\.0\.0\.1:\d+")
        environment = ON_PATH | {"PREFECT_API_URL": f"{origin}/api", "STRETTO_FLEET": str(tmp_path / "pool.toml")}
        with running(infra / "prefect-worker.sh", env=environment) as pool_worker:
            line_with(pool_worker, "started!")
            (deployment,) = listed(origin, "deployments")
            assert (deployment["work_pool_name"], deployment["schedules"][0]["schedule"]["cron"]) == (
                "stretto",
                "0 2 * * *",
            )
            httpx.post(
                f"{origin}/api/deployments/{deployment['id']}/create_flow_run",
                json={},
                auth=login(origin),
                trust_env=False,
            )
            (run,) = wait_for(lambda: [each for each in runs_of(origin, "stretto-batch") if each["end_time"]])
            assert (run["name"].partition(": ")[0], run["state_name"]) == ("pool", "Not checked")
            assert subflows_of(origin, run) == [("stretto-repository", "pooled", "COMPLETED")]
    assert not list(tmp_path.glob("home/prefect/*.db"))
    assert 'lto = "thin"' in (project / "Cargo.toml").read_text()
