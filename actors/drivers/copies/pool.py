"""Clean copies for checks: pooled, always outside the project, and not on git's worktree list.

Before each use, edited files are restored and all others are removed, ignored ones too. Only
downloads and compiler caches carry over.
"""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from duscode.actors.drivers.copies import files
from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.copies.registry import register, registry_lock, unregister
from duscode.actors.drivers.git import GitError
from duscode.actors.drivers.store.folders import real, remove
from duscode.actors.drivers.store.locks import one_of
from duscode.protocol.places import Places

POOL_SIZE = 300
_WHOLE = "duscode-whole"


@contextlib.contextmanager
def clean_copy(places: Places, commit: str) -> Iterator[Copy]:
    """A copy that holds exactly this commit, and that no one else uses meanwhile."""
    pool = real(places.data) / "_checks"
    with one_of([f"{pool}/{number}.lock" for number in range(POOL_SIZE)]) as number:
        copy = Copy(pool / str(number) / "files", pool / str(number) / "git")
        if not _reused(places, copy, commit):
            _make(places, copy, commit)
        (copy.git_dir / _WHOLE).touch()
        yield copy


def pooled(places: Places) -> list[Path]:
    return list((real(places.data) / "_checks").glob("*/files"))


def empty_pool(places: Places) -> None:
    """Remove the copies that are not in use."""
    for lock in (real(places.data) / "_checks").glob("*.lock"):
        with contextlib.suppress(BlockingIOError), one_of([lock], _in_use):
            remove(lock.with_suffix(""))


def _in_use() -> None:
    raise BlockingIOError


def _reused(places: Places, copy: Copy, commit: str) -> bool:
    if not ((copy.git_dir / _WHOLE).exists() and copy.path.is_dir()):
        return False
    try:
        files.take_over(copy)
        if _hides_edits(copy):
            return False
        # No sync, which waits for all that checkouts have written: a broken copy is made anew.
        copy.git.run("-c", "core.fsync=none", "update-ref", "--no-deref", "HEAD", commit)
        files.fill(places, copy, commit)
    except (GitError, PermissionError, FileNotFoundError):
        return False  # Such as after a gc took objects that only its index named.
    return True


def _hides_edits(copy: Copy) -> bool:
    """Outside the sandbox, a command can mark files that git then neither compares nor restores."""
    written, filled = ((copy.git_dir / name).stat().st_mtime_ns for name in ("index", _WHOLE))
    return written >= filled and any(row[0] != "H" for row in copy.git.paths("ls-files", "-vz"))


def _make(places: Places, copy: Copy, commit: str) -> None:
    remove(copy.path.parent)
    with registry_lock(places):
        unregister(places, copy.path)
        registered = register(places, copy.path, "--detach", commit)
        shutil.move(registered.git_dir, copy.git_dir)
    Path(copy.git_dir, "commondir").write_bytes(os.fsencode(places.git_dir) + b"\n")
    files.take_over(copy)
    files.fill(places, copy, commit, "empty")
