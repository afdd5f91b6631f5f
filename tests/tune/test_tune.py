"""`optimize --tune`: its races on made-up timings, and whole runs on real crates."""

import json
import os
import random
import re
import shutil
import subprocess
from collections import Counter

import jsonschema
import pytest
from support import (
    BY_RULE,
    COUNTING,
    PACKAGE,
    UNOPTIMIZED_PACKAGE,
    printing,
    published,
    report_of,
    sources_of,
    stretto,
    write,
)

from stretto.cargo.toolchain import Toolchain
from stretto.flows import order
from stretto.model.settings import Options
from stretto.tasks.direct import Executor
from stretto.tune import guidance, race
from stretto.tune.candidates import Space
from stretto.tune.race import Races

SPACE = Space(("opt-level", "lto", "codegen-units"), ["native"])
START = SPACE.candidate({})
TUNE = (*BY_RULE, "--tune")
# A build with LTO takes ten times as long, so the tests rule it out as a user could.
NO_LTO = '[profile.release]\nlto = "off"\ncodegen-units = 16\n'
USERS_CONFIG = f'[build]\nrustflags = ["--cfg", "mine"]\n\n{NO_LTO}'
VENDORING = '[source]\ncrates-io.replace-with = "own"\nown.directory = "vendor"\n'
NEEDS_FLAG = '#![allow(unexpected_cfgs)]\n#[cfg(not(mine))]\ncompile_error!("the user\'s flag is lost");\n'


def raced(seconds_of, entrants, allowed=60):
    runs, now = Counter(), [0.0]

    def timer(candidate):
        runs[candidate] += 1
        now[0] += (seconds := seconds_of(candidate)) or 0
        return seconds

    return Races(START, timer, lambda: now[0]).run(entrants, allowed), runs, now[0]


def test_a_race_finds_the_fastest_under_noise_in_its_time_and_drops_losers_early():
    entrants, dice = SPACE.neighbours(START), random.Random(1)
    true = {each: 0.8 if each == entrants[3] else 1 + number / 10 for number, each in enumerate([START, *entrants])}
    leaders, runs, spent = raced(lambda each: true[each] * dice.choice((1, 1.02, 1.05, 1.5)), entrants, 150)
    assert (leaders[0], spent <= 150) == (entrants[3], True)
    assert runs[entrants[-1]] < runs[leaders[0]] / 3


@pytest.mark.parametrize(("gain", "winner"), [(1.02, None), (1.1, "native")])
def test_a_processor_is_named_only_for_a_real_gain(gain, winner):
    leaders = raced(lambda each: 1 / gain if each.target_cpu else 1, [START, SPACE.candidate({}, "native")])[0]
    assert leaders[0].target_cpu == winner


def test_one_that_misbehaves_cannot_win():
    wrong = SPACE.candidate({"lto": "fat"})
    assert raced(lambda each: None if each == wrong else 1, [START, wrong])[0] == [START]


