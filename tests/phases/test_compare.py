"""`stretto compare`, with real git and Cargo. A speed that counts is that of a sleep, which no noise can hide."""

import codecs
import json
import shutil
import subprocess
from contextlib import nullcontext
from itertools import cycle
from random import Random

import jsonschema
import pytest
from markdown_it import MarkdownIt
from support import PACKAGE, ROOT, STRETTO, committed, crate, git, published, report_of, snapshot, stretto, write

from stretto.base import diffs
from stretto.base.errors import UsageError
from stretto.flows import compare_order
from stretto.model.beyond import Beyond, Difference
from stretto.model.comparison import CompareOptions, CompareReport
from stretto.phases.compare.commits import at_commit
from stretto.phases.compare.job import open_job
from stretto.phases.compare.patches import PatchError, patched
from stretto.phases.compare.verdict import give_verdict
from stretto.project.layout import open_project
from stretto.report import comparisons
from stretto.tasks.direct import Executor
from stretto.trials import timing
from stretto.trials.runner import Run

MAIN = "src/main.rs"
MANIFEST = PACKAGE + "[profile.release]\nopt-level = 0\n"
PROGRAM = """fn below(items: &[i32], limit: i32) -> usize {
    items.iter().filter(|&&each| each < limit).count()
}

fn unused(path: &std::path::Path) -> bool {
    path.is_absolute()
}

fn main() {
    std::thread::sleep(std::time::Duration::from_millis(0));
    println!("{}", below(&[1, 3, 5], 4));
}
"""


def patch_for(folder, old, new, source=PROGRAM):
    crate(folder / "project", source, MANIFEST)
    (path := folder / "change.patch").write_text(diffs.patch(MAIN, source.encode(), source.replace(old, new).encode()))
    return folder / "project", "--patch", path


def judged(project, _, patch, **options):
    return compare_order.compare(open_job(project, CompareOptions(patch=str(patch), **options)), Executor())


@pytest.mark.slow
def test_a_fault_that_the_workload_hides_differs_in_a_flow_and_nothing_is_edited(tmp_path):
    project = committed(crate(tmp_path / "project", PROGRAM, MANIFEST))
    write(project, {MAIN: PROGRAM.replace("< limit", "<= limit"), "Cargo.toml": MANIFEST.replace("0.1.0", "0.2.0")})
    before = snapshot(project)
    report = report_of("compare", project, "--base", "HEAD", "--markdown", tmp_path / "pr.md", status=1)
    jsonschema.validate(report, published("compare"))
    assert (report["verdict"], report["status"], report["speedup"]) == ("differs", "failed", None)
    assert [each["status"] for each in report["checks"] if each["kind"] == "behaviour"] == ["passed"]
    assert "below(&[0], 0)" in report["beyond"]["differences"][0]["test"]
    assert report["beyond"]["differences"][0]["test"] in (tmp_path / "pr.md").read_text()
    assert snapshot(project) == before


@pytest.mark.parametrize(
    ("old", "new", "verdict", "words"),
    [
        ("path.is_absolute()", "!path.is_relative()", "incomplete", "nothing ran what changed in `unused`"),
        ("5], 4", "5], 6", "differs", r"stdout has '3\n' in line 1"),
        ("< limit", "< limits", "incomplete", "cannot find value `limits`"),
    ],
)
def test_a_change_that_is_wrong_or_unchecked_fails(tmp_path, old, new, verdict, words):
    report = judged(*patch_for(tmp_path, old, new))
    assert (report.verdict, report.status, words in report.reason) == (verdict, "failed", True)


