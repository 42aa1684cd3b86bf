"""What one command may touch, as a value that either back end can enforce."""

import enum
import functools
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from duscode.actors.drivers.sandbox.overlay import Draft


class Access(enum.Enum):
    HIDDEN = enum.auto()
    READ = enum.auto()
    WRITE = enum.auto()


class Bounds(Struct, frozen=True):
    """All paths are real ones. What no rule covers can be read and not written."""

    copy: Path
    project: Path
    tmp: Path
    rules: Mapping[Path, Access]
    """A rule covers all beneath its path, and the deepest one wins."""
    links: Mapping[Path, str] = {}
    """The symbolic links on the way to the paths that commands need, with their targets."""
    stand_ins: Mapping[Path, Path] = {}
    """Files that hold a key beside settings, and their versions without it."""
    ports: tuple[int, ...] = ()
    sockets: tuple[Path, ...] = ()
    network: bool = False
    draft: Draft | None = None
    """Takes what is written to the copy."""


@functools.lru_cache(maxsize=4096)
def lineage(path: Path) -> tuple[Path, ...]:
    """The path and its parents. Every command asks about the same ones, and pathlib is slow."""
    return (path, *path.parents)


child = functools.lru_cache(maxsize=4096)(Path.joinpath)
"""`folder / name`, kept for the same reason."""


def nearest(path: Path, among: Mapping[Path, object]) -> Path | None:
    """The path itself or its closest parent, if one is a key of `among`."""
    return next((each for each in lineage(path) if each in among), None)


def access_to(path: Path, rules: Mapping[Path, Access]) -> Access:
    ruling = nearest(path, rules)
    return rules[ruling] if ruling else Access.READ
