"""`--propose`, with real commands. No rule is allowed, so that every edit is a proposer's."""

import json
import shlex
import sys
import uuid

import jsonschema
import pytest
from support import (
    BY_RULE,
    FAST_PACKAGE,
    FIXTURES,
    ROOT,
    committed,
    crate,
    git,
    processes_marked,
    published,
    report_of,
    sources_of,
    stretto,
    write,
)

from stretto.base.diffs import patch
from stretto.base.errors import StrettoError, UsageError
from stretto.kernels.files import Limits
from stretto.model import rules
from stretto.model.diagnosis import Diagnosis
from stretto.model.proposals import ProposerCommand, Request
from stretto.phases.optimize.proposals import bounds
from stretto.phases.optimize.proposals.asking import ask, patches_in
from stretto.project.layout import open_project
from stretto.scan.sources import find_sources
from stretto.search.sources import Sources
from stretto.trials.testbed import open_testbed

SOURCE = (FIXTURES / "rewrite/proposed.rs").read_text()
FLAGS = (*BY_RULE, "--rewrite", "--profile=fast")
REQUEST = Request(round=1, rounds=3, folder=".", workloads=[], diagnosis=Diagnosis(), sources={}, earlier=[])
# It keeps what it was told, spoils the copy that it was shown, and answers from a file.
REPLAYING = """import json, pathlib, sys
request = json.load(sys.stdin)
pathlib.Path(f"request-{request['round']}.json").write_text(json.dumps(request))
pathlib.Path(request["folder"], "src/main.rs").write_text("spoiled")
answer = pathlib.Path(f"answer-{request['round']}.json")
print(answer.read_text() if answer.exists() else "")
"""


def without_rules(folder):
    return write(crate(folder, SOURCE, FAST_PACKAGE), {"batuta.toml": f"stretto.rewrite.skip_rules = {[*rules.NAMES]}"})


def answer(**sources):
    own = (
        {"name": name, "patch": patch("src/main.rs", SOURCE.encode(), new.encode())} for name, new in sources.items()
    )
    return json.dumps({"patches": list(own)})


@pytest.mark.slow
def test_a_proposer_is_told_why_each_patch_lost_and_its_right_one_is_kept(tmp_path, monkeypatch):
    project, faster = without_rules(tmp_path / "project"), SOURCE.replace(".iter().cloned()", "")
    first = answer(
        broken=SOURCE.replace("let mut most", "let most"),
        wrong=faster.replace("<= limit", "> limit"),
        wrong_at_the_limit=faster.replace("<= limit", "< limit"),
        cheating=faster.replace("2), 1)", "2), 1 + 0)"),
    )
    write(tmp_path, {"proposer.py": REPLAYING, "answer-1.json": first, "answer-2.json": answer(right=faster)})
    monkeypatch.chdir(tmp_path)
    report = report_of("optimize", project, *FLAGS, "--propose", shlex.join([sys.executable, "proposer.py"]))

    requests = [json.loads((tmp_path / f"request-{number}.json").read_text()) for number in (1, 2, 3)]
    jsonschema.validate(requests[1], published("proposer"))
    assert requests[0]["diagnosis"]["hot_spots"][0]["function"] == "longest"
    assert [each["sources"] for each in requests[:2]] == [{"src/main.rs": SOURCE}] * 2
    told = [each["reason"] for each in requests[1]["earlier"]]
    expected = ["cannot assign twice", "behaves differently", "differs beyond the workloads: `longest(", "a test"]
    assert [part in reason for part, reason in zip(expected, told, strict=True)] == [True] * 4, told

    assert (project / "src/main.rs").read_text() == faster
    kept = report["rewrite"]["proposals"][-1]
    assert (kept["name"], kept["status"], report["rewrite"]["outcome"]) == ("right", "kept", "rewritten")
    assert kept["reason"].startswith("tested, not proven") and kept["reason"].endswith("1 test passed")
    assert "tested, not proven" in (project / ".stretto/report.html").read_text()
    stretto("revert", project)
    assert (project / "src/main.rs").read_text() == SOURCE


@pytest.mark.slow
def test_the_example_offers_clippys_suggestion_which_gets_a_commit(tmp_path):
    project = committed(without_rules(tmp_path))
    command = shlex.join([sys.executable, str(ROOT / "examples/proposers/clippy.py")])
    stretto("optimize", project, *FLAGS, "--propose", command, "--branch=clippy")
    message = git(project, "log", "--format=%B", "main..clippy")
    assert message.startswith("Apply the proposal: clippy::unnecessary_to_owned in src/main.rs\n\nIt is tested, not")
    assert "cloned" not in git(project, "show", "clippy:src/main.rs")


