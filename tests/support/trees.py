"""Builds commits from dictionaries of files, with no checkout."""

import os
import subprocess

from duscode.actors.drivers.git import Entry, Git
from duscode.protocol.terms import Author


class Trees:
    def __init__(self, root):
        self.root = root
        subprocess.run(["git", "init", "-q", "--template=", root], check=True)
        self.git = Git(root / ".git")
        self._empty = self.git.text("mktree")

    def commit(self, parent, files, message="Change files"):
        """A file is text, bytes, an `Entry`, or None to delete it."""
        entries = {path: self._entry(content) for path, content in files.items()}
        tree = self.git.edit_tree(parent or self._empty, entries)
        return self.commit_tree(tree, [parent] if parent else [], message)

    def commit_tree(self, tree, parents, message="Land a track"):
        return self.git.commit(tree, parents, message, Author("Test", "test@example.invalid"))

    def sides(self, base, ours, theirs):
        start = self.commit(None, base)
        return self.commit(start, ours), self.commit(start, theirs)

    def text(self, tree, path):
        return self.git.read(tree, path).decode()

    def blob(self, mode, content):
        return Entry(mode, self.git.write_blob(os.fsencode(content)))

    def count_calls(self, monkeypatch):
        """A list that gains each later git command's name."""
        calls, run = [], self.git.run
        monkeypatch.setattr(self.git, "run", lambda *a, **k: calls.append(a[0]) or run(*a, **k))
        return calls

    def _entry(self, content):
        return self.blob("100644", content) if isinstance(content, str | bytes) else content
