"""What is removed from Stretto's own folders, and what never is."""

import os
import time

import jsonschema
import pytest
from support import BY_RULE, committed, crate, published, report_of, sleeping, snapshot, stretto, write

from stretto.base.folders import scratch_folder
from stretto.project import housekeeping, locking, locks
from stretto.project.layout import open_project

CLONE, BATCH = f"clones/{'a' * 16}/app", f"batches/{'b' * 12}"
OURS = [
    *(f"{CLONE}/.git/HEAD", f"{BATCH}/batch.json", f"{BATCH}/app.patch", f"timings/{'c' * 16}.sqlite"),
    *(f"results/{'d' * 64}", f"last-builds/{'e' * 24}/{'f' * 24}", f"kernels/{'0' * 16}/simd.so", "trueno/target/x"),
    *(f"work/{'1' * 12}/copy/x", f"work/{'1' * 12}.lock", f"locks/{'2' * 32}.lock"),
]
NEVER = [
    *(f"originals/{'3' * 32}/{'4' * 32}/{'5' * 64}.json", "results/thesis.pdf", "work/notes/x", "work/notes.lock"),
    *(f"work/{'6' * 12}/x", f"batches/{'7' * 12}/mine.txt", "clones/linux/Makefile", f"kernels/{'8' * 16}/bzImage"),
]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("STRETTO_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def aged(home, names, days, size=100):
    write(home, dict.fromkeys(names, bytes(size)))
    for path in {each for name in names for each in (home / name, *(home / name).parents)}:
        if path.is_relative_to(home):
            os.utime(path, (then := time.time() - days * 86_400, then))


def left_in(home):
    return {name for name, content in snapshot(home).items() if content and not name.startswith("prefect/")}


def test_clean_removes_what_its_dry_run_names_and_nothing_of_anyone_else(home, tmp_path):
    aged(home, [*OURS, *NEVER], 500)
    aged(tmp_path / "elsewhere", ["app/.git/HEAD"], 500)
    (home / "clones" / ("9" * 16)).symlink_to(tmp_path / "elsewhere")
    (home / CLONE / ".git/out").symlink_to(tmp_path / "elsewhere")
    aged(home, OURS, 500)
    before = snapshot(tmp_path).keys()
    planned = report_of("clean", "--dry-run")
    assert snapshot(tmp_path).keys() == before
    done = report_of("clean")
    jsonschema.validate(done, published("clean"))
    assert [each["paths"] for each in done["folders"]] == [each["paths"] for each in planned["folders"]]
    assert (left_in(home), left_in(tmp_path / "elsewhere")) == (set(NEVER), {"app/.git/HEAD"})
    assert "Nothing is past its limit" in stretto("clean").stdout


def test_what_a_run_holds_stays(home):
    aged(home, OURS[:3], 500)
    with locks.locked(home / CLONE), locks.locked(home / BATCH), scratch_folder() as scratch:
        held = [path for each in report_of("clean", "--keep-days=1")["folders"] for path in each["in_use"]]
        assert (scratch.is_dir(), left_in(home)) == (True, set(OURS[:3]))
    assert str((home / CLONE).parent) in held


def test_a_run_tidies_once_a_day(home, tmp_path):
    project = open_project(crate(tmp_path / "app"))
    aged(home, OURS, 100)
    aged(home, [f"{BATCH}/batch.json"], 1)
    with locking.lock_project(project):
        assert left_in(home) == {f"{BATCH}/batch.json"}
    aged(home, OURS[:1], 100)
    with locking.lock_project(project):
        assert OURS[0] in left_in(home)


@pytest.mark.slow
@pytest.mark.usefixtures("without_lto")
def test_a_repository_that_rests_keeps_its_clone_and_its_last_build(home, tmp_path):
    url = f"file://{committed(crate(tmp_path / 'app', sleeping(30)))}"
    stretto("batch", url, *BY_RULE)
    for path in (
        path for name in ("clones", "last-builds") for inner in ("*", "*/*") for path in (home / name).glob(inner)
    ):
        os.utime(path, (0, 0))
    assert report_of("batch", url, *BY_RULE)["projects"][0]["unchanged"]
    stretto("clean")
    assert [len(list(home.glob(each))) for each in ("clones/*/app", "last-builds/*/*")] == [1, 1]


def test_a_limit_on_size_takes_the_oldest_and_spares_what_is_in_use(home):
    names = [f"batches/{str(number) * 12}/batch.json" for number in range(4)]
    for name, days in zip(names, (1, 7, 9, 30), strict=True):
        write(home, {name: ""})
        os.truncate(home / name, 600 * 2**20 if days < 30 else 1)
        for path in (home / name, (home / name).parent):
            os.utime(path, (then := time.time() - days * 86_400, then))
    housekeeping.clean(None, dry_run=False)
    assert [(home / name).exists() for name in names] == [True, True, False, False]


def test_the_users_own_limit_holds_and_a_wrong_one_is_named(home):
    aged(home, OURS[:1], 100)
    assert report_of("clean", env={"STRETTO_KEEP_DAYS": "365"})["freed_bytes"] == 0
    assert "cannot be '0'" in stretto("clean", env={"STRETTO_KEEP_DAYS": "0"}, status=2).stderr
