"""Finds the default branch, and moves a branch without harm to whoever has it checked out."""

import contextlib
import functools
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from duscode.actors.drivers.copies.registry import registry_lock
from duscode.actors.drivers.git import Entry, Git, GitError, nul_separated, shown
from duscode.actors.drivers.git.edited import since_head
from duscode.actors.drivers.git.stale_locks import mending
from duscode.protocol.checks import Evidence
from duscode.protocol.places import Places
from duscode.protocol.wording import listed

_FAST_FORWARD = (
    *("merge", "--ff-only", "--quiet"),
    *("--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"),
)


class Moved(NamedTuple):
    """The branch is no longer where the candidate was built."""


class InTheWay(NamedTuple):
    reason: str


def default_branch(git: Git, chosen: str | None = None) -> str | None:
    """What the owner, the remote or the lack of any other says. None rather than a guess."""
    local = git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
    if chosen:
        return chosen if chosen in local else None
    rows = git.text("for-each-ref", "--format=%(refname) %(symref)", "refs/remotes/*/HEAD")
    heads = {
        head.split("/")[2]: target.removeprefix(head.removesuffix("HEAD"))
        for head, _, target in (row.partition(" ") for row in rows.splitlines())
        if target
    }
    named = [heads["origin"]] if "origin" in heads else list(set(heads.values()))
    if named:
        return named[0] if len(named) == 1 and named[0] in local else None
    others = [name for name in local if not name.startswith("duscode/")]
    configured = git.run("config", "init.defaultBranch", allow=(0, 1)).out.decode().strip()
    usual = [name for name in others if name in ("main", "master", "trunk", configured)]
    return next((names[0] for names in (others, usual) if len(names) == 1), None)


def holds(git: Git, ref: str, commit: str) -> bool:
    """Whether the ref has that commit's changes, also if they were squashed or rebased onto it."""
    if git.is_ancestor(commit, ref):
        return True
    if not (fork := git.fork_of(ref, commit)):
        return False
    paths = set(git.changed_paths(fork, commit))
    merged = git.run("merge-tree", "--write-tree", ref, commit, allow=(0, 1))
    if not merged.code and merged.out.decode().strip() == git.tree_of(ref):
        return True
    since = git.text("rev-list", "--first-parent", "--max-count=200", f"{commit}..{ref}").split()
    alike = (each for each in since if paths.isdisjoint(git.changed_paths(commit, each)))
    # A commit from before an earlier merge of the branch is like one that takes that merge back.
    return any(git.is_ancestor(fork, each) for each in alike)


def net_change(git: Git, tree: str, commits: Sequence[str]) -> tuple[str, str]:
    """That tree with each file as it was before these commits changed it, and as they left it."""
    before: dict[str, Entry | None] = {}
    after: dict[str, Entry | None] = {}
    for commit in commits:
        for path, (old, new) in git.changed_files(f"{commit}^1", commit).items():
            before.setdefault(path, old)
            after[path] = new
    return git.edit_tree(tree, before), git.edit_tree(tree, after)


def subjects_lacked(git: Git, branch: str, commit: str) -> tuple[str, ...]:
    """Of the commits up to this one that the branch does not have."""
    span = f"refs/heads/{branch}..{commit}"
    log = git.text("log", "--format=%s", "-n", "1000", span, "--")
    return tuple(log.splitlines())


def land(
    places: Places,
    branch: str,
    parent: str,
    commit: str,
    evidence: Evidence,
    *,
    only_if_clean: bool = False,
) -> Moved | InTheWay | None:
    """Move the branch from `parent` to `commit`. None once it holds that commit.

    This is the only way that new work reaches a session's branch or the default branch.
    """
    git, ref = Git(places.git_dir), f"refs/heads/{branch}"
    tip, tree = git.text("rev-parse", ref, f"{commit}^{{tree}}").split()
    if tree != evidence.tree:
        raise GitError(f"The evidence is for tree {evidence.tree}, and {commit} holds {tree}.")
    if tip != parent:
        return None if git.is_ancestor(commit, tip) else Moved()
    return _move(places, branch, parent, commit, only_if_clean=only_if_clean)


def follow(places: Places, branch: str, old: str, new: str) -> InTheWay | None:
    """Move a branch forward to where it is on its remote, unless it has moved meanwhile."""
    unmoved = Git(places.git_dir).resolve(f"refs/heads/{branch}") == old
    result = _move(places, branch, old, new) if unmoved else None
    return result if isinstance(result, InTheWay) else None


def _move(
    places: Places, branch: str, parent: str, commit: str, *, only_if_clean: bool = False
) -> Moved | InTheWay | None:
    git, ref = Git(places.git_dir), f"refs/heads/{branch}"
    if in_use := _rewriting(places, ref):
        return InTheWay(f"{branch} is being rebased ({in_use}). Finish that first")
    if checkout := _checkout_of(places, ref):
        if only_if_clean and (edited := since_head(checkout).edited):
            return _changes_in(checkout, edited)
        if branch.startswith("duscode/"):
            with _mending(checkout, git.git_dir / f"{ref}.lock", parent, commit) as mark:
                return _fast_forward(checkout, branch, parent, commit, [mark])
        return _fast_forward(checkout, branch, parent, commit)
    moved = git.run("update-ref", "-m", "duscode: land", ref, commit, parent, allow=(0, 128))
    return _why_not(git, ref, parent, moved.error) if moved.code else None


