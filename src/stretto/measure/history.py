"""Every timing of one device on this machine, in an SQLite file that several runs may use at once."""

import json
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from stretto.base.errors import StrettoError, located
from stretto.base.folders import data_folder, mark_as_used
from stretto.model.patterns import Pattern
from stretto.model.timings import Candidate, Expert, Timing

FORMAT = 1
STALE_SECONDS = 30 * 86_400
_KEPT_OF_EACH = 7
# Telemetry can bring any number of shapes.
_MOST_FROM_TELEMETRY = 2000
_PATIENCE_SECONDS = 60
_TABLES = (
    """CREATE TABLE timings (
        taken_at REAL NOT NULL, software TEXT NOT NULL, is_telemetry INTEGER NOT NULL, expert TEXT NOT NULL,
        pattern TEXT NOT NULL, element_type TEXT NOT NULL, shape TEXT NOT NULL, threads INTEGER NOT NULL,
        measured_shape TEXT NOT NULL, samples TEXT NOT NULL)""",
    "CREATE TABLE notes (name TEXT PRIMARY KEY, taken_at REAL NOT NULL, text TEXT NOT NULL)",
)
_FORGET_SURPLUS = f"""DELETE FROM timings WHERE rowid IN (SELECT rowid FROM (
    SELECT rowid, is_telemetry,
        row_number() OVER (PARTITION BY software, is_telemetry, expert, pattern, element_type, shape, threads
            ORDER BY taken_at DESC) AS among_like,
        row_number() OVER (PARTITION BY is_telemetry ORDER BY taken_at DESC) AS among_all
    FROM timings) WHERE among_like > {_KEPT_OF_EACH} OR (is_telemetry AND among_all > {_MOST_FROM_TELEMETRY}))"""


class Entry(NamedTuple):
    timing: Timing
    taken_at: float
    is_telemetry: bool = False


class History:
    """Timings from other `software`, such as another compiler, are passed over, and go when they are stale."""

    def __init__(self, machine: str, software: str) -> None:
        self.path, self._software = data_folder("timings") / f"{machine}.sqlite", software
        self.warnings: list[str] = []
        mark_as_used(self.path)

    @contextmanager
    def opened(self) -> Iterator["Ledger"]:
        """One transaction. Other runs wait for its end."""
        try:
            with closing(self._connection()) as connection:
                yield Ledger(connection, self._software)
                connection.execute("COMMIT")
        except sqlite3.Error as error:
            mend = "Check the free space, or delete the file to have everything measured again."
            raise StrettoError(located(self.path, None, f"cannot be used: {error}", mend)) from error

    def _connection(self) -> sqlite3.Connection:
        try:
            return self._begun()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                raise
        aside = self.path.replace(self.path.with_suffix(".damaged"))
        self.warnings.append(f"The history of timings was damaged, so a new one is begun. The old one is {aside}.")
        return self._begun()

    def _begun(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=_PATIENCE_SECONDS, isolation_level=None)
        try:
            connection.execute("BEGIN IMMEDIATE")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise StrettoError(located(self.path, None, f"this history is in format {version}", "Upgrade Stretto."))
            for statement in (*_TABLES, f"PRAGMA user_version = {FORMAT}") if version == 0 else ():
                connection.execute(statement)
        except BaseException:
            connection.close()
            raise
        return connection


class Ledger:
    def __init__(self, connection: sqlite3.Connection, software: str) -> None:
        self._execute, self._software = connection.execute, software

    def entries(self) -> list[Entry]:
        """The oldest first."""
        rows = self._execute(
            """SELECT pattern, element_type, shape, expert, measured_shape, samples, threads, taken_at, is_telemetry
            FROM timings WHERE software = ? AND taken_at > ? ORDER BY taken_at, rowid""",
            (self._software, time.time() - STALE_SECONDS),
        )
        found = []
        for pattern, element_type, shape, expert, measured, samples, threads, taken_at, is_telemetry in rows:
            candidate = Candidate(Pattern(pattern), element_type, tuple(json.loads(shape)))
            timing = Timing(candidate, Expert(expert), tuple(json.loads(measured)), tuple(json.loads(samples)), threads)
            found.append(Entry(timing, taken_at, bool(is_telemetry)))
        return found

    def add(self, entries: Iterable[Entry]) -> None:
        for timing, taken_at, is_telemetry in entries:
            candidate = timing.candidate
            kind = (timing.expert.value, candidate.pattern.value, candidate.element_type, json.dumps(candidate.shape))
            figures = (timing.threads, json.dumps(timing.measured_shape), json.dumps(timing.samples))
            row = (taken_at, self._software, is_telemetry, *kind, *figures)
            self._execute("INSERT INTO timings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._execute("DELETE FROM timings WHERE taken_at < ?", (time.time() - STALE_SECONDS,))
        self._execute(_FORGET_SURPLUS)

    def forget(self, experts: Collection[Expert], before: float) -> None:
        for expert in experts:
            self._execute("DELETE FROM timings WHERE expert = ? AND taken_at < ?", (expert.value, before))

    def note(self, name: str) -> str | None:
        """Notes go stale too."""
        query = "SELECT text FROM notes WHERE name = ? AND taken_at > ?"
        found = self._execute(query, (f"{self._software} {name}", time.time() - STALE_SECONDS)).fetchone()
        return str(found[0]) if found else None

    def set_note(self, name: str, text: str) -> None:
        self._execute("DELETE FROM notes WHERE taken_at < ?", (time.time() - STALE_SECONDS,))
        self._execute("REPLACE INTO notes VALUES (?, ?, ?)", (f"{self._software} {name}", time.time(), text))
