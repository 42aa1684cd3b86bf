"""Puts a session's folder on a branch of its own, and commits Dus's edits there.

Nothing here changes a file that the owner has edited, and every step bears repeating.
"""

import itertools
from collections.abc import Mapping, Sequence

from duscode.actors.drivers.git import Entry, Git, GitError, shown
from duscode.actors.drivers.sessions.edits import Edits
from duscode.protocol.bus.history import History
from duscode.protocol.errors import UsageError
from duscode.protocol.findings import GuardFinding
from duscode.protocol.places import Places, slug
from duscode.protocol.runs import LEAD_TRACK, Run, Track, run_key, track_key
from duscode.protocol.sessions import Session
from duscode.protocol.terms import Author, Terms
from duscode.protocol.turn import Turn
from duscode.protocol.wording import finding_lines, listed

COMMITTED = "duscode: commit edits"
"""In a branch's reflog, marks a commit that Dus made with no hook and no signature."""
_USUAL_DEFAULTS = ("main", "master", "trunk")
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def own_branch(git: Git, terms: Terms) -> str | None:
    """The branch that is checked out, unless it is the default one."""
    named = [ref.removeprefix("refs/heads/") for ref in terms.default_refs if "/heads/" in ref]
    return None if (branch := git.current_branch()) in (named or _USUAL_DEFAULTS) else branch


def take_branch(terms: Terms, session: Session) -> str:
    """The folder's branch. On the default branch or none, `duscode/NAME` is made and taken."""
    git = Git(session.git_dir, session.folder)
    require_at_rest(git)
    if own := own_branch(git, terms):
        return own
    stem = f"duscode/{slug(session.title, 28).removeprefix('w-') or 'session'}-{session.id[-6:]}"
    for number in itertools.count(1):
        branch = f"{stem}-{number}" if number > 1 else stem
        tip = git.resolve(f"refs/heads/{branch}")
        if not tip or git.is_ancestor(tip, "HEAD"):
            break
    git.run("branch", "--force", "--no-track", branch, "HEAD")
    git.run("symbolic-ref", "-m", "duscode: take a branch", "HEAD", f"refs/heads/{branch}")
    return branch


def commit_edits(
    terms: Terms, session: Session, history: History | Turn, environment: Mapping[str, str]
) -> list[str]:
    """Commit Dus's edits, and none of the owner's, on the session's branch. Returns the files."""
    commit, files = prepare_commit(terms, session, history, environment)
    if commit:
        advance(Git(session.git_dir, session.folder), take_branch(terms, session), commit)
    return files


def prepare_commit(
    terms: Terms, session: Session, history: History | Turn, environment: Mapping[str, str]
) -> tuple[str | None, list[str]]:
    """A commit of Dus's edits on no branch, so that they can still be undone, and its files."""
    edits = Edits(terms.places, session)
    git, changes = edits.copy.git, edits.changes()
    require_apart(changes.entangled)
    if not changes.dus:
        return None, []
    leads = (history.load(track_key(run, LEAD_TRACK), Track) for run in changes.runs)
    allowed = [found for lead in leads if lead for found in lead.current.allowed]
    _require_safe(terms, git, changes.dus, allowed, environment)
    runs = (history.load(run_key(run), Run) for run in changes.runs)
    subject, *others = [run.title for run in runs if run] or [session.title]
    message = f"{subject}\n\n" + "".join(f"- {request}\n" for request in others)
    commit = _commit_of(git, changes.dus, message.rstrip() + "\n", terms.author)
    git.set_ref(f"refs/duscode/{session.id}/prepared", commit)
    edits.mark_prepared()
    return commit, sorted(changes.dus)


def _require_safe(
    terms: Terms,
    git: Git,
    files: Mapping[str, Entry | None],
    allowed: Sequence[GuardFinding],
    environment: Mapping[str, str],
) -> None:
    """Edits that a plan or an interrupt followed were never checked.

    A weakened check can be taken back, so it is left to the card that asks to merge or push.
    """
    from duscode.actors.drivers.inspection import Inspector  # Slow to import.

    inspector = Inspector.of(terms.places, environment)
    before = git.tree_of("HEAD")
    found = inspector.inspect(git, before, git.edit_tree(before, files))
    agreed = {(one.path, one.message) for one in allowed}
    if barred := [
        one
        for one in found
        if one.rule != "weakened_check" and (one.path, one.message) not in agreed
    ]:
        raise UsageError(
            f"Dus's edits are not committed, because of what the guards found.\n"
            f"{finding_lines(barred)}\nMend those files, or commit them yourself, and try again."
        )


def commit_files(
    git: Git, branch: str, files: Mapping[str, Entry | None], message: str, author: Author
) -> None:
    advance(git, branch, _commit_of(git, files, message, author))


def advance(git: Git, branch: str, commit: str) -> None:
    """The branch that is checked out, to a child of its tip. What else is staged stays staged."""
    parent = git.revision(f"{commit}^").commit
    paths = git.changed_paths(parent, commit)
    files = git.files(commit, paths)
    git.stage({path: files.get(path) for path in paths}, len(commit))
    ref = f"refs/heads/{branch}"
    git.run("update-ref", "--create-reflog", "-m", COMMITTED, ref, commit, parent)
    git.run("update-index", "-q", "--refresh", allow=(0, 1))


def _commit_of(git: Git, files: Mapping[str, Entry | None], message: str, author: Author) -> str:
    parent = git.revision("HEAD")
    return git.commit(git.edit_tree(parent.tree, files), [parent.commit], message, author)


def require_at_rest(git: Git) -> None:
    if any((git.git_dir / name).exists() for name in _UNDER_WAY):
        raise UsageError(f"A merge or a rebase is under way in {git.work_tree}. Finish it first.")


def require_apart(entangled: Sequence[str]) -> None:
    if entangled:
        names = listed([*map(shown, entangled)], 10)
        raise UsageError(
            f"You and Dus have changed the same lines, in {names}, so Dus's part cannot be "
            "committed alone. Commit those files yourself, and try again."
        )


def leave_branch(places: Places, session: Session, target: str, merged: str = "") -> str:
    """Once merged, the branch takes Dus's edits, and a checkout that Dus moved goes back.

    Returns what to tell the owner.
    """
    git = Git(session.git_dir, session.folder)
    try:
        branch = git.current_branch() or ""
        is_prepared = merged == git.resolve(f"refs/duscode/{session.id}/prepared")
        if (
            is_prepared
            and branch == session.branch
            and git.resolve(f"{merged}^") == git.resolve("HEAD")
        ):
            advance(git, branch, merged)
        if is_prepared and git.resolve("HEAD") == merged:
            Edits(places, session).carry_over(merged)
        if session.own_worktree or session.id[-6:] not in branch:
            return ""
        if not git.is_ancestor("HEAD", f"refs/heads/{target}"):
            return ""
        git.run("switch", "--quiet", "--no-overwrite-ignore", target, to_the_end=True)
    except GitError as error:
        return f"Your checkout stays where it is. `git switch {target}` moves it, but: {error}"
    return f"Your checkout is back on {target}."
