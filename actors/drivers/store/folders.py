"""Changes to folders that a command could write, made without following the links it left."""

import contextlib
import functools
import os
import shutil
from pathlib import Path


def real(path: Path | str) -> Path:
    """The path with its links resolved. A loop of links is left as it is."""
    return _parsed(os.path.realpath(path))


_parsed = functools.lru_cache(maxsize=4096)(Path)
"""The same few paths come up again and again, and a new `Path` is slow to build, hash and print."""


def remove(path: Path) -> None:
    """Removes a file, link or folder, if it is there, also where folders were made read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for parent, names, _ in os.walk(path):
            for folder in (Path(parent, name) for name in names):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(path)


def make_folder(top: Path, relative: Path | str) -> bool:
    """Makes `top/relative`. False if a link or a file is in the way."""
    for part in Path(relative).parts:
        top /= part
        if top.is_symlink() or top.is_file():
            return False
        top.mkdir(exist_ok=True)
    return True


def hide_from_git(folder: Path) -> None:
    with contextlib.suppress(FileExistsError), (folder / ".gitignore").open("x") as file:
        file.write("*\n")
