"""Hands out numbers to all sessions of one project on this machine, each number once."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Container, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

from duscode.actors.drivers.git import Git, shown
from duscode.protocol.errors import DuscodeError, NewerFormat
from duscode.protocol.places import Places

_VERSION = 1
_WAIT_SECONDS = 60
_SCHEMA = """
    CREATE TABLE reservations (
        series TEXT, number INTEGER, owner TEXT, placeholder TEXT, PRIMARY KEY (series, number)
    )
"""


def numbers_file(git: Git, places: Places) -> Path:
    """One for all clones whose `origin` is the same repository on a host; else the clone's own."""
    from duscode.actors.drivers.hosts.remotes import parse  # Slow to import.

    url = git.run("config", "--get", "remote.origin.url", allow=(0, 1)).out
    if not (address := parse(os.fsdecode(url).strip())):
        return places.state / "numbers.sqlite"
    name = hashlib.sha256(os.fsencode(f"{address.host}/{address.path}".lower())).hexdigest()[:16]
    return Path(places.user_state, "numbers", f"{name}.sqlite")


class Allocator:
    """One owner's access to the shared file, which is not opened until a number is needed."""

    def __init__(
        self, find_file: Callable[[], Path], owner: str, *, inherits: bool = False
    ) -> None:
        """One that `inherits` merges a session, whose tracks hold the numbers that it has."""
        self._inherits = inherits
        self._find_file = find_file
        self._owner = owner

    @cached_property
    def _file(self) -> Path:
        return self._find_file()

    def reserve(
        self,
        series: str,
        placeholder: str,
        *,
        above: int,
        taken: Container[int] | None = None,
        own: int | None = None,
    ) -> int:
        """The number that the owner holds for this placeholder, or else a new one.

        A new number is greater than `above` and than any given before. One that is held serves
        while it is greater than `above`; where order does not matter, pass `taken`, and it serves
        while it is not among those.
        """
        key = (shown(series), shown(self._owner), shown(placeholder))
        with self._transaction() as database:
            held = database.execute(
                "SELECT number FROM reservations"
                " WHERE series = ?1 AND (owner = ?2 OR number = ?4) AND placeholder = ?3"
                " ORDER BY number",
                (*key, own if self._inherits else None),
            )
            for (number,) in held.fetchall():
                if number > above or (taken is not None and number not in taken):
                    return int(number)
            last = "SELECT coalesce(max(number), -1) FROM reservations WHERE series = ?"
            number = max(above, database.execute(last, key[:1]).fetchone()[0]) + 1
            database.execute(
                "INSERT INTO reservations (series, owner, placeholder, number) VALUES (?, ?, ?, ?)",
                (*key, number),
            )
            return int(number)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            connection = sqlite3.connect(self._file, timeout=_WAIT_SECONDS, isolation_level=None)
            with closing(connection) as database, database:
                database.execute("BEGIN IMMEDIATE")
                self._prepare(database)
                yield database
        except sqlite3.Error as error:
            raise DuscodeError(
                f"No number could be reserved in {self._file}: {error}. If the file is damaged, "
                "land or drop this project's open sessions, then delete it."
            ) from error

    def _prepare(self, database: sqlite3.Connection) -> None:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > _VERSION:
            raise NewerFormat(self._file)
        if not version:
            database.execute(_SCHEMA)
            database.execute(f"PRAGMA user_version = {_VERSION}")
