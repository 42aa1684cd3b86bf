"""The train's ground in git: builds a candidate from a target and a change, and lands one."""

import contextlib
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from duscode.actors.drivers.copies.pool import clean_copy
from duscode.actors.drivers.environments.relocking import relock
from duscode.actors.drivers.git import Entry as File
from duscode.actors.drivers.git import Git, GitError, branches, shown
from duscode.actors.drivers.shell.shell import Shell
from duscode.actors.drivers.store.found_secrets import masker_for
from duscode.actors.merge_train.candidate import Candidate
from duscode.actors.merge_train.merging import Conflict, Merge, both_histories, merge
from duscode.actors.numbering import assign_numbers
from duscode.actors.numbering.namesakes import set_apart
from duscode.protocol.checks import Evidence, Revision
from duscode.protocol.errors import DuscodeError
from duscode.protocol.messages import Entry, Lineup
from duscode.protocol.runs import Rebase, Run, Setback, run_key
from duscode.protocol.terms import Terms
from duscode.protocol.waits import Wait
from duscode.protocol.wording import branch_gone, counted, listed
from duscode.supervisor.actor import Actor


class GitGround:
    def __init__(self, actor: Actor, terms: Terms) -> None:
        self._actor = actor
        self._terms = terms
        self._git = Git(terms.places.git_dir)
        self._masker = masker_for(terms.places, actor.environment)

    def tip(self, lineup: Lineup) -> Revision:
        with self._naming_a_lost_branch(lineup):
            return self._git.revision(f"refs/heads/{lineup.target}")

    def build(self, lineup: Lineup, parent: Revision, entry: Entry) -> Candidate:
        git, terms = self._git, self._terms
        self._actor.show(f"merging {entry.track}")
        ours = self._ours(parent, entry)
        merged, renamed = self._merge(ours, entry)
        tree, conflicts = merged.tree, list(merged.conflicts)
        if entry.as_it_is:
            both = (*merged.joined, *merged.lockfiles)
            conflicts += [Conflict(path, "both sides added to it") for path in both]
        elif merged.lockfiles and not conflicts:
            tree, conflicts = self._relock(lineup, parent, tree, merged.lockfiles)
        elif conflicts:
            reason = "both sides changed it; rebuild it with its tool"
            conflicts += [Conflict(path, reason) for path in merged.lockfiles]
        rebase = Rebase(parent, tree)
        if conflicts:
            conflict = self._conflict(lineup, rebase, ours, entry, conflicts)
            return Candidate(entry, parent, rebase, conflict=conflict)
        owner, above = f"{lineup.run}/{entry.track}", terms.default_refs
        numbered = assign_numbers(
            git,
            terms.places,
            tip=parent.commit,
            tree=tree,
            owner=owner,
            also_above=above,
            inherits=lineup.ask is not None,
        )
        message = self._masker.mask(entry.message)
        parents = (ours, entry.commit) if ours == parent.commit else (parent.commit,)
        commit = git.commit(numbered.tree, parents, message, terms.author)
        revision = Revision(commit, numbered.tree)
        given = renamed + numbered.given
        candidate = Candidate(entry, parent, rebase, revision, None, merged.joined, given)
        return candidate if lineup.ask is None else self._inspected(lineup, candidate, commit)

    def land(
        self, lineup: Lineup, candidate: Candidate, evidence: Evidence
    ) -> branches.Moved | branches.InTheWay | None:
        assert candidate.revision
        parent, commit = candidate.parent.commit, candidate.revision.commit
        places, clean = self._terms.places, candidate.entry.as_it_is
        with self._naming_a_lost_branch(lineup):
            return branches.land(
                places, lineup.target, parent, commit, evidence, only_if_clean=clean
            )

    @contextlib.contextmanager
    def _naming_a_lost_branch(self, lineup: Lineup) -> Iterator[None]:
        try:
            yield
        except GitError:
            if self._git.resolve(f"refs/heads/{lineup.target}"):
                raise
            run = self._actor.turn.load(run_key(lineup.run), Run)
            if run and run.branch == lineup.target:
                raise DuscodeError(branch_gone(lineup.target, run.head.commit)) from None
            advice = "Run `dus finish` again."
            raise DuscodeError(f"{lineup.target} was renamed or deleted. {advice}") from None

    def _ours(self, parent: Revision, entry: Entry) -> str:
        """The tip, or its files on the track's base if the owner has rewritten that away.

        Merging with the tip itself would bring back the commits that the owner removed.
        """
        git, base = self._git, entry.base
        if not base or base == parent.commit or git.is_ancestor(base, parent.commit):
            return parent.commit
        return git.commit(parent.tree, [base], "The branch was rewritten", self._terms.author)

    def _inspected(self, lineup: Lineup, candidate: Candidate, commit: str) -> Candidate:
        """Each track has passed the guards, but the owner may have committed to the session."""
        from duscode.actors.drivers.inspection import Inspector  # Only finishing needs it here.

        git, parent = self._git, candidate.parent.commit
        inspector = Inspector.of(self._terms.places, self._actor.environment)
        findings = inspector.inspect(git, parent, commit, history=True, checks=lineup.suite.checks)
        if marked := sorted({found.path for found in findings if found.rule == "conflict_marker"}):
            summary = f"conflict markers are left in {listed(marked)}"
            return replace(candidate, revision=None, conflict=Setback("markers", summary))
        commits = counted(int(git.text("rev-list", "--count", f"{parent}..{commit}^2")), "commit")
        extent = f"{commits}; {git.text('diff-tree', '--shortstat', parent, commit).strip()}."
        if binaries := _new_binaries(git, parent, commit):
            extent += f"\nNew binary files, which no review can read: {listed(binaries)}."
        return replace(candidate, findings=tuple(findings), extent=extent)

    def _merge(self, ours: str, entry: Entry) -> tuple[Merge, tuple[str, ...]]:
        """Two migrations that happen to have one name are two files, and no conflict."""
        git = self._git
        merged = merge(git, ours, entry.commit)
        both = [*merged.joined, *(conflict.path for conflict in merged.conflicts)]
        if not (apart := set_apart(git, ours, entry.commit, both, entry.track)):
            return merged, ()
        commit = git.commit(apart.tree, [entry.commit], "Rename migrations", self._terms.author)
        return merge(git, ours, commit), apart.given

    def _conflict(
        self, lineup: Lineup, rebase: Rebase, ours: str, entry: Entry, conflicts: Sequence[Conflict]
    ) -> Setback:
        paths = [conflict.path for conflict in conflicts]
        reasons = "\n".join(f"{conflict.path}: {conflict.reason}" for conflict in conflicts)
        history = both_histories(self._git, ours, entry.commit, paths)
        detail = self._masker.mask(f"{reasons}\n\n{history}")
        summary = f"it has a conflict with {lineup.target}, in {listed(paths)}"
        return Setback("conflict", summary, detail, rebase=rebase)

    def _relock(
        self, lineup: Lineup, parent: Revision, tree: str, lockfiles: Sequence[str]
    ) -> tuple[str, list[Conflict]]:
        """Lockfiles are never joined as text: their own tool brings them up to date."""
        git, terms = self._git, self._terms
        commit = git.commit(tree, [parent.commit], "Rebuild lockfiles", terms.author)
        log = terms.places.run_folder(lineup.run) / "checks" / f"relock-{tree[:12]}.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        rebuilt: dict[str, File | None] = {}
        conflicts = []
        with (
            self._actor.waiting(Wait("job", f"rebuilding {listed(lockfiles)}")),
            clean_copy(terms.places, commit) as copy,
            Shell(terms, copy, self._actor.environment) as shell,
        ):
            timeout = terms.settings.check_timeout_seconds
            for path in lockfiles:
                if failed := relock(shell, copy, path, log=log, timeout=timeout):
                    reason = f"both sides changed it, and {failed.reason}. {failed.output}"
                    conflicts.append(Conflict(path, reason.strip()))
                else:
                    rebuilt[path] = File("100644", copy.git.text("hash-object", "-w", "--", path))
        return git.edit_tree(tree, rebuilt), conflicts


def _new_binaries(git: Git, base: str, head: str) -> list[str]:
    """Such as the programs that a test run has built, in a project that does not ignore them."""
    rows = git.paths("diff-tree", "-r", "-z", "--numstat", "--diff-filter=A", base, head)
    return [shown(row.split("\t", 2)[2]) for row in rows if row.startswith("-")]
