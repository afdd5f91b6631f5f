"""The flow, on real Prefect servers and Dask clusters."""

import json
import os
import re
import select
import shutil
import signal
import socket
import sqlite3
import subprocess
import uuid
from contextlib import ExitStack, closing
from itertools import pairwise

import httpx
import pytest
from services import (
    cluster,
    history,
    line_with,
    listed,
    login,
    running,
    runs_named,
    wait_for,
)
from support import (
    COUNTING,
    FAST_PACKAGE,
    FIXTURES,
    STRETTO,
    UNOPTIMIZED_PACKAGE,
    crate,
    phases,
    processes_marked,
    report_of,
    sleeping,
    sources_of,
    stretto,
    why_no_gpu,
    write,
)
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from stretto.base.capacity import usable_cores
from stretto.base.timing_lock import alone_on_host
from stretto.services import folder_settings
from stretto.services import history as stored_runs
from stretto.services.cluster import local_cluster


def phase(project):
    path = project / ".batuta-state.json"
    return json.loads(path.read_text())["phases"]["Optimization"]["status"] if path.exists() else None


@pytest.mark.slow
def test_own_services_keep_the_history_and_leave_nothing_running(project, request):
    project, mark = project.rename(project.with_name("été {x} <1>")), uuid.uuid4().hex
    report = report_of("optimize", project, env={"TEST_MARK": mark})
    assert processes_marked(mark) == []
    assert (report["warnings"], phase(project)) == ([], "Completed")
    assert {cost["expert"] for cost in report["targets"][0]["timings"]} - {"threads"} == {"scalar", "simd", "numpy"}
    direct = report_of("optimize", project, "--direct")
    recalled = {"measured": 0, "recalled": sum(report["benchmarks"].values())}
    report["lock_wait"] = direct["lock_wait"]  # other tests may have been timing
    assert direct == report | {"profile": report["profile"] | {"diff": ""}, "patch": "", "benchmarks": recalled}

    origin = request.getfixturevalue("ui")
    state, tasks, artifacts = history(origin, "été _x_ _1_")
    stages = [
        "apply-changes",
        "benchmark",
        "emit-artifacts",
        "find-targets",
        "measure-backends",
        "read-project",
        "route",
        "scan",
    ]
    assert any("On the worker at" in log["message"] for log in listed(origin, "logs"))
    assert (state, tasks) == ("COMPLETED", [(stage, "COMPLETED") for stage in stages])
    assert sorted(each["key"].rsplit("-")[-1] for each in artifacts) == [
        "contractions",
        "diff",
        "f64",
        "f64",
        "handoff",
        "report",
        "targets",
        "verdict",
    ]


def test_the_ui_is_served_to_its_own_origin_only(ui):
    assert "<title>Prefect" in httpx.get(ui, trust_env=False, follow_redirects=True).text
    strangers = [{"Origin": at} for at in ("http://a.test", "null", "http://127.0.0.1:1")] + [{"Host": "a.test"}]
    replies = [
        httpx.post(f"{ui}/api/flows/count", headers=each, auth=login(ui), trust_env=False)
        for each in [{"Origin": ui}, *strangers]
    ]
    assert [reply.status_code for reply in replies] == [200, 403, 403, 403, 403]
    assert [reply.headers.get("access-control-allow-origin") for reply in replies] == [ui, None, None, None, None]
    events = f"{ui.replace('http', 'ws')}/api/events/in"
    with connect(events, subprotocols=["prefect"], proxy=None), pytest.raises(InvalidStatus, match="403"):
        connect(events, subprotocols=["prefect"], origin="http://a.test", proxy=None)
    assert "Choose another" in stretto("ui", "--port", ui.rsplit(":")[-1], status=1).stderr


