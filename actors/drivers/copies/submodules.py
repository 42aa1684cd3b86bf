"""Gives a copy the submodules that the owner has checked out, from the owner's own objects.

They are plain files there, with no `.git`: nothing is fetched, no config is written, and a command
finds no repository whose hooks or settings Duscode would later obey.
"""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from duscode.actors.drivers.copies.copy import Copy, CopyError
from duscode.actors.drivers.git import Git, shown
from duscode.actors.drivers.store.folders import remove
from duscode.protocol.places import Places


class _Submodule(NamedTuple):
    path: Path
    git: Git | None
    """None if the owner has not checked it out."""
    commit: str
    index_file: Path


def fill(places: Places, copy: Copy, tree: str) -> None:
    for module in _submodules(Path(places.root), copy, copy.git, tree, Path()):
        if not module.git:  # An earlier use of the copy may have left another commit's files.
            module.index_file.unlink(missing_ok=True)
            for left in list((copy.path / module.path).glob("*")):
                remove(left)
            continue
        module.index_file.with_suffix(".lock").unlink(missing_ok=True)
        module.git.run("read-tree", "-u", "--reset", module.commit)
        module.git.run("clean", "-ffdxq")


def edited(places: Places, copy: Copy, tree: str) -> Iterator[str]:
    listing = ("ls-files", "--modified", "--others", "--exclude-standard", "--exclude=__pycache__")
    for module in _submodules(Path(places.root), copy, copy.git, tree, Path()):
        if module.git and module.git.run(*listing).out:
            yield f"{module.path}/"


def _submodules(root: Path, copy: Copy, git: Git, tree: str, at: Path) -> Iterator[_Submodule]:
    """Outer ones first, so that a caller can fill each before its own are looked for."""
    if not (copy.path / at / ".gitmodules").is_file():
        return
    for name, entry in git.files(tree).items():
        path = at / name
        pointer, folder = root / path / ".git", copy.path / path
        if entry.mode != "160000" or folder.is_symlink():
            continue
        digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
        index = copy.git_dir / f"duscode-module-{digest}"
        if not pointer.exists():
            yield _Submodule(path, None, entry.blob, index)
            continue
        folder.mkdir(parents=True, exist_ok=True)
        inner = Git(git.text("rev-parse", "--resolve-git-dir", str(pointer)), folder, index)
        if not inner.resolve(f"{entry.blob}^{{commit}}"):
            raise CopyError(
                f"the submodule {shown(str(path))} lacks commit {entry.blob[:10]}. "
                f"Run `git submodule foreach --recursive git fetch` in {root}."
            )
        yield _Submodule(path, inner, entry.blob, index)
        yield from _submodules(root, copy, inner, entry.blob, path)
