"""Which uncommitted changes in a session's folder are Dus's, and which are the owner's.

Dus's steps are recorded as they happen. What is still Dus's is worked out from the files as they
are now, so the owner may edit, commit or revert at any time. In doubt, a change is the owner's.
"""

import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from duscode.actors.drivers.copies import files
from duscode.actors.drivers.copy import Copy
from duscode.actors.drivers.git import Entry, Git, nul_separated, shown
from duscode.actors.drivers.locks import locked
from duscode.actors.drivers.records import write_whole
from duscode.protocol.errors import DuscodeError, UsageError
from duscode.protocol.places import Places
from duscode.protocol.scope import says_what_to_install
from duscode.protocol.sessions import Session, files_of
from duscode.protocol.terms import Author
from duscode.protocol.wording import listed

VERSION = 1
LARGEST_NEW_FILE = 16 * 1024 * 1024
QUICK_SECONDS = 2.0
"""A step this short is taken to have made every change that happened during it."""

File = Entry | None
"""None where there is no file."""


class Edit(Struct, frozen=True):
    run: str
    path: bytes
    before: File
    after: File
    committed: File
    """The file in the last commit at that time. Once that changes, the edit is history."""


class Step(Struct, frozen=True):
    """Dus is about to change the folder, whose files are this tree."""

    run: str
    tree: str
    head: str
    began: float
    command: str = ""
    only: tuple[bytes, ...] | None = None


class Record(Struct):
    version: int
    edits: list[Edit] = []
    step: Step | None = None


class Changes(NamedTuple):
    """A file that both have changed, on different lines, is in `dus` and in `owners`."""

    dus: dict[str, File]
    """Each file as the last commit with only Dus's edits has it."""
    owners: list[str]
    entangled: list[str]
    """Both have changed the same lines, so Dus's part cannot be committed alone."""
    runs: list[str]
    """The requests for which Dus made its edits, oldest first."""


class _Clash(Exception):
    pass


