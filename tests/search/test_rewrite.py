"""`optimize --rewrite` on real crates. The waste in them is so great that no noise can hide its removal."""

import json
import shutil
import subprocess
import uuid

import jsonschema
import pytest
from support import (
    BY_RULE,
    FAST_PACKAGE,
    FIXTURES,
    PACKAGE,
    STRETTO,
    phases,
    processes_marked,
    published,
    report_of,
    snapshot,
    sources_of,
    stretto,
    write,
)

from stretto.flows import order
from stretto.model.settings import Options
from stretto.rewrite.rules import borrow_values
from stretto.rust import edits
from stretto.tasks.direct import Executor

COLUMNS = (FIXTURES / "rewrite/columns.rs").read_text()
MAIN = "rust-output/src/main.rs"
REWRITE = (*BY_RULE, "--rewrite", "--profile=fast", "--no-simd")
OPTIONS = Options(benchmark=False, rewrite=True, profile="fast", enable_simd=False)
WORKLOADS = '[[stretto.workloads]]\nargs = "--width=3000"\n[[stretto.workloads]]\nargs = "0"\nstatus = 101\n'
ONLY_BORROWING = '[stretto.rewrite]\nskip_rules = ["slice_rows"]\n'


def crate(folder, source=COLUMNS, config=ONLY_BORROWING, **files):
    return write(folder, {"batuta.toml": config, "rust-output/Cargo.toml": FAST_PACKAGE, MAIN: source, **files})


def fates(report):
    return {(edit["function"], edit["status"]): edit["reason"] for edit in report["rewrite"]["edits"]}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = crate(tmp_path_factory.mktemp("rewritten"), config=ONLY_BORROWING + WORKLOADS)
    return folder, report_of("optimize", folder, *REWRITE)


@pytest.fixture
def rewritten(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "project")


def test_the_hot_copy_goes_and_the_others_are_declined_with_reasons(first_run):
    folder, report = first_run
    jsonschema.validate(report, published("report"))
    rewrite = report["rewrite"]
    assert (rewrite["outcome"], rewrite["verified"], rewrite["files"]) == ("rewritten", True, ["src/main.rs"])
    assert (folder / MAIN).read_text() == COLUMNS.replace("get(i as usize).cloned()", "get(i as usize)")
    assert fates(report).keys() == {("total", "kept"), ("scratch", "declined"), ("unused", "declined")}
    assert fates(report)["scratch", "declined"] == "the copy is changed"
    assert "no workload runs" in fates(report)["unused", "declined"]
    assert [(edit["line"], edit["rule"]) for edit in rewrite["edits"][:1]] == [(7, "borrow_values")]
    assert rewrite["speedup"]["low"] <= rewrite["speedup"]["ratio"] <= rewrite["speedup"]["high"]
    assert set(sources_of(folder)) == {"batuta.toml", "rust-output/Cargo.toml", MAIN}


def test_a_workload_that_is_meant_to_panic_is_compared_although_its_line_may_move(first_run):
    report = first_run[1]
    assert [(each["name"], each["exit_status"]) for each in report["rewrite"]["workloads"]] == [
        ("sample --width=3000", 0),
        ("sample 0", 101),
    ]
    assert report["warnings"] == []


def test_the_sizes_seen_rank_and_route_the_targets(first_run):
    hottest = first_run[1]["targets"][0]
    assert (hottest["function"], hottest["size_source"], hottest["shape"]) == ("total", "run", [150_000])
    assert hottest["observed"]["shape"] == [150_000]
    assert 0 < hottest["observed"]["share"] <= 1
    assert hottest["recommended"] == "gpu"  # with its size unknown it would be SIMD


def test_a_second_run_changes_nothing(rewritten):
    before = sources_of(rewritten)
    report = report_of("optimize", rewritten, *REWRITE)
    assert (report["rewrite"]["outcome"], report["patch"]) == ("already_searched", "")
    assert sources_of(rewritten) == before
    stretto("revert", rewritten)
    assert (rewritten / MAIN).read_text() == COLUMNS


