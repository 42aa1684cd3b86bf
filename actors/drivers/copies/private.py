"""The folders that belong to a copy, or to all of a project's copies, and lie outside them."""

import contextlib
import hashlib
import os
from pathlib import Path

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.store.folders import real, remove
from duscode.protocol.places import Places

_POINTER = "duscode-private"
_OWNER = "git-dir"


def downloads_of(places: Places) -> Path:
    """The cache that the builds of shared environments write. Other commands can only read it."""
    return real(places.data) / "_downloads"


def private_folder(places: Places, copy: Copy) -> Path:
    """Holds the copy's cache. It goes with the git directory, so the copy itself may move."""
    git_dir = real(copy.git_dir)
    folder = real(places.data) / "_private" / hashlib.sha256(os.fsencode(git_dir)).hexdigest()[:12]
    if git_dir == real(places.git_dir):
        folder.mkdir(parents=True, exist_ok=True)
    elif known_private_folder(copy) != folder:
        remove_abandoned(places)
        remove(git_dir / _POINTER)
        (git_dir / _POINTER).symlink_to(folder)
        folder.mkdir(parents=True, exist_ok=True)
        remove(folder / _OWNER)
        (folder / _OWNER).symlink_to(git_dir)
    return folder


def known_private_folder(copy: Copy) -> Path | None:
    pointer = copy.git_dir / _POINTER
    return pointer.readlink() if pointer.is_dir() else None


def remove_abandoned(places: Places) -> None:
    """Remove the private folders of copies that are gone."""
    folders = real(places.data) / "_private"
    for owner in (folder / _OWNER for folder in folders.glob("*")):
        if owner.is_symlink() and not os.path.lexists(owner / _POINTER):
            # Another process may be removing the same one.
            with contextlib.suppress(OSError):
                remove(owner.parent)
