"""`stretto contract`, and contractions in the pipeline, as users run them."""

import json
import random
import subprocess

import jsonschema
import pytest
from services import history, scheduler, worker
from support import BY_RULE, TETRAHEDRON, crate, outcomes, published, report_of, snapshot, stretto, write

from stretto.model.rules import NAMES

CHAIN = ("ab,bc,c->a", "--shapes", "64x32", "32,16", "16")
# The shapes of a chain whose best order depends on `rw_weight`.
CLOSE_CALL = ("32x256", "256x16", "16x128", "128x8")


def cubic(count, bond):
    """A ring in which each tensor also has a partner."""
    across = random.Random(0).sample(range(count), count)
    ixs = [[place, (place + 1) % count, count + across[place] // 2] for place in range(count)]
    return json.dumps({"ixs": ixs, "iy": [], "sizes": {str(index): bond for own in ixs for index in own}, "note": 1})


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch, request):
    if "ui" not in request.fixturenames:  # whose password is in the shared one
        monkeypatch.setenv("STRETTO_HOME", str(tmp_path / "home"))


def test_an_equation_is_planned_for_a_card():
    report = report_of("contract", *CHAIN, "--gpu-memory", "A100-40GB", "--dtype", "float64")
    jsonschema.validate(report, published("contract"))
    assert (report["path"], report["sliced"], report["planner"]) == ([[1, 2], [0, 3]], [], "exact")
    assert [2 ** report[name] for name in ("tc", "sc", "rw")] == pytest.approx([512 + 2048, 64, 560 + 2144])
    assert (report["sc_target"], report["rw_weight"], report["warnings"]) == (32, 10, [])


@pytest.mark.slow
def test_the_three_mistakes_are_warned_of_on_a_gpu_only():
    mistakes = ("--rw-weight=0", "--sc-target=37", "--planner=greedy")
    warnings = report_of("contract", *CHAIN, *mistakes, "--gpu-memory=RTX 3060")["warnings"]
    assert [each.split(" ")[1] for each in warnings] == ["rw_weight", "sc_target", "greedy"]
    assert "allows 31.3" in warnings[1]
    assert report_of("contract", *CHAIN, *mistakes, "--no-gpu")["warnings"] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"ixs": [[0, 17]], "iy": [],\n"sizes": {"0": 2}}', "n.json:2: index 17, of tensor 0, has no size"),
        ('{"ixs": [[0]],\n"iy": [9], "sizes": {"0": 2, "9": 2}}', "n.json:2: the output's index 9 is in no tensor"),
        ('{"ixs": [[5]], "iy": [], "sizes": {\n\n"5": -1}}', "n.json:3: index 5 has the size -1"),
        ('{"ixs": [[5]], "iy": [], "sizes": {"5": true}}', "index 5 has the size True"),
        ('{"ixs": [[1.5]], "iy": [], "sizes": {}}', "tensor 0 has the index 1.5"),
        ('{"ixs": [3], "iy": [], "sizes": {}}', "tensor 0 is 3, and not a list"),
        ('{"ixs": [], "iy": [], "sizes": {}}', "has 0 tensors"),
        ('{"ixs": [[0]], "sizes": {"0": 2}}', "`iy` is missing"),
        ('{"ixs": [[0]],\n}', "n.json:2: not valid JSON"),
    ],
)
def test_a_malformed_network_is_named(tmp_path, text, message):
    report = report_of("contract", write(tmp_path, {"n.json": text}) / "n.json", status=2)
    assert report["status"] == "failed"
    assert message in report["error"]


@pytest.mark.slow
def test_without_omeco_cotengra_plans_and_the_same_seed_gives_the_same_plan(tmp_path):
    write(tmp_path, {"n.json": "\ufeff" + cubic(16, 4), "sitecustomize.py": "import sys; sys.modules['omeco'] = None"})
    arguments, without = ("contract", tmp_path / "n.json", "--sc-target=6", "--no-gpu"), {"PYTHONPATH": str(tmp_path)}
    report = report_of(*arguments, env=without)
    assert (report["planner"], report["sc"], bool(report["sliced"])) == ("cotengra", 6, True)
    assert report_of(*arguments, env=without)["path"] == report["path"]
    assert "stretto[omeco]" in stretto(*arguments, "--planner=omeco", env=without, status=2).stderr


def test_a_budget_that_is_too_short_still_gives_a_plan(tmp_path):
    report = report_of("contract", write(tmp_path, {"n.json": cubic(40, 2)}) / "n.json", "--budget=0.01", "--no-gpu")
    assert (report["planner"], len(report["path"])) == ("greedy", 39)
    assert "Raise --budget" in report["warnings"][0]


