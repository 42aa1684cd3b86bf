"""Brings lockfiles up to date with their manifests, each with its own tool."""

import posixpath
import shlex
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.shell.shell import Shell
from duscode.actors.drivers.store.folders import real
from duscode.actors.drivers.toolchains.lockfiles import relock_command
from duscode.protocol.scope import LOCKFILES

_NOT_INSTALLED = 127


class NotRebuilt(NamedTuple):
    reason: str
    output: str = ""
    no_tool: bool = False


def lockfiles_of(copy: Copy, paths: Collection[str]) -> set[str]:
    """For each manifest among the paths, the copy's lockfiles beside it or nearest above it."""
    found: set[str] = set()
    for manifest in (PurePosixPath(p) for p in paths if posixpath.basename(p) in LOCKFILES):
        levels = ([f / name for name in LOCKFILES[manifest.name]] for f in manifest.parents)
        present = ([str(path) for path in level if _is_plain(copy, path)] for level in levels)
        found.update(next(filter(None, present), ()))
    return found


def relock(shell: Shell, copy: Copy, path: str, *, log: Path, timeout: float) -> NotRebuilt | None:
    """Rewrites the lockfile in the copy. Its tool has the network."""
    tool = _is_plain(copy, path) and relock_command(path, (copy.path / path).read_bytes())
    if not tool:
        return NotRebuilt("no known tool rebuilds it", no_tool=True)
    command = f"cd ./{shlex.quote(posixpath.dirname(path))} && {tool}"
    ran = shell.run(command, log=log, timeout=timeout, network=True, owners=True)
    if ran.exit_code == 0 and _is_plain(copy, path):
        return None
    output = ran.problem or ran.output[-2000:]
    return NotRebuilt(f"`{tool}` could not rebuild it", output, ran.exit_code == _NOT_INSTALLED)


def _is_plain(copy: Copy, path: PurePosixPath | str) -> bool:
    file = real(copy.path) / path
    return file.is_file() and real(file) == file
