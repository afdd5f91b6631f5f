"""What Stretto takes Cargo and rustup to do, held against what they do."""

import shutil
import subprocess
import tomllib
from contextlib import contextmanager

import pytest
from support import FAST_PACKAGE, PACKAGE, crate, printing, write

from stretto.base.errors import UsageError
from stretto.cargo.profile_plan import plan_profile
from stretto.cargo.toolchain import Toolchain
from stretto.cargo.workspace import find_workspace, would_be_stray
from stretto.model.config import WorkloadConfig
from stretto.phases.validate.cargo_tests import check_tests
from stretto.project.layout import open_project
from stretto.trials.testbed import open_testbed
from stretto.tune import guidance

CALLS_BINARY = """#[test]
fn shows() {
    for path in [env!("CARGO_BIN_EXE_sample").into(), std::env::var("CARGO_BIN_EXE_sample").unwrap()] {
        std::process::Command::new(path).status().unwrap();
    }
}
"""
LIBRARY = {"inner/Cargo.toml": PACKAGE.replace("sample", "inner"), "inner/src/lib.rs": ""}
USES_LIBRARY = FAST_PACKAGE + '[dependencies]\ninner.path = "inner"\n'


@contextmanager
def planned(folder, **workload):
    with open_testbed(open_project(folder), folder / "Cargo.toml") as testbed:
        testbed.plan([WorkloadConfig(**workload)], {})
        yield testbed


def root_for_cargo(folder):
    command = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.stdout.partition('"workspace_root":"')[2].partition('"')[0]


def test_a_test_that_calls_the_binary_gets_that_of_its_own_version(tmp_path):
    write(crate(tmp_path, printing("old"), FAST_PACKAGE), {"tests/calls.rs": CALLS_BINARY})
    with planned(tmp_path, tests=True) as testbed:
        old, new = (testbed.build(contents) for contents in ({}, {tmp_path / "src/main.rs": printing("new").encode()}))
        outputs = [testbed.run(build, testbed.workloads[0]).behaviour.stdout for build in (old, new, old)]
        outputs.append(
            testbed.run(
                testbed.build({tmp_path / "src/main.rs": printing("new").encode()}), testbed.workloads[0]
            ).behaviour.stdout
        )
    assert [(each.count(b"old\n"), each.count(b"new\n")) for each in outputs] == [(2, 0), (0, 2)] * 2


def test_a_package_may_depend_on_another_of_its_name(tmp_path):
    manifest = FAST_PACKAGE + '[dependencies]\nolder = { package = "sample", path = "older" }\n'
    older = {"older/Cargo.toml": PACKAGE.replace("0.1.0", "0.0.1"), "older/src/lib.rs": ""}
    with planned(write(crate(tmp_path, manifest=manifest), older)) as testbed:
        assert testbed.run(testbed.build({}), testbed.workloads[0]).behaviour.stdout == b"1\n"


@pytest.mark.parametrize("is_checked", [True, False])
def test_overflow_checks_of_one_package_are_seen(tmp_path, is_checked):
    manifest = USES_LIBRARY + f"[profile.release.package.inner]\noverflow-checks = {str(is_checked).lower()}\n"
    with planned(write(crate(tmp_path, manifest=manifest), LIBRARY)) as testbed:
        ((executable,),) = testbed.build({}).executables.values()
    assert executable.checks_overflow == is_checked


def test_overflow_checks_are_seen_in_an_included_config_and_a_targets_variable(tmp_path, monkeypatch):
    def is_seen():
        return plan_profile(crate(tmp_path) / "Cargo.toml", "fast").may_check_overflow

    assert not is_seen()
    with monkeypatch.context() as patch:
        patch.setenv("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUSTFLAGS", "-C overflow-checks=on")
        assert is_seen()
    more = 'include = ["config.toml"]\nbuild.rustflags = ["-Coverflow-checks"]\n'
    write(tmp_path, {".cargo/config.toml": 'include = [{ path = "more.toml" }]\n', ".cargo/more.toml": more})
    assert is_seen()


