"""A throw-away repository for hooks in the sandbox, where the real one is read-only.

Hooks stage files, write trees and keep stashes. This one takes all that, and borrows the real
one's objects and settings. A hook can change it at will, so Dus runs no git on it afterwards.
"""

import contextlib
import os
import shutil
from collections.abc import Iterator

from duscode.actors.drivers.copies import files
from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.git import Git
from duscode.actors.drivers.store.folders import remove


@contextlib.contextmanager
def in_place_of(real: Git, copy: Copy, branch: str, commit: str) -> Iterator[None]:
    """Meanwhile git in the copy is on this branch at this commit, with the copy's files staged."""
    folder = copy.path / ".duscode/tmp/hooks.git"
    remove(folder)
    cloning = ("clone", "--quiet", "--mirror", "--shared", "--template=", "--origin=origin")
    real.run(*cloning, "--", str(real.git_dir), str(folder))
    git, ref = Git(folder), f"refs/heads/{branch}"
    git.run("symbolic-ref", "HEAD", ref)
    git.set_ref(ref, commit)
    git.run("config", "--remove-section", "remote.origin")
    git.run("config", "--unset", "core.bare")
    git.run("config", "include.path", str(real.git_dir / "config"))
    with (folder / "config").open("a") as config:
        config.write("[core]\nbare = false\n")
    shutil.copy2(copy.git_dir / "index", folder / "index")
    (copy.path / ".git").write_bytes(b"gitdir: " + os.fsencode(folder) + b"\n")
    try:
        yield
    finally:
        files.take_over(copy)
