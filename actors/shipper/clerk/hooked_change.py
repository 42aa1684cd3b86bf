"""Puts a whole change through the owner's `pre-commit` and `pre-push` hooks."""

import os
import shlex

from duscode.actors.drivers.copies import files
from duscode.actors.drivers.git.remotes import ORIGIN
from duscode.actors.drivers.hosts.remotes import without_password
from duscode.actors.drivers.hosts.troubles import Stopped
from duscode.actors.drivers.shell.shell import Ran
from duscode.actors.shipper.clerk.desk import Desk
from duscode.actors.shipper.clerk.hooks import Hooks, find, in_clean_copy, is_of_git_lfs
from duscode.protocol.checks import Revision
from duscode.protocol.shipping.steps import Rewritten, RunHooks


def run(desk: Desk, step: RunHooks) -> Rewritten | None:
    """`pre-commit` sees the whole change as staged. Then `pre-push` sees what would be sent."""
    head, on_commit, on_push = step.subject.head, find(desk, "pre-commit"), find(desk, "pre-push")
    if on_commit:
        with (
            in_clean_copy(desk, head.commit, outside=step.outside) as hooks,
            hooks.at(step.subject.fork.commit),
        ):
            tree, output = _pre_commit(desk, hooks, head.tree)
        if tree != head.tree:
            message = "Apply the changes that the hooks made"
            commit = desk.git.commit(tree, [head.commit], message, desk.terms.author)
            desk.git.set_ref(desk.ref("rewritten"), commit)
            return Rewritten(Revision(commit, tree), output)
    if on_push:
        uploads = is_of_git_lfs(on_push)  # It needs the host, and runs nothing of the change.
        ref, old = f"refs/heads/{desk.branch}", step.pushed or "0" * len(head.commit)
        url = desk.git.text("remote", "get-url", "--push", ORIGIN)
        sent = os.fsencode(f"{ref} {head.commit} {ref} {old}\n")
        ran: Ran | None
        with in_clean_copy(desk, head.commit, outside=step.outside or uploads) as hooks:
            url = without_password(url) if hooks.confined else url
            with hooks.at(head.commit):
                if uploads:
                    ran = hooks.command(shlex.join(["git", "lfs", "pre-push", ORIGIN, url]), sent)
                else:
                    ran = hooks.run("pre-push", ORIGIN, url, stdin=sent)
            _require(hooks, ran, "pre-push", head.tree)
    return None


def _pre_commit(desk: Desk, hooks: Hooks, tree: str) -> tuple[str, str]:
    """A formatter often fails once to say that it changed files, and then passes."""
    before = files.peek(hooks.copy)  # Set-up may have left files of its own.
    if not (first := hooks.run("pre-commit")):
        return tree, ""
    after = files.read_files(desk.terms.places, hooks.copy).tree
    changed = set(desk.git.changed_paths(before, after))
    if new := changed - desk.git.files(tree).keys():
        added = hooks.command(
            f"git diff --cached --name-only -z --no-renames --diff-filter=A {tree}"
        )
        staged = set(added.output.split("\0"))  # As text, like all that a command prints.
        changed -= {
            path for path in new if os.fsencode(path).decode(errors="replace") not in staged
        }
    if not changed or first.exit_code is None:
        _require(hooks, first, "pre-commit", tree)
        return tree, ""
    hooks.command("git add --update")
    _require(hooks, hooks.run("pre-commit"), "pre-commit", tree)
    now = desk.git.files(after)
    return desk.git.edit_tree(tree, {path: now.get(path) for path in changed}), first.output


def _require(hooks: Hooks, ran: Ran | None, name: str, tree: str) -> None:
    if ran and ran.exit_code != 0:
        raise Stopped(hooks.trouble(name, ran, tree, ". Mend the hook, or commit what it asks for"))
