import json
import subprocess

import jsonschema
import pytest
from support import BY_RULE, FAST_PACKAGE, crate, published, report_of, sleeping, sources_of, stretto, write

from stretto.flows import order
from stretto.model.settings import Options
from stretto.model.workloads import Speedup
from stretto.phases.optimize.job import open_job
from stretto.tasks.direct import Executor
from stretto.trade_offs import stage

COUNTING = """use std::collections::HashMap;

fn main() {
    let mut counts: HashMap<u64, u64> = HashMap::new();
    for n in 0..std::hint::black_box(4_000_000_u64) {
        *counts.entry(n % 1000).or_default() += n;
    }
    println!("{}", counts[&7]);
}
"""
ALL = ("allocator", "hasher", "abort")


@pytest.fixture
def always_faster(monkeypatch):
    gain = Speedup(2.0, 1.9, 2.1, 1.01, "faster", 0.2, 0.1, 5)
    monkeypatch.setattr(stage.timing, "measure", lambda baseline, *_: (gain, dict.fromkeys(baseline.timed, gain)))
    # On a fast machine, the program gets too short to time once it has been optimized.
    monkeypatch.setattr("stretto.trials.baseline.SHORTEST_SECONDS", 0)


def tried(folder, *allowed, **flags):
    report = order.optimize(folder, Options(benchmark=False, rewrite=True, allow=allowed, **flags), Executor())
    return {each.name: each for each in report.trade_offs}


@pytest.mark.parametrize(
    ("config", "flags", "wanted"),
    [
        ("", {"rewrite": True}, {}),
        ("", {"allow": ("hasher",)}, {}),
        ("", {"tune": True}, dict.fromkeys(ALL, False)),
        ("tune.trade_offs = false", {"tune": True, "allow": ("abort",)}, {"abort": True}),
        ('allow = ["Abort"]', {"tune": True}, {"abort": True, "allocator": False, "hasher": False}),
        ('allow = ["abort"]', {"rewrite": True, "allow": ()}, {}),
    ],
)
def test_none_is_allowed_by_default_and_the_flag_beats_the_config(tmp_path, config, flags, wanted):
    folder = write(crate(tmp_path), {"batuta.toml": f"[stretto]\n{config}"})
    assert list(open_job(folder, Options(**flags)).trade_offs.items()) == list(wanted.items())


def test_a_wrong_name_is_refused_and_a_needless_flag_is_told(tmp_path):
    assert "allocator, hasher, abort" in stretto("optimize", crate(tmp_path), "--allow=hash", status=2).stderr
    warnings = report_of("optimize", tmp_path, *BY_RULE, "--allow", "Hasher, abort")["warnings"]
    assert warnings == ["--allow has no effect without --rewrite or --tune."]


@pytest.mark.parametrize(
    ("source", "cause"), [(sleeping(0), "too short to time"), ("fn main() { panic!() }", "101")], ids=["short", "fails"]
)
def test_one_that_is_allowed_and_cannot_be_timed_says_why(tmp_path, monkeypatch, source, cause):
    monkeypatch.setattr("stretto.trials.baseline.SHORTEST_SECONDS", 60)
    found = tried(crate(tmp_path, source, FAST_PACKAGE), "abort", profile="fast")["abort"]
    assert (found.status, cause in found.reason) == ("declined", True)


@pytest.mark.slow
def test_what_is_allowed_and_faster_is_kept_validated_and_reverted(tmp_path, always_faster):
    folder = crate(tmp_path, COUNTING, FAST_PACKAGE)
    subprocess.run(["cargo", "generate-lockfile"], cwd=folder, check=True, capture_output=True)
    before, found = sources_of(folder), tried(folder, *ALL, profile="fast")
    assert {name: (each.status, each.files) for name, each in found.items()} == {
        "allocator": ("kept", ["Cargo.toml", "src/main.rs"]),
        "hasher": ("kept", ["Cargo.toml", "src/main.rs"]),
        "abort": ("kept", ["Cargo.toml"]),
    }
    after = sources_of(folder)
    assert all(word in after["Cargo.toml"] for word in (b"mimalloc", b"foldhash", b'panic = "abort"'))
    assert all(word in after["src/main.rs"] for word in (b"MiMalloc", b"use foldhash::HashMap;"))
    jsonschema.validate(json.loads((folder / ".stretto/report.json").read_text()), published("report"))
    assert "needs a C compiler" in (folder / ".stretto/report.html").read_text()
    for words in (["metadata", "--locked"], ["fmt", "--check"]):
        subprocess.run(["cargo", *words], cwd=folder, check=True, capture_output=True)
    assert report_of("validate", folder, "--direct")["verdict"] == "passed"
    assert {each.status for each in tried(folder, *ALL, profile="fast").values()} == {"declined"}
    assert sources_of(folder) == after
    stretto("revert", folder)
    assert sources_of(folder) == before


