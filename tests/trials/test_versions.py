"""What a later run takes from the cache, and what it must work out again."""

from contextlib import contextmanager

import pytest
from support import FAST_PACKAGE, FIXTURES, crate, printing, write

from stretto.cargo.build import BuildError
from stretto.flows import order
from stretto.model.config import WorkloadConfig
from stretto.model.settings import Options
from stretto.project.layout import open_project
from stretto.tasks import direct
from stretto.trials.baseline import Baseline
from stretto.trials.testbed import open_testbed
from stretto.trials.versions import Trials, Version

READING = 'fn main() { println!("{:?} {}", option_env!("FLAVOUR"), include_str!("../motto").len() * 0); }\n'
FILES = {"motto": "one", "data.txt": "1"}


class Watching(direct.Executor):
    def __init__(self):
        super().__init__()
        self.seen = []

    def step(self, step):
        done = super().step(step)
        self.seen.append((step.kind, step.subject, done.is_cached))
        return done

    def builds_at_once(self):
        return 2

    def build(self, wanted):
        built = super().build(wanted)
        self.seen += [("build", job.name, each.is_cached) for job, each in zip(wanted, built, strict=True)]
        return built


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("STRETTO_HOME", str(tmp_path_factory.mktemp("home")))


@contextmanager
def trials_in(folder):
    with open_testbed(open_project(folder), folder / "Cargo.toml") as testbed:
        testbed.plan([WorkloadConfig()], {})
        yield Trials(Baseline.of(testbed, testbed.build({})), executor := Watching()), testbed, executor


def output_of(testbed, build):
    return testbed.run(build, testbed.workloads[0]).behaviour.stdout


def cached(folder, text=2):
    """Whether the build of an edit came from the cache, and whether its run did."""
    with trials_in(folder) as (trials, testbed, executor):
        version = Version("edited", {folder / "src/main.rs": printing(text).encode()})
        (build,) = trials.build([version])
        assert output_of(testbed, build) == trials.recalled("compare", "it", [version], lambda: b"%d\n" % text)
        return [is_cached for *_, is_cached in executor.seen]


def test_a_result_is_used_only_for_the_same_inputs(tmp_path, monkeypatch):
    folder = write(crate(tmp_path / "a", READING, FAST_PACKAGE), FILES)
    assert cached(folder) == [False, False]
    assert cached(folder := folder.rename(tmp_path / "b")) == [True, True]
    assert cached(folder, text=3) == [False, False]
    assert cached(write(folder, {"data.txt": "2"})) == [True, False]
    assert cached(write(folder, {"motto": "two"})) == [False, False]
    for name, value in [("FLAVOUR", "mint"), ("RUSTFLAGS", "--cfg=other"), ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1")]:
        monkeypatch.setenv(name, value)
        assert cached(folder) == [False, False], name
    monkeypatch.setattr("stretto.base.machine.identity", lambda: "another")
    assert cached(folder) == [True, False]


def test_a_program_that_knows_where_it_was_built_is_always_built_there(tmp_path):
    folder = crate(tmp_path, 'fn main() { println!("{}", env!("CARGO_MANIFEST_DIR")); }', FAST_PACKAGE)
    assert [cached(folder)[0] for _ in range(2)] == [False, False]


def test_versions_that_are_built_side_by_side_are_not_mixed_up(tmp_path):
    folder, main = crate(tmp_path, manifest=FAST_PACKAGE), tmp_path / "src/main.rs"
    with trials_in(folder) as (trials, testbed, _):
        trials.build_afresh(Version("earlier", {main: printing(9).encode()}))
        for texts in ([2, 1], [1, 3], [4, 5]):
            versions = [Version("", {main: printing(text).encode()} if text != 1 else {}) for text in texts]
            assert [int(output_of(testbed, each)) for each in trials.build(versions)] == texts


@pytest.mark.parametrize(("kills", "builds"), [(2, True), (3, False)])
def test_a_compiler_that_is_killed_is_tried_again_and_its_failure_is_not_kept(tmp_path, monkeypatch, kills, builds):
    monkeypatch.setattr(direct, "RETRY_SECONDS", (0, 0))
    script = (
        f'#!/bin/sh\ncase "$*" in *main.rs*) rm "$(ls -d {tmp_path}/kill* | head -1)" && kill -9 $$;; esac\nexec "$@"\n'
    )
    (write(tmp_path, {"wrapper": script}) / "wrapper").chmod(0o755)
    monkeypatch.setenv("RUSTC_WRAPPER", str(tmp_path / "wrapper"))
    folder = crate(tmp_path / "project", manifest=FAST_PACKAGE)
    with trials_in(folder) as (trials, _, _):
        write(tmp_path, {f"kill{number}": "" for number in range(kills)})
        version = Version("edited", {folder / "src/main.rs": printing(2).encode()})
        assert [not isinstance(trials.build([version])[0], BuildError) for _ in range(2)] == [builds, True]


@pytest.mark.slow
def test_a_repeated_search_takes_up_every_step_and_confirms_its_result_afresh(tmp_path):
    folder = crate(tmp_path, (FIXTURES / "rewrite/columns.rs").read_text(), FAST_PACKAGE)
    write(folder, {"batuta.toml": '[stretto.rewrite]\nskip_rules = ["slice_rows"]\n'})
    options = Options(benchmark=False, rewrite=True, profile="fast", enable_simd=False, dry_run=True)
    first, second = order.optimize(folder, options, Watching()), order.optimize(folder, options, executor := Watching())
    assert first.patch == second.patch != ""
    assert [(kind, subject) for kind, subject, is_cached in executor.seen if not is_cached] == [
        ("build", "the original"),
        ("compare", "the original with itself"),
        ("compare", "1 edit, side by side"),
        *((kind, "1 edit, afresh") for kind in ("build", "compare", "check", "time")),
    ]
    assert {kind for kind, _, is_cached in executor.seen if is_cached} == {
        "profile",
        "build",
        "compare",
        "check",
        "time",
    }
