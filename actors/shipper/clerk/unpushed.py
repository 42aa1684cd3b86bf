"""Makes commits fit to push: Dus's own get the repository's style and the owner's signature.

Only commits that no remote has are made again, each with the tree that it had.
"""

import contextlib
import os

from duscode.actors.drivers.git import shown
from duscode.actors.drivers.hosts.host_text import closing_nothing
from duscode.actors.drivers.hosts.troubles import Stopped
from duscode.actors.drivers.sessions.session_branch import COMMITTED
from duscode.actors.drivers.store.folders import real, remove
from duscode.actors.shipper.clerk import conventions, hooks
from duscode.actors.shipper.clerk.desk import Desk
from duscode.protocol.findings import GuardFinding
from duscode.protocol.shipping.steps import Vet, Vetted

_HOOK_SETTINGS = (".husky", "lefthook.yml", ".lefthook.yml")
_WHO = ("AUTHOR_NAME", "AUTHOR_EMAIL", "AUTHOR_DATE", "COMMITTER_NAME", "COMMITTER_EMAIL")


def vet(desk: Desk, step: Vet) -> Vetted:
    """Every commit that the base lacks is scanned for secrets, with its message."""
    recommitted = _recommit(desk, step) if step.to_push else {}
    own = {recommitted.get(commit, commit) for commit in step.own}
    head = recommitted.get(step.subject.head.commit, step.subject.head.commit)
    fork, checks = step.subject.fork.commit, desk.terms.recipe.checks
    findings = desk.inspector.inspect(desk.git, fork, head, history=True, checks=checks)
    return Vetted(head, (*findings, *_hooks_changed(desk, fork, head, own)), recommitted)


def _hooks_changed(desk: Desk, fork: str, head: str, own: set[str]) -> list[GuardFinding]:
    """A track that edits or removes a hook has as good as skipped it."""
    if not own:
        return []
    git, root = desk.git, real(desk.terms.places.root)
    places = [str(path.relative_to(root)) for path in hooks.in_checkout(desk)]
    configured = hooks.configured(desk, "core.hooksPath", "path") or ""
    places += [] if configured.startswith(("/", "..")) else filter(None, [configured])
    edits = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=a", fork, head)
    words = "It changes or removes a git hook of yours."
    return [
        GuardFinding("weakened_check", shown(path), 0, words)
        for path in git.paths(*edits, "--", *places, *_HOOK_SETTINGS)
        if own.intersection(git.text("rev-list", f"{fork}..{head}", "--", path).split())
    ]


def _recommit(desk: Desk, step: Vet) -> dict[str, str]:
    git, ref, (head, base) = desk.git, f"refs/heads/{desk.branch}", step.subject.commits
    published = ("--not", "--remotes", base, *filter(None, [step.pushed]))
    listing = git.text("rev-list", "--reverse", "--topo-order", "--parents", head, *published)
    rows = [row.split() for row in listing.splitlines()]
    edits = git.text("rev-list", "--walk-reflogs", f"--grep-reflog={COMMITTED}", ref).split()
    if not (own := {*step.own, *edits}.intersection(row[0] for row in rows)):
        return {}
    signs = hooks.configured(desk, "commit.gpgSign", "bool") == "true"
    typed, new = conventions.is_conventional(desk, base), dict[str, str]()
    with contextlib.ExitStack() as held:
        hook = None
        if hooks.find(desk, "commit-msg"):
            hook = held.enter_context(hooks.in_clean_copy(desk, head, outside=step.outside))
            held.enter_context(hook.at(head))
        for commit, *parents in rows:
            headers, _, old = git.run("cat-file", "commit", commit).out.partition(b"\n\n")
            message, unsigned = old, False
            if commit in own:
                # A track's words are an agent's, and a host acts on a message too.
                text = old.decode(errors="replace")
                text = closing_nothing(text) if commit in step.own else text
                text = conventions.conventional(text) if typed else text
                message = (_accepted(hook, text, step) if hook else text).encode()
                unsigned = signs and b"\ngpgsig" not in headers
            if unsigned or message != old or not new.keys().isdisjoint(parents):
                moved = [new.get(parent, parent) for parent in parents]
                new[commit] = _commit(desk, commit, moved, message, signed=signs)
    if head in new:  # The tree is the same, so a checkout of the branch is not disturbed.
        git.run("update-ref", "-m", "duscode: make fit to push", ref, new[head], head)
    return new


def _accepted(hook: hooks.Hooks, message: str, step: Vet) -> str:
    """The first wording that the owner's hook accepts, as that hook leaves it."""
    file = hook.copy.path / ".duscode/tmp/COMMIT_EDITMSG"
    wordings = [message, conventions.conventional(message)]
    if step.wording:
        wordings.append(f"{step.wording}\n\n{message}")
    for wording in dict.fromkeys(wordings):
        remove(file)  # A link that a hook left here could lead out of the sandbox.
        file.write_text(wording, encoding="utf-8")
        ran = hook.run("commit-msg", str(file))
        if not ran or ran.exit_code == 0:
            is_plain = file.is_file() and not file.is_symlink()
            return file.read_text(encoding="utf-8", errors="replace") if is_plain else wording
        if ran.exit_code is None:
            break
    assert ran
    subject = message.partition("\n")[0]
    raise Stopped(hook.trouble("commit-msg", ran, step.subject.head.tree, f" on `{subject}`"))


def _commit(desk: Desk, like: str, parents: list[str], message: bytes, *, signed: bool) -> str:
    form = "--format=%an%x00%ae%x00%aI%x00%cn%x00%ce"
    who = os.fsdecode(desk.git.run("log", "-1", form, like).out)
    env = dict(zip((f"GIT_{part}" for part in _WHO), who.rstrip("\n").split("\0"), strict=True))
    flags = [word for parent in parents for word in ("-p", parent)] + (["-S"] if signed else [])
    made = desk.git.run("commit-tree", f"{like}^{{tree}}", *flags, stdin=message, env=env)
    return made.out.decode().strip()
