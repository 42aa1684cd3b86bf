"""Reads the journal. Only the supervisor writes it."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from duscode.protocol.bus.events import Event
from duscode.protocol.errors import DuscodeError

SCHEMA_VERSION = 1
T = TypeVar("T")


class JournalError(DuscodeError):
    """The journal cannot be read or written."""


def explain(path: Path, error: sqlite3.Error) -> JournalError:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return JournalError(
            f"The journal {path} is damaged ({error}). Your branches and copies are intact: "
            "`git branch --list 'duscode/*'` shows them. Restore the file from a backup, or run "
            "`dus down` and move it aside, with its -wal file, to start an empty one."
        )
    return JournalError(
        f"The journal {path} cannot be used: {error}. If the disk is full, free some space; "
        "otherwise check the folder's permissions. Then run `dus continue`. "
        "Nothing that was recorded is lost."
    )


def check_version(path: Path, version: int) -> None:
    if version > SCHEMA_VERSION:
        raise JournalError(
            f"The journal {path} has format {version}, and this Duscode reads up to "
            f"{SCHEMA_VERSION}. Upgrade Duscode."
        )


class History:
    """A read-only view. A journal that does not exist yet reads as an empty one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._database: sqlite3.Connection | None = None

    def raw(self, key: str) -> bytes | None:
        rows = self._rows("SELECT value FROM states WHERE key = ?", key)
        return rows[0][0] if rows else None

    def raw_under(self, prefix: str) -> dict[str, bytes]:
        query = "SELECT key, value FROM states WHERE key >= ? AND key < ? ORDER BY key"
        return dict(self._rows(query, prefix, prefix + "\U0010ffff"))

    def load(self, key: str, kind: type[T]) -> T | None:
        value = self.raw(key)
        return None if value is None else self._decode(value, kind)

    def scan(self, prefix: str, kind: type[T]) -> list[T]:
        return [self._decode(value, kind) for value in self.raw_under(prefix).values()]

    def events(self, after: int, limit: int = 1000) -> list[Event]:
        query = "SELECT body FROM events WHERE seq > ? ORDER BY seq LIMIT ?"
        return [self._decode(body, Event) for (body,) in self._rows(query, after, limit)]

    def events_of(self, run: str, after: int, limit: int) -> list[Event]:
        """Newest first."""
        of_run = "seq > ? AND json_extract(CAST(body AS TEXT), '$.run') = ?"
        query = f"SELECT body FROM events WHERE {of_run} ORDER BY seq DESC LIMIT ?"
        return [self._decode(body, Event) for (body,) in self._rows(query, after, run, limit)]

    def last_seq(self) -> int:
        rows = self._rows("SELECT seq FROM events ORDER BY seq DESC LIMIT 1")
        return rows[0][0] if rows else 0

    def last_seq_before(self, moment: float) -> int:
        rows = self._rows("SELECT seq FROM events WHERE time < ? ORDER BY seq DESC LIMIT 1", moment)
        return rows[0][0] if rows else 0

    def oldest_mail(self) -> dict[str, int]:
        """For each actor with unacknowledged mail, the id of the first."""
        return dict(self._rows("SELECT recipient, min(id) FROM mail GROUP BY recipient"))

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[None]:
        """All reads inside see one moment."""
        self._rows("BEGIN")
        try:
            yield
        finally:
            if self._database:
                self._database.rollback()

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _decode(self, value: bytes, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(value, type=kind)
        except msgspec.DecodeError as error:
            raise JournalError(
                f"The journal {self._path} holds a record that cannot be read ({error}). "
                "Upgrade Duscode, or run `dus down` and move the file aside."
            ) from None

    def _rows(self, query: str, *values: object) -> list[Any]:
        try:
            self._database = self._database or self._open()
            return self._database.execute(query, values).fetchall() if self._database else []
        except sqlite3.Error as error:
            raise explain(self._path, error) from None

    def _open(self) -> sqlite3.Connection | None:
        if not self._path.exists():
            return None
        address = f"{self._path.as_uri()}?mode=ro"
        database = sqlite3.connect(address, uri=True, isolation_level=None, timeout=30)
        (version,) = database.execute("PRAGMA user_version").fetchone()
        check_version(self._path, version)
        if not version:
            database.close()
        return database if version else None
