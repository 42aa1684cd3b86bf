"""What one track added to the tip, and the rewrites that numbering makes to it."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from io import BytesIO
from itertools import groupby

from duscode.actors.drivers.git import Entry, Git

_FILE_MODES = ("100644", "100755")


class Change:
    """Files keep the paths that the track gave them until `write`. Text is read on demand."""

    def __init__(self, git: Git, tip: str, tree: str, also_above: Sequence[str]) -> None:
        self.git, self.tip, self.tree = git, tip, tree
        self._also_above = also_above
        self.files: dict[str, Entry] = {}
        """Those that the track added or changed, without links and submodules."""
        self.added: set[str] = set()
        self.deleted: set[str] = set()
        self.moves: dict[str, str] = {}
        self._old_blobs: dict[str, str] = {}
        self._blobs: dict[str, str] = {}
        self._listings: dict[tuple[str, str], dict[str, Entry]] = {}
        self._rewritten: dict[str, str] = {}
        for path, (old, new) in git.changed_files(tip, tree).items():
            if not new:
                self.deleted.add(path)
            elif new.mode in _FILE_MODES:
                self.files[path] = new
                if old and old.mode in _FILE_MODES:
                    self._old_blobs[path] = old.blob
                else:
                    self.added.add(path)

    @cached_property
    def published(self) -> list[str]:
        """The other revisions whose numbers are taken, as far as they exist."""
        return sorted({found for name in self._also_above if (found := self.git.resolve(name))})

    def listing(self, revision: str, folder: str) -> dict[str, Entry]:
        """What a folder holds directly, by name."""
        if (revision, folder) not in self._listings:
            command = ("ls-tree", "-z", "--full-tree", revision, "--", f"{folder or '.'}/")
            rows = (row.split("\t", 1) for row in self.git.paths(*command))
            self._listings[revision, folder] = {
                path.rpartition("/")[2]: Entry(*facts.split()[::2]) for facts, path in rows
            }
        return self._listings[revision, folder]

    def read_blobs(self, blobs: Iterable[str]) -> list[str]:
        """Their text, fetched in one call. A binary file reads as empty."""
        blobs = list(blobs)
        if missing := [blob for blob in dict.fromkeys(blobs) if blob not in self._blobs]:
            output = self.git.run("cat-file", "--batch", stdin="\n".join(missing).encode())
            stream = BytesIO(output.out)
            for blob in missing:
                content = stream.read(int(stream.readline().split()[2]) + 1)[:-1]
                self._blobs[blob] = "" if b"\0" in content else _decoded(content)
        return [self._blobs[blob] for blob in blobs]

    def load(self, paths: Iterable[str]) -> None:
        """Fetches both versions of these files at once, ahead of `text` and `old_lines`."""
        pairs = ((self.files[path].blob, self._old_blobs.get(path)) for path in paths)
        self.read_blobs(blob for pair in pairs for blob in pair if blob)

    def text(self, path: str) -> str:
        return self._rewritten.get(path) or self.read_blobs([self.files[path].blob])[0]

    def old_lines(self, path: str) -> set[str]:
        """Those of the tip's version that are not blank, without their line ends."""
        text = self.read_blobs([self._old_blobs[path]])[0] if path in self._old_blobs else ""
        return {line.rstrip() for line in text.split("\n")} - {""}

    def rewrite(self, path: str, text: str) -> None:
        if text != self.text(path):
            self._rewritten[path] = text

    def rewrite_added(self, path: str, rewrite: Callable[[str], str]) -> None:
        """Applies `rewrite` to each run of lines that the tip's version of the file lacks."""
        old = self.old_lines(path)
        runs = groupby(self.text(path).split("\n"), lambda line: line.rstrip() in old)
        texts = ((is_old, "\n".join(lines)) for is_old, lines in runs)
        self.rewrite(path, "\n".join(text if is_old else rewrite(text) for is_old, text in texts))

    def write(self) -> str:
        """The tree with all rewrites and moves."""
        entries: dict[str, Entry | None] = dict.fromkeys(self.moves)
        for path in self._rewritten.keys() | self.moves.keys():
            entry = self.files[path]
            if path in self._rewritten:
                content = self._rewritten[path].encode(errors="surrogateescape")
                entry = Entry(entry.mode, self.git.write_blob(content))
            entries[self.moves.get(path, path)] = entry
        return self.git.edit_tree(self.tree, entries) if entries else self.tree

    def openings(self, pattern: str, suffixes: Sequence[str]) -> list[tuple[str, str]]:
        """The matching parts of lines in the tip's files of these kinds, each with its file."""
        options = ("-z", "-o", "-I", "--no-color", "--no-line-number", "--no-column", "-E")
        command = ("grep", *options, pattern, self.tip, "--", *(f"*{end}" for end in suffixes))
        found = self.git.run(*command, allow=(0, 1), env={"GIT_LITERAL_PATHSPECS": "0"})
        rows = re.findall(rf"{re.escape(self.tip)}:([^\0]*)\0(.*)\n", os.fsdecode(found.out))
        return list(rows)

    def texts_beyond_the_tip(self, suffixes: tuple[str, ...]) -> list[str]:
        """Those of these kinds that the track or a published revision has, and the tip has not."""
        sides = [self, *(Change(self.git, self.tip, other, ()) for other in self.published)]
        files = ((path, entry) for side in sides for path, entry in side.files.items())
        return self.read_blobs(entry.blob for path, entry in files if path.endswith(suffixes))


def _decoded(content: bytes) -> str:
    return content.decode(errors="surrogateescape")
