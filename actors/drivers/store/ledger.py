"""What all of a user's projects share: spending, raised caps and holds on providers."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import psutil
from filelock import FileLock

from duscode.protocol.errors import DuscodeError, NewerFormat
from duscode.protocol.places import Places
from duscode.supervisor.incarnation import birth_of, is_still

VERSION = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE charges (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL, task TEXT NOT NULL, run TEXT NOT NULL, day TEXT NOT NULL,
    usd REAL NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('reserved', 'settled', 'estimated')),
    pid INTEGER NOT NULL, started REAL NOT NULL
);
CREATE INDEX by_conversation ON charges (conversation, usd);
CREATE INDEX by_task ON charges (task, state, usd);
CREATE INDEX by_run ON charges (run, state, usd);
CREATE INDEX by_day ON charges (day, state, usd);
CREATE INDEX in_flight ON charges (pid, started) WHERE state = 'reserved';
CREATE TABLE raised (cap TEXT PRIMARY KEY, usd REAL NOT NULL);
CREATE TABLE holds (subject TEXT PRIMARY KEY, until REAL NOT NULL, why TEXT NOT NULL);
CREATE TABLE rounds (subject TEXT PRIMARY KEY, round INTEGER NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_ROUNDING = 1e-9


class Cap(NamedTuple):
    kind: Literal["task", "run", "day"]
    name: str
    """Which task, run or day, uniquely among all projects."""
    usd: float

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.name}"


class Standing(NamedTuple):
    cap: Cap
    """At its present level."""
    spent: float
    promised: float
    """What is spent, and what calls in flight have reserved."""


class Refusal(NamedTuple):
    cap: Cap
    """The cap in the way, at its present level."""
    passing: bool
    """Only others' reservations are in the way, so waiting may be enough."""


class Hold(NamedTuple):
    until: float
    why: str


def run_account(places: Places, run: str) -> str:
    """A run's name among all projects."""
    return f"{places.id}/{run}"


