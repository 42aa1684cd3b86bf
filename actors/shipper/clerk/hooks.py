"""Runs the owner's git hooks as git would, with a time limit and with none of Dus's keys.

They are the owner's own programs, and expect a writable repository, so they get no sandbox.
"""

import contextlib
import os
import shlex
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from duscode.actors.drivers.copies import files
from duscode.actors.drivers.copies.pool import clean_copy
from duscode.actors.drivers.copy import Copy
from duscode.actors.drivers.dependencies import prepare
from duscode.actors.drivers.remotes import ORIGIN
from duscode.actors.drivers.shell import Ran, Shell
from duscode.actors.drivers.troubles import Stopped
from duscode.actors.shipper.clerk.desk import Desk
from duscode.protocol.checks import Revision
from duscode.protocol.ship_steps import Rewritten, RunHooks, Trouble


class Hooks:
    def __init__(self, desk: Desk, copy: Copy, shell: Shell, log: Path) -> None:
        self.copy = copy
        self._desk = desk
        self._shell = shell
        self._log = log

    def run(self, name: str, *arguments: str, stdin: bytes = b"") -> Ran | None:
        """None where the owner has no such hook."""
        hook = find(self._desk, name)
        return self.command(shlex.join([str(hook), *arguments]), stdin) if hook else None

    def command(self, command: str, stdin: bytes = b"", variables: Mapping[str, str] = {}) -> Ran:
        timeout = self._desk.terms.settings.check_timeout_seconds
        # As the owner has them: other commands get neither hooks nor a way to push.
        usual = {"HUSKY": "1", "GIT_CONFIG_COUNT": "0"}
        given = {name: self._desk.environment.get(name, value) for name, value in usual.items()}
        given |= {"GIT_EDITOR": ":", **variables}
        return self._shell.run(
            command, log=self._log, timeout=timeout, stdin=stdin, variables=given, owners=True
        )


def find(desk: Desk, name: str) -> Path | None:
    """A relative `core.hooksPath` lies in the owner's checkout, and never in a track's copy."""
    places, folder = desk.terms.places, configured(desk, "core.hooksPath", "path")
    hook = Path(places.root, folder, name) if folder else Path(places.git_dir, "hooks", name)
    return hook if hook.is_file() and os.access(hook, os.X_OK) else None


def configured(desk: Desk, key: str, kind: str) -> str | None:
    """The owner's value for a key that Dus overrides in its own git commands."""
    listing = ("config", "-z", "--show-scope", f"--type={kind}", "--get-all", key)
    fields = os.fsdecode(desk.git.run(*listing, allow=(0, 1)).out).split("\0")
    pairs = zip(fields[::2], fields[1::2], strict=False)
    return next((value for scope, value in reversed([*pairs]) if scope != "command"), None)


@contextlib.contextmanager
def in_clean_copy(desk: Desk, commit: str) -> Iterator[Hooks]:
    """With the project's dependencies, since hooks run its tools."""
    terms, log = desk.terms, desk.folder / f"hooks-{time.time_ns():x}.log"
    with clean_copy(terms.places, commit) as copy:
        # A set-up that fails here shows in the hook that needs it, and in the checks.
        with Shell(terms, copy, desk.environment) as confined:
            prepare(confined, terms, copy, log=log)
        with Shell(replace(terms, confinement="off"), copy, desk.environment) as shell:
            yield Hooks(desk, copy, shell, log)


def ending(ran: Ran) -> str:
    if ran.timed_out:
        return "did not end within `checkTimeoutSeconds`, and was stopped"
    return f"could not start: {ran.problem}" if ran.problem else f"failed (exit {ran.exit_code})"


def run_over_change(desk: Desk, step: RunHooks) -> Rewritten | None:
    """`pre-commit` sees the whole change as staged. Then `pre-push` sees what would be sent."""
    if not (find(desk, "pre-commit") or find(desk, "pre-push")):
        return None
    head, fork = step.subject.head, step.subject.fork.commit
    with in_clean_copy(desk, head.commit) as hooks:
        hooks.copy.git.set_ref("HEAD", fork)
        tree, output = _pre_commit(desk, hooks, head.tree)
        if tree != head.tree:
            message = "Apply the changes that the hooks made"
            commit = desk.git.commit(tree, [head.commit], message, desk.terms.author)
            desk.git.set_ref(desk.ref("rewritten"), commit)
            return Rewritten(Revision(commit, tree), output)
        hooks.copy.git.set_ref("HEAD", head.commit)
        ref, old = f"refs/heads/{desk.branch}", step.pushed or "0" * len(head.commit)
        url = desk.git.text("remote", "get-url", "--push", ORIGIN)
        sent = os.fsencode(f"{ref} {head.commit} {ref} {old}\n")
        _require(hooks.run("pre-push", ORIGIN, url, stdin=sent), "pre-push")
    return None


def _pre_commit(desk: Desk, hooks: Hooks, tree: str) -> tuple[str, str]:
    """A formatter often fails once to say that it changed files, and then passes."""
    before = files.peek(hooks.copy)  # Set-up may have left files of its own.
    if not (first := hooks.run("pre-commit")):
        return tree, ""
    staged = desk.git.changed_paths(tree, files.peek(hooks.copy, staged=True))
    after = files.read_files(desk.terms.places, hooks.copy).tree
    ours = {*desk.git.files(tree), *staged}
    changed = ours.intersection(desk.git.changed_paths(before, after))
    if not changed or first.exit_code is None:
        _require(first, "pre-commit")
        return tree, ""
    _require(hooks.run("pre-commit"), "pre-commit")
    now = desk.git.files(after)
    return desk.git.edit_tree(tree, {path: now.get(path) for path in changed}), first.output


def _require(ran: Ran | None, name: str) -> None:
    if ran and ran.exit_code != 0:
        advice = "Mend the hook, or commit what it asks for"
        raise Stopped(Trouble("hook", f"Your {name} hook {ending(ran)}. {advice}", ran.output))
