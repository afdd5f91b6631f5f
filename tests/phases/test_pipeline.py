"""`stretto run` and `stretto status`, with Cargo and in one process."""

import json
import os
import shutil
import subprocess
import uuid

import jsonschema
import pytest
from support import (
    BY_RULE,
    FAST_PACKAGE,
    PACKAGE,
    ROOT,
    TRANSPILING,
    as_python,
    crate,
    outcomes,
    phases,
    printing,
    published,
    python_project,
    report_of,
    sleeping,
    snapshot,
    sources_of,
    stretto,
    write,
)

from stretto.base.errors import StrettoError
from stretto.commands.status import status_of
from stretto.flows import order
from stretto.flows.order import Phases
from stretto.model.settings import RunOptions
from stretto.phases.pipeline.running import Pipeline
from stretto.project import last_build
from stretto.project.locks import locked

pytestmark = pytest.mark.usefixtures("without_lto")
ALL_RAN, NONE_RAN = ["completed"] * 3, ["unchanged"] * 3
AGAINST_PYTHON = '[stretto.validation]\npython = "source/app.py"\n'


def run(project, using=None, **options):
    """The report, whether it passed or not."""
    pipeline = Pipeline(project, RunOptions(benchmark=False, **options))
    try:
        return order.run_phases(pipeline, using or Phases())
    except StrettoError:
        return pipeline.report


def ran(project, **options):
    return [each.status for each in run(project, **options).phases]


def interrupted(*_):
    raise KeyboardInterrupt


def failing(*_):
    raise StrettoError("It differs.")


def output_of(folder, *flags):
    command = [
        "cargo",
        "run",
        "--quiet",
        "--release",
        "--target-dir",
        os.environ["STRETTO_HOME"] + f"/built-{uuid.uuid4().hex}",
        *flags,
    ]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def test_python_becomes_a_validated_crate_and_the_report_says_so(tmp_path):
    project = python_project(tmp_path / "Été app", config=AGAINST_PYTHON)
    report = report_of("run", project, *BY_RULE)
    jsonschema.validate(report, published("run"))
    jsonschema.validate(report, published("report") | {"additionalProperties": True})
    jsonschema.validate(json.loads((project / ".stretto/pipeline.json").read_text()), published("pipeline"))
    assert (outcomes(report), report["transpile"]["sources"]) == (ALL_RAN, ["source/app.py"])
    assert (report["validation"]["verdict"], report["profile"]["name"]) == ("passed", "balanced")
    assert report == json.loads((project / ".stretto/run.json").read_text())
    assert phases(project)["current"] == "Deployment"
    status = report_of("status", project)
    jsonschema.validate(status, published("status"))
    assert [each["status"] for each in status["phases"]] == ["NotStarted", *["Completed"] * 3, "NotStarted"]
    shown = stretto("status", project).stdout
    assert (shown.partition(":")[0], "Nothing has changed" in shown) == ("Not checked", True)
    assert "Nothing has changed" in stretto("run", project, *BY_RULE).stdout
    assert output_of(project / "rust-output") == "1\n"


@pytest.mark.slow
def test_a_rerun_starts_at_the_first_phase_whose_inputs_changed(tmp_path):
    project = python_project(tmp_path / "app")
    assert (ran(project), ran(project)) == (ALL_RAN, NONE_RAN)
    write(project, {"batuta.toml": (project / "batuta.toml").read_text() + AGAINST_PYTHON})
    assert status_of(project).next_phase == "Validation"
    assert ran(project) == ["unchanged", "unchanged", "completed"]
    assert ran(project, profile="fast") == ["unchanged", "completed", "completed"]
    write(project, {"source/app.py": as_python(printing(1), "print(2 - 1)")})
    assert ran(project, profile="fast") == ["completed", "unchanged", "completed"]
    write(project, {"source/app.py": as_python(printing(2), "print(2)")})
    assert ran(project, profile="fast") == ALL_RAN
    stretto("revert", project)
    assert (project / "rust-output/src/main.rs").read_text() == printing(2)
    assert ran(project, profile="fast") == ["unchanged", "completed", "completed"]
    assert ran(project, profile="fast", force=True) == ALL_RAN


def test_existing_rust_is_taken_as_it_is_and_its_path_dependencies_are_inputs(tmp_path):
    manifest = PACKAGE + '[dependencies]\nhelp = { path = "../help" }\n[profile.release]\nopt-level = "3"\n'
    project = crate(tmp_path / "app", 'fn main() { println!("{}", help::N); }', manifest)
    write(tmp_path / "help", {"Cargo.toml": PACKAGE.replace("sample", "help"), "src/lib.rs": "pub const N: u8 = 1;"})
    assert (ran(project), ran(project)) == (ALL_RAN, NONE_RAN)
    assert [each.status for each in status_of(project).phases[1:4]] == ["Completed"] * 3
    write(tmp_path / "help", {"src/lib.rs": "pub const M: u8 = 1;"})
    report = run(project)
    assert (report.failed_phase, "cannot find value `N`" in report.error) == ("Transpilation", True)
    assert status_of(project).phases[1].status == "Failed"


