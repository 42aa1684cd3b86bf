"""`dus guard`: the guards, on any change by anyone."""

import os
from argparse import Namespace
from pathlib import Path

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.copies.files import peek
from duscode.actors.drivers.git import Git
from duscode.actors.drivers.inspection import Inspector
from duscode.cli.terminal import say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.environment import keys_in
from duscode.protocol.errors import UsageError
from duscode.protocol.terms import Author
from duscode.protocol.wording import counted, inline


def guard(options: Namespace) -> int:
    # In a commit hook, this index holds what is being committed.
    index = os.environ.pop("GIT_INDEX_FILE", None)
    workspace = Workspace()
    git = workspace.admission.git
    nothing = git.text("hash-object", "-w", "-t", "tree", "--stdin")
    tip = _commit(git, options.head) if options.head else git.resolve("HEAD")
    if options.base:
        named = _commit(git, options.base)
        # What the base has gained since is not a part of the change.
        base = git.fork_of(named, tip or named) or _without_history(git, named)
    elif options.head:
        base = git.resolve(f"{tip}^") or _without_history(git, nothing)
    else:
        base = tip or nothing
    head = tip if options.head and tip else _uncommitted(workspace, index, options.staged)
    inspector = Inspector(
        Path(workspace.places.user_cache), keys_in(workspace.admission.environment).values()
    )
    checks = workspace.admission.recipe(base).checks
    history = base not in (tip, nothing)
    if tip and history and head != tip:
        head = git.commit(head, [tip], "Uncommitted changes", Author("dus", "dus@localhost"))
    findings = inspector.inspect(git, base, head, history=history, checks=checks)
    if options.json:
        show_json({"findings": findings})
    elif findings:
        show([f"{inline(f.path)}:{f.line}: ", (f.rule, "red"), f": {f.message}"] for f in findings)
    say(counted(len(findings), "finding") + "." if findings else "Nothing found.")
    return 1 if findings else 0


def _commit(git: Git, name: str) -> str:
    if commit := git.resolve(f"{name}^{{commit}}"):
        return commit
    raise UsageError(f"`{name}` names no commit here. Fetch it, or give a branch, a tag or an id.")


def _without_history(git: Git, base: str) -> str:
    if git.text("rev-parse", "--is-shallow-repository") == "true":
        raise UsageError(
            "This clone is shallow, and lacks the commit from which the change starts. "
            "Run `git fetch --unshallow`, and try again."
        )
    return base


def _uncommitted(workspace: Workspace, index: str | None, staged: bool) -> str:
    project = workspace.project
    copy = Copy(project.checkout, project.checkout_git_dir)
    return peek(copy, Path(index) if index else None, staged=staged)
