"""What an operator sees in the morning: the states, tags, tasks and artifacts of a history that has each result."""

import os
import re
import signal
import subprocess
import sys

import httpx
import pytest
from browser import WIDTHS, chromium
from services import line_with, listed, login, needs_browser, running, runs_named, wait_for
from support import COUNTING, FAST_PACKAGE, STRETTO, UNOPTIMIZED_PACKAGE, crate, sleeping, stretto, write

pytestmark = pytest.mark.slow
LONG_NAME = "accumulate_the_weighted_totals_of_every_measurement_in_the_survey"
ODD_FILE = "src/analysis/of_the_quarterly_measurements/<b>|*x*.rs"
KERNEL = f"""pub fn {LONG_NAME}() -> f32 {{
    let a = vec![1.5_f32; 40960];
    let mut total = 0.0;
    for i in 0..a.len() {{ total += a[i]; }}
    total
}}
"""
# What sticks out of an artifact's column. A block of code scrolls within it.
OVERFLOWING = """column => [...column.querySelectorAll(':not(pre *)')]
    .filter(each => each.getBoundingClientRect().right > column.getBoundingClientRect().right + 1
        || (each.tagName != 'PRE' && each.clientWidth && each.scrollWidth > each.clientWidth + 1))
    .map(each => each.textContent)"""


@pytest.fixture(scope="module")
def nights(ui, tmp_path_factory):
    """Two batches of one fleet. Before the second, one program is made three times as slow."""
    folder = tmp_path_factory.mktemp("fleet")
    crate(folder / "quick", COUNTING, UNOPTIMIZED_PACKAGE)
    crate(folder / "steady", sleeping(30), FAST_PACKAGE)
    write(crate(folder / "brief"), {ODD_FILE: KERNEL})
    crate(folder / "broken", "fn main() { 1 }")
    write(folder, {"nightly.txt": "quick\nsteady\nbrief\nbroken\n"})
    for source in (sleeping(30), sleeping(90)):
        write(folder, {"steady/src/main.rs": source})
        flags = ("--from", folder / "nightly.txt", "--no-benchmark", "--profile=fast")
        stretto("batch", *flags, status=1, env={"PREFECT_API_URL": f"{ui}/api"})
    return runs_named(ui, "nightly")


def of_run(origin, kind, run):
    return listed(origin, kind, flow_runs={"id": {"any_": [run["id"]]}})


def page_of(origin, run, name):
    return next(each for each in of_run(origin, "artifacts", run) if (each["key"] or "").endswith(name))


def test_each_result_has_its_state_and_its_tag(ui, nights):
    found = {
        name: [(each["state_name"], *each["tags"]) for each in runs_named(ui, name)]
        for name in ("quick", "steady", "brief", "broken", "nightly")
    }
    assert found == {
        "quick": [("Faster", "faster")],
        "steady": [("Unchanged", "unchanged"), ("Slower", "slower")],
        "brief": [("Not checked", "not-checked")],
        "broken": [("Failed", "failed")] * 2,
        "nightly": [("Failed", "failed")] * 2,
    }
    assert re.fullmatch(r"quick: [\d.]+x faster", runs_named(ui, "quick")[0]["name"])
    message = nights[1]["state"]["message"]
    assert all(part in message for part in ("1 of 4 projects gained", "Failed: broken.", "Slower: steady.")), message


def test_the_task_that_failed_is_the_red_one(ui, nights):
    run = runs_named(ui, "broken")[0]
    tasks = {each["name"]: each["state"] for each in of_run(ui, "task_runs", run)}
    states = {name: state["type"] for name, state in tasks.items()}
    assert states == {"pack": "COMPLETED", "run-phases": "FAILED", "deliver": "COMPLETED"}
    assert "mismatched types" in tasks["run-phases"]["message"]
    assert "mismatched types" in run["state"]["message"]


def test_each_artifact_has_a_description_and_a_repeated_run_adds_a_version(ui, nights):
    runs = [*nights, *(run for name in ("quick", "brief", "broken") for run in runs_named(ui, name))]
    assert [each["key"] for run in runs for each in of_run(ui, "artifacts", run) if not each["description"]] == []
    first, second = (page_of(ui, each, "-batch") for each in nights)
    assert (first["key"], first["data"] != second["data"]) == (second["key"], True)
    logs = listed(ui, "logs", logs={"flow_run_id": {"any_": [runs_named(ui, "quick")[0]["id"]]}})
    assert "Timing both versions..." in [each["message"] for each in logs]


