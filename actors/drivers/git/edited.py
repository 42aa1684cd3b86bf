"""Tells the files that someone has edited from those that git would only store differently.

A file that was committed with CRLF before `.gitattributes` called it text, or whole before it was
put under Git LFS, counts as modified from the moment that it is checked out.
"""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from duscode.actors.drivers.git import Git

RAW = ("-z", "--raw", "--no-abbrev", "--no-renames")
"""The flags of a diff against the work tree whose output `sort_out` reads."""


class Modified(NamedTuple):
    edited: list[str]
    untouched: list[str]
    """Byte for byte as they were committed."""


def since_head(git: Git) -> Modified:
    assert git.work_tree
    return sort_out(git.work_tree, git.paths("diff", *RAW, "HEAD", "--"))


def sort_out(folder: Path, raw: Sequence[str]) -> Modified:
    found = Modified([], [])
    for facts, path in zip(raw[::2], raw[1::2], strict=True):
        old_mode, mode, blob, *_ = facts.removeprefix(":").split()
        is_same = old_mode == mode and mode.startswith("100") and _holds(folder / path, blob)
        (found.untouched if is_same else found.edited).append(path)
    return found


def _holds(path: Path, blob: str) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    header = b"blob %d\0" % path.stat().st_size
    digest = hashlib.new("sha1" if len(blob) == 40 else "sha256", header, usedforsecurity=False)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == blob