@pytest.mark.slow
def test_tuning_offers_the_others_and_builds_on_those_that_are_kept(tmp_path, without_lto, monkeypatch):
    monkeypatch.delitem(stage._PROPOSERS, "allocator")
    monkeypatch.setattr("stretto.phases.optimize.job.GIVES_UP", ALL[1:])
    monkeypatch.setattr("stretto.tune.race._MOST_ROUNDS", 2)
    gain = Speedup(2.0, 1.9, 2.1, 1.01, "faster", 0.2, 0.1, 5)
    monkeypatch.setattr(stage.timing, "measure", lambda baseline, *_: (gain, {}))
    manifest = FAST_PACKAGE.replace("opt-level = 2", "opt-level = 0")
    source = COUNTING.replace("4_000_000", "400_000")
    folder = write(crate(tmp_path, source, manifest), {"batuta.toml": "stretto.tune.pgo = false"})
    report = order.optimize(folder, Options(benchmark=False, tune=True, allow=("hasher",)), Executor())
    assert [(each.name, each.status) for each in report.trade_offs] == [("hasher", "kept"), ("abort", "offered")]
    assert report.tune.outcome == "tuned"
    written = (folder / "Cargo.toml").read_text()
    assert ("foldhash" in written, "panic" in written, "opt-level = 0" in written) == (True, False, False)
    subprocess.run(["cargo", "check"], cwd=folder, check=True, capture_output=True)


@pytest.mark.slow
def test_abort_is_declined_where_a_workload_shows_it_and_a_library_gets_no_allocator(tmp_path, always_faster):
    files = {
        "src/main.rs": COUNTING.replace("[&7]);", "[&7]);\n    assert!(counts.is_empty());"),
        "batuta.toml": 'stretto.rewrite.skip_rules = ["index_maps"]\n[[stretto.workloads]]\nstatus = 101\n',
        "Cargo.toml": FAST_PACKAGE + '[lib]\nname = "both"\npath = "src/main.rs"\n',
    }
    before = sources_of(write(tmp_path, files))
    found = tried(tmp_path, "allocator", "abort", profile="fast")
    assert "signal 6" in found["abort"].reason
    assert "a library's allocator is never changed" in found["allocator"].reason
    assert sources_of(tmp_path) == before


@pytest.mark.slow
def test_a_file_that_needs_the_standard_hasher_is_left_and_the_others_change(tmp_path, always_faster):
    needs = "use std::collections::{hash_map::RandomState, HashMap};\n"
    needs += "pub fn seed() -> RandomState { HashMap::<u8, u8>::new().hasher().clone() }\n"
    main = COUNTING.replace("fn main() {", "mod seeds;\n\nfn main() {\n    seeds::seed();")
    folder = write(crate(tmp_path, main, FAST_PACKAGE), {"src/seeds.rs": needs})
    assert tried(folder, "hasher", profile="fast")["hasher"].files == ["Cargo.toml", "src/main.rs"]


@pytest.mark.slow
def test_a_registry_that_is_out_of_reach_only_declines(tmp_path):
    vendoring = '[source]\ncrates-io.replace-with = "own"\nown.directory = "vendor"\n'
    folder = write(crate(tmp_path, COUNTING, FAST_PACKAGE), {".cargo/config.toml": vendoring, "vendor/.keep": ""})
    write(folder, {"batuta.toml": 'stretto.rewrite.skip_rules = ["index_maps"]'})
    found = tried(folder, "hasher", profile="fast")["hasher"]
    assert (found.status, "foldhash" in found.reason) == ("declined", True)
    assert (folder / "src/main.rs").read_text() == COUNTING