@pytest.mark.parametrize(
    ("python", "said"),
    [
        ("def broken(:", "SyntaxError"),
        (as_python('fn main() { let n: u8 = "one"; }'), "mismatched types"),
        (as_python("FAILED"), "wrote no Rust"),
    ],
)
def test_a_failure_in_phase_2_stops_the_others_and_keeps_the_last_output(tmp_path, python, said):
    project = python_project(tmp_path / "app")
    run(project)
    before = snapshot(project / "rust-output")
    report = report_of("run", write(project, {"source/app.py": python}), *BY_RULE, status=1)
    assert (outcomes(report), said in report["error"]) == (["failed", "not_run", "not_run"], True)
    assert "/work/" not in report["error"].replace(str(tmp_path), "")
    assert (snapshot(project / "rust-output"), phases(project)["Transpilation"]) == (before, "Failed")
    assert (project / ".stretto/rejected/src/main.rs").exists() == (said == "mismatched types")


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("no-such-tool {source}", "Cannot run `no-such-tool`"),
        ("sleep 60", "was stopped after 200 ms"),
        ("none", "there is no Rust here, and no transpiler"),
    ],
)
def test_a_transpiler_that_cannot_do_its_work_is_named(tmp_path, flag, said):
    project = python_project(tmp_path / "app", config="timeout_seconds = 0.2\n")
    assert said in run(project, transpiler=flag).error
    assert not (project / "rust-output").exists()


def test_a_failed_validation_takes_back_this_runs_edits_and_no_others(tmp_path):
    project = python_project(tmp_path / "app", config=AGAINST_PYTHON)
    assert ran(project, profile="fast") == ALL_RAN
    before = sources_of(write(project, {"source/app.py": as_python(printing(1), "print(2)")}))
    report = run(project, profile="aggressive")
    assert (report.failed_phase, report.rolled_back) == ("Validation", ["rust-output/Cargo.toml"])
    assert sources_of(project) == before
    assert [phases(project)[name] for name in ("Optimization", "Validation")] == ["NotStarted", "Failed"]
    stretto("revert", project)
    assert "profile" not in (project / "rust-output/Cargo.toml").read_text()


def test_an_interrupted_run_goes_on_with_phase_4_and_can_still_take_its_edits_back(tmp_path):
    project = crate(tmp_path / "app")
    with pytest.raises(KeyboardInterrupt):
        run(project, Phases(validate=interrupted))
    assert "profile" in (project / "Cargo.toml").read_text()
    assert ran(project, using=Phases(None, None, failing)) == ["unchanged", "unchanged", "failed"]
    assert (project / "Cargo.toml").read_text() == PACKAGE


def test_edits_made_after_an_interruption_survive_a_later_rollback(tmp_path):
    project = crate(tmp_path / "app")
    run(project, profile="fast")
    with pytest.raises(KeyboardInterrupt):
        run(project, Phases(validate=interrupted), profile="balanced")
    write(project, {"Cargo.toml": PACKAGE + "# mine\n"})
    assert run(project, Phases(validate=failing)).rolled_back == ["Cargo.toml"]
    assert (project / "Cargo.toml").read_text() == PACKAGE + "# mine\n"


def test_a_rollback_also_undoes_a_return_to_the_original(tmp_path):
    project = crate(tmp_path / "app", manifest=FAST_PACKAGE)
    run(project, profile="aggressive")
    before = sources_of(project)
    run(project, Phases(validate=failing), profile="fast")
    assert sources_of(project) == before


@pytest.mark.slow
def test_a_later_failure_of_validate_and_a_config_saved_meanwhile_are_not_up_to_date(tmp_path):
    def saving(folder, options):
        report = Phases().optimize(folder, options)
        write(folder, {"batuta.toml": 'optimization.profile = "fast"'})
        return report

    run(project := crate(tmp_path / "app"))
    stretto("validate", project, "--direct", "--bin=absent", status=2)
    assert ran(project) == ["unchanged", "unchanged", "completed"]
    run(write(project, {"batuta.toml": ""}), Phases(optimize=saving), force=True)
    assert ran(project)[1] == "completed"


