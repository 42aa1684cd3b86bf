"""The journal: one SQLite file that holds a project's truth, written only from here."""

import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from duscode.protocol.bus.events import Event
from duscode.protocol.bus.frames import AWAKE
from duscode.protocol.bus.history import SCHEMA_VERSION, check_version

# Step n takes a journal from format n to n + 1. A released step never changes.
MIGRATIONS = (
    """
    CREATE TABLE mail (recipient TEXT, id INTEGER, body BLOB NOT NULL,
                       PRIMARY KEY (recipient, id)) WITHOUT ROWID;
    CREATE TABLE timers (due REAL NOT NULL, recipient TEXT NOT NULL, body BLOB NOT NULL);
    CREATE INDEX timers_by_due ON timers (due);
    CREATE TABLE states (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE events (seq INTEGER PRIMARY KEY, time REAL NOT NULL, body BLOB NOT NULL);
    """,
)
assert len(MIGRATIONS) == SCHEMA_VERSION


class Journal:
    """Mail stays until it is acknowledged, and no longer. Methods raise `sqlite3.Error`."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, isolation_level=None, timeout=30)
        self._execute = self._database.execute
        self._durable = False
        (version,) = self._execute("PRAGMA user_version").fetchone()
        check_version(path, version)
        self._execute("PRAGMA page_size = 2048")  # A commit writes, and sums, whole pages.
        self._execute("PRAGMA wal_autocheckpoint = 4000")
        self._execute("PRAGMA auto_vacuum = INCREMENTAL")
        # Nothing is in a new file yet, so setting it up need not wait for the disk.
        self._execute(f"PRAGMA synchronous = {'NORMAL' if version else 'OFF'}")
        self._execute("PRAGMA journal_mode = WAL")
        self._execute("PRAGMA synchronous = NORMAL")
        for number, step in enumerate(MIGRATIONS[version:], version + 1):
            self._database.executescript(f"BEGIN; {step} PRAGMA user_version = {number}; COMMIT;")
        self.last_mail: int = self._execute("SELECT max(id) FROM mail").fetchone()[0] or 0
        self.last_seq: int = self._execute("SELECT max(seq) FROM events").fetchone()[0] or 0

    def transaction(self, *, durable: bool = False) -> sqlite3.Connection:
        """For `with`. It takes no lock until its first write, and most steps write nothing."""
        if durable != self._durable:
            self._durable = durable
            self._execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        self._execute("BEGIN")
        return self._database

    def add_mail(self, recipient: str, bodies: list[bytes]) -> list[tuple[int, bytes]]:
        numbered = list(enumerate(bodies, self.last_mail + 1))
        self.last_mail += len(numbered)
        rows = [(recipient, number, body) for number, body in numbered]
        self._database.executemany("INSERT INTO mail VALUES (?, ?, ?)", rows)
        return numbered

    def drop_mail(self, recipient: str, first: int, last: int) -> None:
        query = "DELETE FROM mail WHERE recipient = ? AND id BETWEEN ? AND ?"
        self._execute(query, (recipient, first, last))

    def mail_after(self, recipient: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        query = "SELECT id, body FROM mail WHERE recipient = ? AND id > ? ORDER BY id LIMIT ?"
        return self._execute(query, (recipient, after, limit)).fetchall()

    def mail_counts(self) -> dict[str, int]:
        return dict(self._execute("SELECT recipient, count(*) FROM mail GROUP BY recipient"))

    def add_timers(self, timers: Iterable[tuple[float, str, bytes]]) -> None:
        self._database.executemany("INSERT INTO timers VALUES (?, ?, ?)", timers)

    def next_timer(self) -> float | None:
        due: float | None = self._execute("SELECT min(due) FROM timers").fetchone()[0]
        return due

    def awake_until(self) -> float:
        rows = self._execute("SELECT value FROM states WHERE key GLOB ?", (f"{AWAKE}*",))
        return max((float(value) for (value,) in rows), default=0.0)

    def take_timers(self, now: float) -> list[tuple[str, bytes]]:
        query = "SELECT recipient, body FROM timers WHERE due <= ? ORDER BY due"
        due = self._execute(query, (now,)).fetchall()
        self._execute("DELETE FROM timers WHERE due <= ?", (now,))
        return due

    def save(self, states: Mapping[str, bytes | None]) -> None:
        for key, value in states.items():
            if value is None:
                self._execute("DELETE FROM states WHERE key = ?", (key,))
            else:
                self._execute("INSERT OR REPLACE INTO states VALUES (?, ?)", (key, value))

    def add_event(self, event: Event) -> bytes:
        """Numbers the event, and returns it as JSON."""
        event.seq = self.last_seq = self.last_seq + 1
        body = msgspec.json.encode(event)
        self._execute("INSERT INTO events VALUES (?, ?, ?)", (event.seq, event.time, body))
        return body

    def prune_events(self, before: float) -> None:
        """Drop the oldest events. The newest always stays, so that numbers never repeat."""
        query = "SELECT seq FROM events WHERE time >= ? ORDER BY seq LIMIT 1"
        (first_kept,) = self._execute(query, (before,)).fetchone() or (self.last_seq,)
        self._execute("DELETE FROM events WHERE seq < ?", (first_kept,))
        self._execute("PRAGMA incremental_vacuum").fetchall()

    def close(self) -> None:
        self._database.close()