@pytest.mark.slow
def test_the_ui_does_not_have_the_server_fetch_anything():
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        through_proxy = {"https_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}", "no_proxy": "127.0.0.1"}
        with running(*STRETTO, "ui", "--port=0", env=through_proxy) as child:
            origin = line_with(child, r"http://127\.0\.0\.1:\d+")
            view = f"{origin}/api/collections/views/aggregate-worker-metadata"
            assert "prefect" in httpx.get(view, auth=login(origin), trust_env=False, timeout=60).json()
        assert select.select([proxy], [], [], 0)[0] == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "A=1\nexport PREFECT_API_URL=http://127.0.0.1:1/api\n"),
        ("prefect.toml", 'api.url = "http://127.0.0.1:1/api"\n'),
        ("pyproject.toml", '[tool.prefect]\nlogging.config_path = "own.yml"\n'),
        ("pyproject.toml", "[broken"),
    ],
)
def test_a_projects_own_prefect_settings_are_refused(project, monkeypatch, name, text):
    monkeypatch.chdir(write(project, {".env": "# PREFECT_API_URL=\n", "pyproject.toml": "[tool.ruff]\n"}))
    folder_settings.require_none_from([project])
    write(project, {name: text})
    folder_settings.require_none_from([project / "rust-output"])
    for command in ("optimize", "batch"):
        assert f"{name}: Prefect would take its settings" in stretto(command, ".", status=2).stderr


@pytest.mark.slow
def test_worker_processes_leave_our_environment_as_it_is(monkeypatch):
    monkeypatch.delenv("MALLOC_TRIM_THRESHOLD_", raising=False)
    with local_cluster(1, gpu=False):
        assert "MALLOC_TRIM_THRESHOLD_" not in os.environ


@pytest.mark.slow
def test_an_existing_server_and_cluster_without_a_gpu(project, ui, tmp_path):
    project = project.rename(project.with_name("existing"))
    with cluster(tmp_path, "cpu") as (address, _):
        report = report_of(
            "optimize", project, "--scheduler", address, "--enable-gpu", env={"PREFECT_API_URL": f"{ui}/api"}
        )
    assert ["no GPU worker" in warning for warning in report["warnings"]] == [True]
    assert (report["targets"][0]["basis"], report["targets"][0]["selected"]) == ("measured", "simd")
    assert list((tmp_path / "worker-home/timings").glob("*.sqlite"))
    assert history(ui, "existing")[0] == "COMPLETED"


@pytest.mark.long
@pytest.mark.slow
@pytest.mark.skipif(not why_no_gpu(), reason="this machine has a GPU")
def test_calibrating_a_cluster_whose_gpu_worker_has_no_gpu(ui, tmp_path):
    with cluster(tmp_path, "gpu") as (address, _):
        flags = ("--quick", "--scheduler", address, "--out", tmp_path / "m.json")
        warnings = stretto("calibrate", *flags, env={"PREFECT_API_URL": f"{ui}/api"}).stderr
    assert "No Dask worker has the resource CPU=1" in warnings
    assert "no GPU worker" in warnings
    assert json.loads((tmp_path / "m.json").read_text())["gpu"] is None


@pytest.mark.slow
def test_losing_the_only_worker_fails_and_does_not_hang(project, ui, tmp_path):
    project = project.rename(project.with_name("deserted"))
    with cluster(tmp_path, "cpu") as (address, worker), alone_on_host():
        command = (*STRETTO, "optimize", project, "--scheduler", address)
        with running(*command, env={"PREFECT_API_URL": f"{ui}/api"}) as child:
            wait_for((tmp_path / "worker-home/kernels").exists)
            worker.kill()
            output = child.communicate(timeout=90)[0]
    assert (child.returncode, phase(project)) == (1, "Failed")
    assert "has had no CPU worker" in output
    assert ("benchmark", "CRASHED") in history(ui, "deserted")[1]
    assert "Traceback" not in output


@pytest.mark.slow
def test_a_large_scan_is_split_among_tasks(project, ui):
    project = project.rename(project.with_name("large"))
    padded = (FIXTURES / "programs/mlp.rs").read_text() + f"/* {'x' * 2**20} */"
    write(project, {f"rust-output/src/bin/m{number}.rs": padded for number in range(26)})
    mark = uuid.uuid4().hex
    report = report_of("optimize", project, "--no-benchmark", env={"TEST_MARK": mark})
    assert len(report["targets"]) == 27 * 3
    assert history(ui, "large")[1].count(("scan", "COMPLETED")) == 7
    wait_for(lambda: not processes_marked(mark), 10)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
