"""The limits of the history, on a database that a real server has made."""

import asyncio
import shutil
import sqlite3
import time
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import psutil
import pytest
from services import listed, login
from support import stretto

from stretto.base.errors import StrettoError
from stretto.services import history, network_disks

CLIENT = httpx.Client(trust_env=False, timeout=60)
TABLES = ("flow_run", "flow_run_state", "task_run", "log", "artifact", "artifact_collection")


def post(origin, place, body):
    """Prefect's clients try again when the database is busy."""
    while (reply := CLIENT.post(f"{origin}/api/{place}", json=body, auth=login(origin))).status_code == 503:
        time.sleep(0.1)
    return reply.raise_for_status()


def change(statement, *values):
    with closing(sqlite3.connect(history.path(), timeout=60)) as database, database:
        database.execute("PRAGMA foreign_keys = ON")
        database.execute(statement, values)


def add_run(origin, name, days_ago, state="COMPLETED", parent=None):
    """With a task, a log and an artifact. Gives the task."""
    at = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat(" ")
    flow = post(origin, "flows/", {"name": "night"}).json()["id"]
    own = {"flow_id": flow, "name": name, "parent_task_run_id": parent, "state": {"type": state}}
    run = {"flow_run_id": post(origin, "flow_runs/", own).json()["id"]}
    change("UPDATE flow_run SET state_timestamp = ? WHERE name = ?", at, name)
    post(origin, "logs/", [run | {"name": "test", "level": 20, "message": name, "timestamp": at}])
    post(origin, "artifacts/", run | {"key": name, "type": "markdown", "data": "x" * 100_000})
    return post(origin, "task_runs/", run | {"task_key": "step", "dynamic_key": uuid.uuid4().hex}).json()["id"]


def counts():
    with closing(sqlite3.connect(history.path())) as database:
        return {table: database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in TABLES}


def names(origin):
    return sorted(each["name"] for each in listed(origin, "flow_runs"))


@pytest.mark.slow
def test_old_runs_go_with_all_that_is_theirs_and_the_file_levels_off(ui, monkeypatch):
    for table in ("flow_run", "log", "artifact", "artifact_collection", "events", "event_resources"):  # other tests'
        change(f"DELETE FROM {table}")
    before = counts()
    add_run(ui, "old-child", 100, parent=add_run(ui, "old", 100))
    add_run(ui, "lost", 100, "RUNNING")
    add_run(ui, "early-child", 91, parent=add_run(ui, "recent", 89))
    add_run(ui, "at-work", 80, "RUNNING")
    full, foreseen = counts(), history.prune(dry_run=True)
    assert (foreseen.runs, foreseen.freed_bytes > 500_000, counts()) == (2, True, full)
    assert history.prune().runs == 2
    assert names(ui) == ["at-work", "early-child", "recent"]
    assert counts() == {table: count + 3 for table, count in before.items()}

    monkeypatch.setenv("STRETTO_HISTORY_MIB", "4")
    sizes = []
    for night in range(16):
        add_run(ui, f"night-{night}", 0)
        sizes.append(history.prune().kept_bytes)
    assert {"at-work", "night-15"} <= set(names(ui))
    assert not {"recent", "early-child", "night-0"} & set(names(ui))
    assert 2 * 2**20 < sizes[-1] <= max(sizes) <= 4 * 2**20
    assert history.path().stat().st_size < 5 * 2**20


def test_no_history_a_damaged_one_and_a_wrong_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("STRETTO_HOME", str(tmp_path))
    assert (history.prune().runs, history.path().exists()) == (0, False)
    shutil.copy(__file__, history.path())
    with pytest.raises(StrettoError, match="If it is damaged"):
        history.prune()
    assert (
        "STRETTO_HISTORY_DAYS cannot be '0'"
        in stretto("ui", "--port=0", env={"STRETTO_HISTORY_DAYS": "0"}, status=2).stderr
    )


def test_a_disk_is_on_a_network_by_the_mount_that_holds_the_file(tmp_path, monkeypatch):
    kinds = [("/", "ext4"), ("home", "autofs"), ("home", "nfs4"), ("home/local", "xfs"), ("far", "fuse.sshfs")]
    mounts = [SimpleNamespace(mountpoint=str(tmp_path / place), fstype=kind) for place, kind in kinds]
    monkeypatch.setattr(psutil, "disk_partitions", lambda **_: mounts)
    (tmp_path / "link").symlink_to(tmp_path / "home")
    places = {"home": True, "link": True, "far": True, "home/local": False, "homely": False}
    assert {place: network_disks.is_on_network(tmp_path / place / "prefect.db") for place in places} == places


@pytest.mark.slow
def test_prefects_connections_keep_to_a_rollback_journal_once_told_to(tmp_path):
    from prefect.server.database.configurations import AioSqliteConfiguration

    async def journal_of(file):
        engine = await AioSqliteConfiguration(connection_url=f"sqlite+aiosqlite:///{file}").engine()
        async with engine.begin() as connection:
            await connection.exec_driver_sql("CREATE TABLE IF NOT EXISTS written (a)")
        await engine.dispose()
        with closing(sqlite3.connect(file)) as database:
            return database.execute("PRAGMA journal_mode").fetchone()[0]

    file = tmp_path / "prefect.db"
    assert asyncio.run(journal_of(file)) == "wal"
    network_disks.keep_to_rollback_journal(file)
    assert [asyncio.run(journal_of(each)) for each in (file, tmp_path / "another.db")] == ["delete", "wal"]
