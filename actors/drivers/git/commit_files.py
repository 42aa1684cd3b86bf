"""One commit's files, read with no checkout."""

from duscode.actors.drivers.git import Git


class CommitFiles:
    def __init__(self, git: Git, commit: str) -> None:
        self._git = git
        self._commit = commit
        self.paths = git.paths("ls-tree", "-rz", "--name-only", "--full-tree", commit)

    def read(self, path: str) -> bytes | None:
        return self._git.read(self._commit, path)
