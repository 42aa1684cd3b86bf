"""Reads how a session stands."""

import contextlib
import time
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from duscode.actors.drivers.store.records import write_whole
from duscode.cli.client.steering import working_scopes
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.events import Event
from duscode.protocol.bus.frames import Receipt
from duscode.protocol.inbox.cards import Card
from duscode.protocol.report import Report, only_cards_remain, open_cards, read_report
from duscode.protocol.runs import LEAD_TRACK, Run, Track, run_key, track_key
from duscode.protocol.sessions import SPOKEN, Session, files_of, session_key

State = Literal["idle", "working", "needs_you", "paused", "stopped", "finished"]
"""`paused` work lost its supervisor, and `stopped` work was stopped. `carry_on` resumes both."""


class View(Struct, frozen=True):
    """All that is shown beside the conversation, at one moment."""

    session: Session
    state: State
    dus_is_busy: bool
    """Dus itself is at work, so `say` steers it and `interrupt` ends its turn."""
    boards: list[Report]
    """The runs that have not ended, oldest first. Dus's own work is the track `dus`."""
    cards: list[Card]
    """The open cards of this session, and those about Duscode itself. Oldest first."""
    cost_usd: float
    """Of the whole session."""
    branch: str = ""
    """The one that its folder is on now, if any."""


class Meanwhile(Struct, frozen=True):
    """What happened since a client last showed this session."""

    since: float | None
    restart: str
    """Which it was, if work was under way: updated, restarted or stopped unexpectedly."""
    events: list[Event]


class _Seen(Struct, frozen=True):
    seq: int = 0
    time: float | None = None


class SessionFacts:
    def __init__(self, workspace: Workspace, draft: Session) -> None:
        """`draft` stands for the session until the journal has it."""
        self.workspace = workspace
        self.draft = draft
        self._history = workspace.history
        self._final_costs: dict[str, float] = {}
        self._seen = files_of(workspace.places, draft.id) / "seen-1.json"

    @property
    def session(self) -> Session:
        return self._history.load(session_key(self.draft.id), Session) or self.draft

    def runs(self) -> list[Run]:
        """The latest, and all that have not ended or are being finished. Oldest first."""
        session = self.session
        names = dict.fromkeys([*filter(None, [session.finishing]), *session.untold])
        runs = (self._history.load(run_key(name), Run) for name in names)
        return sorted(filter(None, runs), key=lambda run: run.started)

    def lead(self) -> tuple[Run, Track] | None:
        for run in self.runs():
            track = self._history.load(track_key(run.id, LEAD_TRACK), Track)
            if track and not track.is_over:
                return run, track
        return None

    def run_with(self, track: str) -> str | None:
        """The latest of this session's runs with that track. Dus has a part in each."""
        runs = reversed(self.session.runs)
        has_it = (r for r in runs if track == LEAD_TRACK or self._history.raw(track_key(r, track)))
        return next(has_it, None)

    @property
    def dus_is_busy(self) -> bool:
        run, track = self.lead() or (None, None)
        return bool(run and track and not (run.stopped or track.hold or track.awaits_reports))

    def state(self, live: Receipt | None) -> State:
        runs = self.runs()
        scopes = {scope: run.id for run in runs for scope in working_scopes(run)}
        if at_work := [s for s, run in scopes.items() if not only_cards_remain(self._history, run)]:
            return "working" if live and set(at_work).intersection(live.lent) else "paused"
        if scopes:
            return "needs_you"
        if any(run.stopped for run in runs):
            return "stopped"
        finishing = runs[-1].finishing if runs else None
        return "finished" if finishing and finishing.state == "merged" else "idle"

    def view(self) -> View:
        session, runs = self.session, self.runs()
        live = self.workspace.live() if any(map(working_scopes, runs)) else None
        boards = [read_report(self._history, run.id, live) for run in runs if not run.ended]
        ours = {None, *(run.id for run in runs)}
        with self._history.snapshot():  # Or `needs_you` could come without its card.
            cards = [entry.card for entry in open_cards(self._history) if entry.runs & ours]
            state = self.state(live)
        cost = round(sum(map(self._cost, session.runs)), 6)
        return View(session, state, self.dus_is_busy, boards, cards, cost, self.branch)

    @property
    def branch(self) -> str:
        with contextlib.suppress(OSError):
            head = Path(self.draft.git_dir, "HEAD").read_text(errors="replace").strip()
            return head.partition("ref: refs/heads/")[2].removeprefix(".invalid")
        return ""

    def concern(self, events: list[Event]) -> list[Event]:
        """The supervisor's own life matters only while work is under way."""
        ours = set(self.session.runs) if events else set()
        told = (event for event in events if not event.topic.startswith(SPOKEN))
        return [e for e in told if e.run in ours or (e.run is None and self._concerns_all(e))]

    def meanwhile(self) -> Meanwhile:
        seen, events = _Seen(), list[Event]()
        with contextlib.suppress(FileNotFoundError, ValueError):
            seen = msgspec.json.decode(self._seen.read_bytes(), type=_Seen)
        after = seen.seq
        while batch := self._history.events(after):
            events += self.concern(batch)
            after = batch[-1].seq
        restarts = [event.text for event in events if event.topic == "supervisor.started"]
        others = [event for event in events if event.run]
        return Meanwhile(seen.time, " ".join(dict.fromkeys(restarts)), others)

    def note_seen(self, seq: int) -> None:
        if self._seen.parent.exists():
            write_whole(self._seen, msgspec.json.encode(_Seen(seq, time.time())))

    def _concerns_all(self, event: Event) -> bool:
        if event.topic == "supervisor.started":
            return any(run.started < event.time < (run.ended or time.time()) for run in self.runs())
        return event.topic.startswith(("card.", "notice.", "suggestion."))

    def _cost(self, name: str) -> float:
        if name in self._final_costs or not (run := self._history.load(run_key(name), Run)):
            return self._final_costs.get(name, 0)
        tracks = self._history.scan(track_key(name), Track)
        cost = run.lead_cost + sum(sum(track.costs.values()) for track in tracks)
        if run.ended and not run.queue:
            self._final_costs[name] = cost
        return cost


def has_folder(session: Session) -> bool:
    return Path(session.folder).is_dir() and Path(session.git_dir).is_dir()