@pytest.mark.parametrize(
    ("folder", "files"),
    [
        ("crates/made", {"Cargo.toml": '[workspace]\nmembers = ["crates/*"]\nresolver = "2"\n'}),
        ("src", {"Cargo.toml": PACKAGE}),
        ("src/made", {"Cargo.toml": PACKAGE, "src/main.rs": 'include!("made/app.rs");'}),
    ],
)
def test_output_fits_into_the_users_own_crate_or_workspace(tmp_path, folder, files):
    project = write(python_project(tmp_path / "app", config=f'[transpilation]\noutput_dir = "{folder}"\n'), files)
    assert (ran(project), output_of(project)) == (ALL_RAN, "1\n")


def test_the_output_can_move_and_the_sources_can_lie_behind_a_link(tmp_path):
    project = python_project(tmp_path / "app", config='[transpilation]\noutput_dir = "../out"\n')
    (project / "source").symlink_to((project / "source").rename(tmp_path / "elsewhere"))
    assert ran(project) == ALL_RAN
    write(project, {"batuta.toml": TRANSPILING})
    assert (ran(project), ran(project)) == (ALL_RAN, NONE_RAN)
    write(tmp_path, {"elsewhere/app.py": as_python(printing(22), "print(22)")})
    assert (ran(project), output_of(project / "rust-output")) == (ALL_RAN, "22\n")


def test_output_that_a_person_wrote_or_edited_is_never_lost(tmp_path):
    project = python_project(tmp_path / "app", config="[stretto.validation]\npython = false\n")
    manifest = PACKAGE + "# mine\n"
    write(project, {"rust-output/src/main.rs": printing("older"), "rust-output/Cargo.toml": manifest})
    (warning,) = run(project).transpile.warnings
    (copy,) = project.glob(".stretto/replaced/*/src/main.rs")
    assert (copy.read_text(), "was replaced" in warning) == (printing("older"), True)
    assert (project / "rust-output/Cargo.toml").read_text().startswith(manifest)

    write(project, {"rust-output/src/main.rs": printing("mended")})
    assert ran(project) == ["unchanged", "completed", "completed"]
    write(project, {"source/app.py": as_python(printing(3))})
    assert "it has been edited" in run(project).error
    assert (project / "rust-output/src/main.rs").read_text() == printing("mended")


def test_loose_files_become_binaries_and_a_library_and_go_with_their_sources(tmp_path):
    project = python_project(tmp_path / "app")
    sources = {"main": "mod util;\n" + printing("m"), "util": "", "-a b;$x": printing("odd"), "type": "pub fn f() {}"}
    write(
        project,
        {f"source/{name}.py": as_python(rust + "// .", f"print({name[0]!r})") for name, rust in sources.items()},
    )
    assert run(project).error is None
    assert (output_of(project / "rust-output"), output_of(project / "rust-output", "--bin=a_b_x")) == ("m\n", "odd\n")
    (project / "source/type.py").unlink()
    (project / "rust-output/Cargo.lock").unlink()
    assert run(project).error is None
    assert sorted(snapshot(project / "rust-output/src")) == ["-a b;$x.rs", "app.rs", "main.rs", "util.rs"]


def test_no_file_is_left_out_of_the_library_for_its_name(tmp_path):
    project = python_project(tmp_path / "app", "pub fn f() -> u8 { 1.5 }")
    write(project, {"source/lib.py": as_python("pub fn g() {}"), "source/main.py": as_python("pub fn h() {}")})
    assert "mismatched types" in run(project).error
    assert run(write(project, {"source/app.py": as_python("pub fn f() {}")})).phases[0].status == "completed"


def test_a_command_may_write_the_whole_project_and_sees_only_a_copy(tmp_path):
    project = write(tmp_path / "app", {"make.sh": "cp -R template/. rust-output; rm -r template"})
    crate(project / "template")
    assert ran(project, transpiler="sh make.sh") == ALL_RAN
    assert (project / "template").exists()
    assert 'name = "sample"' in (project / "rust-output/Cargo.toml").read_text()


def test_loose_rust_gets_a_manifest_where_it_is(tmp_path):
    project = write(tmp_path / "app", {"batuta.toml": "", "rust-output/tool.rs": printing(7)})
    assert ran(project) == ALL_RAN
    assert output_of(project / "rust-output") == "7\n"


@pytest.mark.slow
def test_a_dry_run_writes_nothing_and_its_patch_gives_the_real_result(tmp_path):
    project = python_project(tmp_path / "app")
    write(
        project,
        {"batuta.toml": f'transpilation.output_dir = "{project}/out"\n' + (project / "batuta.toml").read_text()},
    )
    before = snapshot(project)
    report = report_of("run", project, *BY_RULE, "--dry-run")
    assert (snapshot(project), report["project"], outcomes(report)) == (before, str(project), ALL_RAN)
    twin = shutil.copytree(project, tmp_path / "twin")
    subprocess.run(["git", "apply"], input=report["patch"].encode(), cwd=twin, check=True)
    run(project)
    assert sources_of(twin) == sources_of(project)