def _mending(
    checkout: Git, ref_lock: Path, parent: str, commit: str
) -> contextlib.AbstractContextManager[int]:
    """For a session's folder. In the owner's checkout, a card names what a killed git left."""

    def remove_files_begun(lock: Path) -> None:
        for name in checkout.changed_paths(parent, commit) if lock.name == "index.lock" else ():
            path, wanted = Path(checkout.work_tree or "", name), checkout.read(commit, name)
            is_plain = path.is_file() and not path.is_symlink()
            if is_plain and wanted is not None and wanted.startswith(path.read_bytes()):
                path.unlink()

    locks = [checkout.git_dir / f"{name}.lock" for name in ("index", "HEAD", "ORIG_HEAD")]
    return mending(checkout.git_dir / "duscode-landing", [*locks, ref_lock], remove_files_begun)


def _checkout_of(places: Places, ref: str) -> Git | None:
    with registry_lock(places):
        rows = Git(places.git_dir).paths("worktree", "list", "--porcelain", "-z")
    folder = ""
    for row in rows:
        if row.startswith("worktree "):
            folder = row.removeprefix("worktree ")
        elif row == f"branch {ref}":
            # With a separate git directory, git names that in place of the main checkout.
            folder = places.root if folder == places.git_dir else folder
            pointer = str(Path(folder, ".git"))
            found = Git(places.git_dir).run(
                "rev-parse", "--resolve-git-dir", pointer, allow=(0, 128)
            )
            return None if found.code else Git(os.fsdecode(found.out).rstrip("\n"), folder)
    return None


def _rewriting(places: Places, ref: str) -> Path | None:
    """During a rebase HEAD is detached, and its end would overwrite the branch."""
    shared = Path(places.git_dir)
    for git_dir in (shared, *shared.glob("worktrees/*")):
        for name in ("rebase-merge/head-name", "rebase-apply/head-name"):
            if (git_dir / name).is_file() and (git_dir / name).read_text().strip() == ref:
                return git_dir
    return None


def _fast_forward(
    checkout: Git, branch: str, parent: str, commit: str, holding: Sequence[int] = ()
) -> Moved | InTheWay | None:
    merge = functools.partial(
        checkout.run,
        # With the owner's `--squash` there, git would succeed and leave the branch where it is.
        f"--config-env=branch.{branch}.mergeOptions=NO_OPTIONS",
        *_FAST_FORWARD,
        commit,
        allow=(0, 1, 2, 128),
        env={"NO_OPTIONS": ""},
        to_the_end=True,  # Cut off half-way, it would leave some files of each commit.
        holding=holding,
    )
    if not (merged := merge()).code:
        return None
    if checkout.resolve("HEAD") != parent:
        return None if checkout.is_ancestor(commit, "HEAD") else Moved()
    wanted, modified = set(checkout.changed_paths(parent, commit)), since_head(checkout)
    unknown = checkout.paths("ls-files", "-z", "--others")
    if paths := sorted(wanted.intersection([*modified.edited, *unknown])):
        return _changes_in(checkout, paths)
    if untouched := wanted.intersection(modified.untouched):
        with _out_of_the_way(checkout, untouched):
            if not merge().code:
                return None
    return InTheWay(f"git cannot update {checkout.work_tree}: {merged.error}")


@contextlib.contextmanager
def _out_of_the_way(checkout: Git, untouched: Collection[str]) -> Iterator[None]:
    """Git takes these for edited, and passes over a missing file. Their commit holds each byte."""
    for name in untouched:
        Path(checkout.work_tree or "", name).unlink()
    try:
        yield
    finally:
        if missing := set(checkout.paths("ls-files", "-z", "--deleted")).intersection(untouched):
            checkout.run("checkout-index", "-z", "--stdin", stdin=nul_separated(missing))


def _changes_in(checkout: Git, paths: list[str]) -> InTheWay:
    names = listed([shown(path) for path in paths], 20)
    return InTheWay(
        f"your changes in {checkout.work_tree} are in the way: {names}. "
        "Commit them or move them aside"
    )


def _why_not(git: Git, ref: str, parent: str, words: str) -> Moved | InTheWay:
    return Moved() if git.resolve(ref) != parent else InTheWay(f"git cannot move it: {words}")


def drop_refs(git: Git, owner: str) -> None:
    """Deletes the refs that Duscode keeps for this session or scope. They are not branches."""
    orders = git.run("for-each-ref", "--format=delete %(refname)", f"refs/duscode/{owner}/").out
    git.run("update-ref", "--stdin", stdin=orders)
