"""Git's own list of worktrees. Sixteen unguarded `worktree add`s at once fail half the time."""

import os
from pathlib import Path

from filelock import FileLock

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.git import Git
from duscode.actors.drivers.store.folders import remove
from duscode.actors.drivers.store.locks import locked
from duscode.protocol.places import Places


def registry_lock(places: Places) -> FileLock:
    """Hold it to call `register` or `unregister`."""
    return locked(places.state / "locks" / "worktrees")


def register(places: Places, path: Path, *where: str) -> Copy:
    """An empty worktree, at a branch or at `--detach COMMIT`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    *flags, start = where
    add = ("worktree", "add", "--quiet", "--no-checkout", *flags, "--", str(path), start)
    Git(places.git_dir).run("-c", "core.sparseCheckout=false", *add)
    pointer = os.fsdecode((path / ".git").read_bytes()).removeprefix("gitdir: ").rstrip("\n")
    return Copy(path, (path / pointer).resolve())


def unregister(places: Places, path: Path) -> None:
    """Only this one: `worktree prune` would also forget the owner's on an unplugged disk."""
    for record in Path(places.git_dir, "worktrees").glob("*/gitdir"):
        if os.path.normpath(record.parent / os.fsdecode(record.read_bytes()).rstrip("\n")) == str(
            path / ".git"
        ):
            remove(record.parent)