@pytest.mark.slow
def test_a_library_may_gain_and_lose_tests_but_not_change_a_package_that_cannot_be_tried(tmp_path):
    library = "pub fn double(n: u8) -> u8 { n.wrapping_mul(2) }\n#[test]\nfn kept() {}\n#[test]\nfn first() {}\n"
    files = {"Cargo.toml": MANIFEST.replace("[workspace]", ""), "src/lib.rs": library, ".gitignore": "Cargo.lock"}
    files |= {"other/Cargo.toml": PACKAGE.replace("sample", "other"), "other/src/lib.rs": ""}
    project = committed(write(tmp_path, files))
    changed = library.replace("wrapping_mul(2)", "wrapping_add(n)").replace("first", "k")
    write(project, {"src/lib.rs": changed, "tests/new.rs": "#[test]\nfn new() {}\n", "other/src/lib.rs": "fn a() {}"})
    report = compare_order.compare(open_job(project, CompareOptions(base="HEAD")), Executor())
    assert {each.status for each in report.checks} == {"passed"}
    assert "The change removes or renames 1 test: first." in report.warnings
    assert (report.verdict, "other/src/lib.rs is outside the workspace" in report.reason) == ("incomplete", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after", "verdict", "status"), [(150, 25, "faster", "ok"), (25, 150, "slower", "failed")]
)
def test_the_speed_decides_and_the_gate_has_its_limit(tmp_path, before, after, verdict, status):
    project, _, patch = patch_for(tmp_path, f"({before})", f"({after})", PROGRAM.replace("(0)", f"({before})"))
    assert (report := judged(project, _, patch)).verdict == verdict
    assert report.speedup.low <= report.speedup.ratio <= report.speedup.high
    jobs = (open_job(project, CompareOptions(patch=str(patch), fail_if_slower=limit)) for limit in (10, 900))
    assert [report.status, *(give_verdict(each, [], report).status for each in jobs)] == ["ok", status, "ok"]


def test_wrong_input_is_named_and_changes_nothing(tmp_path):
    def refusal(**options):
        with pytest.raises(UsageError) as raised:
            open_job(project, CompareOptions(**options))
        return str(raised.value)

    project, _, patch = patch_for(tmp_path, "< limit", "<= limit")
    assert "git finds no repository" in refusal(base="HEAD")
    before = snapshot(write(committed(project), {MAIN: "fn main() {}\n"}))
    assert "change.patch: it does not apply (patch failed: src/main.rs:1" in refusal(patch=str(patch))
    assert "is not a patch in UTF-8 that git can read" in refusal(patch=str(project / "Cargo.toml"))
    assert "cannot be read" in refusal(patch=str(tmp_path / "none"))
    assert "the repository has no commit `nowhere`" in refusal(base="nowhere")
    for flag, words in {
        "--fail-if-slower=-1": "is not a percentage",
        f"--markdown={tmp_path}/no/pr.md": "no file can be written there",
    }.items():
        assert words in stretto("compare", project, "--base=HEAD", flag, status=2).stderr
    assert snapshot(project) == before


@pytest.mark.slow
def test_a_patch_may_come_from_a_pipe(tmp_path):
    project = crate(tmp_path, PROGRAM)
    unchanged = "--- a/src/main.rs\n+++ b/src/main.rs\n@@ -12 +12 @@\n-}\n+}\n"
    done = subprocess.run(
        [*STRETTO, "compare", project, "--patch=/dev/stdin", "--direct", "--json"],
        input=unchanged.encode(),
        capture_output=True,
    )
    assert (json.loads(done.stdout)["verdict"], done.returncode) == ("same", 0)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.rstrip("\n").encode(),
        lambda text: text.replace(" a/", " ").replace(" b/", " ").encode(),
    ],
)
def test_a_patch_is_read_however_it_was_saved(tmp_path, saved):
    after = PROGRAM.replace("< limit", "<= limit").encode()
    patch = saved(diffs.patch(MAIN, PROGRAM.encode(), after))
    assert patched([tmp_path / "elsewhere", crate(tmp_path, PROGRAM)], patch) == {tmp_path / MAIN: after}


