"""Which uncommitted changes in a session's folder are Dus's, and which are the owner's.

Dus's steps are recorded as they happen. What is still Dus's is worked out from the files as they
are now, so the owner may edit, commit or revert at any time. A change that Dus is not
known to have made is the owner's, until the owner says otherwise.
"""

import contextlib
import os
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from duscode.actors.drivers.copies import files
from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.git import Entry, nul_separated, shown
from duscode.actors.drivers.sandbox.overlay import Draft
from duscode.actors.drivers.sessions.landing import Displaced, land, stamp_of
from duscode.actors.drivers.store.folders import real, remove
from duscode.actors.drivers.store.locks import locked
from duscode.actors.drivers.store.records import write_whole
from duscode.protocol.errors import DuscodeError, UsageError
from duscode.protocol.places import Places
from duscode.protocol.sessions import Session, files_of
from duscode.protocol.terms import Author
from duscode.protocol.wording import listed

VERSION = 1
LARGEST_NEW_FILE = 16 * 1024 * 1024
_REQUESTS_WITH_DISPLACED_FILES = 5

File = Entry | None
"""None where there is no file."""


class Edit(Struct, frozen=True):
    run: str
    path: bytes
    before: File
    after: File
    committed: File
    """The file in the last commit at that time. Once that changes, the edit is history."""
    sure: bool = True
    """False if the file only changed during a step of Dus's, so perhaps by the owner's hand."""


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


class Changes(NamedTuple):
    """A file that both have changed, on different lines, is in `dus` and in `owners`."""

    dus: dict[str, File]
    """Each file as the last commit with only Dus's edits has it."""
    owners: list[str]
    entangled: list[str]
    """Both have changed the same lines, so Dus's part cannot be committed alone."""
    runs: list[str]
    """The requests for which Dus made its edits, oldest first."""


class Landed(NamedTuple):
    made: list[str]
    left_out: list[str]
    """The owner has saved another version meanwhile, which stays."""


class _Clash(Exception):
    pass


