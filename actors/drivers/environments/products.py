"""What a set-up left in a copy, and whether it would be the same for other source code."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

_INSTALLED = re.compile(r"\.venv|node_modules|.*\.egg-info")
_STAMPS = ("_version.py", "version.py")
"""Written at install time, from git's tags and not from the code."""
_LEFT_OUT = (".git", ".duscode", "__pycache__")


def outline(copy: Path, folder: str = "") -> Iterator[str]:
    """Every file of the copy, with each folder of installed packages counted as one."""
    with os.scandir(copy / folder) as entries:
        for entry in entries:
            if entry.name in _LEFT_OUT:
                continue
            if entry.is_dir(follow_symlinks=False) and not _INSTALLED.fullmatch(entry.name):
                yield from outline(copy, f"{folder}{entry.name}/")
            else:
                yield folder + entry.name


def is_installed(name: str) -> bool:
    return bool(_INSTALLED.fullmatch(os.path.basename(name)))


def in_installed(name: str) -> bool:
    return any(map(_INSTALLED.fullmatch, name.split("/")))


def built_from_sources(copy: Path, products: Collection[str]) -> str | None:
    """A product that holds the project's own code, and so is right for this one tree only."""
    for name in sorted(products):
        if not is_installed(name) and os.path.basename(name) not in _STAMPS:
            return name
        folder = copy / name
        for origin in folder.glob("lib/python3*/site-packages/*.dist-info/direct_url.json"):
            facts = origin.read_bytes()
            if b'"dir_info"' in facts and not re.search(rb'"editable": ?true', facts):
                return str(origin.parent.relative_to(copy))
        for package in folder.glob(".pnpm/*@file+*"):
            if ".tgz" not in package.name:
                return str(package.relative_to(copy))
    yarn = copy / "yarn.lock"
    if yarn.is_file() and re.search(rb'@file:(?![^"\n]*\.tgz)', yarn.read_bytes()):
        return "yarn.lock"
    return None
