"""A copy of the project: a folder of files, and the git directory that tracks them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from duscode.actors.drivers.git import Git
from duscode.protocol.errors import DuscodeError

UNCOMMITTABLE = (
    "what git cannot commit, such as an unreadable file, a change in a submodule or a nested "
    "repository"
)


class CopyError(DuscodeError):
    """A copy cannot be made ready for work, and trying again as things are would not help."""

    def __init__(self, problem: str, output: str = "") -> None:
        super().__init__(problem)
        self.output = output


@dataclass(frozen=True)
class Copy:
    path: Path
    git_dir: Path
    """Holds this copy's HEAD and index, and a `commondir` file that names the project's own."""
    withheld: tuple[str, ...] = ()
    """Paths in it that no tool and no command may read or change."""

    @cached_property
    def git(self) -> Git:
        return Git(self.git_dir, self.path)

    @property
    def tmp(self) -> Path:
        """The place for temporary files. Git never sees it."""
        return self.path / ".duscode" / "tmp"