class Edits:
    def __init__(self, places: Places, session: Session) -> None:
        self.copy = Copy(Path(session.folder), Path(session.git_dir))
        self._git = self.copy.git
        self._file = files_of(places, session.id) / "edits"
        self._displaced = self._file.with_name("displaced")
        self.draft = Draft(real(self.copy.path), self._file.with_name("draft"))
        self.undone_ref = f"refs/duscode/{session.id}/undone"
        self._kept_ref = f"refs/duscode/{session.id}/edits"

    def begin(self, run: str) -> None:
        """Before a step whose writes cannot be told from the owner's."""
        with self._record() as record:
            record.step = Step(run, self._tree(), self._git.tree_of("HEAD"))

    def end(self, run: str | None = None, *, goes_on: bool = False) -> list[str]:
        """After that step, or any. Returns the files that changed, which are now in doubt."""
        with self._record() as record:
            if not record.step or run not in (None, record.step.run):
                return []
            step, tree = self._past_commits(record.step), self._tree()
            paths = self._git.changed_paths(step.tree, tree)
            self._add(record, step.run, step.tree, tree, paths, sure=False)
            record.step = replace(step, tree=tree) if goes_on else None
        return paths

    def cancel(self) -> None:
        """The step has changed nothing."""
        with self._record() as record:
            record.step = None

    def at_last_step(self, path: str) -> bytes | None:
        """The file as it was when the open step began."""
        with self._record() as record:
            if not record.step:
                return None
            name = f"{self._past_commits(record.step).tree}:{path}"
        found = self._git.run("cat-file", "--filters", name, allow=(0, 128))
        return None if found.code else found.out

    @contextlib.contextmanager
    def rewriting(
        self, run: str, path: str, before: bytes | None, after: bytes | None
    ) -> Iterator[None]:
        """Exactly this change is Dus's. It is recorded first, and dropped if the block fails."""
        with self._record() as record:
            count, tree = len(record.edits), self._tree()
            now = self._git.files(tree, [path]).get(path)
            if now or before is None or after is None:  # Otherwise git does not look at it.
                mode = now.mode if now else "100644"
                old, new = (self._entry(path, content, mode) for content in (before, after))
                trees = [self._git.edit_tree(tree, {path: file}) for file in (old, new)]
                self._add(record, run, trees[0], trees[1], [path])
                if now and (step := record.step):
                    record.step = replace(step, tree=self._git.edit_tree(step.tree, {path: new}))
        try:
            yield
        except Exception:
            with self._record() as record:
                del record.edits[count:]
            raise

    @contextlib.contextmanager
    def drafting(self, run: str) -> Iterator[Landed]:
        """Around a command that writes to `draft`. If the block fails, none of that is kept."""
        landed, began = Landed([], []), time.time_ns()
        with self._record():
            start = self._tree()
        with self.draft.fresh():
            yield landed
            wanted, folders = self.draft.read()
            if wanted:
                self._land(run, start, began, wanted, landed)
            self.draft.shape(folders)

    def apply(self, run: str, old: str, new: str) -> None:
        """Make the change between two trees in the folder, as a step of Dus's."""
        if paths := self._git.changed_paths(old, new):
            wanted = self._git.files(new, paths)
            with self._record() as record:
                self._add(record, run, old, new, paths)
            self._write(new, {path: wanted.get(path) for path in paths})

    def in_doubt(self) -> list[str]:
        """The uncommitted files that changed during a step of Dus's, by no known hand."""
        with self._record() as record:
            if not (unsure := [edit for edit in record.edits if not edit.sure]):
                return []
            changed = self._git.changed_paths("HEAD", self._tree())
        paths = _by_path(unsure, self._git.files("HEAD", changed))
        return [path for path in changed if path in paths]

    def settle(self, paths: Collection[str], *, dus: bool) -> None:
        """The owner has said whose those changes were."""
        with self._record() as record:
            edits, record.edits = record.edits, []
            for edit in edits:
                if edit.sure or os.fsdecode(edit.path) not in paths:
                    record.edits.append(edit)
                elif dus:
                    record.edits.append(replace(edit, sure=True))

    def changes(self) -> Changes:
        """The files that Dus changed in this folder, and the owner's other changes."""
        with self._record() as record:
            paths = self._git.changed_paths("HEAD", tree := self._tree())
        found = Changes({}, [], [], [])
        head, now = (self._git.files(each, paths) if paths else {} for each in ("HEAD", tree))
        edits = _by_path([edit for edit in record.edits if edit.sure], head)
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
        """The folder's tree without that run's edits, those in doubt too, and as it is."""
        with self._record() as record:
            tree = self._tree()
            first = {os.fsdecode(e.path): e.before for e in reversed(record.edits) if e.run == run}
        return self._git.edit_tree(tree, first) if first else tree, tree

    def undo(self, author: Author, *, everything: bool) -> list[str]:
        """All or nothing. The files as they were stay under `undone_ref`."""
        with self._record() as record:
            tree, head = self._tree(), self._git.files("HEAD")
            now, undone = self._git.files(tree), list[str]()
            while record.runs and not undone:
                runs = record.runs[:] if everything else record.runs[-1:]
                chosen = [edit for edit in record.edits if edit.sure and edit.run in runs]
                if wanted := self._undone(_by_path(chosen, head), now):
                    self._keep(self.undone_ref, tree, "The files before an undo", author)
                    self._write(tree, wanted)
                    undone += wanted
                for run in reversed(runs):
                    undone += self._displaced_by(run).restore(self._git.tree_of("HEAD"))
                    remove(self._displaced / run)
                record.edits = [edit for edit in record.edits if edit.run not in runs]
                del record.runs[-len(runs) :]
        return sorted(set(undone))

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

    def _add(
        self, record: Record, run: str, old: str, new: str, paths: list[str], *, sure: bool = True
    ) -> None:
        trees = [self._git.files(each, paths) for each in (old, new, "HEAD") if paths]
        for path in paths:
            before, after, committed = (each.get(path) for each in trees)
            record.edits.append(Edit(run, os.fsencode(path), before, after, committed, sure))
        record.runs = [*(each for each in record.runs if each != run), run]

    def _entry(self, path: str, content: bytes | None, mode: str) -> File:
        store = ("hash-object", "-w", "--stdin", f"--path={path}")
        return None if content is None else Entry(mode, self._git.text(*store, stdin=content))

    def _displaced_by(self, run: str) -> Displaced:
        return Displaced(self.draft.folder, self._displaced / run)

    def _land(
        self, run: str, start: str, began: int, wanted: dict[str, bool], landed: Landed
    ) -> None:
        folder, names, displaced = self.draft.folder, [*wanted], self._displaced_by(run)
        stamps = {name: stamp_of(folder / name) for name in names}
        with self._record() as record:
            old, head = self._tree(), self._git.tree_of("HEAD")
            record.step = Step(run, old, head)
        base, now = (self._git.files(tree, names) for tree in (start, old))
        both = {name for name in names if base.get(name) != now.get(name)}
        meanwhile, is_leaving = range(began, time.time_ns()), files.leavings().match_file
        saved = (name for name, stamp in stamps.items() if stamp and stamp[0] in meanwhile)
        both |= {name for name in saved if name not in now and not is_leaving(name)}
        for name in both:
            if not (wanted[name] and self._join(name, base.get(name), now.get(name))):
                del wanted[name]
        placed = land(self.draft, wanted, stamps, now, displaced)
        landed.left_out.extend(sorted(set(names).difference(placed)))
        with self._record() as record:
            new, record.step = self._tree(), None
            ours = {name for name in placed if stamp_of(folder / name) == placed[name]}
            landed.made.extend(p for p in self._git.changed_paths(old, new) if p in ours)
            self._add(record, run, old, new, landed.made)
            outside = ours.difference(landed.made, now)
            displaced.note({n: placed[n] for n in outside if not is_leaving(n)}, head)
            kept = [each for each in record.runs if (self._displaced / each).exists()]
            for earlier in kept[:-_REQUESTS_WITH_DISPLACED_FILES]:
                remove(self._displaced / earlier)

    def _join(self, name: str, base: File, owners: File) -> bool:
        """Put what the owner has saved into the draft's file. False if the two clash."""
        if not owners or (path := self.draft.written / name).is_symlink():
            return False
        try:
            joined = self._merge(base, owners, self._entry(name, path.read_bytes(), owners.mode))
        except _Clash:
            return False
        assert joined
        path.chmod(path.stat().st_mode | 0o200)
        path.write_bytes(self._git.run("cat-file", "--filters", f"--path={name}", joined.blob).out)
        return True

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
        with self._git.with_scratch_index() as git:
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
