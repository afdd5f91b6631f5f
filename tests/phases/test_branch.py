"""`--branch` on `optimize` and `run`, in real repositories."""

import subprocess

import pytest
from support import (
    BY_RULE,
    FAST_PACKAGE,
    FIXTURES,
    PACKAGE,
    committed,
    crate,
    git,
    printing,
    python_project,
    report_of,
    snapshot,
    stretto,
    write,
)

from stretto.base.errors import UsageError
from stretto.flows import order
from stretto.model import rules
from stretto.model.settings import Options, RunOptions
from stretto.phases.pipeline.branching import NewBranch
from stretto.project.layout import open_project
from stretto.tasks.direct import Executor


def on_branch(project, name):
    return order.optimize(project, Options(benchmark=False, branch=name), Executor())


def refusal(project, name):
    with pytest.raises(UsageError) as raised:
        on_branch(project, name)
    return str(raised.value)


def users_state(top):
    own = {name: each for name, each in snapshot(top).items() if not {".git", ".stretto"} & set(name.split("/"))}
    return own, (top / ".git/index").read_bytes(), (top / ".git/HEAD").read_bytes()


@pytest.mark.slow
def test_each_rule_gets_a_commit_that_builds_and_uncommitted_work_stays_out(tmp_path):
    source = (FIXTURES / "rewrite/two_wastes.rs").read_text()
    skipped = [each for each in rules.NAMES if each not in ("borrow_values", "build_backwards")]
    project = crate((top := tmp_path / "top") / "in side", source, FAST_PACKAGE)
    committed(top)
    write(project, {"batuta.toml": f"[stretto.rewrite]\nskip_rules = {skipped}\n", "notes.txt": "private"})
    git(top, "add", "in side/notes.txt")
    write(project, {"src/main.rs": source + "mod unfinished;\n", "src/unfinished.rs": "fn broken("})
    before = users_state(top)

    report = report_of("optimize", project, *BY_RULE, "--rewrite", "--profile=fast", "--branch", "faster/now")
    assert users_state(top) == before
    assert any("without your changes to 2 files" in each for each in report["warnings"])
    branch = report["branch"]
    assert [each["rules"] for each in branch["commits"] if each["rules"]] == [["borrow_values"], ["build_backwards"]]
    hashes = git(top, "rev-list", "--reverse", "main..faster/now").split()
    assert (len(hashes), hashes[-1]) == (len(branch["commits"]), branch["head"])
    assert "- countdown, in src/main.rs\n\nSpeed-up " in git(top, "log", "-1", "--format=%B", hashes[-1])
    assert "notes.txt" not in git(top, "ls-tree", "-r", "faster/now")
    assert (project / ".stretto/pull-request.md").read_text() == branch["pull_request"]
    assert "| build\\_backwards |" in branch["pull_request"]

    git(tmp_path, "clone", top, "clone")
    printed = set()
    for commit in ("main", *hashes):
        git(tmp_path / "clone", "checkout", commit)
        command = ["cargo", "run", "--quiet", "--release"]
        printed.add(subprocess.run(command, cwd=tmp_path / "clone/in side", capture_output=True, check=True).stdout)
    assert len(printed) == 1


@pytest.mark.slow
def test_run_commits_the_transpiled_rust_even_if_git_ignores_it(tmp_path):
    project = committed(write(python_project(tmp_path), {".gitignore": "rust-output\n"}))
    before = users_state(project)
    done = stretto("run", project, *BY_RULE, "--profile=fast", "--branch=result")
    assert "The result is on the branch result" in done.stdout
    assert users_state(project) == before
    subjects = git(project, "log", "--format=%s", "main..result").splitlines()
    assert subjects == ["Set the Cargo release profile", "Add the transpiled Rust"]
    assert git(project, "show", "result:rust-output/src/main.rs") == printing(1)
    assert git(project, "diff", "--name-only", "result~", "result").split() == ["rust-output/Cargo.toml"]


def test_a_branch_is_measured_with_the_data_of_its_commit(tmp_path):
    def look(copy, own):
        seen.append((copy / "data/7.txt").read_text())
        return order.optimize(copy, own.for_optimizing, Executor())

    project = committed(write(crate(tmp_path), {f"data/{number}.txt": "committed" for number in range(200)}))
    write(project, {"data/7.txt": "edited"})
    seen, branch = [], NewBranch(open_project(project), "profile", transpiles=False)
    report = branch.made_by(RunOptions(benchmark=False), look)
    assert (seen, (project / "data/7.txt").read_text()) == (["committed"], "edited")
    assert any("such as data/7.txt" in each for each in report.warnings)


@pytest.mark.parametrize("conversion", ["true", "false"])
def test_line_endings_are_committed_as_they_were(tmp_path, conversion):
    project = crate(tmp_path, manifest=PACKAGE.replace("\n", "\r\n"))
    git(project, "init")
    git(project, "config", "core.autocrlf", conversion)
    on_branch(committed(project), "profile")
    _, removed, name = git(project, "diff", "--numstat", "HEAD", "profile").split()
    assert (removed, name) == ("0", "Cargo.toml")

    git(project, "merge", "profile")
    assert (on_branch(project, "again").branch, git(project, "branch", "--list", "again")) == (None, "")


@pytest.mark.parametrize(
    ("name", "message"), [("main", "already"), ("main/next", "already"), ("a..b", "refuse"), ("HEAD", "refuse")]
)
def test_a_name_that_is_taken_or_wrong_is_refused(tmp_path, name, message):
    project = committed(crate(tmp_path))
    before = snapshot(project)
    assert message in refusal(project, name)
    assert snapshot(project) == before


def test_rust_that_is_in_no_commit_is_refused(tmp_path):
    project = crate(tmp_path / "app")
    assert "in no git repository" in refusal(project, "new")
    git(tmp_path, "init")
    assert "has no commit" in refusal(project, "new")
    git(tmp_path, "commit", "--allow-empty", "-m", "Start")
    assert "Commit the Rust first" in refusal(project, "new")