def test_a_patch_in_another_encoding_is_refused_for_that(tmp_path):
    patch = diffs.patch(MAIN, PROGRAM.encode(), b"fn main() {}\n").encode("utf-16")
    with pytest.raises(PatchError, match="UTF-8"):
        patched([crate(tmp_path, PROGRAM)], patch)


def test_a_patch_may_rename_and_may_not_leave_the_project(tmp_path):
    project = committed(crate(tmp_path / "project", PROGRAM))
    git(project, "mv", MAIN, "src/lib.rs")
    patch = git(project, "diff", "HEAD").encode()
    git(project, "reset", "--hard")
    assert patched([project], patch) == {project / MAIN: None, project / "src/lib.rs": PROGRAM.encode()}
    with pytest.raises(PatchError, match="not a file of the project"):
        patched([project], diffs.patch("../outside.rs", None, b"\n").encode())


def test_the_base_lacks_new_sources_and_shares_new_inputs(tmp_path):
    project = crate(tmp_path / "inner", PROGRAM)
    committed(write(tmp_path, {"inner/src/gone.rs": "// gone\n", "other.rs": ""}))
    (project / "src/gone.rs").unlink()
    write(tmp_path, {"inner/src/new.rs": "", "inner/input.txt": "1", "other.rs": "// not the project's\n"})
    assert at_commit(open_project(project), "HEAD")[1] == {
        project / "src/gone.rs": b"// gone\n",
        project / "src/new.rs": None,
    }


def test_users_text_stays_text_in_the_markdown():
    text = "<img src=x> [a](b) @someone | ```"
    found = Beyond(differences=[Difference(text, 1, text, text, text, text, f"```\n{text}")])
    report = CompareReport(verdict="differs", reason=text, change=text, beyond=found, warnings=[text])
    page = MarkdownIt("commonmark").render(comparisons.markdown(report))
    assert ("<img" in page, "<a " in page, page.count("<pre>")) == (False, False, 1)


@pytest.fixture
def at_once(monkeypatch):
    monkeypatch.setattr(timing, "_SECONDS_BEFORE_LOOKING", 0)
    monkeypatch.setattr(timing, "alone_on_host", nullcontext)


class Replayed:
    timed = ("workload",)

    def __init__(self, **runs):
        self.runs = {build: cycle(each) for build, each in runs.items()}

    def checked_runs(self, build, _):
        seconds, cpu_seconds = next(self.runs[build])
        return [Run(None, seconds, None, cpu_seconds=cpu_seconds)]


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        ([(1.2, 1.1), (2.4, 1.1), (1.1, 1.1), (1.9, 1.1)], "slower"),
        ([(1.1, 1.0), (2.4, 1.0), (1.0, 1.0), (1.8, 1.0)], "inconclusive"),
        ([(4.1, 1.0), (5.4, 1.0), (4.0, 1.0), (4.8, 1.0)], "slower"),
    ],
)
def test_processor_time_decides_on_a_busy_machine_unless_the_clock_shows_waiting(at_once, after, verdict):
    busy = Replayed(before=[(1.0, 1.0), (2.6, 1.0), (1.4, 1.0), (1.1, 1.0), (2.0, 1.0)], after=after)
    assert timing.decide(busy, "before", "after")[0].verdict == verdict


def test_a_noisy_clock_does_not_overrule_processor_time_by_luck(at_once):
    def verdict(random):
        runs = [[(1.1 + 3 * random.random() ** 2, 1 + random.random() / 50) for _ in range(60)] for _ in range(2)]
        return timing.decide(Replayed(before=runs[0], after=runs[1]), "before", "after")[0].verdict

    assert {verdict(Random(seed)) for seed in range(40)} == {"inconclusive"}


@pytest.mark.skipif(shutil.which("actionlint") is None, reason="actionlint is not installed")
def test_the_workflow_passes_actionlint():
    subprocess.run(["actionlint", ROOT / "examples/github-actions/compare.yml"], check=True)
