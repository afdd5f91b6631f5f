"""Keeps SQLite from using a write-ahead log on a network's disk.

Prefect asks for one on every connection. Its index is memory that all users of the file must share, which two hosts
cannot, so each would overwrite the other's pages. A rollback journal needs only the locks that NFS has.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil
from sqlalchemy import Engine, event

_ON_A_NETWORK = {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "9p", "virtiofs", "ceph", "lustre", "gpfs", "beegfs"}


def is_on_network(file: Path) -> bool:
    """What FUSE serves may be, as with SSHFS, GlusterFS and a bucket."""
    mounts = [each for each in psutil.disk_partitions(all=True) if file.resolve().is_relative_to(each.mountpoint)]
    # Of two at one place, the later hides the earlier, as NFS does the automounter.
    kind = sorted(mounts, key=lambda each: len(each.mountpoint))[-1].fstype if mounts else ""
    return kind in _ON_A_NETWORK or kind.partition(".")[0] == "fuse"


def keep_to_rollback_journal(file: Path) -> None:
    """For every connection that SQLAlchemy makes to the file in this process."""
    # It stays as it is while an earlier Stretto's server has it open. Prefect will name any other fault.
    with suppress(sqlite3.Error), closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode = DELETE")

    @event.listens_for(Engine, "do_connect")
    def choose_connection(_: object, __: object, arguments: list[Any], named: dict[str, Any]) -> None:
        if str(file) in arguments:
            named["factory"] = _KeepingItsJournal


class _KeepingItsJournal(sqlite3.Connection):
    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.set_authorizer(_ignore_journal_mode)


def _ignore_journal_mode(action: int, subject: str | None, *_: object) -> int:
    return sqlite3.SQLITE_IGNORE if (action, subject) == (sqlite3.SQLITE_PRAGMA, "journal_mode") else sqlite3.SQLITE_OK
