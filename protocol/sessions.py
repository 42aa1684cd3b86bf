"""A session: a conversation, a folder and a branch, with one run for each request."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from duscode.protocol.checks import Revision
from duscode.protocol.messages import Message, OfRun
from duscode.protocol.places import Places
from duscode.protocol.runs import Run
from duscode.protocol.settings import Mode
from duscode.protocol.terms import Terms

SPOKEN = "conversation."
"""An event under this topic is also a notice in its session's conversation."""


def session_key(session: str) -> str:
    return f"session/{session}"


def files_of(places: Places, session: str) -> Path:
    """The folder with a session's conversation, Dus's transcript and the record of its edits."""
    return places.state / "sessions" / session


class Session(Struct, omit_defaults=True):
    id: str
    folder: str
    git_dir: str
    """Holds that folder's HEAD and index."""
    mode: Mode
    started: float
    active: float
    """When the owner last said something."""
    title: str = ""
    """From its first request."""
    branch: str | None = None
    """Where its tracks land. None while the checkout is on the default branch, or on none."""
    own_worktree: bool = False
    runs: list[str] = []
    """Oldest first."""
    news: list[str] = []
    """What Dus is told at the start of the next request."""
    untold: list[str] = []
    """The runs whose end Dus has not been told of, so all that are unfinished too."""
    finishing: str | None = None
    """The run that holds its latest merge into the default branch."""
    heard: list[str] = []
    """The runs of the latest `Say`s, started or not, so that a repeat changes nothing."""


class Entry(Struct, frozen=True, omit_defaults=True):
    """A piece of the conversation, as the owner sees it. Masked, but not safe for a terminal."""

    kind: Literal["owner", "dus", "tool", "diff", "output", "notice"]
    """`dus` is Markdown. A `diff` or an `output` belongs to the `tool` line before it."""
    text: str
    time: float = 0.0
    failed: bool = False
    continues: bool = False
    """It is more of the `dus` entry before it. A reply arrives live in such pieces."""


class Page(Struct, frozen=True):
    """Entries in order, with the positions before the first and after the last."""

    entries: list[Entry]
    start: int
    """0 if nothing is earlier."""
    end: int


# To the runner, from clients.


class OfSession(Message, frozen=True):
    session: str


class Open(Message, frozen=True):
    """Record a session, unless it is known."""

    session: Session


class Say(OfSession, frozen=True):
    """The owner's words steer Dus if it is at work. Otherwise they start this run."""

    run: Run
    terms: Terms
    steer: str = ""
    """What a steer says in place of the request, such as with a skill's steps."""


class Interrupt(OfSession, frozen=True):
    """End Dus's turn in this run. Workers go on."""

    run: str
    quietly: bool = False


class SetMode(OfSession, frozen=True):
    mode: Mode


class Undone(OfSession, frozen=True):
    """The owner has taken back the edits that Dus made for these requests."""

    runs: tuple[str, ...]
    files: tuple[str, ...]


class Follow(OfSession, frozen=True):
    """Show this run in the session: it was started or opened again on the session's branch."""

    run: str


# Between the runner and a run's merge train.


class TakeBranch(OfRun, frozen=True):
    """Put the session's folder on a branch where tracks may land."""

    commit_edits: bool = False


class LeaveBranch(OfRun, frozen=True):
    """The session is merged into this branch, so a checkout that Dus moved may go back to it."""

    target: str
    merged: str = ""


class BranchTaken(OfRun, frozen=True):
    branch: str = ""
    head: Revision | None = None
    problem: str = ""
    """Why there is none, and what the owner can do."""