def test_the_presets_and_the_projects_own_profile_always_enter():
    names = [each.name for each in SPACE.presets({"opt-level": "z"}) if not each.target_cpu]
    assert [name.split()[:2] for name in names] == [
        ["opt-level=3", "lto=fat"],
        ["opt-level=3", "lto=thin"],
        ["opt-level=2", "lto=off"],
        ["opt-level=z", "lto=false"],
    ]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """With PGO and the processor favoured, as the little program gains nothing from them."""
    folder = tmp_path_factory.mktemp("tuned") / "été 1"
    files = {
        "Cargo.toml": UNOPTIMIZED_PACKAGE + '[dependencies]\nvendored = "0.1"\n',
        "src/main.rs": NEEDS_FLAG + COUNTING,
        ".cargo/config.toml": USERS_CONFIG + VENDORING,
        # Cargo runs rustc for a registry's crate in that crate's own folder.
        "vendor/vendored/Cargo.toml": PACKAGE.replace("sample", "vendored"),
        "vendor/vendored/.cargo-checksum.json": '{"files": {}}',
        "vendor/vendored/src/lib.rs": "",
    }
    write(folder, files)
    try:
        guidance.find_profdata(Toolchain(folder))
    except guidance.NoGuidanceError as reason:
        pytest.skip(str(reason))
    shutil.copytree(folder.parent, folder.parent.with_name("untuned"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(race, "_HANDICAP", 0.3)
        patch.setattr(race, "_MOST_ROUNDS", 3)
        patch.setattr("stretto.tune.stage._MOST_ROUNDS", 8)
        report = order.optimize(folder, Options(benchmark=False, tune=True, target_cpu="native"), Executor())
    return folder, report


@pytest.fixture
def tuned(first_run, tmp_path):
    return shutil.copytree(first_run[0].parent, tmp_path / "moved") / first_run[0].name


def everything(folder):
    return sources_of(folder) | {f".cargo/{name}": text for name, text in sources_of(folder / ".cargo").items()}


def test_the_winner_is_confirmed_and_shown_beside_the_others(first_run):
    folder, report = first_run
    chosen, *others = report.tune.candidates
    assert (report.tune.outcome, report.profile.name) == ("tuned", "tuned")
    assert (chosen.status, chosen.pgo, chosen.keys) == ("chosen", True, report.profile.keys)
    assert chosen.keys.keys() == {"opt-level"}
    assert any("illegal instruction" in each for each in report.warnings) == bool(chosen.target_cpu)
    assert [each.keys for each in others if each.is_start] == [{"opt-level": 0}]
    assert all(each.run_seconds and each.build_seconds and each.size_bytes for each in report.tune.candidates)
    assert "overflow-checks = true" in (folder / "Cargo.toml").read_text()
    jsonschema.validate(json.loads((folder / ".stretto/report.json").read_text()), published("report"))


def test_a_clone_elsewhere_builds_from_any_folder_and_its_profile_fits(tuned, tmp_path):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Tuned"], ["clone", ".", tmp_path / "clone"]):
        subprocess.run(["git", *words], cwd=tuned.parent, check=True, capture_output=True)
    clone = tmp_path / "clone" / tuned.name
    # `--emit` alone means one unit, with which other functions are inlined than when the profile was taken.
    command = ["cargo", "rustc", "--release", "--", "--emit=llvm-ir", "-Ccodegen-units=16"]
    subprocess.run(command, cwd=clone / "src", check=True, capture_output=True)
    modules = "".join(each.read_text() for each in clone.glob("target/release/deps/sample-*.ll"))
    assert re.search(r"^define .*sample4main.* !prof ", modules, re.MULTILINE)
    assert '"target-cpu"="x86-64"' not in modules
    subprocess.run(["cargo", "build"], cwd=clone, check=True, capture_output=True)


def test_the_patch_gives_the_same_files(first_run, tmp_path):
    folder, report = first_run
    copy = shutil.copytree(folder.parent.with_name("untuned") / folder.name, tmp_path / "copy")
    subprocess.run(["git", "apply"], input=report.patch.encode(), cwd=copy, check=True, capture_output=True)
    assert everything(copy) == everything(folder)
    assert os.access(copy / ".cargo/stretto-rustc.sh", os.X_OK)


def test_a_plain_run_keeps_the_tuned_profile_and_a_named_one_replaces_it(tuned):
    assert report_of("optimize", tuned, *BY_RULE)["patch"] == ""
    assert report_of("optimize", tuned, *BY_RULE, "--profile=fast")["profile"]["name"] == "fast"
    assert "Stretto" not in (tuned / "Cargo.toml").read_text()


@pytest.mark.slow
def test_phase_4_passes_and_revert_leaves_no_trace(first_run, tuned):
    assert report_of("validate", tuned, "--direct")["verdict"] == "passed"
    stretto("revert", tuned)
    assert everything(tuned) == everything(first_run[0].parent.with_name("untuned") / tuned.name)


def test_revert_leaves_the_wrapper_that_an_edited_config_names(tuned):
    with (tuned / ".cargo/config.toml").open("a") as config:
        config.write("# mine\n")
    stretto("revert", tuned, "--keep-edited")
    assert set(sources_of(tuned / ".cargo")) == {"config.toml", "stretto-rustc.sh"}
    subprocess.run(["cargo", "check", "--release"], cwd=tuned, check=True, capture_output=True)


def test_without_the_right_profdata_it_says_how_to_get_one(tmp_path, monkeypatch):
    tools = write(tmp_path, {"llvm-profdata": "#!/bin/sh\necho 'LLVM version 9.0.1'\n"})
    (tools / "llvm-profdata").chmod(0o755)
    toolchain = Toolchain(tmp_path)
    assert not toolchain.facts["LLVM version"].startswith("9.")
    monkeypatch.setenv("RUSTC", subprocess.getoutput("rustup which rustc"))
    monkeypatch.setenv("LLVM_PROFDATA", str(tools / "llvm-profdata"))
    monkeypatch.setenv("PATH", str(tools))
    with pytest.raises(guidance.NoGuidanceError, match="rustup component add llvm-tools"):
        guidance.find_profdata(toolchain)


@pytest.mark.slow
def test_settings_that_change_the_output_are_never_chosen(tmp_path):
    files = {
        "Cargo.toml": UNOPTIMIZED_PACKAGE,
        "build.rs": 'fn main() { println!("cargo:rustc-env=LEVEL={}", std::env::var("OPT_LEVEL").unwrap()); }',
        "src/main.rs": COUNTING.replace('"{}"', '"{} {}", env!("LEVEL")'),
        ".cargo/config.toml": NO_LTO,
    }
    before = everything(write(tmp_path, files))
    report = report_of("optimize", tmp_path, *TUNE, env={"RUSTFLAGS": ""})
    start, *others = report["tune"]["candidates"]
    assert (report["tune"]["outcome"], start["is_start"], everything(tmp_path)) == ("no_gain", True, before)
    assert {each["status"] for each in others} == {"failed"}
    assert "behaves differently with it: stdout" in others[0]["reason"]
    assert any("PGO was not tried, because RUSTFLAGS is set" in warning for warning in report["warnings"])


def test_a_budget_that_is_too_short_is_named(tmp_path):
    report = report_of(
        "optimize", write(tmp_path, {"Cargo.toml": PACKAGE, "src/main.rs": COUNTING}), *TUNE, "--budget=0.01"
    )
    assert (report["tune"]["outcome"], report["tune"]["candidates"]) == ("out_of_budget", [])
    assert "Raise --budget" in report["warnings"][-1]


def test_a_program_that_cannot_be_timed_gets_the_usual_profile(tmp_path):
    report = report_of("optimize", write(tmp_path, {"Cargo.toml": PACKAGE, "src/main.rs": printing(1)}), *TUNE)
    assert (report["tune"]["outcome"], report["profile"]["name"]) == ("too_short", "balanced")


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--tune", "--target-cpu=pentagon"], "no processor"), (["--target-cpu=native"], "needs --tune")],
)
def test_a_wrong_processor_is_refused_at_once(project, flags, words):
    assert words in stretto("optimize", project, *BY_RULE, *flags, status=2).stderr
