"""A draft of a folder: a command sees the folder, and all that it writes goes to the draft."""

import contextlib
import os
import stat
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from duscode.actors.drivers.sandbox import ISOLATION, find_bubblewrap
from duscode.actors.drivers.store.folders import make_folder, real, remove

_MARKS = "user.overlay."


@dataclass(frozen=True)
class Draft:
    folder: Path
    place: Path

    @property
    def written(self) -> Path:
        return self.place / "written"

    @property
    def arguments(self) -> list[str]:
        """For bubblewrap, in place of the folder's own mount."""
        layers = (self.written, self.place / "work", self.folder)
        return ["--overlay-src", str(self.folder), "--overlay", *map(str, layers)]

    def works(self) -> bool:
        """It needs bubblewrap 0.10, Linux 5.11, and a folder of the user's with no mount in it."""
        program, facts = find_bubblewrap(os.environ.get("PATH", os.defpath)), self.folder.stat()
        is_own = (facts.st_uid, facts.st_gid) == (os.getuid(), os.getgid())
        if sys.platform != "linux" or not (program and is_own):
            return False
        with self.fresh(), contextlib.suppress(OSError, subprocess.SubprocessError):
            os.setxattr(self.place, "user.probe", b"")
            probe = [program, *ISOLATION, *self.arguments, "/bin/sh", "-c", ":"]
            subprocess.run(probe, capture_output=True, check=True, timeout=20)
            return True
        return False

    @contextlib.contextmanager
    def fresh(self) -> Iterator[None]:
        remove(self.place)
        (self.place / "work").mkdir(parents=True)
        self.written.mkdir()
        try:
            yield
        finally:
            remove(self.place)

    def read(self) -> tuple[dict[str, bool], dict[str, int | None]]:
        """The files, True if written and False if removed; the folders, with their modes if any.

        A removed folder stands for every file in it, and no link is followed.
        """
        files, folders = dict[str, bool](), dict[str, int | None]()
        left = [(name, True) for name in os.listdir(self.written)]
        while left:
            name, shows_through = left.pop()
            mode = (path := self.written / name).lstat().st_mode
            if is_folder := stat.S_ISDIR(mode):
                path.chmod(0o700)
            merges = is_folder and f"{_MARKS}opaque" not in _marks(path)
            if shows_through and not merges:
                _note_removed(self.folder, name, files, folders)
            if is_folder:
                folders[name] = stat.S_IMODE(mode)
                left += [(f"{name}/{each}", shows_through and merges) for each in os.listdir(path)]
            elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                files[name] = True
        return files, folders

    def shape(self, folders: dict[str, int | None]) -> None:
        """Give the folder these folders. One that still holds a file is not removed."""
        for name, mode in sorted(folders.items(), reverse=True):
            with contextlib.suppress(OSError):
                if real(path := self.folder / name) != path:
                    continue
                if mode is None:
                    path.rmdir()
                elif make_folder(self.folder, name):
                    path.chmod(mode)

    def take(self, name: str) -> Path:
        """A written file, without the marks that only the draft needs."""
        for mark in _marks(path := self.written / name):
            with contextlib.suppress(OSError):
                if sys.platform == "linux":
                    os.removexattr(path, mark, follow_symlinks=False)
        return path


def _marks(path: Path) -> list[str]:
    names = os.listxattr(path, follow_symlinks=False) if sys.platform == "linux" else []
    return [name for name in names if name.startswith(_MARKS)]


def _note_removed(
    top: Path, name: str, files: dict[str, bool], folders: dict[str, int | None]
) -> None:
    path = top / name
    if path.is_dir() and not path.is_symlink():
        folders[name] = None
        for each in os.listdir(path):
            _note_removed(top, f"{name}/{each}", files, folders)
    elif os.path.lexists(path):
        files[name] = False
