"""The files that come with a skill, beside its `SKILL.md`."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from duscode.actors.drivers.store.folders import real
from duscode.actors.knowledge.shelves import in_any_case, naming, read_text
from duscode.actors.knowledge.skills import FILE
from duscode.protocol.documents import suggest
from duscode.protocol.errors import UsageError

MOST_FILES = 2000


def files_of(folder: Path) -> list[str]:
    """Hidden files are none of them, nor are links that lead out of the folder."""
    return list(itertools.islice(_walk(real(folder)), MOST_FILES))


def read_file_of(folder: Path, name: str) -> str:
    """`SKILL.md` too, since a long one is read a page at a time."""
    files, name = files_of(folder), os.path.normpath(name)
    if name == FILE:
        name = in_any_case(folder / FILE).name
    elif name not in files:
        raise UsageError(f"The skill has no file `{name}`.{suggest(name, files)}")
    with naming(name):
        return read_text(folder / name)


def _walk(top: Path) -> Iterator[str]:
    own = in_any_case(top / FILE)
    for parent, folders, names in os.walk(top):
        folders[:] = sorted(n for n in folders if n[0] != "." and n != "node_modules")
        for path in (Path(parent, name) for name in sorted(names) if name[0] != "."):
            if path != own and path.is_file() and real(path).is_relative_to(top):
                yield str(path.relative_to(top))