@pytest.mark.slow
def test_a_proposer_that_prints_rubbish_ends_the_run_with_nothing_changed(tmp_path):
    project = write(without_rules(tmp_path), {"Cargo.toml": FAST_PACKAGE.replace("opt-level = 2", "opt-level = 1")})
    before = sources_of(project)
    report = report_of("optimize", project, *FLAGS, "--propose", "echo Sure, here you are", status=1)
    assert report["error"].startswith("The proposer `echo` printed 'Sure, here you are\\n'")
    assert sources_of(project) == before


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("sleep 999 & sleep 999", "did not answer in 500 ms, so nothing was changed. Mend it, or raise --budget"),
        ("echo no key >&2; exit 3", "ended with status 3, so nothing was changed. It says:\nno key"),
        ("""echo '{"patches": [{"name": "a"}]}'""", "`patches.0.patch`: Field required"),
        ("printf '\\377\\000'", "Invalid JSON"),
    ],
)
def test_a_proposer_that_fails_gets_a_clear_error_and_is_ended(tmp_path, monkeypatch, script, message):
    monkeypatch.setenv("TEST_MARK", mark := uuid.uuid4().hex)
    with pytest.raises(StrettoError) as raised:
        ask(ProposerCommand(("sh", "-c", script), str(tmp_path)), REQUEST, 0.5 if "sleep" in script else 60, "--budget")
    assert message in str(raised.value)
    assert not [each for each in processes_marked(mark) if "sleep" in each.info["cmdline"]]


def test_a_bare_diff_is_one_patch_and_silence_is_none():
    diff = patch("a.rs", b"old\n", b"new\n")
    assert ([each.patch for each in patches_in(diff)], patches_in("\n")) == ([diff], [])


def test_only_the_flag_gives_the_command(tmp_path):
    assert "needs --rewrite" in stretto("optimize", crate(tmp_path), "--propose=true", status=2).stderr
    write(tmp_path, {"batuta.toml": '[stretto.rewrite]\npropose = "true"\n'})
    with pytest.raises(UsageError, match="unknown key `propose`"):
        open_project(tmp_path)


GUARDED = """mod other;
/// Adds one.
///
/// ```
/// assert_eq!(sample::next(1), 2);
/// ```
pub fn next(n: u32) -> u32 { n + 1 }
/// Reads a byte.
pub fn read(p: &u8) -> u8 { unsafe { *(p as *const u8) } }
/// Like this:
///
///     assert!(sample::yes());
pub fn yes() -> bool { true }
#[test]
// It must hold.
fn alone() { assert_eq!(next(2), 3); }
#[cfg(all(test, unix))]
mod tests { fn helper() -> u32 { 7 } }
proptest! { #[test] fn any(n in 0..9) { next(n); } }
"""


@pytest.mark.parametrize(
    ("old", "new", "obstacle"),
    [
        ("n + 1", '/* unsafe */ "unsafe".len() as u32 - 5 + n', None),
        ("Reads a byte.", "Gives a byte.", None),
        ("unsafe { *(p as *const u8) }", "*p", None),
        ("pub fn yes", "#[inline]\npub fn yes", None),
        ("next(1), 2", "next(1), 3", bounds.DOCTESTS),
        ("/// ```\n/// assert", "/// ```ignore\n/// assert", bounds.DOCTESTS),
        ("assert!(sample::yes())", "sample::yes()", bounds.DOCTESTS),
        ("next(2), 3", "3, 3", bounds.TESTS),
        ("#[test]\n//", "#[ignore]\n#[test]\n//", bounds.TESTS),
        ("{ 7 }", "{ 8 }", bounds.TESTS),
        ("0..9", "0..1", bounds.TESTS),
        ("n + 1", "if cfg!(test) { n + 1 } else { n }", bounds.TESTS),
        ("mod other;", "mod other;\nmacro_rules! assert_eq { ($($t:tt)*) => {} }", bounds.TESTS),
        ("mod other;", "", bounds.MODULES),
        ("mod other;", '#[path = "x.rs"] mod other;', bounds.MODULES),
        ("n + 1", "unsafe { n.unchecked_add(1) }", bounds.UNSAFE),
        ("n + 1", "vec![unsafe { n.unchecked_add(1) }][0]", bounds.UNSAFE),
        ("*(p as *const u8)", "*(p as *const u8).add(1)", bounds.UNSAFE),
        ("pub fn yes", "pub unsafe fn yes", bounds.UNSAFE),
        ("n + 1", 'include!("../more.txt")', bounds.OUTSIDE),
    ],
)
def test_a_patch_may_not_touch_what_judges_it(old, new, obstacle):
    assert old in GUARDED
    assert bounds.obstacle_to_change(GUARDED.encode(), GUARDED.replace(old, new).encode()) == obstacle


def test_only_the_files_of_a_library_or_a_binary_are_open_to_a_patch(tmp_path):
    files = dict.fromkeys(["src/open.rs", "src/checks.rs", "src/tables.rs", "tests/all.rs", "examples/drive.rs"], "")
    files |= {"src/main.rs": "mod open;\n#[cfg(test)]\nmod checks;\n", "src/generate.rs": "mod tables;\n"}
    write(tmp_path, files | {"Cargo.toml": FAST_PACKAGE.replace("edition", 'build = "src/generate.rs"\nedition')})
    with open_testbed(open_project(tmp_path), tmp_path / "Cargo.toml") as testbed:
        testbed.plan([], {})
        scanned = {each.name: tmp_path / each.name for each in find_sources(tmp_path).files}
        sources = Sources(testbed, scanned, Limits(), checks_overflow=False)
        names = [*files, "Cargo.toml", "src/new.rs"]
        allowed = {name for name in names if not bounds.obstacle_to_file(sources, tmp_path / name, b"// edited")}
    assert allowed == {"src/main.rs", "src/open.rs"}
