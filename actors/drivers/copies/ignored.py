"""Files that a worker made within its scope, but that git ignores and no commit will hold."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from duscode.actors.drivers.copies import files, included
from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.git import shown
from duscode.protocol.scope import Scope

MOST_FILES = 200
MOST_BYTES = 20 * 2**20
"""A folder past either limit is a build's output, and no one's work."""


class Rescued(NamedTuple):
    saved: list[str]
    too_large: list[str]
    """The files and folders past a limit. Many files of one folder are named as `src/*.o`."""


def rescue(copy: Copy, scope: Scope, into: Path) -> Rescued:
    """Copy them out, since the copy goes once its track has landed."""
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    leavings, brought = files.leavings(), included.brought(copy)
    found = copy.git.paths(*listing, "--", *scope.folders)
    # Git lists a folder as well as its files, if they are ignored and it is not.
    parents = {f"{Path(entry).parent}/" for entry in found}
    entries = [entry for entry in found if not (entry in parents or leavings.match_file(entry))]

    def is_work(name: str) -> bool:
        if not scope.allows(name) or name in brought or leavings.match_file(name):
            return False
        return (copy.path / name).is_file() and not (copy.path / name).is_symlink()

    work = {
        entry: names
        for entry in entries
        if (names := list(islice(filter(is_work, _names_in(copy.path, entry)), MOST_FILES + 1)))
    }
    beside = Counter(Path(entry).parent for entry in work)
    saved, too_large = set[str](), set[str]()
    for place, entry in enumerate(sorted(work, key=lambda entry: beside[Path(entry).parent])):
        names = work[entry]
        size = sum((copy.path / name).stat().st_size for name in names)
        if beside[Path(entry).parent] > MOST_FILES:
            too_large.add(str(Path(entry).with_stem("*")))
        elif place >= MOST_FILES or len(names) > MOST_FILES or size > MOST_BYTES:
            too_large.add(entry)
        else:
            for name in names:
                (into / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(copy.path / name, into / name)
            saved.update(names)
    return Rescued(sorted(map(shown, saved)), sorted(map(shown, too_large - saved)))


def _names_in(top: Path, entry: str) -> Iterator[str]:
    if not entry.endswith("/"):
        yield entry
        return
    for folder, _, names in os.walk(top / entry):
        inside = os.path.relpath(folder, top)
        yield from (f"{inside}/{name}" for name in names)