@pytest.mark.parametrize(("chosen", "overridden"), [("", set()), ('build.target = "wasm32-wasip1"\n', {"opt-level"})])
def test_another_targets_flags_override_nothing_unless_it_is_chosen(tmp_path, chosen, overridden):
    write(crate(tmp_path), {".cargo/config.toml": chosen + 'target.wasm32-wasip1.rustflags = ["-Copt-level=z"]\n'})
    assert plan_profile(tmp_path / "Cargo.toml", "fast").overridden == overridden


def test_a_list_of_targets_gives_one_program_for_this_machine(tmp_path):
    config = 'build.target = ["wasm32-wasip1", "host-tuple"]\n'
    with planned(write(crate(tmp_path, manifest=FAST_PACKAGE), {".cargo/config.toml": config})) as testbed:
        build = testbed.build({})
        assert testbed.run(build, testbed.workloads[0]).behaviour.stdout == b"1\n"


def test_a_foreign_target_is_named_and_the_hosts_flags_do_not_count(tmp_path):
    config = f'build.target = "wasm32-wasip1"\ntarget.{Toolchain(tmp_path).host}.rustflags = ["-Copt-level=z"]\n'
    plan = plan_profile(write(crate(tmp_path), {".cargo/config.toml": config}) / "Cargo.toml", "fast")
    assert (plan.overridden, ["builds for wasm32-wasip1" in each for each in plan.warnings]) == (set(), [True])
    assert 'target_arch="wasm32"' in Toolchain(tmp_path).conditions()
    with pytest.raises(UsageError, match="builds for wasm32-wasip1"):
        Toolchain(tmp_path).levels_up_to("native")


@pytest.mark.parametrize(("spec", "whom"), [("*", "every dependency"), ("sample@0.1.0", "`sample`")])
def test_a_packages_own_profile_is_named_where_cargo_lets_it_win(tmp_path, spec, whom):
    crate(tmp_path, manifest=f'{PACKAGE}[profile.release.package."{spec}"]\nopt-level = 1\n')
    plan = plan_profile(tmp_path / "Cargo.toml", "fast")
    (tmp_path / "Cargo.toml").write_text(plan.after)
    said = subprocess.run(["cargo", "check", "--release", "-v"], cwd=tmp_path, capture_output=True, text=True).stderr
    assert ("opt-level" in plan.overridden) == ("opt-level=1" in said) == (spec != "*")
    assert [f"{whom} is built with `opt-level = 1`" in each for each in plan.warnings] == [True]


@pytest.mark.parametrize(("quoted", "flags", "meant"), [("true", "", True), ("false", "-Cprefer-dynamic", False)])
def test_batutas_quoted_lto_is_repaired_and_not_weakened(tmp_path, monkeypatch, quoted, flags, meant):
    monkeypatch.setenv("RUSTFLAGS", flags)
    assert not root_for_cargo(crate(tmp_path, manifest=f'{PACKAGE}[profile.release]\nlto = "{quoted}"\n'))
    after = plan_profile(tmp_path / "Cargo.toml", "balanced", is_named=False).after
    assert root_for_cargo(crate(tmp_path, manifest=after))
    assert tomllib.loads(after)["profile"]["release"]["lto"] is meant


def test_the_program_is_built_with_batutas_cargo_flags(tmp_path):
    source = 'fn main() { println!("{:?}", [cfg!(feature = "a"), cfg!(feature = "b"), cfg!(feature = "c")]); }'
    crate(tmp_path, source, FAST_PACKAGE + '[features]\ndefault = ["a"]\na = []\nb = []\nc = []\n')
    flags = '["--no-default-features", "-F", "b", "--locked", "-j", "2", "--config", "token=secret"]'
    write(tmp_path, {"batuta.toml": f'stretto.features = ["c"]\nbuild.cargo_flags = {flags}\n'})
    with planned(tmp_path) as testbed:
        assert testbed.run(testbed.build({}), testbed.workloads[0]).behaviour.stdout == b"[false, true, true]\n"
    assert ["batuta.toml:2: Stretto builds without `--config`," in each for each in testbed.project.warnings] == [True]