class Edits:
    def __init__(self, places: Places, session: Session) -> None:
        self.copy = Copy(Path(session.folder), Path(session.git_dir))
        self._git = self.copy.git
        self._file = files_of(places, session.id) / "edits"
        self.undone_ref = f"refs/duscode/{session.id}/undone"
        self._kept_ref = f"refs/duscode/{session.id}/edits"

    def begin(self, run: str, command: str = "", only: list[str] | None = None) -> None:
        """Before a step that runs this command, or writes only these files."""
        paths = None if only is None else tuple(map(os.fsencode, only))
        with self._record() as record:
            record.step = Step(
                run, self._tree(), self._git.tree_of("HEAD"), time.time(), command, paths
            )

    def end(
        self, run: str, known: Callable[[Step], Step] = lambda step: step, *, goes_on: bool = False
    ) -> tuple[list[str], ...]:
        """After the step: the files that are now Dus's, and the others that changed meanwhile.

        `known` adds what was learned since it began. With `goes_on`, a later step may yet turn out
        to have made those other changes.
        """
        with self._record() as record:
            if not record.step or record.step.run != run:
                return [], []
            step, count = self._past_commits(record.step), len(record.edits)
            changed = self._claim(record, known(step), time.time())
            if goes_on:
                made = {os.fsdecode(edit.path): edit.after for edit in record.edits[count:]}
                record.step = replace(step, tree=self._git.edit_tree(step.tree, made))
            return changed

    def apply(self, run: str, old: str, new: str) -> None:
        """Make the change between two trees in the folder, as a step of Dus's."""
        if paths := self._git.changed_paths(old, new):
            wanted = self._git.files(new, paths)
            self.begin(run, only=paths)
            self._write(new, {path: wanted.get(path) for path in paths})
            self.end(run)

    def recover(self) -> None:
        """No one saw the end of the last step, so only what changed as it began is Dus's."""
        with self._record() as record:
            if record.step:
                step = self._past_commits(record.step)
                self._claim(record, step, step.began + QUICK_SECONDS)

    def changes(self) -> Changes:
        """The files that Dus changed in this folder, and the owner's other changes."""
        with self._record() as record:
            paths = self._git.changed_paths("HEAD", tree := self._tree())
        found = Changes({}, [], [], [])
        head, now = (self._git.files(each, paths) if paths else {} for each in ("HEAD", tree))
        edits = _by_path(record.edits, head)
        for path in paths:
            try:
                without = self._without(edits.get(path, []), now.get(path))
                alone = self._merge(without, head.get(path), now.get(path))
            except _Clash:
                found.entangled.append(path)
                continue
            if alone != head.get(path):
                found.dus[path] = alone
            if alone != now.get(path) and not path.startswith(".duscode/"):
                found.owners.append(path)
        ours = {edit for path in found.dus for edit in edits[path]}
        found.runs.extend(dict.fromkeys(edit.run for edit in record.edits if edit in ours))
        return found

    def around(self, run: str) -> tuple[str, str]:
        """The folder's tree without that run's edits, and as it is."""
        with self._record() as record:
            tree = self._tree()
            first = {os.fsdecode(e.path): e.before for e in reversed(record.edits) if e.run == run}
        return self._git.edit_tree(tree, first) if first else tree, tree

    def undo(self, author: Author, *, everything: bool) -> list[str]:
        """All or nothing. The files as they were stay under `undone_ref`."""
        with self._record() as record:
            tree, head = self._tree(), self._git.files("HEAD")
            now, wanted = self._git.files(tree), dict[str, File]()
            left = [e for e in record.edits if e.committed == head.get(os.fsdecode(e.path))]
            while left and not wanted:
                chosen = [edit for edit in left if everything or edit.run == left[-1].run]
                left = [edit for edit in left if edit.run != left[-1].run and not everything]
                wanted = self._undone(_by_path(chosen, head), now)
            if wanted:
                self._keep(self.undone_ref, tree, "The files before an undo", author)
                self._write(tree, wanted)
            record.edits = left
        return sorted(wanted)

    def keep_from_pruning(self, tree: str, author: Author) -> None:
        """Git would in time remove the earlier files, which no commit holds."""
        self._keep(self._kept_ref, tree, "The files before Dus's edits", author)

    def _tree(self) -> str:
        return files.peek_small(self.copy, LARGEST_NEW_FILE)

    def _past_commits(self, step: Step) -> Step:
        """A track may land during a step, or the owner may pull. That is not the step's doing."""
        if (head := self._git.tree_of("HEAD")) == step.head:
            return step
        paths = self._git.changed_paths(step.head, head)
        now = self._git.files(self._tree(), paths)
        tree = self._git.edit_tree(step.tree, {path: now.get(path) for path in paths})
        return replace(step, tree=tree, head=head)

    def _claim(self, record: Record, step: Step, until: float) -> tuple[list[str], ...]:
        tree, record.step = self._tree(), None
        changed = self._git.changed_paths(step.tree, tree)
        known = {edit.path for edit in record.edits if edit.run == step.run}
        ours = [path for path in changed if self._made_by(step, path, until, known)]
        if ours:
            trees = [self._git.files(each, ours) for each in (step.tree, tree, "HEAD")]
            for path in ours:
                before, after, committed = (each.get(path) for each in trees)
                record.edits.append(Edit(step.run, os.fsencode(path), before, after, committed))
        return ours, sorted(set(changed).difference(ours))

    def _made_by(self, step: Step, path: str, until: float, known: set[bytes]) -> bool:
        try:
            changed_at = (self.copy.path / path).lstat().st_ctime
        except OSError:
            changed_at = time.time() - 1
        if changed_at > until:
            return False
        if step.only is not None:
            return os.fsencode(path) in step.only
        if changed_at < step.began - 1:
            return False
        named = shown(os.path.basename(path)) in step.command or os.fsencode(path) in known
        return named or until - step.began <= QUICK_SECONDS or says_what_to_install(path)

    def _undone(self, edits: Mapping[str, list[Edit]], now: Mapping[str, Entry]) -> dict[str, File]:
        wanted, clashes = {}, []
        for path, its in edits.items():
            try:
                wanted[path] = self._without(its, now.get(path))
            except _Clash:
                clashes.append(shown(path))
        if clashes:
            raise UsageError(
                f"Nothing was undone: you have since changed the lines that Dus changed, in "
                f"{listed(clashes, 10)}. Ask Dus to take its change out, or do it by hand; "
                "`git diff` shows both."
            )
        return {path: file for path, file in wanted.items() if file != now.get(path)}

    def _without(self, edits: list[Edit], file: File) -> File:
        """The owner may have deleted the file, or put it back to any state that it has had."""
        if edits and edits[-1].after and not file:
            return None
        for number in reversed(range(len(edits))):
            edit = edits[number]
            if file == edit.after or all(file != e.before for e in edits[: number + 1]):
                file = self._merge(edit.after, file, edit.before)
        return file

    def _merge(self, base: File, ours: File, theirs: File) -> File:
        if base in (ours, theirs) or ours == theirs:
            return theirs if base == ours else ours
        if not (base and ours and theirs):
            raise _Clash
        with tempfile.TemporaryDirectory() as folder:
            paths = [f"{folder}/{number}" for number in range(3)]
            for path, file in zip(paths, (ours, base, theirs), strict=True):
                # After some weeks, git may have pruned a state between two of Dus's steps.
                content = self._git.run("cat-file", "blob", file.blob, allow=(0, 128))
                if content.code or not file.mode.startswith("100"):
                    raise _Clash
                Path(path).write_bytes(content.out)
            merged = self._git.run("merge-file", "-p", *paths, allow=range(256))
        if merged.code:
            raise _Clash
        mode = theirs.mode if ours.mode == base.mode else ours.mode
        return Entry(mode, self._git.write_blob(merged.out))

    def _write(self, tree: str, wanted: Mapping[str, File]) -> None:
        tree = self._git.edit_tree(tree, wanted)
        for path in (self.copy.path / name for name, file in wanted.items() if not file):
            path.unlink()
            with contextlib.suppress(OSError):
                os.removedirs(path.parent)
        with tempfile.TemporaryDirectory() as folder:
            git = Git(self.copy.git_dir, self.copy.path, Path(folder, "index"))
            git.run("read-tree", tree)
            names = nul_separated(name for name, file in wanted.items() if file)
            git.run("checkout-index", "--force", "-z", "--stdin", stdin=names)

    def _keep(self, ref: str, tree: str, message: str, author: Author) -> None:
        parents = filter(None, [self._git.resolve(ref)])
        self._git.set_ref(ref, self._git.commit(tree, parents, message, author))

    @contextlib.contextmanager
    def _record(self) -> Iterator[Record]:
        with locked(self._file.with_suffix(".lock")):
            stored = self._file.read_bytes() if self._file.exists() else b""
            record = msgspec.msgpack.decode(stored, type=Record) if stored else Record(VERSION)
            if record.version > VERSION:
                raise DuscodeError(f"{self._file} was written by a newer Duscode. Update Duscode.")
            yield record
            if (encoded := msgspec.msgpack.encode(record)) != stored:
                write_whole(self._file, encoded)


def _by_path(edits: list[Edit], head: Mapping[str, Entry]) -> dict[str, list[Edit]]:
    """Those that are not history, oldest first."""
    found: dict[str, list[Edit]] = {}
    for edit in edits:
        if edit.committed == head.get(path := os.fsdecode(edit.path)):
            found.setdefault(path, []).append(edit)
    return found
