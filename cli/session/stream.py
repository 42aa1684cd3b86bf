"""Follows a session: its conversation and its events, as they come."""

import contextlib
import socket
import time
from functools import cached_property

from msgspec import Struct

from duscode.cli.client.steering import working_scopes
from duscode.cli.client.upkeep import Upkeep
from duscode.cli.session.facts import SessionFacts, View
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.events import Event
from duscode.protocol.bus.monitor import Monitor
from duscode.protocol.conversation import Conversation
from duscode.protocol.sessions import Entry, Session

_TOKEN_SECONDS = 0.02
_IDLE_SECONDS = 0.5
_AT_REST_SECONDS = 5
"""Events end the wait. This is for what another client writes with no event, such as an undo."""


class News(Struct, frozen=True):
    entries: list[Entry]
    """The first may continue the last of the news before."""
    events: list[Event]
    """This session's milestones, and restarts. On `run.ended`, that run's `report` is final."""


class Stream:
    """Follows one session. While work is under way it also restarts a supervisor that died."""

    def __init__(self, workspace: Workspace, draft: Session, position: int, seq: int) -> None:
        """It connects to nothing until it is used."""
        self._facts = SessionFacts(workspace, draft)
        self._conversation = Conversation(workspace.places, draft.id)
        self._upkeep = Upkeep(workspace)
        self._position, self._seq = position, seq
        self._scopes: dict[str, list[str]] | None = None
        self._speaking = False
        self._woken, self._waker = socket.socketpair()
        self._woken.setblocking(False)
        self._waker.setblocking(False)

    def next(self, timeout: float) -> News:
        """Blocks until there is news, or for `timeout` seconds. No gap and no repeat."""
        deadline = time.monotonic() + timeout
        while True:
            # Events first, so that the end of a run never comes before Dus's last words.
            events = self._events()
            page = self._conversation.after(self._position)
            self._position = page.end
            left = deadline - time.monotonic()
            if self._was_woken() or events or page.entries or left <= 0:
                return News(page.entries, events)
            if self._scopes and self._upkeep.is_due:
                self._upkeep.keep_up(self._scopes)
            waiting = _IDLE_SECONDS if self._scopes else _AT_REST_SECONDS
            pause = _TOKEN_SECONDS if self._speaking else waiting
            self._monitor.wait(min(left, pause), self._woken.fileno())

    def wake(self) -> None:
        """From any thread: make `next` return now, or at once when it is next called."""
        with contextlib.suppress(OSError):
            self._waker.send(b".")

    def view(self) -> View:
        """Call it after news with events, and about twice a second while the state is `working`."""
        return self._facts.view()

    def close(self) -> None:
        """Notes how far it got, for the next `meanwhile`. The work goes on."""
        self._facts.note_seen(self._seq)
        if "_monitor" in vars(self):
            self._monitor.close()
        self._facts.workspace.close()
        self._woken.close()
        self._waker.close()

    def _was_woken(self) -> bool:
        with contextlib.suppress(BlockingIOError):
            return bool(self._woken.recv(4096))
        return False

    @cached_property
    def _monitor(self) -> Monitor:
        return Monitor(self._facts.workspace.places, since=self._seq)

    def _events(self) -> list[Event]:
        events, facts = list(self._monitor.past()), self._facts
        self._seq = self._monitor.seen
        ours = facts.concern(events)
        if events or self._scopes is None:
            self._scopes = {run.id: its for run in facts.runs() if (its := working_scopes(run))}
            run, track = facts.lead() or (None, None)
            self._speaking = bool(
                run and track and not (run.stopped or track.hold or track.parking)
            )
        if any(event.topic == "run.ended" for event in ours):
            facts.note_seen(self._seq)  # A terminal that is closed never calls `close`.
        return ours
