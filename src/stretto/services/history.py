"""Keeps the history of Stretto's own Prefect server within its limits. Any other server's is not ours to touch.

Prefect's own vacuum has no limit for the size, cannot say what it would drop, and leaves runs alone in a server that
is started for one run. So this works on the file, whether or not a server has it open.
"""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stretto.base.errors import StrettoError
from stretto.base.folders import data_folder
from stretto.base.variables import whole_number

_DEFAULT_DAYS, _DEFAULT_MIB = 90, 512
_PATIENCE_SECONDS = 60
# SQLite fills free pages before it grows, so the file is written anew only if much of it is empty.
_MOST_EMPTY_SHARE = 0.25
_HAS_ENDED = "state_type IN ('COMPLETED', 'FAILED', 'CANCELLED', 'CRASHED')"
# Prefect would keep a subflow whose parent is gone, as a run of its own.
_DROP_RUNS = """
    WITH RECURSIVE dropped(id) AS (
        SELECT id FROM flow_run WHERE parent_task_run_id IS NULL AND state_timestamp < :before AND {}
        UNION
        SELECT flow_run.id FROM dropped
        JOIN task_run ON task_run.flow_run_id = dropped.id
        JOIN flow_run ON flow_run.parent_task_run_id = task_run.id
    )
    DELETE FROM flow_run WHERE id IN dropped
"""
# Tasks and states go with their run, and these do not.
_DROP_THE_REST = (
    "DELETE FROM log WHERE timestamp < :before AND coalesce(flow_run_id, '') NOT IN (SELECT id FROM flow_run)",
    "DELETE FROM artifact WHERE flow_run_id NOT IN (SELECT id FROM flow_run)",
    "DELETE FROM artifact_collection WHERE latest_id NOT IN (SELECT id FROM artifact)",
    "DELETE FROM event_resources WHERE occurred < :before",
    "DELETE FROM events WHERE occurred < :before",
)


@dataclass(frozen=True)
class Pruned:
    path: Path
    runs: int = 0
    """Without their subflows."""
    freed_bytes: int = 0
    kept_bytes: int = 0


def path() -> Path:
    return data_folder("prefect") / "prefect.db"


def limits() -> tuple[int, int]:
    """In days and in bytes."""
    days, mib = whole_number("STRETTO_HISTORY_DAYS", "days"), whole_number("STRETTO_HISTORY_MIB", "MiB")
    return days or _DEFAULT_DAYS, (mib or _DEFAULT_MIB) * 2**20


def prune(keep_days: int | None = None, *, dry_run: bool = False) -> Pruned:
    """Drops the runs that are past the age, and then the oldest until the rest fit. Those never include the newest."""
    file, (days, most_bytes) = path(), limits()
    if not file.exists():
        return Pruned(file)
    try:
        with closing(sqlite3.connect(file, _PATIENCE_SECONDS, isolation_level=None)) as database:
            if not _one(database, "SELECT count(*) FROM sqlite_master WHERE name = 'event_resources'"):
                return Pruned(file, kept_bytes=file.stat().st_size)  # its first start was cut short
            database.execute("PRAGMA foreign_keys = ON")
            database.execute("BEGIN IMMEDIATE")
            runs, used_bytes = _count_runs(database), _used_bytes(database)
            _drop_past_limits(database, days if keep_days is None else keep_days, most_bytes)
            kept_bytes = _used_bytes(database)
            pruned = Pruned(file, runs - _count_runs(database), max(0, used_bytes - kept_bytes), kept_bytes)
            database.execute("ROLLBACK" if dry_run else "COMMIT")
            if not dry_run and pruned.runs and kept_bytes < (1 - _MOST_EMPTY_SHARE) * file.stat().st_size:
                database.execute("VACUUM")
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return pruned
    except sqlite3.Error as error:
        raise StrettoError(f"{file}: the history cannot be pruned: {error}. If it is damaged, move it away.") from error


def _drop_past_limits(database: sqlite3.Connection, days: int, most_bytes: int) -> None:
    # A run that has been "running" for a month has lost its process.
    is_over = f"({_HAS_ENDED} OR state_type != 'SCHEDULED' AND state_timestamp < datetime('now', '-30 days'))"
    _drop(database, _one(database, "SELECT datetime('now', ?)", f"-{days} days"), is_over)
    ended = f"SELECT state_timestamp FROM flow_run WHERE parent_task_run_id IS NULL AND {_HAS_ENDED} ORDER BY 1"
    while (used_bytes := _used_bytes(database)) > most_bytes:
        if len(ends := list(dict.fromkeys(end for (end,) in database.execute(ended)))) < 2:
            return
        # Runs differ in size, so it goes half of the way at a time.
        _drop(database, ends[max(1, int(len(ends) * (1 - most_bytes / used_bytes) / 2))], _HAS_ENDED)


def _drop(database: sqlite3.Connection, before: object, condition: str) -> None:
    changes = database.total_changes
    database.execute(_DROP_RUNS.format(condition), {"before": before})
    for statement in _DROP_THE_REST if database.total_changes > changes else ():
        database.execute(statement, {"before": before})


def _count_runs(database: sqlite3.Connection) -> int:
    return int(_one(database, "SELECT count(*) FROM flow_run WHERE parent_task_run_id IS NULL"))


def _used_bytes(database: sqlite3.Connection) -> int:
    pages, free, size = (_one(database, f"PRAGMA {name}") for name in ("page_count", "freelist_count", "page_size"))
    return int((pages - free) * size)


def _one(database: sqlite3.Connection, query: str, *values: object) -> Any:
    return database.execute(query, values).fetchone()[0]
