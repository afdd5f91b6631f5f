import os

import pytest

from stretto.base import cache
from stretto.base.errors import UsageError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("STRETTO_HOME", str(tmp_path))
    monkeypatch.setenv("STRETTO_CACHE_MIB", "1")
    return tmp_path / "results"


def test_the_results_that_were_used_longest_ago_make_room(folder):
    a, b, c = (letter * 64 for letter in "abc")
    folder.mkdir()
    (folder / "the user's").write_bytes(bytes(2**20))
    for age, key in enumerate((b, a), start=1):
        cache.store(key, bytes(400_000))
        os.utime(folder / key, (1000 - age, 1000 - age))
    assert cache.recall(a) == bytes(400_000)
    cache.store(c, bytes(400_000))
    cache.store("too large", bytes(2**20))
    assert sorted(path.name for path in folder.iterdir()) == [a, c, "the user's"]


def test_a_damaged_or_misplaced_result_is_not_used(folder):
    cache.store("a", "right")
    content = (folder / "a").read_bytes()
    (folder / "b").write_bytes(content)
    (folder / "a").write_bytes(content.replace(b"right", b"wrong"))
    assert (cache.recall("a"), cache.recall("b")) == (None, None)


def test_it_can_be_switched_off_and_a_wrong_limit_is_named(monkeypatch):
    cache.store("a", 1)
    monkeypatch.setenv("STRETTO_CACHE_MIB", "0")
    assert cache.recall("a") is None
    monkeypatch.setenv("STRETTO_CACHE_MIB", "1 GB")
    with pytest.raises(UsageError, match="STRETTO_CACHE_MIB cannot be '1 GB'"):
        cache.recall("a")