@pytest.mark.slow
def test_an_interrupted_run_leaves_nothing_running(project, how):
    hint = f'stretto.hints = [{{ function = "compose", shape = [3000, 3000, {3000 + how}] }}]\n'
    write(project, {"batuta.toml": hint + "stretto.benchmark.call_seconds = 60"})
    manifest, mark = (project / "rust-output/Cargo.toml").read_bytes(), uuid.uuid4().hex
    with running(*STRETTO, "optimize", project, env={"TEST_MARK": mark}) as child:
        wait_for(lambda: any("timing_process" in " ".join(each.info["cmdline"]) for each in processes_marked(mark)))
        child.send_signal(how)
        output = child.communicate(timeout=30)[0]
    wait_for(lambda: not processes_marked(mark), 20)
    assert (project / "rust-output/Cargo.toml").read_bytes() == manifest
    assert "Traceback" not in output
    with closing(sqlite3.connect(stored_runs.path())) as database:  # no server is left to ask
        newest = "SELECT id, state_type FROM flow_run ORDER BY created DESC LIMIT 1"
        run, state = database.execute(newest).fetchone()
        tasks = database.execute("SELECT state_type FROM task_run WHERE flow_run_id = ?", [run]).fetchall()
    assert (state, ("RUNNING",) in tasks) == ("CRASHED", False)
    assert (child.returncode, phase(project)) == ((-9, "InProgress") if how == signal.SIGKILL else (130, "Failed"))


@pytest.mark.slow
@pytest.mark.parametrize("is_own", [True, pytest.param(False, marks=pytest.mark.long)])
def test_a_server_that_dies_during_a_run_is_named_and_nothing_is_lost(tmp_path, is_own):
    project = write(crate(tmp_path / "app", sleeping(3000), FAST_PACKAGE), {"batuta.toml": ""})
    before, environment = sources_of(project), {"TEST_MARK": (mark := uuid.uuid4().hex)}

    def started(word):
        return [each for each in processes_marked(mark) if word in " ".join(each.info["cmdline"] or ()).split()]

    with ExitStack() as stack:
        if not is_own:
            origin = line_with(stack.enter_context(running(*STRETTO, "ui", "--port=0", env=environment)), r"http\S+")
            environment |= {"PREFECT_API_URL": f"{origin}/api", "PREFECT_CLIENT_MAX_RETRIES": "0"}
        flags = ("--no-benchmark", "--rewrite", "--profile=fast", "--budget=15s")
        child = stack.enter_context(running(*STRETTO, "optimize", project, *flags, env=environment))
        wait_for(lambda: started("sample"))
        started("stretto.services.server_process")[0].kill()
        output = child.communicate(timeout=480)[0]
    assert (child.returncode, "error: The Prefect server" in output, "Traceback" in output) == (1, True, False), output
    assert (sources_of(project), phase(project)) == (before, "Failed")
    wait_for(lambda: not processes_marked(mark), 20)


@pytest.mark.parametrize("service", ["Prefect server", "Dask scheduler"])
def test_an_unreachable_service_is_named(project, service):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        if service == "Prefect server":
            done = stretto("optimize", project, status=1, env={"PREFECT_API_URL": f"http://me:secret@{address}/api"})
        else:
            done = stretto("optimize", project, "--scheduler", f"tcp://{address}", status=1)
    assert re.search(f"{service} at \\w+://{address}", done.stderr)
    assert phase(project) is None


def test_a_scheduler_of_an_unknown_scheme_is_a_usage_error(project):
    assert "is not an address" in stretto("optimize", project, "--scheduler=tpc://127.0.0.1:8786", status=2).stderr


@pytest.mark.long
@pytest.mark.slow
def test_tuning_builds_on_the_workers_of_a_cluster(tmp_path, ui, without_lto):
    config = "[stretto.tune]\npgo = false\n"
    files = {"Cargo.toml": UNOPTIMIZED_PACKAGE, "batuta.toml": config, "src/main.rs": COUNTING}
    project = write(tmp_path / "tuned", files)
    environment = {"PREFECT_API_URL": f"{ui}/api"}
    with cluster(tmp_path, "cpu") as (address, _):
        flags = ("--tune", "--no-benchmark", "--scheduler", address)
        report = report_of("optimize", project, *flags, env=environment)
    state, tasks, artifacts = history(ui, "tuned")
    assert (state, report["tune"]["outcome"]) == ("COMPLETED", "tuned")
    builds = [name for name, _ in tasks if name.startswith("build opt-level=") and "afresh" not in name]
    assert len(builds) == len(report["tune"]["candidates"])
    assert any("| Settings | Run |" in artifact["data"] for artifact in artifacts)