@pytest.mark.slow
def test_a_run_that_is_slower_than_the_last_is_flagged_and_an_equal_one_is_not(tmp_path):
    project = crate(tmp_path / "app", sleeping(22))
    assert run(project).validation.against_last is None
    report = run(crate(project, sleeping(22) + "const _: () = ();\n#[used] static MARK: u8 = 1;\n"))
    assert (report.validation.against_last.is_slower, report.validation.warnings) == (False, [])
    report = run(crate(project, sleeping(44)))
    assert (report.error, report.slowdown.speedup.verdict) == (None, "slower")
    assert ["Slower than on" in warning for warning in report.warnings].count(True) == 1
    assert run(project).slowdown is None
    for each in last_build.folder_of(str(project)).iterdir():
        each.write_bytes(b"\x7fELF for another processor")
    assert run(crate(project, sleeping(66))).validation.against_last is None


def test_one_run_at_a_time(tmp_path):
    project = crate(tmp_path / "app")
    with locked(project):
        assert "another run is at work" in stretto("run", project, *BY_RULE, status=1).stderr
        assert report_of("status", project)["is_running"]
    assert snapshot(project).keys() == {"Cargo.toml", "src/main.rs"}


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (
            '[stretto.transpile]\ntool = "depiler"',
            "batuta.toml:2: `tool` cannot be 'depiler'. Did you mean \"depyler\"?",
        ),
        ('[stretto.transpile]\ntool = "Depyler"\ncommand = "x"', "`tool` or `command`, not both"),
        ('transpilation.output_dir = "."\nstretto.transpile.tool = "py2many"', "Give it a folder of its own"),
    ],
)
def test_a_wrong_config_is_refused_before_anything_starts(tmp_path, config, said):
    assert said in stretto("run", write(tmp_path, {"batuta.toml": config}), status=2).stderr


@pytest.mark.parametrize("tool", ["depyler", "py2many"])
@pytest.mark.slow
def test_real_transpilers(tmp_path, tool):
    if not shutil.which(tool):
        pytest.skip(f"there is no `{tool}` on PATH")
    main = 'def main() -> None:\n    print(double(21))\n\n\nif __name__ == "__main__":\n    main()\n'
    python = "def double(n: int) -> int:\n    return n * 2\n\n\n" + main.replace(
        "main()", "main()" if tool == "depyler" else "start()"
    )
    config = f'[stretto.transpile]\ntool = "{tool}"\n[stretto.validation]\npython = "app.py"\n'
    project = write(tmp_path / "app", {"app.py": python, "test_app.py": "import pytest", "batuta.toml": config})
    assert (run(project).error, ran(project)) == (None, NONE_RAN)
    report = run(write(project, {"app.py": "def broken(:"}))
    assert (report.failed_phase, "syntax" in report.error) == ("Transpilation", True)


@pytest.mark.skipif(not shutil.which("decy"), reason="there is no `decy` on PATH")
def test_the_documented_command_for_c(tmp_path):
    config = (ROOT / "docs/pipeline.md").read_text().partition("runs Decy")[2].split("```")[1].removeprefix("toml")
    program = '#include <stdio.h>\nint main() { int n = 0; while (n < 36) { n = n + 4; } printf("%d\\n", n); }\n'
    report = run(write(tmp_path / "sum", {"sum.c": program, "batuta.toml": config}))
    assert (report.error, report.validation.verdict) == (None, "passed")
    built = subprocess.run(["cargo", "run", "--quiet"], cwd=tmp_path / "sum/rust-output", capture_output=True)
    assert built.stdout == b"36\n"


@pytest.mark.skipif(not shutil.which("batuta"), reason="there is no `batuta` on PATH")
def test_batuta_and_stretto_accept_each_others_state(tmp_path):
    def batuta(*words):
        return subprocess.run(["batuta", *words], cwd=project, capture_output=True, text=True)

    project = write(tmp_path / "theirs", {"app.py": "print(1)\n"})
    assert (batuta("analyze", "--languages", ".").returncode, batuta("init").returncode) == (0, 0)
    assert batuta("validate").returncode != 0
    crate(project / "rust-output")
    assert ran(project) == ALL_RAN
    assert "80%" in batuta("status").stdout
    crate(project / "rust-output")
    assert batuta("optimize").returncode == 0
    assert 'opt-level = "' in (project / "rust-output/Cargo.toml").read_text()
    assert ran(project) == ALL_RAN

    project = shutil.copytree(ROOT / "examples/matrix-chain", tmp_path / "ours")
    stretto("optimize", project, *BY_RULE)
    assert (batuta("validate").returncode, phases(project)["Validation"]) == (0, "Completed")
    assert "60%" in batuta("status").stdout
