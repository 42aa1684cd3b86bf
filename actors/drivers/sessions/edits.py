"""Which uncommitted changes in a session's folder are Dus's, and which are the owner's.

Dus's steps are recorded as they happen. What is still Dus's is worked out from the files as they
are now, so the owner may edit, commit or revert at any time. A change that Dus is not
known to have made is the owner's, until the owner says otherwise.
"""

import contextlib
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.git import Entry, nul_separated, shown
from duscode.actors.drivers.sessions.drafting import Drafting, Landed
from duscode.actors.drivers.sessions.edit_record import Edit, EditRecord, Step, by_path
from duscode.actors.drivers.sessions.taking_back import follow_commits, unstage, without
from duscode.actors.drivers.sessions.versions import Clash, File, merge, stored
from duscode.protocol.errors import UsageError
from duscode.protocol.places import Places
from duscode.protocol.sessions import Session, files_of
from duscode.protocol.terms import Author
from duscode.protocol.wording import listed


class Changes(NamedTuple):
    """A file that both have changed, on different lines, is in `dus` and in `owners`."""

    dus: dict[str, File]
    """Each file as the last commit with only Dus's edits has it."""
    owners: list[str]
    entangled: list[str]
    """Both have changed the same lines, so Dus's part cannot be committed alone."""
    runs: list[str]
    """The requests for which Dus made its edits, oldest first."""


