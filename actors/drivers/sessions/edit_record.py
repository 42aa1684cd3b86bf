"""The stored record of the steps in which Dus changed a session's folder."""

import contextlib
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from duscode.actors.drivers.copies import files
from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.git import Entry
from duscode.actors.drivers.sessions.versions import File
from duscode.actors.drivers.store.locks import locked
from duscode.actors.drivers.store.records import write_whole
from duscode.protocol.errors import NewerFormat

VERSION = 1
LARGEST_NEW_FILE = 16 * 1024 * 1024


class Edit(Struct, frozen=True):
    run: str
    path: bytes
    before: File
    after: File
    committed: File
    """The file in the last commit at that time. Once that changes, the edit is history."""
    sure: bool = True
    """False if the file only changed during a step of Dus's, so perhaps by the owner's hand."""
    prepared: bool = False
    """The latest commit that was made of Dus's edits holds it."""


class Step(Struct, frozen=True):
    """Dus is about to change the folder, whose files are this tree."""

    run: str
    tree: str
    head: str


class Record(Struct):
    version: int
    edits: list[Edit] = []
    step: Step | None = None
    runs: list[str] = []

    def forget(self, runs: list[str], paths: Collection[str]) -> None:
        """Those requests, and what later ones did to the files that were taken back."""
        later = self.runs[self.runs.index(runs[-1]) :]
        self.edits = [
            edit
            for edit in self.edits
            if not (edit.run in runs or (edit.run in later and os.fsdecode(edit.path) in paths))
        ]
        self.runs = [run for run in self.runs if run not in runs]


class EditRecord:
    def __init__(self, copy: Copy, file: Path) -> None:
        self.copy, self.file, self._git = copy, file, copy.git

    @contextlib.contextmanager
    def opened(self) -> Iterator[Record]:
        """Locked meanwhile, and saved afterwards."""
        with locked(self.file.with_suffix(".lock")):
            stored = self.file.read_bytes() if self.file.exists() else b""
            record = msgspec.msgpack.decode(stored, type=Record) if stored else Record(VERSION)
            if record.version > VERSION:
                raise NewerFormat(self.file)
            yield record
            if (encoded := msgspec.msgpack.encode(record)) != stored:
                write_whole(self.file, encoded)

    def tree(self) -> str:
        """The folder's files as they are now."""
        return files.peek_small(self.copy, LARGEST_NEW_FILE)

    def past_commits(self, step: Step) -> Step:
        """A track may land during a step, or the owner may pull. That is not the step's doing."""
        if (head := self._git.tree_of("HEAD")) == step.head:
            return step
        paths = self._git.changed_paths(step.head, head)
        now = self._git.files(self.tree(), paths)
        tree = self._git.edit_tree(step.tree, {path: now.get(path) for path in paths})
        return replace(step, tree=tree, head=head)

    def add(
        self, record: Record, run: str, old: str, new: str, paths: list[str], *, sure: bool = True
    ) -> None:
        trees = [self._git.files(each, paths) for each in (old, new, "HEAD") if paths]
        for path in paths:
            before, after, committed = (each.get(path) for each in trees)
            record.edits.append(Edit(run, os.fsencode(path), before, after, committed, sure))
        record.runs = [*(each for each in record.runs if each != run), run]


def by_path(edits: list[Edit], head: Mapping[str, Entry]) -> dict[str, list[Edit]]:
    """Those that are not history, oldest first."""
    found: dict[str, list[Edit]] = {}
    for edit in edits:
        if edit.committed == head.get(path := os.fsdecode(edit.path)):
            found.setdefault(path, []).append(edit)
    return found
