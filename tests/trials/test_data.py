"""A project's data is hashed and copied only if something reads it, and is then as safe as any other file."""

import subprocess
from contextlib import contextmanager

import pytest
from support import BY_RULE, FAST_PACKAGE, crate, report_of, snapshot, write

from stretto.model.config import WorkloadConfig
from stretto.model.settings import RunOptions
from stretto.project import contents
from stretto.project.archive import Archive
from stretto.project.layout import open_project
from stretto.trials.placeholders import Placeholders
from stretto.trials.sandbox import Sandbox
from stretto.trials.testbed import open_testbed

DATA = {f"{folder}/{number}.txt": "old" for folder in ("data/used", "data/rest", "other") for number in range(200)}
# No word of it names the folder, and it goes on without the file.
READS = 'std::fs::read_to_string(format!("{}ta/us{}/7.txt", "da", "ed")).unwrap_or_default()'


@pytest.fixture(autouse=True)
def _needs_times_of_access(tmp_path_factory):
    if not Placeholders(tmp_path_factory.mktemp("probe")).can_tell:
        pytest.skip("this file system keeps no times of access")


@contextmanager
def built(folder, source, **files):
    write(crate(folder, source, FAST_PACKAGE), DATA | files)
    with open_testbed(open_project(folder), folder / "Cargo.toml") as testbed:
        testbed.plan([WorkloadConfig()], {})
        yield testbed, testbed.build({})


def test_a_workload_gets_what_it_reads_and_cannot_change_the_real_files(tmp_path):
    writes = 'let _ = std::fs::write("data/used/7.txt", "new"); std::fs::create_dir("made").unwrap();'
    with built(tmp_path, f'fn main() {{ println!("{{}}", {READS}); {writes} }}') as (testbed, build):
        assert testbed.sandbox.data == set()
        first, second = (testbed.run(build, testbed.workloads[0]).behaviour for _ in range(2))
        assert (first, first.status, first.stdout, first.files["data/used/7.txt"]) == (second, 0, b"old\n", b"new")
        assert (testbed.also_read().data, testbed.watch.changed()) == (("data", "data/used", "data/used/7.txt"), [])
        assert (tmp_path / "data/used/7.txt").read_text() == "old"
        write(tmp_path, {"data/used/7.txt": "edited", "data/used/8.txt": "edited", "data/rest/7.txt": "edited"})
        assert testbed.watch.changed() == ["data/used/7.txt"]


def test_a_build_script_that_does_without_its_data_is_run_again_with_it(tmp_path):
    script = f'fn main() {{ println!("cargo:rerun-if-changed=build.rs\\ncargo:rustc-env=READ={{}}", {READS}); }}'
    with built(tmp_path, 'fn main() { println!(env!("READ")); }', **{"build.rs": script}) as (testbed, build):
        assert testbed.run(build, testbed.workloads[0]).behaviour.stdout == b"old\n"


@pytest.mark.parametrize(
    "script",
    [
        "find . -type f -name '7.txt' | sort",
        "sh count.sh",
        "rm -r ot''her && echo gone",
        "echo more >> lar''ge.bin && wc -c < lar''ge.bin",
        "cat shortcut/7.txt",
        "cat other/$((3 + 4)).txt",
        "mv ot''her moved && ls moved",
        "cd other && mv $((3 + 4)).txt moved && cat 8.txt && test ! -h moved && echo moved",
        "echo new > new && mv new other/$((3 + 4)).txt && cat other/7.txt other/8.txt",
    ],
)
def test_any_way_of_using_data_gives_what_it_gives_at_home(tmp_path, script):
    folder = write(crate(tmp_path / "app"), DATA | {"large.bin": bytes(2**23), "count.sh": "find other | wc -l"})
    (folder / "shortcut").symlink_to("data/used")
    (scratch := tmp_path / "scratch").mkdir()
    before, sandbox = snapshot(folder), Sandbox(scratch, open_project(folder))

    def output_in(place):
        return subprocess.run(script, shell=True, cwd=place, capture_output=True).stdout

    in_copy = sandbox.with_data(lambda: output_in(sandbox.inside(folder)))
    assert snapshot(folder) == before
    assert in_copy == output_in(folder) != b""


def test_without_times_of_access_all_is_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(Placeholders, "can_tell", False)
    sandbox = Sandbox(tmp_path / "scratch", open_project(folder := write(crate(tmp_path / "app"), DATA)))
    assert snapshot(sandbox.inside(folder)) == snapshot(folder)


def test_a_mirror_has_the_same_hashes_without_the_data_and_can_send_it_on(tmp_path):
    project = open_project(write(crate(tmp_path / "app"), DATA | {"large.bin": bytes(2**23)}))
    near = open_project(Archive(project, RunOptions(), with_data=False).unpack(tmp_path / "near")[0])
    assert (near.folder / "data").is_symlink()
    for read in ((), ("data", "data/used", "data/used/7.txt", "large.bin"), ("other", "other/*"), None):
        assert contents.digests(near, read) == contents.digests(project, read)
    far, _ = Archive(near, RunOptions()).unpack(tmp_path / "far")
    assert (far / "data/used/7.txt").resolve().is_relative_to(tmp_path / "far")


def test_an_input_that_git_lfs_has_not_fetched_is_named(tmp_path):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
    folder = write(crate(tmp_path / "app"), {"in.csv": pointer, "docs/logo.png": pointer})
    (sandbox := Sandbox(tmp_path / "scratch", open_project(folder))).provide_for(["--input=in.csv"])
    assert [each.partition(",")[0] for each in sandbox.warnings] == ["in.csv is only a pointer of git LFS"]


@pytest.mark.slow
@pytest.mark.usefixtures("without_lto")
def test_only_a_change_to_data_that_is_read_makes_a_batch_run_again(tmp_path):
    source = (
        f'fn main() {{ assert_ne!({READS}, ""); println!("ok"); std::fs::write("data/used/9.txt", "x").unwrap(); }}'
    )
    write(crate(tmp_path, source), DATA)

    def is_unchanged_after(edits):
        return report_of("batch", write(tmp_path, edits), *BY_RULE)["projects"][0]["unchanged"]

    nights = ({}, {"data/used/1.txt": "new", "other/1.txt": "new"}, {"data/used/7.txt": "new"})
    assert [is_unchanged_after(each) for each in nights] == [False, True, False]
    assert (tmp_path / "data/used/9.txt").read_text() == "old"
