"""Commits what lies uncommitted in a checkout. Hooks and signing come with the push."""

import os
from collections.abc import Sequence
from pathlib import Path
from posixpath import basename

from duscode.actors.drivers.ci_configs import config_for, configs_among
from duscode.actors.drivers.copies import files
from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.git import Entry, shown
from duscode.actors.drivers.git.commit_files import CommitFiles
from duscode.actors.drivers.sessions import session_branch
from duscode.actors.drivers.sessions.edits import Changes, Edits
from duscode.actors.shipper.clerk.desk import Desk
from duscode.protocol.checks import Revision
from duscode.protocol.shipping import steps
from duscode.protocol.wording import one_line

_NUDGE = "Run CI again\n\nThis commit is empty. The host has no other way to restart its jobs.\n"


def gather(desk: Desk, step: steps.Gather) -> steps.Gathered:
    changes = _changes(desk, step)
    others = (*changes.owners, *changes.entangled)
    subject = _subject(_copy(step), others) if others else ""
    own, rest = (tuple(map(shown, paths)) for paths in (changes.dus, others))
    mixed = bool(changes.entangled if step.session else others)
    return steps.Gathered(own, rest, subject, tuple(changes.runs), mixed)


def commit(desk: Desk, step: steps.Commit) -> steps.Flagged | None:
    """The guards go first, so that a secret never enters the history."""
    copy, changes, agreed = _copy(step.where), _changes(desk, step.where), set(step.others)
    session_branch.require_apart([path for path in changes.entangled if shown(path) not in agreed])
    wanted = dict(changes.dus)
    if whole := [path for path in (*changes.owners, *changes.entangled) if shown(path) in agreed]:
        now = copy.git.files(files.peek(copy))
        wanted |= {path: now.get(path) for path in whole}
    if not wanted:
        return None
    git = copy.git
    session_branch.require_at_rest(git)
    before = git.tree_of("HEAD")
    found = desk.inspector.inspect(git, before, git.edit_tree(before, wanted))
    if barred := [f for f in found if f.rule != "weakened_check" and f not in step.allowed]:
        return steps.Flagged(tuple(barred))
    message = desk.scrub(step.message).rstrip() + "\n"
    session_branch.commit_files(git, desk.branch, wanted, message, desk.terms.author)
    return None


def draft_ci(desk: Desk, step: steps.DraftCi) -> steps.Drafted:
    """A commit on no branch, which adds a CI config. It lands only if the owner says so."""
    git, head, kind = desk.git, step.head, desk.host.kind
    project = CommitFiles(git, head.commit)
    if configs_among(project.paths, kind):
        return steps.Drafted(head.commit)
    config = config_for(kind, project, desk.terms.recipe, step.base_branch)
    file = Entry("100644", git.write_blob(config.text.encode()))
    tree = git.edit_tree(head.tree, {config.path: file})
    commit = git.commit(tree, [head.commit], "Run the project's checks in CI\n", desk.terms.author)
    git.set_ref(desk.ref("ci"), commit)
    return steps.Drafted(head.commit, config.path, desk.mask(config.text), Revision(commit, tree))


def nudge(desk: Desk, step: steps.Nudge) -> None:
    """The tree stays, so a checkout of the branch is not disturbed."""
    git, ref, head = desk.git, f"refs/heads/{desk.branch}", step.head
    if git.resolve(ref) == head.commit:
        commit = git.commit(head.tree, [head.commit], _NUDGE, desk.terms.author)
        marked = ("--create-reflog", "-m", session_branch.COMMITTED)
        git.run("update-ref", *marked, ref, commit, head.commit)


def _subject(copy: Copy, paths: Sequence[str]) -> str:
    """Such as "Add 3 files; remove old.py"."""
    before = copy.git.files("HEAD")
    deeds: dict[str, list[str]] = {"add": [], "update": [], "remove": []}
    for path in paths:
        deed = "update" if os.path.lexists(copy.path / path) else "remove"
        deeds[deed if path in before else "add"].append(shown(path))
    said = "; ".join(
        f"{deed} {one_line(basename(each[0]), 40) if len(each) == 1 else f'{len(each)} files'}"
        for deed, each in deeds.items()
        if each
    )
    return said[0].upper() + said[1:]


def _copy(where: steps.Gather) -> Copy:
    return Copy(Path(where.checkout.folder), Path(where.checkout.git_dir))


def _changes(desk: Desk, where: steps.Gather) -> Changes:
    """None in a folder that has left the branch. With no session, all are the owner's."""
    copy = _copy(where)
    if not copy.path.is_dir() or copy.git.current_branch() != desk.branch:
        return Changes({}, [], [], [])
    if where.session:
        return Edits(desk.terms.places, where.session).changes()
    changed = copy.git.changed_paths("HEAD", files.peek(copy))
    return Changes({}, [path for path in changed if not path.startswith(".duscode/")], [], [])