@needs_browser
def test_a_browser_tells_the_results_apart_and_leads_from_the_batch_to_the_diff(ui, nights, tmp_path):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(120_000)

        def at_each_width(name, check):
            for width in WIDTHS:
                page.set_viewport_size({"width": width, "height": 1500})
                page.screenshot(path=tmp_path / f"{name}-{width}.png")
                check()

        def fits():
            assert page.locator(".prose:has(h3, pre)").first.evaluate(OVERFLOWING) == []

        def tells_results():
            for state in ("Faster", "Unchanged", "Slower", "Not checked", "Failed"):
                page.get_by_text(state, exact=True).first.wait_for()

        page.goto(f"{ui}/v2/runs")
        page.get_by_text("quick: ").wait_for()
        at_each_width("runs", tells_results)
        page.goto(f"{ui}/v2/runs?tags=slower")
        page.get_by_text("x slower").wait_for()
        assert page.get_by_text(re.compile("^(quick|brief|broken): ")).count() == 0

        page.goto(f"{ui}/v2/artifacts/artifact/{page_of(ui, nights[0], '-batch')['id']}")
        page.get_by_role("link", name="brief").wait_for()
        at_each_width("batch", fits)
        page.get_by_role("link", name="brief").click()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text(re.compile(r"^brief-\w+-verdict$")).click()
        for name, text in (("The backends", "<b>|*x*.rs"), ("The diff", "Cargo.toml")):
            page.get_by_role("link", name=name).wait_for()
            at_each_width("verdict", fits)
            page.get_by_role("link", name=name).click()
            page.locator(".prose td, .prose pre code.language-diff").first.wait_for()
            assert text in page.inner_text("body").replace("\N{ZERO WIDTH SPACE}", "")
            at_each_width(name.split()[1], fits)
            page.go_back()


def test_a_scheduled_run_that_is_retried_and_then_cancelled_loses_its_earlier_result(ui, tmp_path):
    def post(place, **body):
        reply = httpx.post(f"{ui}/api/{place}", json=body, auth=login(ui), trust_env=False, timeout=60)
        return reply.raise_for_status().json()

    def move(run, kind, until):
        post(f"flow_runs/{run['id']}/set_state", state={"type": kind}, force=kind == "SCHEDULED")
        return reached(run, until)

    def reached(run, state):
        own = {"id": {"any_": [run["id"]]}, "state": {"name": {"any_": [state]}}}
        return wait_for(lambda: listed(ui, "flow_runs", flow_runs=own), 240)[0]

    started = tmp_path / "started"
    waiting = f'fn main() {{ std::fs::write("{started}", "").unwrap(); std::thread::park(); }}'
    project = crate(tmp_path / "served", "fn main() { 1 }", FAST_PACKAGE)
    flags = ("--cron=0 0 29 2 *", "--no-benchmark", "--profile=fast", "--name=served")
    with running(*STRETTO, "serve", project, *flags, env={"PREFECT_API_URL": f"{ui}/api"}) as child:
        line_with(child, "Serving")
        (deployment,) = wait_for(lambda: listed(ui, "deployments", deployments={"name": {"any_": ["served"]}}))
        run = reached(post(f"deployments/{deployment['id']}/create_flow_run"), "Failed")
        assert (run["name"], run["tags"]) == ("served: transpilation failed", ["failed"])

        write(project, {"src/main.rs": waiting})
        move(run, "SCHEDULED", "Running")
        wait_for(started.exists, 240)
        run = move(run, "CANCELLING", "Cancelled")
        assert (run["name"], run["tags"]) == ("served", [])
        wait_for(lambda: all(each["end_time"] for each in runs_named(ui, "served")))
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 0


def test_a_work_pools_run_that_fails_logs_its_cause_and_no_traceback(ui, tmp_path):
    as_a_worker_runs_it = """import contextlib, sys
from prefect.flow_engine import run_flow
from prefect.logging import get_logger
from stretto.flows.phases import validate
with contextlib.suppress(Exception):
    run_flow(validate, parameters={"project": sys.argv[1]}, error_logger=get_logger("flow_runs"))
"""
    command, variables = [sys.executable, "-c", as_a_worker_runs_it, crate(tmp_path)], os.environ.copy()
    variables |= {"PREFECT_API_URL": f"{ui}/api", "PREFECT_API_AUTH_STRING": ":".join(login(ui))}
    logged = subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stderr
    assert ("Finished in state Failed" in logged, "Traceback" in logged) == (True, False), logged
