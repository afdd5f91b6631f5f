"""`optimize --rewrite --enable-gpu` and `check-gpu`, planned for an H100 and run on a stand-in for its driver."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import jsonschema
import pytest
from offloads import marks_on, needs_trueno, observed, stand_in_driver
from services import scheduler, worker
from support import (
    FAST_PACKAGE,
    FIXTURES,
    LEARNING_CONFIG,
    PACKAGE,
    ROOT,
    crate,
    published,
    report_of,
    sources_of,
    stretto,
    write,
)

from stretto.cargo.dependencies import Dependency, DependencyError, with_dependencies
from stretto.model import rules
from stretto.rewrite.kernel_removal import without_kernels

SOURCE = """fn multiply(c: &mut [f64], a: &[f64], n: usize) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i * n + j] += a[i * n + k] * a[k * n + j];
            }
        }
    }
}

fn main() {
    let n: usize = std::env::args().nth(1).map_or(384, |n| n.parse().unwrap());
    let a: Vec<f64> = (0..n * n).map(|i| (i % 97) as f64 / 7.0).collect();
    let mut c = vec![0.0; n * n];
    multiply(&mut c, &a, n);
    println!("{} {}", c[0], c[n * n - 1]);
}
"""
CONFIG = """[stretto]
hints = [{ function = "multiply", shape = [8192, 8192, 8192] }]
rewrite.skip_rules = ["slice_rows", "hoist_invariants", "vectorize_loops", "use_threads"]
"""
FLAGS = ("--direct", "--rewrite", "--enable-gpu", "--profile=fast", "--machine", ROOT / "configs/machines/h100.json")
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def planned(folder, manifest=FAST_PACKAGE):
    return write(crate(folder, SOURCE, manifest), {"batuta.toml": CONFIG})


def fate(report):
    (edit,) = (edit for edit in report["rewrite"]["edits"] if edit["rule"] == "use_gpu")
    return edit["status"], edit["reason"]


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return stand_in_driver(tmp_path_factory.mktemp("driver"))


@pytest.fixture(scope="module")
def optimized(tmp_path_factory):
    """On a builder with no GPU. Gives the project, its files before, the report and the program."""
    project = planned(tmp_path_factory.mktemp("project"))
    subprocess.run(["cargo", "generate-lockfile"], cwd=project, check=True)
    before, report = sources_of(project), report_of("optimize", project, *FLAGS, env=NO_GPU)
    target = tmp_path_factory.mktemp("target")
    subprocess.run(["cargo", "build", "--release", "--locked", "--target-dir", target], cwd=project, check=True)
    return project, before, report, target / "release/sample"


@pytest.fixture
def project(optimized, tmp_path):
    return shutil.copytree(optimized[0], tmp_path / "project")


@pytest.mark.slow
def test_a_builder_without_a_gpu_adds_the_path_and_says_that_it_is_unverified(optimized, driver, tmp_path):
    project, _, report, program = optimized
    jsonschema.validate(report, published("report"))
    assert fate(report) == ("kept", "the router chose the GPU at 8192x8192x8192")
    assert [(each["manifest"], each["name"]) for each in report["rewrite"]["dependencies"]] == [
        ("Cargo.toml", "cudarc")
    ]
    assert [edit["status"] for edit in report["rewrite"]["edits"] if edit["rule"] == "block_products"] == ["kept"]
    assert [path["status"] for path in report["gpu_paths"]] == ["unverified"]
    assert [each["applied"] for each in report["targets"] if each["function"] == "multiply"] == [True]
    assert ["`multiply` is unverified" in each for each in report["warnings"]] == [True]
    subprocess.run(["rustfmt", "--edition=2021", "--check", "src/main.rs"], cwd=project, check=True)
    assert marks_on("gpu", observed(program, tmp_path, "64", **driver)[1]) == set()
    assert marks_on("gpu", observed(program, tmp_path, "64", **driver, STRETTO_GPU="always")[1]) != set()


@pytest.mark.slow
def test_check_gpu_records_each_verdict_and_keeps_the_handoff_fresh(project, optimized, driver):
    def verdict(status, environment):
        report = report_of("check-gpu", project, "--executable", optimized[3], status=status, env=environment)
        stored = [json.loads((project / f".stretto/{name}.json").read_text()) for name in ("report", "handoff")]
        assert [each["gpu_paths"] for each in stored] == [report["gpu_paths"]] * 2
        return report["gpu_paths"][0]["status"], report["gpu_paths"][0]["device"], len(report["warnings"])

    assert verdict(1, NO_GPU) == ("unverified", None, 1)
    assert verdict(1, driver | {"FAULTY": "1"}) == ("failed", "a stand-in", 1)
    assert verdict(0, driver) == ("verified", "a stand-in", 0)
    assert "is verified" in (project / ".stretto/report.html").read_text()


@pytest.mark.slow
def test_a_run_without_cublas_does_not_verify_a_path_that_calls_it(project, optimized, driver):
    handoff = project / ".stretto/handoff.json"
    handoff.write_text(handoff.read_text().replace('"uses_cublas": false', '"uses_cublas": true'))
    assert "without cuBLAS" in stretto("check-gpu", project, "--executable", optimized[3], status=1, env=driver).stderr


@pytest.mark.slow
def test_another_program_cannot_vouch_for_the_path(project, driver):
    assert (
        "unverified" in stretto("check-gpu", project, "--executable", shutil.which("true"), status=1, env=driver).stderr
    )


@pytest.mark.slow
def test_a_gpu_worker_checks_the_build(project, optimized, driver, ui, tmp_path):
    with_driver = ["env", *(f"{name}={value}" for name, value in driver.items())]
    with scheduler() as address, worker(address, "gpu", tmp_path / "home", with_driver):
        flags = ("--executable", optimized[3], "--scheduler", address)
        report = report_of("check-gpu", project, *flags, env=NO_GPU | {"PREFECT_API_URL": f"{ui}/api"})
    assert [(path["status"], path["device"]) for path in report["gpu_paths"]] == [("verified", "a stand-in")]


@pytest.mark.slow
def test_a_second_run_keeps_the_path_and_revert_takes_all_of_it_back(project, optimized):
    first = sources_of(project)
    report = report_of("optimize", project, *FLAGS, env=NO_GPU)
    assert (report["rewrite"]["outcome"], report["gpu_paths"]) == ("already_searched", optimized[2]["gpu_paths"])
    assert (sources_of(project), len(report["warnings"])) == (first, 1)
    stretto("revert", project)
    assert sources_of(project) == optimized[1]


@pytest.mark.slow
def test_a_path_that_gives_other_output_is_dropped_with_its_dependency(tmp_path, driver):
    report = report_of("optimize", planned(tmp_path), *FLAGS, env=driver | {"FAULTY": "1"})
    status, reason = fate(report)
    assert (status, report["gpu_paths"], report["rewrite"]["verified"]) == ("declined", [], True)
    assert "behaves differently on a stand-in" in reason
    assert not any(b"cudarc" in content for content in sources_of(tmp_path).values())


@pytest.mark.long
@pytest.mark.slow
def test_a_program_records_its_times_when_asked_and_the_next_run_takes_them_in(tmp_path):
    config = LEARNING_CONFIG + CONFIG.replace("8192", "384")
    project, home = write(planned(tmp_path / "project"), {"batuta.toml": config}), tmp_path / "home"
    report = report_of("optimize", project, "--direct", "--rewrite", "--profile=fast", env={"STRETTO_HOME": str(home)})
    assert ("record_times", "kept") in {(edit["rule"], edit["status"]) for edit in report["rewrite"]["edits"]}
    assert report["rewrite"]["dependencies"] == []

    telemetry = {"STRETTO_TELEMETRY": str(tmp_path / "times.jsonl"), "STRETTO_HOME": str(home)}
    subprocess.run(["cargo", "run", "--release", "--", "333"], cwd=project, env=os.environ | telemetry, check=True)
    (line,) = map(json.loads, (tmp_path / "times.jsonl").read_text().splitlines())
    assert (line["operation"], line["type"], line["shape"]) == ("matmul", "f64", [333] * 3)

    def is_remembered():
        with closing(sqlite3.connect(next(home.glob("timings/*.sqlite")))) as history:
            return any(re.search(r"\b333\W+333\W+333\b", row) for row in history.iterdump())

    assert not is_remembered()
    stretto("optimize", project, "--direct", "--profile=fast", env=telemetry)
    assert is_remembered()


@pytest.mark.slow
def test_without_simd_the_gpu_is_declined_with_the_reason(tmp_path):
    project = write(planned(tmp_path), {"batuta.toml": CONFIG.replace('"slice_rows"', '"slice_rows", "keep_on_gpu"')})
    report = report_of("optimize", project, *FLAGS, "--no-simd")
    assert fate(report) == ("declined", "it needs a SIMD kernel to fall back on, and SIMD is not allowed")


@needs_trueno
def test_trueno_is_used_when_it_is_asked_for(tmp_path):
    project = write(planned(tmp_path), {"src/main.rs": SOURCE.replace("f64", "f32")})
    flags = ("--direct", "--rewrite", "--profile=fast", "--float=relaxed", "--trueno=always")
    rewrite = report_of("optimize", project, *flags)["rewrite"]
    assert ("use_trueno", "kept") in {(edit["rule"], edit["status"]) for edit in rewrite["edits"]}
    assert [(each["name"], each["features"]) for each in rewrite["dependencies"]] == [("trueno", [])]
    assert rewrite["largest_error"] <= rewrite["tolerance"]["relative"]


def test_trueno_is_refused_with_exact_floats(tmp_path):
    assert "--float relaxed" in stretto("optimize", planned(tmp_path), "--rewrite", "--trueno=auto", status=2).stderr


@pytest.mark.parametrize(
    "manifest",
    [
        PACKAGE,
        PACKAGE.rstrip(),
        PACKAGE + '\n[dependencies]\nrand = "0.8" # why\n\n# the profile\n[profile.release]\nlto = true\n',
        PACKAGE + '[dependencies.rand]\nversion = "0.8"\n',
        'dependencies.rand = "0.8"\n' + PACKAGE,
        "\ufeff" + (PACKAGE + "[dependencies]\n").replace("\n", "\r\n"),
    ],
)
def test_a_dependency_is_added_once_and_every_line_stays(manifest):
    wanted = [Dependency("cudarc", "0.19", ("std",), default_features=False)]
    after = with_dependencies(manifest.encode(), wanted)
    assert with_dependencies(after, wanted) == after
    remaining = iter(after.decode().splitlines())
    assert all(line in remaining for line in manifest.splitlines())
    assert after.count(b"\r\n") == (after.count(b"\n") if "\r" in manifest else 0)
    with pytest.raises(DependencyError, match="already has `cudarc`"):
        with_dependencies(after, [Dependency("cudarc", "0.12", ())])


@pytest.mark.slow
def test_a_training_loop_over_three_files_stays_on_the_gpu_until_its_helper_is_edited(tmp_path, driver):
    project = crate(tmp_path / "project", "", FAST_PACKAGE)
    shutil.copytree(FIXTURES / "regions/network", project / "src", dirs_exist_ok=True)
    skipped = json.dumps(list(rules.NAMES))
    write(
        project, {"batuta.toml": f'[stretto]\nrewrite.skip_rules = {skipped}\nworkloads = [{{ args = ["128", "20"] }}]'}
    )
    report = report_of("optimize", project, *FLAGS, env=NO_GPU)
    jsonschema.validate(report, published("report"))
    assert [(each["rule"], each["status"]) for each in report["rewrite"]["edits"]] == [("keep_on_gpu", "kept")]
    assert [(each["function"], each["status"]) for each in report["gpu_paths"]] == [("main", "unverified")]

    def backends(*size, **environment):
        done = subprocess.run(["cargo", "build", "--release", "--target-dir=target"], cwd=project, capture_output=True)
        lines = observed(project / "target/release/sample", tmp_path, *size, **driver, **environment)[1]
        return [line["backend"] for line in lines], b"warning" in done.stderr

    assert backends("8", "5", FAILING="cuInit:oops") == (["simd"], False)
    assert backends("8", "5", STRETTO_GPU="always") == (["gpu"], False)
    assert report_of("optimize", project, *FLAGS, env=NO_GPU)["patch"] == ""
    write(project, {"src/layer.rs": (project / "src/layer.rs").read_text().replace("0.01", "0.02")})
    assert backends("8", "5", STRETTO_GPU="always") == ([], True)
    assert "gpu" not in without_kernels((project / "src/main.rs").read_bytes()).decode()


def test_each_target_says_whether_its_backend_is_in_use(tmp_path):
    (target, *_) = report_of("optimize", planned(tmp_path), *(each for each in FLAGS if each != "--rewrite"))["targets"]
    assert (target["selected"], target["applied"], "--rewrite" in target["usage"]) == ("gpu", False, True)