@pytest.mark.slow
def test_phase_4_passes_with_the_workloads_of_phase_3(rewritten):
    before = sources_of(rewritten)
    report = report_of("validate", rewritten, "--direct")
    jsonschema.validate(report, published("validation"))
    assert [(check["kind"], check["subject"], check["status"]) for check in report["checks"]] == [
        ("build", "original", "passed"),
        ("build", "optimized", "passed"),
        ("tests", "cargo test", "passed"),
        ("behaviour", "sample --width=3000", "passed"),
        ("behaviour", "sample 0", "passed"),
        ("python", "the Rust", "not_run"),
    ]
    assert (report["verdict"], report["speedups"][0]["workload"]) == ("passed", "sample --width=3000")
    assert json.loads((rewritten / ".stretto/validation.json").read_text()) == report
    assert (phases(rewritten)["Validation"], phases(rewritten)["current"]) == ("Completed", "Deployment")
    assert sources_of(rewritten) == before


@pytest.mark.slow
def test_a_dry_run_prints_a_patch_for_a_windows_file_and_writes_nothing(tmp_path):
    source = b"\xef\xbb\xbf" + COLUMNS.replace("\n", "\r\n").encode().rstrip()
    folder = crate(tmp_path / "été 1", source, **{"rust-output/Cargo.toml": PACKAGE})
    before = snapshot(folder)
    command = [*STRETTO, "optimize", folder, *REWRITE, "--dry-run"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    assert snapshot(folder) == before
    subprocess.run(["git", "apply"], input=printed, cwd=folder, check=True, capture_output=True)
    assert (folder / MAIN).read_bytes() == source.replace(b"get(i as usize).cloned()", b"get(i as usize)")
    assert 'lto = "off"' in (folder / "rust-output/Cargo.toml").read_text()


@pytest.mark.slow
def test_edits_that_are_wrong_or_do_not_compile_are_bisected_away(tmp_path, monkeypatch):
    extra = "sum += grid[1].clone().len() as i64;\n        sum += grid[2].clone().len() as i64;\n    }\n    sum\n"
    source = COLUMNS.replace("    }\n    sum\n", f"        {extra}")
    sound = borrow_values.rewrite
    faulty = {"grid[1].clone()": "grid[1][1..]", "grid[2].clone()": "no_such_grid"}

    def rewrite(function, site):
        return [edits.replace(site, faulty[site.text])] if site.text in faulty else sound(function, site)

    monkeypatch.setattr(borrow_values, "rewrite", rewrite)
    config = '[stretto.rewrite]\nskip_rules = ["slice_rows", "hoist_invariants"]\n'
    report = order.optimize(crate(tmp_path, source, config), OPTIONS, Executor())
    assert (tmp_path / MAIN).read_text() == source.replace("get(i as usize).cloned()", "get(i as usize)")
    reasons = {edit.line: edit.reason for edit in report.rewrite.edits}
    assert "behaves differently with it: stdout has" in reasons[9]
    assert "does not compile (error[E0425]" in reasons[10]
    assert ["changed the program's behaviour" in warning for warning in report.warnings] == [True]


@pytest.mark.slow
def test_a_library_is_exercised_by_its_tests(tmp_path):
    library = COLUMNS.partition("fn scratch")[0].replace("fn total", "pub fn total")
    test = "#[test]\nfn wide() { assert_eq!(sample::total(&vec![vec![1; 4000]; 50], 4000), 200_000); }\n"
    write(
        tmp_path, {"Cargo.toml": FAST_PACKAGE, "batuta.toml": ONLY_BORROWING, "src/lib.rs": library, "tests/a.rs": test}
    )
    rewrite = report_of("optimize", tmp_path, *REWRITE)["rewrite"]
    assert (rewrite["outcome"], [each["name"] for each in rewrite["workloads"]]) == ("rewritten", ["tests"])


@pytest.mark.slow
def test_a_binary_that_calls_its_own_library_is_profiled_and_an_untaken_branch_is_not_edited(tmp_path):
    untaken = "if width < 0 { return grid[0].clone()[1]; }\n"
    library = (
        COLUMNS.partition("fn scratch")[0]
        .replace("fn total", "pub fn total")
        .replace("    let mut sum", untaken + "let mut sum")
    )
    main = 'fn main() { println!("{}", sample::total(&vec![vec![1; 4000]; 50], std::hint::black_box(4000))); }'
    files = {"Cargo.toml": FAST_PACKAGE, "batuta.toml": ONLY_BORROWING, "src/lib.rs": library, "src/main.rs": main}
    rewrite = report_of("optimize", write(tmp_path, files), *REWRITE)["rewrite"]
    assert (rewrite["outcome"], rewrite["hot_spots"][0]["function"]) == ("rewritten", "total")
    assert ["no workload runs" in each["reason"] for each in rewrite["edits"]] == [False, True]
    assert untaken in (tmp_path / "src/lib.rs").read_text()


def test_an_edit_that_breaks_only_another_set_of_features_is_dropped(tmp_path, monkeypatch):
    sound = borrow_values.rewrite

    def rewrite(function, site):
        return [*sound(function, site), edits.before(site, "{ only_by_default(); "), edits.after(site, " }")]

    monkeypatch.setattr(borrow_values, "rewrite", rewrite)
    source = COLUMNS + '#[cfg(feature = "full")]\nfn only_by_default() {}\n'
    manifest = FAST_PACKAGE + '[features]\ndefault = ["full"]\nfull = []\n'
    report = order.optimize(crate(tmp_path, source, **{"rust-output/Cargo.toml": manifest}), OPTIONS, Executor())
    assert any("--no-default-features" in edit.reason for edit in report.rewrite.edits)
    assert (tmp_path / MAIN).read_text() == source


SLOW = "std::thread::sleep(std::time::Duration::from_millis(40));"


@pytest.mark.parametrize(
    ("body", "setting", "outcome", "words"),
    [
        (f'{SLOW} println!("{{}}", std::process::id());', "", "varying", "stdout has"),
        (f'{SLOW} std::fs::write("log", std::process::id().to_string()).unwrap();', "", "varying", "`log` has"),
        ("loop {}", "timeout_seconds = 0.3", "timed_out", "raise its `timeout_seconds`"),
        ('loop { println!("{:9999}", 0); }', "max_output_mib = 1", "too_much_output", "more than 1 MiB"),
        (f'{SLOW} println!("up");', "", "no_candidates", "no rule applies"),
    ],
)
def test_a_program_that_cannot_be_verified_is_left_alone(tmp_path, body, setting, outcome, words):
    source = f"fn main() {{ {body} }}\n"
    report = report_of("optimize", crate(tmp_path, source, f"[[stretto.workloads]]\n{setting}\n"), *REWRITE)
    assert (report["rewrite"]["outcome"], report["rewrite"]["verified"]) == (outcome, False)
    assert words in report["rewrite"]["reason"]
    assert set(sources_of(tmp_path)) == {"batuta.toml", "rust-output/Cargo.toml", MAIN}
    assert (tmp_path / MAIN).read_text() == source


@pytest.mark.long
@pytest.mark.slow
def test_a_profile_that_slows_the_program_is_applied_only_if_it_was_named(tmp_path):
    manifest = PACKAGE + "[profile.release]\nopt-level = 1\n"
    script = 'fn main() { println!("cargo:rustc-env=LEVEL={}", std::env::var("OPT_LEVEL").unwrap()); }'
    source = f'fn main() {{ for _ in 0..env!("LEVEL").parse::<u32>().unwrap().pow(2) {{ {SLOW} }} println!("up"); }}\n'
    crate(tmp_path, source, **{"rust-output/Cargo.toml": manifest, "rust-output/build.rs": script})
    first, second = (report_of("optimize", tmp_path, *BY_RULE, "--rewrite") for _ in range(2))
    assert ["is not applied" in each for each in first["warnings"] if "no rule fits" not in each] == [True]
    assert (first["profile"], second["profile"], second["rewrite"]["outcome"]) == (None, None, "already_searched")
    assert (tmp_path / "rust-output/Cargo.toml").read_text() == manifest
    named = report_of("optimize", tmp_path, *REWRITE)
    assert ["because you named it" in each for each in named["warnings"] if "no rule fits" not in each] == [True]
    assert "opt-level = 2" in (tmp_path / "rust-output/Cargo.toml").read_text()


def test_a_run_that_is_too_short_is_not_verified(tmp_path, monkeypatch):
    monkeypatch.setattr("stretto.trials.baseline.SHORTEST_SECONDS", 60)
    report = order.optimize(crate(tmp_path), OPTIONS, Executor())
    assert (report.rewrite.outcome, report.rewrite.verified) == ("too_short", False)
    assert ["too short to time" in warning for warning in report.warnings] == [True]
    assert (tmp_path / MAIN).read_text() == COLUMNS


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"src/lib.rs": "pub fn f() {}"}, "no test to run"),
        ({"src/bin/a.rs": "fn main() {}", "src/bin/b.rs": "fn main() {}"}, "several binaries (a, b)"),
    ],
)
def test_nothing_to_run_is_said_plainly(tmp_path, files, words):
    done = stretto("optimize", write(tmp_path, {"Cargo.toml": FAST_PACKAGE, **files}), *REWRITE, "--json")
    assert json.loads(done.stdout)["rewrite"]["outcome"] == "nothing_to_run"
    assert words in done.stderr