@pytest.mark.parametrize("pattern", ["crates/*", "crates/*/*", "crates/**/out", "./crates/app/out"])
def test_a_new_crate_is_stray_where_cargo_refuses_it(tmp_path, pattern):
    write(tmp_path, {"Cargo.toml": f'[workspace]\nmembers = ["{pattern}"]\n'})
    is_stray = would_be_stray(folder := tmp_path / "crates/app/out")
    assert is_stray == (pattern == "crates/*") == (not root_for_cargo(crate(folder)))


@pytest.mark.parametrize("inner", ["root/crates/.hidden", "beside/inner"])
def test_the_root_is_the_one_that_cargo_finds(tmp_path, inner):
    write(tmp_path, {"root/Cargo.toml": '[workspace]\nmembers = ["crates/*", "../beside"]\n'})
    crate(tmp_path / "root/crates/.hidden", manifest=PACKAGE.replace("sample", "hidden"))
    write(
        crate(tmp_path / "beside", manifest=PACKAGE + 'workspace = "../root"\n[dependencies]\ninner.path = "inner"\n'),
        LIBRARY,
    )
    found = find_workspace(tmp_path / inner / "Cargo.toml").root.path.parent
    assert str(found) == root_for_cargo(tmp_path / inner) == str(tmp_path / "root")


def test_a_target_folder_that_cargo_did_not_make_is_not_copied(tmp_path):
    (crate(tmp_path) / "target").mkdir()
    subprocess.run(["cargo", "check", "--target-dir=target"], cwd=tmp_path, check=True, capture_output=True)
    with planned(tmp_path) as testbed:
        assert list(testbed.sandbox.inside(tmp_path / "target").iterdir()) == []


@pytest.mark.skipif(not shutil.which("rustup"), reason="rustup is not installed")
def test_a_rustup_override_holds_in_the_copy(tmp_path, monkeypatch):
    sysroot = subprocess.run(["rustc", "--print=sysroot"], capture_output=True, text=True, check=True).stdout.strip()
    monkeypatch.setenv("RUSTUP_HOME", str(tmp_path / "rustup"))
    monkeypatch.delenv("RUSTUP_TOOLCHAIN", raising=False)
    project = crate(tmp_path / "project", 'fn main() { println!(env!("RUSTUP_TOOLCHAIN")); }', FAST_PACKAGE)
    for words in (
        ["toolchain", "link", "usual", sysroot],
        ["toolchain", "link", "own", sysroot],
        ["default", "usual"],
        ["override", "set", "own"],
    ):
        subprocess.run(["rustup", *words], cwd=project, check=True, capture_output=True)
    with planned(project) as testbed:
        assert testbed.run(testbed.build({}), testbed.workloads[0]).behaviour.stdout == b"own\n"


def test_a_newly_failing_test_is_not_hidden_by_its_namesake(tmp_path):
    failing = "#[test] fn works() { panic!() }"
    write(crate(tmp_path), {"tests/a.rs": failing, "tests/b.rs": failing})
    with planned(tmp_path) as testbed:
        assert check_tests(testbed, {tmp_path / "tests/b.rs": b"#[test] fn works() {}"}, {}).status == "failed"


@pytest.mark.parametrize(
    ("path", "workload", "reason"),
    [("../inner", {}, "lies outside the workspace"), ("inner", {"tests": True}, "tests are compiled apart")],
)
def test_pgo_is_not_tried_where_its_counts_would_not_fit_at_home(tmp_path, path, workload, reason):
    project = crate(tmp_path / "project", manifest=USES_LIBRARY.replace('"inner"', f'"{path}"'))
    write((project / path).resolve().parent, LIBRARY)
    with planned(project, **workload) as testbed, pytest.raises(guidance.NoGuidanceError, match=reason):
        guidance.require_counts_would_fit(testbed)
