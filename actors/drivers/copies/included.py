"""The ignored files, such as `.env`, that `.worktreeinclude` names for every copy."""

import os
import shutil
from pathlib import Path

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.git import Git, nul_separated
from duscode.actors.drivers.store.folders import make_folder, remove
from duscode.protocol.places import Places

_RECORD = "duscode-included"


def bring(places: Places, copy: Copy) -> None:
    """Copy them from the main checkout, and note them so that no snapshot takes them."""
    root = Path(places.root)
    names = [name for name in named(places) if not os.path.lexists(copy.path / name)]
    (copy.git_dir / _RECORD).write_bytes(nul_separated(names))
    for name in names:
        if make_folder(copy.path, Path(name).parent):
            remove(copy.path / name)
            shutil.copy2(root / name, copy.path / name)


def brought(copy: Copy) -> set[str]:
    record = copy.git_dir / _RECORD
    return set(os.fsdecode(record.read_bytes()).split("\0")) if record.exists() else set()


def named(places: Places) -> list[str]:
    git, patterns = Git(places.git_dir, places.root), Path(places.root, ".worktreeinclude")
    if not patterns.is_file():
        return []
    matching = git.paths("ls-files", "-z", "--others", "--ignored", f"--exclude-from={patterns}")
    files = nul_separated(f"./{name}" for name in matching if (patterns.parent / name).is_file())
    env = {"GIT_LITERAL_PATHSPECS": "0"}
    ignored = git.run("check-ignore", "-z", "--stdin", stdin=files, allow=(0, 1), env=env).out
    return [os.fsdecode(name).removeprefix("./") for name in ignored.split(b"\0") if name]
