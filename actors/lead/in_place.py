"""A session's folder around one round of Dus's own work. No file or branch in it is changed."""

from msgspec.structs import replace

from duscode.actors.agent.rounds.round_files import RoundFiles, named
from duscode.actors.drivers.copies.copy import Copy, CopyError
from duscode.actors.drivers.copies.withheld import withheld_in
from duscode.actors.drivers.sessions.edits import Edits
from duscode.protocol.checks import Revision
from duscode.protocol.messages import Job
from duscode.protocol.runs import CopyName, Snapshot
from duscode.protocol.scope import says_what_to_install
from duscode.protocol.sessions import Session
from duscode.protocol.terms import Terms


class InPlace(RoundFiles):
    def __init__(self, job: Job, terms: Terms, session: Session) -> None:
        self._job, self._terms, self._session = job, terms, session
        self.edits = Edits(terms.places, session)
        folder = self.edits.copy
        if not (folder.path.is_dir() and folder.git_dir.is_dir()):
            raise CopyError(f"this session's folder, {folder.path}, is gone. Start a new session.")
        self.edits.end()
        self.copy = Copy(folder.path, folder.git_dir, withheld_in(folder, terms))
        self.name = CopyName(session.folder, folder.git.current_branch() or "HEAD")

    @property
    def is_prepared(self) -> bool:
        """The owner's checkout is never set up, and a session's worktree only once."""
        return not self._session.own_worktree or super().is_prepared

    def stale_lockfiles(self, snapshot: Snapshot) -> list[str]:
        return []

    def snapshot(self, message: str) -> tuple[Snapshot, list[str]]:
        """The base is the folder without this request's edits, so the owner's are in both."""
        git, author, earlier = self.copy.git, self._terms.author, self._job.track.snapshot
        before, tree = self.edits.around(self._job.run)
        base = change = git.revision("HEAD")
        paths = git.changed_paths(before, tree)
        if paths:
            self.edits.keep_from_pruning(before, author)
            if before != base.tree:
                text = "Uncommitted changes from before the request"
                base = Revision(git.commit(before, [base.commit], text, author), before)
            change = Revision(git.commit(tree, [base.commit], message, author), tree)
            refs = f"refs/duscode/{self._job.run}/{self._job.track.name}"
            git.set_ref(f"{refs}/round-{self._job.track.round}", change.commit)
        unchanged = tree == (earlier.change.tree if earlier else before)
        manifests = named(filter(says_what_to_install, paths))
        snapshot = Snapshot(base, change, self.name, unchanged, manifests=manifests)
        found = self.edits.changes()
        ours = named([*found.dus, *found.entangled])
        return replace(snapshot, uncommitted=ours, owners=named(found.owners)), []
