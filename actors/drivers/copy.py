"""A copy of the project: a folder of files, and the git directory that tracks them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from duscode.actors.drivers.git import Git


@dataclass(frozen=True)
class Copy:
    path: Path
    git_dir: Path
    """Holds this copy's HEAD and index, and a `commondir` file that names the project's own."""

    @cached_property
    def git(self) -> Git:
        return Git(self.git_dir, self.path)

    @property
    def tmp(self) -> Path:
        """The place for temporary files. Git never sees it."""
        return self.path / ".duscode" / "tmp"
