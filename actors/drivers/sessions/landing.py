"""Brings a command's draft into a session's folder, and keeps the ignored files that it displaces.

Nothing that was saved in the folder meanwhile is overwritten, and no link is followed.
"""

import contextlib
import os
import shutil
import stat
from collections.abc import Container, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from duscode.actors.drivers.copies.files import leavings
from duscode.actors.drivers.sandbox.overlay import Draft
from duscode.actors.drivers.store.folders import make_folder, real, remove
from duscode.actors.drivers.store.records import write_whole

Stamp = tuple[int, int, int] | None
"""When a file last changed, its inode and its size. None where there is no file."""


def stamp_of(path: Path) -> Stamp:
    with contextlib.suppress(OSError):
        facts = path.lstat()
        if not stat.S_ISDIR(facts.st_mode):
            return facts.st_mtime_ns, facts.st_ino, facts.st_size
    return None


class _Left(Struct):
    version: int = 1
    head: str = ""
    stamps: dict[bytes, Stamp] = {}


class Displaced:
    """The files outside git that one request's commands changed, as they were before."""

    def __init__(self, folder: Path, place: Path) -> None:
        self._folder, self._files, self._list = folder, real(place / "files"), place / "left"
        stored = self._list.read_bytes() if self._list.exists() else None
        self._left = msgspec.msgpack.decode(stored, type=_Left) if stored else _Left()

    def keep(self, name: str) -> None:
        """Unless the file is an earlier command's work, whose original is kept already."""
        stamp = stamp_of(self._folder / name)
        if stamp and stamp != self._left.stamps.get(os.fsencode(name)):
            self._files.mkdir(parents=True, exist_ok=True)
            _move(self._folder / name, self._files, name)

    def note(self, stamps: Mapping[str, Stamp], head: str) -> None:
        """How the command left them."""
        if stamps:
            self._left.head = head
            self._left.stamps |= {os.fsencode(name): stamp for name, stamp in stamps.items()}
            self._list.parent.mkdir(parents=True, exist_ok=True)
            write_whole(self._list, msgspec.msgpack.encode(self._left))

    def restore(self, head: str) -> list[str]:
        """Those that no one has changed since, unless a commit has made the request history."""
        if head != self._left.head or not self._files.exists():
            return []
        stamps = {os.fsdecode(name): stamp for name, stamp in self._left.stamps.items()}
        names = [name for name in stamps if stamp_of(self._folder / name) == stamps[name]]
        for name in names:
            if stamps[name]:
                (self._folder / name).unlink()
        kept = (name for name in names if _is_in(self._files, name))
        return [name for name in kept if _move(self._files / name, self._folder, name)]


def land(
    draft: Draft,
    files: Mapping[str, bool],
    stamps: Mapping[str, Stamp],
    in_git: Container[str],
    displaced: Displaced,
) -> dict[str, Stamp]:
    """Each of these files that still has its stamp. Returns their new stamps."""
    landed: dict[str, Stamp] = {}
    for name in sorted(files, key=files.__getitem__):
        path = draft.folder / name
        is_file = _is_in(draft.folder, name)
        if is_file and stamp_of(path) != stamps[name]:
            continue
        if is_file and name not in in_git and not leavings().match_file(name):
            displaced.keep(name)
        if not files[name]:
            if is_file:
                path.unlink(missing_ok=True)
            landed[name] = None
        elif _move(draft.take(name), draft.folder, name):
            landed[name] = stamp_of(path)
    return landed


def _is_in(top: Path, name: str) -> bool:
    """Whether that file is there, with no link on the way."""
    return bool(stamp_of(path := top / name)) and real(path.parent) == path.parent


def _move(source: Path, top: Path, name: str) -> bool:
    """False if a link or a file is in the way, or a folder that holds one."""
    if not make_folder(top, os.path.dirname(name)):
        return False
    if (target := top / name).is_dir() and not target.is_symlink():
        if any(path.is_symlink() or not path.is_dir() for path in target.rglob("*")):
            return False
        remove(target)
    if source.lstat().st_dev != target.parent.stat().st_dev:
        beside = target.with_name(f".dus-{os.urandom(8).hex()}")
        source = Path(shutil.move(source, beside))
    os.replace(source, target)
    return True
