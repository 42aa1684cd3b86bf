"""A session as a client sees it: all that the REPL can do and read, with no terminal code.

Methods block, some for seconds, and raise `DuscodeError` with a message for the owner. An object
belongs to the thread that first uses it: `twin` and `stream` give another thread its own.
"""

from pathlib import Path
from typing import Literal, Self

from msgspec import Struct

from duscode.cli.workspace import Workspace
from duscode.protocol.cards import Card
from duscode.protocol.conversation import Conversation
from duscode.protocol.events import Event
from duscode.protocol.plan import Plan
from duscode.protocol.report import Report
from duscode.protocol.sessions import Entry, Page, Session
from duscode.protocol.settings import Mode

State = Literal["idle", "working", "needs_you", "paused", "stopped", "finished"]
"""`paused` work lost its supervisor, and `stopped` work was stopped. `carry_on` resumes both."""


class Summary(Struct, frozen=True):
    """A row of `dus --resume`. The session has its title, branch, folder and times."""

    session: Session
    state: State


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


class News(Struct, frozen=True):
    entries: list[Entry]
    """The first may continue the last of the news before."""
    events: list[Event]
    """This session's milestones, and restarts. On `run.ended`, that run's `report` is final."""


class Meanwhile(Struct, frozen=True):
    """What happened since a client last showed this session."""

    since: float | None
    restart: str
    """Which it was, if work was under way: updated, restarted or stopped unexpectedly."""
    events: list[Event]


class Stream:
    """Follows one session. While work is under way it also restarts a supervisor that died."""

    def next(self, timeout: float) -> News:
        """Blocks until there is news, or for `timeout` seconds. No gap and no repeat."""
        raise NotImplementedError

    def wake(self) -> None:
        """From any thread: make `next` return now, or at once when it is next called."""
        raise NotImplementedError

    def view(self) -> View:
        """Call it after news with events, and about twice a second while the state is `working`."""
        raise NotImplementedError

    def close(self) -> None:
        """Notes how far it got, for the next `meanwhile`. The work goes on."""
        raise NotImplementedError


class SessionClient:
    def __init__(self, workspace: Workspace, session: Session) -> None:
        self.workspace = workspace
        self.id = session.id
        self._conversation = Conversation(workspace.places, session.id)

    @classmethod
    def new(cls, folder: Path = Path(), *, worktree: bool = False) -> Self:
        """In the checkout, nothing is started or stored until the first request."""
        raise NotImplementedError

    @classmethod
    def resume(cls, name: str | None = None, folder: Path = Path()) -> Self:
        """By its id, the start of that, or its branch. With no name, the latest. Starts nothing."""
        raise NotImplementedError

    @staticmethod
    def sessions(folder: Path = Path()) -> list[Summary]:
        """The project's sessions, the one last spoken to first."""
        raise NotImplementedError

    def twin(self) -> Self:
        """The same session, for another thread."""
        raise NotImplementedError

    # Reading.

    @property
    def session(self) -> Session:
        """As it is now."""
        raise NotImplementedError

    def view(self) -> View:
        raise NotImplementedError

    def conversation(self, count: int = 50, before: int | None = None) -> Page:
        """The last entries, or those before a page's `start`. Follow on from a page's `end`."""
        return self._conversation.before(before, count)

    def stream(self, position: int | None = None) -> Stream:
        """Entries from that position, or from now, and events from now. For any one thread."""
        raise NotImplementedError

    def meanwhile(self) -> Meanwhile:
        """Call it before `carry_on` and `stream`."""
        raise NotImplementedError

    def report(self, run: str | None = None) -> Report:
        """Of that run, or else of the latest that has tracks."""
        raise NotImplementedError

    def machine(self) -> str:
        """What uses the machine, by folder, or nothing unless it is very busy. Takes 0.3 s then."""
        raise NotImplementedError

    # Acting. What the owner should read of the result arrives in the conversation.

    def say(self, text: str) -> None:
        """A request, or a steer while Dus is busy. With a plan card open, it asks for changes.

        The words come back as an `owner` entry, to every client.
        """
        raise NotImplementedError

    def queue(self, text: str) -> None:
        """A request that waits its turn, and steers nothing."""
        raise NotImplementedError

    def interrupt(self) -> bool:
        """End Dus's turn now, keeping conversation, files and workers. False if it was not busy."""
        raise NotImplementedError

    def stop(self) -> bool:
        """Interrupt Dus and stop the workers, keeping their work. False if nothing was running."""
        raise NotImplementedError

    def carry_on(self, *, stopped: bool = True) -> bool:
        """Resume paused work, and stopped work unless told not to. False if there is none."""
        raise NotImplementedError

    def set_mode(self, mode: Mode) -> None:
        """Also for work under way. Plan pauses workers, so send only the mode finally chosen."""
        raise NotImplementedError

    def undo(self, *, everything: bool = False) -> list[str]:
        """Take back Dus's uncommitted edits of its latest request, or all. Returns the files."""
        raise NotImplementedError

    def finish(self) -> None:
        """Start merging the session into the default branch. A `merge` card follows the checks,
        and then the event `session.finished` or `session.not_finished`."""
        raise NotImplementedError

    def answer(self, card: Card, choice: str, text: str = "") -> None:
        """A `plan` card's choices are `approve` (start, with the workers' steps approved), `start`,
        `commit` (Dus's edits first), `edit` (see `edit_plan`), `revise` (with text), `set_aside`.
        """
        raise NotImplementedError

    def plan_of(self, card: Card) -> Plan:
        """The plan to edit: the one on this card, or the owner's last edit if that was refused."""
        raise NotImplementedError

    def edit_plan(self, card: Card, plan: Plan) -> None:
        """The plan is checked again, and a new card shows it, or says what is wrong with it."""
        raise NotImplementedError
