"""Makes a whole session ready for the merge train: Dus's edits become a commit on no branch."""

from duscode.actors.drivers.git import Git, shown
from duscode.actors.drivers.git.branches import holds, subjects_lacked
from duscode.actors.drivers.sessions.edits import Edits
from duscode.actors.drivers.sessions.session_branch import (
    own_branch,
    prepare_commit,
    take_branch,
)
from duscode.cli.session.facts import SessionFacts
from duscode.cli.workspace import Workspace
from duscode.protocol.errors import UsageError
from duscode.protocol.messages import Finish
from duscode.protocol.runs import Run, run_key
from duscode.protocol.sessions import Session
from duscode.protocol.wording import listed


def session_order(workspace: Workspace, session: Session, target: str) -> Finish | None:
    """None if all of it is merged already."""
    held = workspace.history.load(run_key(session.finishing or ""), Run)
    if held and held.finishing and held.finishing.state == "under_way":
        tip = workspace.admission.git.revision(f"refs/heads/{held.finishing.branch}")
        return Finish(held.id, target, tip, branch=held.finishing.branch)
    git, branch, edits, notes = workspace.admission.git, *_gather(workspace, session, target)
    if not (branch and git.resolve(f"refs/heads/{branch}")):
        raise UsageError("There is nothing to merge: this session has changed nothing.")
    head = git.revision(edits or f"refs/heads/{branch}")
    if holds(git, f"refs/heads/{target}", head.commit):
        return None
    first = workspace.history.load(run_key(session.runs[0]), Run)
    earlier = subjects_lacked(git, target, first.base.commit) if first else ()
    return Finish(session.runs[-1], target, head, earlier, branch, notes)


def _gather(
    workspace: Workspace, session: Session, target: str
) -> tuple[str | None, str | None, tuple[str, ...]]:
    """The session's branch, a commit of Dus's edits on top, and what the card should say."""
    facts, edits = SessionFacts(workspace, session), Edits(workspace.places, session)
    if facts.state(workspace.live()) == "working":
        raise UsageError("This session is still at work. Wait for it, or stop it first.")
    git, terms = edits.copy.git, workspace.terms(session.runs[-1])
    if not edits.copy.path.is_dir():
        return session.branch, None, ()
    changes = edits.changes()
    if elsewhere := _work_elsewhere(git, session, target):
        if changes.dus or changes.entangled:
            raise UsageError(
                f"This session's work is on {elsewhere}, and Dus's edits are on another branch. "
                f"Run `git switch {elsewhere}`, and finish again."
            )
        return elsewhere, None, ()
    environment = workspace.admission.environment
    commit, ours = prepare_commit(terms, session, workspace.history, environment)
    branch = take_branch(terms, session) if commit else own_branch(git, terms) or session.branch
    doubted = edits.in_doubt()
    lists = {
        "Dus's own edits go in": ours,
        "Your uncommitted changes stay out": [p for p in changes.owners if p not in doubted],
        "These may be Dus's or yours, and stay out; `/finish` asks whose they are": doubted,
    }
    notes = (
        f"{what}: {listed([*map(shown, paths)], 10)}." for what, paths in lists.items() if paths
    )
    return branch, commit, tuple(notes)


def _work_elsewhere(git: Git, session: Session, target: str) -> str | None:
    """The session's branch, if the owner has left it with work that is not merged."""
    if not session.branch or session.branch == git.current_branch():
        return None
    tip = git.resolve(f"refs/heads/{session.branch}")
    homes = ("HEAD", f"refs/heads/{target}")
    return session.branch if tip and not any(git.is_ancestor(tip, h) for h in homes) else None
