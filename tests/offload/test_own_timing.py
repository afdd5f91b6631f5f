"""An all-pairs simulation through all the stages, with a GPU worker that has a stand-in for the driver."""

import json
import os
import pickle
import subprocess
from unittest import mock

import jsonschema
import pytest
from offloads import stand_in_driver
from support import FAST_PACKAGE, ROOT, crate, published, write

from stretto.flows import order
from stretto.measure.profile_file import read_profile
from stretto.measure.requests import Measured
from stretto.model import rules
from stretto.model.settings import Options
from stretto.tasks.direct import Executor

SOURCE = """fn pulls(at: &[f64]) -> Vec<f64> {
    let mut all = vec![0.0; at.len()];
    for i in 0..at.len() {
        for j in 0..at.len() {
            all[i] += (at[j] - at[i]) / (1.0 + at[j] * at[j]).sqrt();
        }
    }
    all
}

fn main() {
    let n: usize = std::env::args().nth(1).map_or(400, |n| n.parse().unwrap());
    let mut at: Vec<f64> = (0..n).map(|i| (i % 97) as f64 / 7.0).collect();
    let mut pull = pulls(&at);
    for _ in 0..n / 12 {
        for i in 0..n {
            at[i] += pull[i] * 1e-4;
        }
        pull = pulls(&at);
    }
    // So that a run is long enough to time, with no more work for the stand-in.
    let mut seed = n as u64;
    for _ in 0..30_000_000 {
        seed = (seed ^ (seed >> 7)).wrapping_mul(77);
    }
    println!("{} {}", pull[0], seed);
}
"""


class Cluster(Executor):
    """Its benchmarks are those of an H100 host."""

    def __init__(self, driver):
        super().__init__()
        self.driver, self.sent = driver, []

    def benchmark(self, requests):
        return [Measured(read_profile(ROOT / "configs/machines/h100.json"))]

    def send(self, name, device, pack):
        self.sent.append(name)
        with mock.patch.dict(os.environ, self.driver if device == "gpu" else {}):
            return pickle.loads(pickle.dumps(pack())).run()


@pytest.fixture(scope="module")
def optimized(tmp_path_factory):
    skipped = [each for each in rules.NAMES if each != "vectorize_updates"]
    project = crate(tmp_path_factory.mktemp("project"), SOURCE, FAST_PACKAGE)
    write(project, {"batuta.toml": f"stretto.rewrite.skip_rules = {json.dumps(skipped)}"})
    cluster = Cluster(stand_in_driver(tmp_path_factory.mktemp("driver")))
    order.optimize(project, Options(rewrite=True, enable_gpu=True, profile="fast"), cluster)
    return project, json.loads((project / ".stretto/report.json").read_text()), cluster.sent


@pytest.mark.slow
def test_a_function_that_is_also_called_before_the_loop_gets_a_region_of_its_own(optimized):
    project, report, _ = optimized
    assert {(each["function"], each["status"]) for each in report["gpu_paths"]} == {
        ("main", "verified"),
        ("pulls", "verified"),
    }
    subprocess.run(["rustfmt", "--edition=2021", "--check", "src/main.rs"], cwd=project, check=True)


@pytest.mark.slow
def test_the_hot_loop_is_timed_as_its_own_code_on_each_worker(optimized):
    _, report, sent = optimized
    jsonschema.validate(report, published("report"))
    hot, *others = report["targets"]
    costs = {each["expert"]: each for each in hot["timings"]}
    assert sent == ["check-gpu", "time-cpu", "time-gpu"]
    assert {(costs[each]["code"], costs[each]["source"]) for each in ("scalar", "threads", "gpu")} == {
        ("own", "measured")
    }
    # The stand-in interprets, so a router that went by the H100's standard kernels would get this wrong.
    assert (costs["gpu"]["seconds"] > 3 * costs["scalar"]["seconds"], hot["selected"] == "gpu") == (True, False)
    assert {each["code"] for target in others for each in target["timings"]} == {"standard"}