class Edits:
    def __init__(self, places: Places, session: Session) -> None:
        self.copy = Copy(Path(session.folder), Path(session.git_dir))
        self._git = self.copy.git
        self._record = EditRecord(self.copy, files_of(places, session.id) / "edits")
        self._drafting = Drafting(self._record)
        self.draft = self._drafting.draft
        self.undone_ref = f"refs/duscode/{session.id}/undone"
        self._kept_ref = f"refs/duscode/{session.id}/edits"

    def begin(self, run: str) -> None:
        """Before a step whose writes cannot be told from the owner's."""
        with self._record.opened() as record:
            record.step = Step(run, self._record.tree(), self._git.tree_of("HEAD"))

    def end(self, run: str | None = None, *, goes_on: bool = False) -> list[str]:
        """After that step, or any. Returns the files that changed, which are now in doubt."""
        with self._record.opened() as record:
            if not record.step or run not in (None, record.step.run):
                return []
            step, tree = self._record.past_commits(record.step), self._record.tree()
            paths = self._git.changed_paths(step.tree, tree)
            self._record.add(record, step.run, step.tree, tree, paths, sure=False)
            record.step = replace(step, tree=tree) if goes_on else None
        return paths

    def cancel(self) -> None:
        """The step has changed nothing."""
        with self._record.opened() as record:
            record.step = None

    def at_last_step(self, path: str) -> bytes | None:
        """The file as it was when the open step began."""
        with self._record.opened() as record:
            if not record.step:
                return None
            name = f"{self._record.past_commits(record.step).tree}:{path}"
        found = self._git.run("cat-file", "--filters", name, allow=(0, 128))
        return None if found.code else found.out

    @contextlib.contextmanager
    def rewriting(
        self, run: str, path: str, before: bytes | None, after: bytes | None
    ) -> Iterator[None]:
        """Exactly this change is Dus's. It is recorded first, and dropped if the block fails."""
        with self._record.opened() as record:
            count, tree = len(record.edits), self._record.tree()
            now = self._git.files(tree, [path]).get(path)
            if now or before is None or after is None:  # Otherwise git does not look at it.
                mode = now.mode if now else "100644"
                old, new = (stored(self._git, path, content, mode) for content in (before, after))
                trees = [self._git.edit_tree(tree, {path: file}) for file in (old, new)]
                self._record.add(record, run, trees[0], trees[1], [path])
                if now and (step := record.step):
                    record.step = replace(step, tree=self._git.edit_tree(step.tree, {path: new}))
        try:
            yield
        except Exception:
            with self._record.opened() as record:
                del record.edits[count:]
            raise

    def drafting(self, run: str) -> contextlib.AbstractContextManager[Landed]:
        return self._drafting.command(run)

    def apply(self, run: str, old: str, new: str) -> None:
        """Make the change between two trees in the folder, as a step of Dus's."""
        if paths := self._git.changed_paths(old, new):
            wanted = self._git.files(new, paths)
            with self._record.opened() as record:
                self._record.add(record, run, old, new, paths)
            self._write(new, {path: wanted.get(path) for path in paths})

    def in_doubt(self) -> list[str]:
        """The uncommitted files that changed during a step of Dus's, by no known hand."""
        with self._record.opened() as record:
            if not (unsure := [edit for edit in record.edits if not edit.sure]):
                return []
            changed = self._git.changed_paths("HEAD", self._record.tree())
        paths = by_path(unsure, self._git.files("HEAD", changed))
        return [path for path in changed if path in paths]

    def settle(self, paths: Collection[str], *, dus: bool) -> None:
        """The owner has said whose those changes were."""
        with self._record.opened() as record:
            edits, record.edits = record.edits, []
            for edit in edits:
                if edit.sure or os.fsdecode(edit.path) not in paths:
                    record.edits.append(edit)
                elif dus:
                    record.edits.append(replace(edit, sure=True))

    def changes(self) -> Changes:
        """The files that Dus changed in this folder, and the owner's other changes."""
        with self._record.opened() as record:
            paths = self._git.changed_paths("HEAD", tree := self._record.tree())
            head, now = (self._git.files(each, paths) if paths else {} for each in ("HEAD", tree))
            follow_commits(self._git, record, head, now)
        found = Changes({}, [], [], [])
        edits = by_path([edit for edit in record.edits if edit.sure], head)
        for path in paths:
            try:
                rest = without(self._git, edits.get(path, []), now.get(path))
                alone = merge(self._git, rest, head.get(path), now.get(path))
            except Clash:
                found.entangled.append(path)
                continue
            if alone != head.get(path):
                found.dus[path] = alone
            if alone != now.get(path) and not path.startswith(".duscode/"):
                found.owners.append(path)
        ours = {edit for path in found.dus for edit in edits[path]}
        found.runs.extend(dict.fromkeys(edit.run for edit in record.edits if edit in ours))
        return found

    def mark_prepared(self) -> None:
        with self._record.opened() as record:
            record.edits = [replace(edit, prepared=edit.sure) for edit in record.edits]

    def carry_over(self, commit: str) -> None:
        """The branch has taken the prepared commit. Edits made since are still Dus's."""
        changed = self._git.changed_files(f"{commit}^", commit)
        with self._record.opened() as record:
            for number, edit in enumerate(record.edits):
                sides = changed.get(os.fsdecode(edit.path))
                if sides and not edit.prepared and edit.committed == sides[0]:
                    record.edits[number] = replace(edit, committed=sides[1])

    def around(self, run: str) -> tuple[str, str]:
        """The folder's tree without that run's edits, those in doubt too, and as it is."""
        with self._record.opened() as record:
            tree = self._record.tree()
            first = {os.fsdecode(e.path): e.before for e in reversed(record.edits) if e.run == run}
        return self._git.edit_tree(tree, first) if first else tree, tree

    def undo(self, author: Author, *, everything: bool) -> list[str]:
        """All or nothing. The files as they were stay under `undone_ref`."""
        with self._record.opened() as record:
            tree, head = self._record.tree(), self._git.files("HEAD")
            now, undone = self._git.files(tree), list[str]()
            follow_commits(self._git, record, head, now)
            has_stash = self._git.resolve("refs/stash")
            for runs in [record.runs] if everything else [[run] for run in record.runs[::-1]]:
                chosen = by_path([e for e in record.edits if e.sure and e.run in runs], head)
                if wanted := self._undone(chosen, now):
                    self._keep(self.undone_ref, tree, "The files before an undo", author)
                    unstage(self._git, {path: chosen[path] for path in wanted}, head)
                    self._write(tree, wanted)
                    undone += wanted
                for run in reversed(runs):
                    undone += self._drafting.restore(run)
                # A request of which nothing shows may be in the stash.
                if runs and (undone or not has_stash):
                    record.forget(runs, wanted)
                if undone:
                    break
        return sorted(set(undone))

    def keep_from_pruning(self, tree: str, author: Author) -> None:
        """Git would in time remove the earlier files, which no commit holds."""
        self._keep(self._kept_ref, tree, "The files before Dus's edits", author)

    def _undone(self, edits: Mapping[str, list[Edit]], now: Mapping[str, Entry]) -> dict[str, File]:
        wanted, clashes = {}, []
        for path, its in edits.items():
            try:
                wanted[path] = without(self._git, its, now.get(path))
            except Clash:
                clashes.append(shown(path))
        if clashes:
            raise UsageError(
                f"Nothing was undone: you have since changed the lines that Dus changed, in "
                f"{listed(clashes, 10)}. Ask Dus to take its change out, or do it by hand; "
                "`git diff` shows both."
            )
        return {path: file for path, file in wanted.items() if file != now.get(path)}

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
