"""One file's versions in git, and their merge."""

import tempfile
from pathlib import Path

from duscode.actors.drivers.git import Entry, Git

File = Entry | None
"""None where there is no file."""


class Clash(Exception):
    """Both sides have changed the same lines, or the file cannot be merged by line."""


def stored(git: Git, path: str, content: bytes | None, mode: str) -> File:
    """The content as git would commit it under that name."""
    store = ("hash-object", "-w", "--stdin", f"--path={path}")
    return None if content is None else Entry(mode, git.text(*store, stdin=content))


def merge(git: Git, base: File, ours: File, theirs: File) -> File:
    """Raises `Clash`."""
    if base in (ours, theirs) or ours == theirs:
        return theirs if base == ours else ours
    if not (base and ours and theirs):
        raise Clash
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{number}" for number in range(3)]
        for path, file in zip(paths, (ours, base, theirs), strict=True):
            # After some weeks, git may have pruned a state between two of Dus's steps.
            content = git.run("cat-file", "blob", file.blob, allow=(0, 128))
            if content.code or not file.mode.startswith("100"):
                raise Clash
            Path(path).write_bytes(content.out)
        merged = git.run("merge-file", "-p", *paths, allow=range(256))
    if merged.code:
        raise Clash
    mode = theirs.mode if ours.mode == base.mode else ours.mode
    return Entry(mode, git.write_blob(merged.out))