@pytest.mark.slow
def test_a_search_builds_side_by_side_and_a_second_one_takes_up_its_tasks(tmp_path, ui):
    source = (FIXTURES / "rewrite/columns.rs").read_text().replace("scratch(&grid))", "again(&grid, width))")
    again = re.search(r"fn total.*?\n}\n", source, re.DOTALL)[0].replace("total", "again")
    files = {"Cargo.toml": FAST_PACKAGE, "src/main.rs": source + again}
    environment = {"PREFECT_API_URL": f"{ui}/api", "STRETTO_HOME": str(tmp_path / "home")}
    environment["PREFECT_API_AUTH_STRING"] = ":".join(login(ui))
    runs = []
    for name in ("first-search", "second-search"):
        flags = ("--rewrite", "--no-benchmark", "--no-simd", "--profile=fast", "--dry-run")
        assert report_of("optimize", write(tmp_path / name, files), *flags, env=environment)["rewrite"]["verified"]
        (run,) = runs_named(ui, name)
        runs.append(listed(ui, "task_runs", flow_runs={"id": {"any_": [run["id"]]}}))
    builds = sorted((each["start_time"], each["end_time"]) for each in runs[0] if each["name"].startswith("build "))
    assert usable_cores() < 2 or any(later[0] < earlier[1] for earlier, later in pairwise(builds))
    by_id = {each["id"]: each["name"] for each in runs[0]}
    edges = {
        (by_id[each["id"]].split()[0], task["name"].split()[0])
        for task in runs[0]
        for each in task["task_inputs"].get("inputs", ())
    }
    assert edges >= {("build", "compare"), ("build", "time"), ("route", "rewrite"), ("rewrite", "apply-changes")}
    cached = {each["name"] for each in runs[1] if each["state_name"] == "Cached"}
    assert {name.split()[0] for name in cached} >= {"profile", "build", "compare", "time"}
    assert not any("afresh" in name or name.endswith("the original") for name in cached)


@pytest.mark.slow
def test_rewriting_and_validation_are_flows_with_their_own_tasks_and_pages(tmp_path, ui):
    source = (FIXTURES / "rewrite/columns.rs").read_text()
    config = '[stretto.rewrite]\nskip_rules = ["slice_rows"]\n'
    project = write(tmp_path / "flows", {"Cargo.toml": FAST_PACKAGE, "src/main.rs": source, "batuta.toml": config})
    server = {"PREFECT_API_URL": f"{ui}/api"}
    flags = ("--rewrite", "--no-benchmark", "--no-simd", "--profile=fast")
    assert report_of("optimize", project, *flags, env=server)["rewrite"]["verified"]
    state, tasks, artifacts = history(ui, "flows")
    assert (state, {"profile-workloads", "rewrite", "apply-changes"} - dict(tasks).keys()) == ("COMPLETED", set())
    assert "| total | borrow\\_values | kept |" in next(each["data"] for each in artifacts if "rewrites" in each["key"])

    project = project.rename(tmp_path / "checked")
    write(project, {"batuta.toml": '[stretto.validation]\npython = "missing.py"\n'})
    assert report_of("validate", project, "--workload", "5", env=server, status=1)["verdict"] == "incomplete"
    state, tasks, artifacts = history(ui, "checked")
    (page,) = (each for each in artifacts if each["type"] == "markdown")
    assert (state, len(tasks), phases(project)["Validation"]) == ("FAILED", 7, "Failed")
    assert [name for name, state in tasks if state == "FAILED"] == ["emit-validation"]
    assert "| behaviour of sample 5 | passed |" in page["data"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("strace"), reason="there is no `strace` on PATH")
def test_every_socket_of_a_run_is_on_loopback(project, tmp_path):
    calls = (
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=bind,connect,sendto",
        "-e",
        "signal=none",
        "-o",
        tmp_path / "calls",
    )
    # Prefect's telemetry switches itself off where `CI` is set, and a proxy would hide where a request goes.
    hidden = ("CI", "DO_NOT_TRACK", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
    environment = {name: value for name, value in os.environ.items() if name.upper() not in hidden}
    subprocess.run(
        [*calls, *STRETTO, "optimize", project, "--no-benchmark"], env=environment, capture_output=True, check=True
    )
    places = re.findall(r'htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"', (tmp_path / "calls").read_text())
    assert "127.0.0.1" in (hosts := {host for _, host in places})
    assert hosts <= {"127.0.0.1", "::1"}
    assert "53" not in {port for port, _ in places}