def test_a_project_that_does_not_build_fails_with_the_compilers_message_and_is_not_touched(tmp_path):
    before = sources_of(crate(tmp_path, "fn main() { missing(); }\n"))
    report = report_of("optimize", tmp_path, *REWRITE, status=1)
    assert (report["status"], report["rewrite"]["outcome"]) == ("failed", "does_not_build")
    assert "cannot find function `missing`" in report["error"]
    assert "src/main.rs:1" in report["error"]
    assert (sources_of(tmp_path), phases(tmp_path)["Optimization"]) == (before, "Failed")


@pytest.mark.slow
def test_a_target_gets_the_element_type_that_only_the_compiler_knows(tmp_path):
    source = """fn main() {
    let (a, b) = (vec![std::hint::black_box(1.0_f32); 64], std::hint::black_box(vec![2.0; 64]));
    let (a, mut total) = (std::convert::identity(a), 0.0);
    for i in 0..a.len() {
        total += a[i] * b[i];
    }
    println!("{total}");
}
"""
    folder = crate(tmp_path, source, FAST_PACKAGE)
    plain, typed = (report_of("optimize", folder, *BY_RULE, "--dry-run", *flags) for flags in ([], ["--rewrite"]))
    assert [[each["element_type"] for each in report["targets"]] for report in (plain, typed)] == [[None], ["f32"]]


def test_the_budget_ends_a_workload_that_would_outlast_it(tmp_path):
    mark = uuid.uuid4().hex
    crate(tmp_path, "fn main() { std::thread::sleep(std::time::Duration::from_secs(9999)); }\n")
    report = report_of("optimize", tmp_path, *REWRITE, "--budget", "3s", env={"TEST_MARK": mark})
    assert (report["rewrite"]["outcome"], report["rewrite"]["verified"]) == ("out_of_budget", False)
    assert processes_marked(mark) == []


def test_without_the_flag_nothing_is_built_or_run(tmp_path):
    script = f'fn main() {{ std::fs::write({json.dumps(str(tmp_path / "ran"))}, "").unwrap(); }}'
    folder = crate(tmp_path / "project", **{"rust-output/build.rs": script})
    assert report_of("optimize", folder, *BY_RULE, "--workload", "1")["rewrite"] is None
    assert not (tmp_path / "ran").exists()