class Ledger:
    """One connection, for one thread. Any number of processes may share the file."""

    def __init__(self, folder: Path) -> None:
        path = folder / "ledger.sqlite"
        folder.mkdir(parents=True, exist_ok=True)
        try:
            # Two processes that turn WAL on at once fail without waiting for each other.
            with FileLock(folder / "ledger.lock"):
                self._db = sqlite3.connect(path, timeout=60, isolation_level=None)
                (version,) = self._db.execute("PRAGMA user_version").fetchone()
                if not version:
                    self._db.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            raise DuscodeError(
                f"The record of spending in {path} cannot be opened: {error}. Move it away to "
                "start a new one, which counts from zero."
            ) from None
        if version > VERSION:
            self.close()
            raise NewerFormat(path)
        self._db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._db.close()

    def reserve(self, conversation: str, caps: Sequence[Cap], usd: float) -> int | Refusal:
        """Set money aside under the task's, the run's and the day's cap. Returns its number."""
        with self._transaction():
            self._estimate_abandoned()
            refusals = [refusal for cap in caps if usd and (refusal := self._refusal(cap, usd))]
            if refusals:
                return min(refusals, key=lambda refusal: refusal.passing)
            names = {cap.kind: cap.name for cap in caps}
            owner = os.getpid(), birth_of(os.getpid())
            (charge,) = self._db.execute(
                "INSERT INTO charges VALUES (NULL, ?, ?, ?, ?, ?, 'reserved', ?, ?) RETURNING id",
                (conversation, names["task"], names["run"], names["day"], usd, *owner),
            ).fetchone()
            return int(charge)

    def settle(self, conversation: str, charge: int, usd: float, *, exact: bool = True) -> None:
        """Replace a reservation, or an earlier estimate, by what the call cost."""
        self._db.execute(
            "UPDATE charges SET usd = ?, state = ? WHERE id = ? AND conversation = ?",
            (usd, "settled" if exact else "estimated", charge, conversation),
        )

    def spent(self, conversation: str) -> float:
        query = "SELECT total(usd) FROM charges WHERE conversation = ?"
        return float(self._db.execute(query, (conversation,)).fetchone()[0])

    def raise_cap(self, cap: Cap) -> None:
        """Lift the cap to the level that it names. Saying it twice changes nothing."""
        self._db.execute(
            "INSERT INTO raised VALUES (?, ?) ON CONFLICT (cap) DO UPDATE SET usd = max(usd, ?)",
            (cap.key, cap.usd, cap.usd),
        )

    def forget_raise(self, run: str) -> None:
        self._db.execute("DELETE FROM raised WHERE cap = ?", (Cap("run", run, 0).key,))

    def hold(self, subject: str, hold: Hold) -> None:
        """Keep everyone away from a provider or a model. A hold is never shortened."""
        self._db.execute(
            "INSERT INTO holds VALUES (?, ?, ?) ON CONFLICT (subject) DO UPDATE "
            "SET until = excluded.until, why = excluded.why WHERE excluded.until > until",
            (subject, *hold),
        )

    def lift(self, until: float) -> None:
        """End the hold that was to last until then, at the owner's word."""
        self._db.execute("DELETE FROM holds WHERE until = ?", (until,))

    def held(self, subject: str) -> Hold | None:
        query = "SELECT until, why FROM holds WHERE subject = ? AND until > ?"
        row = self._db.execute(query, (subject, time.time())).fetchone()
        return Hold(*row) if row else None

    def round_of(self, subject: str) -> int:
        """How often a matter that several agents share has been dealt with."""
        row = self._db.execute("SELECT round FROM rounds WHERE subject = ?", (subject,)).fetchone()
        return int(row[0]) if row else 0

    def end_round(self, subject: str, number: int) -> bool:
        """True for the first who ends this round, and False for everyone after."""
        ended = self._db.execute(
            "INSERT INTO rounds VALUES (?, ?) ON CONFLICT (subject) DO UPDATE "
            "SET round = excluded.round WHERE excluded.round > round",
            (subject, number + 1),
        )
        return ended.rowcount > 0

    def runs_charged_before(self, day: str) -> list[str]:
        query = "SELECT DISTINCT run FROM charges WHERE day < ?"
        return [run for (run,) in self._db.execute(query, (day,))]

    def forget(self, run: str, day: str) -> None:
        """Drop an ended run's charges from before that day, and what was settled for it alone."""
        with self._transaction():
            self._db.execute("DELETE FROM charges WHERE run = ? AND day < ?", (run, day))
            for table, column in (("raised", "cap"), ("rounds", "subject")):
                self._db.execute(f"DELETE FROM {table} WHERE instr({column}, ?)", (run,))
            self._db.execute("DELETE FROM holds WHERE until < ?", (time.time(),))

    def standing(self, cap: Cap) -> Standing:
        raised = self._db.execute("SELECT usd FROM raised WHERE cap = ?", (cap.key,)).fetchone()
        cap = cap._replace(usd=max(cap.usd, raised[0] if raised else 0))
        spent, promised = self._db.execute(
            "SELECT total(usd) FILTER (WHERE state != 'reserved'), total(usd) "
            f"FROM charges WHERE {cap.kind} = ?",
            (cap.name,),
        ).fetchone()
        return Standing(cap, spent, promised)

    def _refusal(self, cap: Cap, usd: float) -> Refusal | None:
        cap, spent, promised = self.standing(cap)
        room = cap.usd + _ROUNDING - usd
        return None if promised <= room else Refusal(cap, passing=spent <= room)

    def _estimate_abandoned(self) -> None:
        """A call whose process died may have been billed, so its reservation stands as the cost."""
        query = "SELECT id, pid, started FROM charges WHERE state = 'reserved'"
        for charge, pid, started in self._db.execute(query).fetchall():
            if not _is_alive(pid, started):
                self._db.execute("UPDATE charges SET state = 'estimated' WHERE id = ?", (charge,))

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield


def _is_alive(pid: int, started: float) -> bool:
    try:
        return is_still(pid, started) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
