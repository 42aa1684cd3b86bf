"""Starts a session, or finds an earlier one."""

import secrets
import time
from pathlib import Path

from msgspec import Struct

from duscode.cli.session.client import SessionClient
from duscode.cli.session.facts import SessionFacts, State, has_folder
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.conversation import Conversation
from duscode.protocol.errors import UsageError
from duscode.protocol.sessions import (
    Entry,
    Open,
    Session,
    session_key,
)


class Summary(Struct, frozen=True):
    """A row of `dus --resume`. The session has its title, folder and times."""

    session: Session
    state: State
    branch: str = ""
    """The session's, or else the one that its folder is on."""


def new(folder: Path = Path(), *, worktree: bool = False) -> SessionClient:
    """In the checkout, nothing is started or stored until the first request."""
    workspace, now = Workspace(folder), time.time()
    where = str(workspace.project.checkout), str(workspace.project.checkout_git_dir)
    mode = workspace.settings.mode or "ask"
    session = Session(f"session-{secrets.token_hex(3)}", *where, mode, now, now)
    if worktree:
        _give_worktree(workspace, session)
    return SessionClient(workspace, session)


def resume(name: str | None = None, folder: Path = Path()) -> SessionClient:
    """By its id, the start of that, or its branch. With no name, the latest. Starts nothing."""
    workspace = Workspace(folder)
    found = every = _stored(workspace)
    if name:
        started = [s for s in every if s.id.startswith((name, f"session-{name}"))]
        found = [s for s in every if name == s.branch][:1] or started
    if not every:
        raise UsageError("There is no session here yet. `dus` starts one.")
    if name and len(found) != 1:
        what = "several sessions" if found else "no session"
        raise UsageError(f"`{name}` names {what} here. `dus --resume` lists them.")
    session = found[0]
    if not session.own_worktree and Path(session.folder) != workspace.project.checkout:
        workspace = Workspace(Path(session.folder)) if has_folder(session) else workspace
    return SessionClient(workspace, session)


def summaries(folder: Path = Path()) -> list[Summary]:
    """The project's sessions, the one last spoken to first."""
    workspace = Workspace(folder)
    live, every = workspace.live(), (SessionFacts(workspace, s) for s in _stored(workspace))
    return [Summary(f.draft, f.state(live), f.draft.branch or f.branch) for f in every]


def _stored(workspace: Workspace) -> list[Session]:
    return sorted(workspace.history.scan(session_key(""), Session), key=lambda s: -s.active)


def _give_worktree(workspace: Workspace, session: Session) -> None:
    from duscode.actors.drivers.copies.worktrees import Worktrees

    start = workspace.admission.new_run(None, None, None, session.mode)
    worktrees = Worktrees(workspace.places, workspace.settings.worktrees.root)
    copy, name = worktrees.for_session(session.id, start.base.commit)
    session.folder, session.git_dir = name.path, str(copy.git_dir)
    session.branch, session.own_worktree = name.branch, True
    for note in start.notes:
        Conversation(workspace.places, session.id).add(Entry("notice", note))
    workspace.deliver(RUNNER, Open(session))
