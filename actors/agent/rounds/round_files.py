"""A track's files around one round: where they start, and the snapshot that they end as."""

import itertools
import os
from collections.abc import Iterable, Iterator

from duscode.actors.drivers.copies import files, ignored
from duscode.actors.drivers.copies.worktrees import Worktrees
from duscode.actors.drivers.environments.relocking import lockfiles_of
from duscode.actors.drivers.git import Git, shown
from duscode.protocol.checks import Revision
from duscode.protocol.messages import Job
from duscode.protocol.runs import Snapshot
from duscode.protocol.scope import Scope, says_what_to_install
from duscode.protocol.terms import Terms

_MOST_PATHS = 200
_MOST_LINES_ALTERED = 10
_PREPARED = "duscode-prepared"


class RoundFiles:
    """Every state of the copy that is replaced stays under `refs/duscode/RUN/TRACK/`."""

    def __init__(self, job: Job, terms: Terms) -> None:
        track = job.track
        assert track.base
        self._job = job
        self._terms = terms
        self._git = Git(terms.places.git_dir)
        self._refs = f"refs/duscode/{job.run}/{track.name}"
        self._rebase = track.setback.rebase if track.setback else None
        self.base = self._rebase.base if self._rebase else track.base
        latest = track.snapshot.change if track.snapshot else track.base
        self.copy, self.name = Worktrees.of(terms).for_worker(job.run, track.name, latest.commit)
        self._start = self.base.tree if track.round == 0 else self._start_of_fix(latest)

    @property
    def is_prepared(self) -> bool:
        """Whether set-up has run since the copy was last filled."""
        return (self.copy.git_dir / _PREPARED).exists()

    def mark_prepared(self) -> None:
        (self.copy.git_dir / _PREPARED).touch()

    def go_back_to_start(self) -> None:
        """For a command that was cut off, and cannot resume."""
        self._keep(f"cut-off-{self._job.track.round}", self._read())
        self._fill(self._start)

    def snapshot(self, message: str) -> tuple[Snapshot, list[str]]:
        """One commit on the base, replacing the last; and the folders that it cannot hold."""
        job, git = self._job, self._git
        files.take_over(self.copy)
        tree, unsaved = files.read_files(self._terms.places, self.copy)
        commit = self.base.commit if tree == self.base.tree else self._commit(tree, message)
        git.set_ref(f"refs/heads/{self.name.branch}", commit)
        changed = git.changed_paths(self.base.tree, tree)
        scope = Scope([*job.track.plan.files, *job.shared_files])
        locks = lockfiles_of(self.copy, [path for path in changed if scope.allows(path)])
        outside = named(path for path in changed if not (path in locks or scope.allows(path)))
        manifests = named(filter(says_what_to_install, changed))
        if manifests:  # The next round needs what they now name.
            (self.copy.git_dir / _PREPARED).unlink(missing_ok=True)
        folder = self._terms.places.run_folder(job.run) / "ignored" / job.track.name
        rescued, too_large = ignored.rescue(self.copy, scope, folder)
        if last := job.track.snapshot:  # A merge into the copy has cleared them out.
            rescued = sorted({*rescued, *last.ignored}.difference(changed, too_large))
            too_large = sorted({*too_large, *last.not_kept}.difference(changed, rescued))
        own = Scope(job.track.plan.files)
        shared = {p for p in changed if scope.allows(p) and not (p in locks or own.allows(p))}
        return Snapshot(
            self.base,
            Revision(commit, tree),
            self.name,
            unchanged=tree == self._start,
            outside=outside,
            rewritten=named(self._rewritten(shared, tree)),
            manifests=manifests,
            ignored=tuple(rescued[:_MOST_PATHS]),
            ignored_folder=str(folder) if rescued else None,
            not_kept=tuple(too_large[:_MOST_PATHS]),
            changed=named(changed) if job.track.request else (),
        ), unsaved

    def installs_what_was_allowed(self, snapshot: Snapshot) -> bool:
        """Whether its manifests are those of the last round, with no question left about them."""
        last = self._job.track.snapshot
        if not snapshot.manifests or not last or last.manifests:
            return False
        since = self.copy.git.changed_paths(last.change.tree, snapshot.change.tree)
        return not any(map(says_what_to_install, since))

    def stale_lockfiles(self, snapshot: Snapshot) -> list[str]:
        """Those whose manifest changed without them, in this round or since the base."""
        stale: set[str] = set()
        for earlier in {self.base.tree, self._start} if snapshot.manifests else ():
            changed = self._git.changed_paths(earlier, snapshot.change.tree)
            stale |= lockfiles_of(self.copy, changed).difference(changed)
        # One that git ignores is no part of the change.
        return sorted(path for path in stale if self._git.resolve(f"{snapshot.change.tree}:{path}"))

    def _rewritten(self, shared: set[str], tree: str) -> Iterator[str]:
        """An addition may alter a few lines, as one to a list does, but it takes none away.

        Git counts no lines in a binary file, so that only has to stay.
        """
        counting = ("diff-tree", "-r", "-z", "--numstat", "--no-renames", "--diff-filter=a")
        for row in self._git.paths(*counting, self.base.tree, tree) if shared else ():
            added, removed, path = row.split("\t", 2)
            adds = added == "-" or int(removed) <= min(int(added), _MOST_LINES_ALTERED)
            if path in shared and not (adds and os.path.lexists(self.copy.path / path)):
                yield path

    def _commit(self, tree: str, message: str) -> str:
        track = self._job.track
        brought = track.errand and track.errand.brings
        parents = [self.base.commit, brought.commit] if brought else [self.base.commit]
        commit = self._git.commit(tree, parents, message, self._terms.author)
        self._git.set_ref(f"{self._refs}/round-{track.round}", commit)
        return commit

    def _start_of_fix(self, latest: Revision) -> str:
        """The copy as the round finds it, with the owner's edits, or else the train's merge."""
        name = f"start-{self._job.track.round}"
        if recorded := self._git.resolve(f"{self._refs}/{name}^{{tree}}"):
            return recorded
        if not self._rebase:
            return self._keep(name, self._read())
        tree = self._rebase.tree
        before = f"before-{self._job.track.round}"
        found = self._git.resolve(f"{self._refs}/{before}^{{tree}}") or self._keep(
            before, self._read()
        )
        if found != latest.tree:  # The owner has edited by hand, and those files win.
            now = self._git.files(found)
            edited = self._git.changed_paths(latest.tree, found)
            tree = self._git.edit_tree(tree, {path: now.get(path) for path in edited})
        self._fill(tree)
        self._git.set_ref(f"refs/heads/{self.name.branch}", self.base.commit)
        return self._keep(name, tree)

    def _fill(self, tree: str) -> None:
        (self.copy.git_dir / _PREPARED).unlink(missing_ok=True)
        files.fill(self._terms.places, self.copy, tree)

    def _read(self) -> str:
        return files.read_files(self._terms.places, self.copy).tree

    def _keep(self, name: str, tree: str) -> str:
        ref = f"{self._refs}/{name}"
        parents = [self.base.commit, *filter(None, [self._git.resolve(ref)])]
        message = f"Files of {self._job.track.name}: {name}"
        self._git.set_ref(ref, self._git.commit(tree, parents, message, self._terms.author))
        return tree


def named(paths: Iterable[str]) -> tuple[str, ...]:
    """As many of the paths as a snapshot lists."""
    return tuple(map(shown, itertools.islice(paths, _MOST_PATHS)))
