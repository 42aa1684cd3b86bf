"""The train's ground in git: builds a candidate from a target and a change, and lands one."""

import posixpath
import shlex
from collections.abc import Sequence

from duscode.actors.drivers import branches
from duscode.actors.drivers.copies.pool import clean_copy
from duscode.actors.drivers.git import Entry as File
from duscode.actors.drivers.git import Git
from duscode.actors.drivers.shell import Shell
from duscode.actors.drivers.toolchains.lockfiles import relock_command
from duscode.actors.guards.masking import Masker
from duscode.actors.merge_train.candidate import Candidate
from duscode.actors.merge_train.merging import Conflict, both_histories, merge
from duscode.actors.merge_train.numbering import assign_numbers
from duscode.protocol.checks import Evidence, Revision
from duscode.protocol.environment import keys_in
from duscode.protocol.messages import Entry, Lineup
from duscode.protocol.runs import Rebase, Setback
from duscode.protocol.terms import Terms
from duscode.protocol.waits import Wait
from duscode.protocol.wording import listed
from duscode.supervisor.actor import Actor


class GitGround:
    def __init__(self, actor: Actor, terms: Terms) -> None:
        self._actor = actor
        self._terms = terms
        self._git = Git(terms.places.git_dir)
        self._masker = Masker(keys_in(actor.environment).values())

    def tip(self, lineup: Lineup) -> Revision:
        return self._git.revision(f"refs/heads/{lineup.target}")

    def build(self, lineup: Lineup, parent: Revision, entry: Entry) -> Candidate:
        git, terms = self._git, self._terms
        self._actor.show(f"merging {entry.track}")
        merged = merge(git, parent.commit, entry.commit)
        tree, conflicts = merged.tree, list(merged.conflicts)
        if merged.lockfiles and not conflicts:
            tree, conflicts = self._relock(lineup, parent, tree, merged.lockfiles)
        elif conflicts:
            reason = "both sides changed it; rebuild it with its tool"
            conflicts += [Conflict(path, reason) for path in merged.lockfiles]
        rebase = Rebase(parent, tree)
        if conflicts:
            conflict = self._conflict(lineup, rebase, entry, conflicts)
            return Candidate(entry, parent, rebase, conflict=conflict)
        owner, above = f"{lineup.run}/{entry.track}", terms.default_refs
        numbered = assign_numbers(
            git, terms.places, tip=parent.commit, tree=tree, owner=owner, also_above=above
        )
        message = self._masker.mask(entry.message)
        commit = git.commit(numbered.tree, (parent.commit, entry.commit), message, terms.author)
        revision = Revision(commit, numbered.tree)
        return Candidate(entry, parent, rebase, revision, None, merged.joined, numbered.given)

    def land(
        self, lineup: Lineup, candidate: Candidate, evidence: Evidence
    ) -> branches.Moved | branches.InTheWay | None:
        assert candidate.revision
        parent, commit = candidate.parent.commit, candidate.revision.commit
        return branches.land(self._terms.places, lineup.target, parent, commit, evidence)

    def _conflict(
        self, lineup: Lineup, rebase: Rebase, entry: Entry, conflicts: Sequence[Conflict]
    ) -> Setback:
        paths = [conflict.path for conflict in conflicts]
        reasons = "\n".join(f"{conflict.path}: {conflict.reason}" for conflict in conflicts)
        history = both_histories(self._git, rebase.base.commit, entry.commit, paths)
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
            for path in lockfiles:
                if not (tool := relock_command(path, git.read(tree, path) or b"")):
                    conflicts.append(Conflict(path, "both sides changed it; rebuild it"))
                    continue
                command = f"cd ./{shlex.quote(posixpath.dirname(path))} && {tool}"
                timeout = terms.settings.check_timeout_seconds
                ran = shell.run(command, log=log, timeout=timeout, network=True, owners=True)
                file = copy.path / path
                if ran.exit_code == 0 and file.is_file() and not file.is_symlink():
                    blob = copy.git.text("hash-object", "-w", "--", path)
                    rebuilt[path] = File("100644", blob)
                else:
                    words = ran.problem or ran.output[-2000:]
                    conflicts.append(Conflict(path, f"`{tool}` could not rebuild it: {words}"))
        return git.edit_tree(tree, rebuilt), conflicts
