"""Makes folders equal to their originals again, copying only what was touched."""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterable
from pathlib import Path

from duscode.actors.drivers.store.folders import remove
from duscode.protocol.errors import DuscodeError

Mark = tuple[int, int, int]
Inventory = dict[str, Mark]
"""A mark for each path, parents first. No command can change a file and keep its mark."""


def inventory(top: Path, names: Iterable[str]) -> Inventory:
    """The named paths beneath `top`, and all that they hold. Links are not followed."""
    marks: Inventory = {}
    start = len(f"{top}/")
    folders = []
    for name in names:
        if os.path.lexists(path := f"{top}/{name}"):
            marks[name] = mark = _mark(os.lstat(path))
            folders += [path] if stat.S_ISDIR(mark[0]) else []
    while folders:
        try:
            entries = list(os.scandir(folders.pop()))
        except PermissionError:
            continue
        for entry in entries:
            marks[entry.path[start:]] = _mark(entry.stat(follow_symlinks=False))
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
    return marks


def copy_whole(source: Path, target: Path) -> None:
    """`cp` shares blocks where the file system can, and never makes a hard link to the source."""
    remove(target)
    ran = subprocess.run(["/bin/cp", "-a", source, target], capture_output=True, text=True)
    if ran.returncode:
        raise DuscodeError(f"{target} could not be copied: {ran.stderr[-500:].strip()}")


def restore(source: Path, target: Path, names: Iterable[str], recorded: Inventory) -> Inventory:
    """Undoes all that happened to the named paths since `recorded`. Returns the new inventory."""
    found = inventory(target, names)
    if found == recorded:
        return recorded
    for name, mark in found.items():
        if recorded.get(name) != mark:
            remove(target / name)
    restored = dict(recorded)
    replaced: set[str] = set()
    for name, mark in recorded.items():
        if found.get(name) != mark or name.rpartition("/")[0] in replaced:
            if stat.S_ISDIR(mark[0]):
                (target / name).mkdir()
                replaced.add(name)
            else:
                shutil.copy2(source / name, target / name, follow_symlinks=False)
            restored[name] = _mark((target / name).lstat())
    return restored


def _mark(facts: os.stat_result) -> Mark:
    if stat.S_ISDIR(facts.st_mode):
        return facts.st_mode, 0, 0
    return facts.st_mode, facts.st_ino, facts.st_ctime_ns
