"""Stretto's clones, against real git and git LFS."""

import os
import shutil

import pytest
from support import committed, git, write

from stretto.base.errors import StrettoError
from stretto.fleet.clones import Clone
from stretto.fleet.repositories import repositories_of
from stretto.model.settings import RunOptions

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")


@pytest.fixture(autouse=True)
def plain_git(tmp_path, monkeypatch):
    """As on a machine where nobody has run `git lfs install`."""
    write(tmp_path, {"gitconfig": '[protocol "file"]\nallow = always\n'})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("GIT_LFS_SKIP_SMUDGE", raising=False)


def updated(origin, ref="", **limits):
    (repository,) = repositories_of([f"file://{origin}{ref}"], None, RunOptions(), limits)
    with (clone := Clone(repository)).held():
        clone.update()
    return clone


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def with_lfs(origin, content):
    git(committed(write(origin, {"a": ""})), "lfs", "install", "--local")
    git(origin, "lfs", "track", "*.bin")
    return committed(write(origin, {"data/in put.bin": content}))


def test_a_clone_does_not_grow_with_its_fetches(tmp_path):
    sizes = []
    for _ in range(4):
        clone = updated(committed(write(tmp_path / "app", {"noise": os.urandom(200_000)})))
        sizes.append(size_of(clone.folder))
    assert (clone.folder / "noise").read_bytes() == (tmp_path / "app/noise").read_bytes()
    assert sizes[-1] < sizes[0] + 20_000


@pytest.mark.slow
def test_a_submodule_is_followed_to_its_new_url(tmp_path):
    inner, origin = committed(write(tmp_path / "old", {"a": "1"})), committed(write(tmp_path / "app", {"b": ""}))
    git(origin, "submodule", "add", inner, "inner")
    assert (updated(committed(origin)).folder / "inner/a").read_text() == "1"
    committed(write(inner.rename(tmp_path / "new"), {"a": "2"}))
    git(origin, "submodule", "set-url", "inner", tmp_path / "new")
    git(origin, "submodule", "update", "--remote")
    assert (updated(committed(origin)).folder / "inner/a").read_text() == "2"


def test_sha_256_is_cloned_also_where_there_was_sha_1(tmp_path):
    updated(origin := committed(write(tmp_path / "app", {"a": "1"})))
    shutil.rmtree(origin / ".git")
    git(origin, "init", "--object-format=sha256")
    commit = git(committed(write(origin, {"a": "2\n"})), "rev-parse", "HEAD").strip()
    assert (updated(origin, f"#{commit}").folder / "a").read_text() == "2\n"
    write((clone := updated(origin)).folder, {"a": "3\n"})
    git(origin, "apply", write(tmp_path, {"patch": clone.patches()[0]}) / "patch")
    assert (origin / "a").read_text() == "3\n"


@pytest.mark.slow
@needs_lfs
def test_files_in_lfs_are_fetched_kept_once_and_no_part_of_the_patch(tmp_path):
    updated(origin := with_lfs(tmp_path / "app", os.urandom(300_000)))
    clone = updated(committed(write(origin, {"data/in put.bin": (content := os.urandom(300_000))})))
    assert size_of(clone.folder) < 400_000
    clone.reset()
    assert ((clone.folder / "data/in put.bin").read_bytes(), clone.patches()) == (content, (b"", b""))


@needs_lfs
def test_a_pointer_is_never_taken_for_the_file(tmp_path, monkeypatch):
    origin = with_lfs(tmp_path / "app", bytes(2**21))
    with pytest.raises(StrettoError, match="more than 1 MiB of files in git LFS"):
        updated(origin, max_size_mib=1)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(StrettoError, match=r"data/in put\.bin is kept in git LFS\. Install git-lfs"):
        updated(origin)
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    assert (updated(origin).folder / "data/in put.bin").read_text().startswith("version ")
