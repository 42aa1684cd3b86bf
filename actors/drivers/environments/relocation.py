"""Rewrites the absolute paths that installers leave in scripts, links and editable installs."""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

_LARGEST_TEXT_BYTES = 4_000_000
_LONGEST_SHEBANG = 127
_PYTHON_SHEBANG = re.compile(rb"\A#!(/[^\n]*/python[\d.]*)\n")


def files_naming(places: Collection[str], top: Path, names: Iterable[str]) -> Iterator[str]:
    """The text files and links among `names` that hold the path of one of these places."""
    spellings = [spelling for place in places for spelling in _spellings(place)]
    for name in names:
        if (path := top / name).is_symlink():
            content = os.fsencode(os.readlink(path))
        elif path.suffix != ".pyc" and path.is_file():
            content = path.read_bytes() if path.stat().st_size < _LARGEST_TEXT_BYTES else b""
        else:
            continue
        if b"\0" not in content and any(spelling in content for spelling in spellings):
            yield name


def relocate(source: Path, target: Path, moves: Mapping[str, str]) -> None:
    """Writes `source` at `target`, which may be the same file, with the moved paths changed."""
    spelled = {
        old_spelling: new_spelling
        for old, new in moves.items()
        for old_spelling, new_spelling in zip(_spellings(old), _spellings(new), strict=True)
    }
    pattern = re.compile(b"|".join(map(re.escape, sorted(spelled, key=len, reverse=True))))

    def moved(content: bytes) -> bytes:
        return pattern.sub(lambda found: spelled[found[0]], content)

    fresh = target.with_name(f".duscode-{os.getpid()}")
    if source.is_symlink():
        fresh.symlink_to(os.fsdecode(moved(os.fsencode(os.readlink(source)))))
    else:
        with fresh.open("xb") as file:
            file.write(_PYTHON_SHEBANG.sub(_runnable, moved(source.read_bytes())))
        shutil.copymode(source, fresh)
    fresh.replace(target)


def _spellings(place: str) -> tuple[bytes, bytes, bytes]:
    path = os.fsencode(place)
    return b"file://" + quote(path).encode(), b"file://" + path, path


def _runnable(shebang: re.Match[bytes]) -> bytes:
    """The kernel cannot start an interpreter whose path is long or has a space, but `sh` can."""
    if b" " not in shebang[1] and len(shebang[0]) <= _LONGEST_SHEBANG:
        return shebang[0]
    python = shlex.quote(os.fsdecode(shebang[1]))
    return os.fsencode(f"#!/bin/sh\n'''exec' {python} \"$0\" \"$@\"\n' '''\n")