@pytest.mark.slow
def test_tuning_keeps_the_fastest_and_remembers_its_weight():
    arguments = ("contract", *CHAIN, "--no-gpu", "--direct")
    assert report_of(*arguments)["rw_weight_source"] == "default"
    tuned = report_of("contract", "ab,bc,cd,de->ae", "--shapes", *CLOSE_CALL, "--no-gpu", "--direct", "--tune")
    times = [each["seconds"] for each in tuned["finalists"]]
    assert len(times) > 1
    assert (tuned["seconds"], tuned["rw_weight_source"]) == (min(times), "measured")
    assert 0 < tuned["checked"]["error"] < 1e-5
    later = report_of(*arguments)
    assert (later["rw_weight"], later["rw_weight_source"]) == (tuned["rw_weight"], "remembered")
    assert report_of(*arguments, "--dtype=f64")["rw_weight_source"] == "default"


@pytest.mark.slow
def test_a_cluster_plans_each_weight_and_shares_the_slices(tmp_path, ui):
    write(tmp_path, {"ring*1*.json": cubic(14, 12)})
    with scheduler() as address, worker(address, "cpu", tmp_path / "a"), worker(address, "cpu", tmp_path / "b"):
        flags = ("--tune", "--sc-target=12", "--planner=omeco", "--enable-gpu", "--scheduler", address)
        report = report_of("contract", tmp_path / "ring*1*.json", *flags, env={"PREFECT_API_URL": f"{ui}/api"})
    assert report["warnings"] == ["The CPU is used, because there is no GPU worker that has CuPy."]
    assert (report["checked"]["workers"], report["checked"]["slices"]) == (2, report["slices"])
    state, tasks, artifacts = history(ui, "ring_1_")
    names = [name for name, _ in tasks]
    assert (state, names.count("plan-omeco-rw"), names.count("slices-2-of")) == ("COMPLETED", 6, 1)
    assert r"ring\*1\*.json" in artifacts[0]["data"].replace("\N{ZERO WIDTH SPACE}", "")


@pytest.mark.slow
def test_declared_networks_are_planned_into_the_artifacts(tmp_path):
    config = f"""[[stretto.networks]]
name = "<b>four</b>"
einsum = "{TETRAHEDRON}"
shapes = {[[20] * 4] * 4}
gpu_memory = "2M"

[[stretto.networks]]
file = "nets/small.json"
sc_target = 20
"""
    write(crate(tmp_path / "p"), {"batuta.toml": config, "nets/small.json": cubic(6, 3)})
    report = report_of("run", tmp_path / "p", *BY_RULE)
    jsonschema.validate(report, published("run"))
    four, small = json.loads((tmp_path / "p/.stretto/report.json").read_text())["networks"]
    assert four["sliced"] and four["peak_bytes"] <= 0.8 * 2**21
    assert (small["name"], small["device"]["kind"], len(small["path"])) == ("nets/small.json", "cpu", 5)
    assert "&lt;b&gt;four&lt;/b&gt;: 4 tensors" in (tmp_path / "p/.stretto/report.html").read_text()

    write(tmp_path / "p", {"nets/small.json": cubic(8, 3)})
    assert outcomes(report_of("run", tmp_path / "p", *BY_RULE))[:2] == ["unchanged", "completed"]

    before = snapshot(write(tmp_path / "p", {"batuta.toml": config.replace("[20, 20, 20, 20]]", "[20, 20, 20, 9]]")}))
    error = stretto("optimize", tmp_path / "p", *BY_RULE, status=2).stderr
    assert "batuta.toml:2: network 1: index 'f' has the size 9" in error
    assert snapshot(tmp_path / "p") == before


@pytest.mark.long
@pytest.mark.slow
@pytest.mark.parametrize("floats", ["exact", "relaxed"])
def test_a_chain_is_reordered_only_with_relaxed_floats(project, floats):
    others = [name for name in NAMES if name != "reorder_contractions"]
    with (project / "batuta.toml").open("a") as config:
        config.write(f"\n[stretto.rewrite]\nskip_rules = {json.dumps(others)}\n")
    report = report_of("optimize", project, *BY_RULE, "--rewrite", "--profile=fast", f"--float={floats}")
    kept = [(edit["function"], edit["rule"]) for edit in report["rewrite"]["edits"] if edit["status"] == "kept"]
    assert kept == [("main_func", "reorder_contractions")] * (floats == "relaxed")
    assert report["contractions"][0]["saving"] == 427
    if kept:
        assert 0 < report["rewrite"]["largest_error"] < 1e-12
        subprocess.run(["rustfmt", "--edition=2021", "--check", project / "rust-output/src/main.rs"], check=True)
        assert report_of("validate", project, "--direct")["verdict"] == "passed"
