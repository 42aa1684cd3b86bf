"""What ended runs leave: copies, logs, snapshots, records and events.

If a dropped track's files cannot be saved, nothing of its run goes. A run's record stays while its
branch is unmerged, so that `dus finish` works. The branch goes only if the default branch has all
its commits, so a squashed one stays.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import msgspec
from msgspec.structs import replace

from duscode.actors.drivers.copies import files
from duscode.actors.drivers.copies.salvage import save_on_branch
from duscode.actors.drivers.copies.worktrees import Claim, Worktrees
from duscode.actors.drivers.git import Git
from duscode.actors.drivers.git.branches import holds
from duscode.actors.drivers.store.folders import remove
from duscode.actors.retention.chore import Chore
from duscode.protocol.bus.children import run_and_track
from duscode.protocol.bus.frames import Commit, Prune
from duscode.protocol.bus.history import History
from duscode.protocol.errors import DuscodeError
from duscode.protocol.inbox.cards import answer_key
from duscode.protocol.inbox.feedback import FEEDBACK
from duscode.protocol.inbox.self_review import CLOSED_CARDS
from duscode.protocol.places import Places
from duscode.protocol.queue.requests import queue_key
from duscode.protocol.runs import LATEST_RUN_KEY, Run, named_run_key, run_key, terms_key, track_key
from duscode.protocol.sessions import session_key
from duscode.protocol.shipping.shipment import shipment_key
from duscode.protocol.terms import Terms

Send = Callable[[Commit | Prune], object]
"""Returns once the supervisor has journalled the frame."""


class EndedRuns:
    """Copies go at any age, since their branches hold all. The rest goes at the cut-off."""

    def __init__(
        self, places: Places, history: History, worktrees: Worktrees, send: Send, cut_off: float
    ) -> None:
        self._places = places
        self._history = history
        self._worktrees = worktrees
        self._send = send
        self._cut_off = cut_off
        self._git = Git(places.git_dir)
        self._claims: dict[str, list[Claim]] = {}
        for claim in worktrees.claims():
            self._claims.setdefault(claim.owner.partition("/")[0], []).append(claim)
        with history.snapshot():
            runs = history.scan(run_key(""), Run)
            busy = {run_and_track(name)[0] for name in history.oldest_mail()}
        self.unfinished = {run.id: run for run in runs if run.id in busy or not _is_over(run)}
        self._ended = [run for run in runs if run.id not in self.unfinished]

    def chores(self) -> Iterator[Chore]:
        for run in self._ended:
            if terms := self._history.load(terms_key(run.id), Terms):
                yield from self._of(run, terms)
        before = min([self._cut_off, *(run.started for run in self.unfinished.values())])
        oldest = self._history.events(0, 2)
        if len(oldest) == 2 and oldest[0].time < before:
            yield Chore("events", "old events", partial(self._send, Prune(before)))

    def _of(self, run: Run, terms: Terms) -> Iterator[Chore]:
        unmerged = self._is_unmerged(run, terms)
        claims = self._claims.get(run.id, [])
        copies = [
            self._session(run, claim, unmerged)
            if claim.owner == run.id
            else self._copy(run, claim, terms)
            for claim in claims
        ]
        yield from copies
        if (run.ended or 0) > self._cut_off:
            return
        snapshots = self._git.text("for-each-ref", "--format=%(refname)", f"refs/duscode/{run.id}/")
        if snapshots or self._places.run_folder(run.id).exists():
            what = f"the logs, transcripts and snapshots of {run.id}"
            yield Chore("logs", what, partial(self._remove_logs, run, snapshots.splitlines()))
        if self._history.raw(session_key(run.session or "")):
            return  # Its record goes with its session.
        if unmerged:
            yield Chore("record", f"the record of {run.id}", None, f"{run.branch} is not merged")
        elif all(chore.remove for chore in copies):
            own = f"duscode/{run.id}"
            if run.branch == own and self._is_within(own, terms.default_refs):
                folder = self._worktrees.checkout_of(own)
                if folder and folder not in (claim.name.path for claim in claims):
                    yield Chore("branch", own, None, f"it is checked out in {folder}")
                    return
                delete = partial(self._worktrees.delete_branch, own)
                yield Chore("branch", own, delete, "the default branch has all its commits")
            yield Chore("record", f"the record of {run.id}", partial(self._forget, run, claims))

    def _is_within(self, branch: str, refs: Iterable[str]) -> bool:
        """Whether deleting it would lose no commit. A squashed branch would lose its history."""
        tip, homes = self._git.resolve(f"refs/heads/{branch}"), map(self._git.resolve, refs)
        return any(tip and home and self._git.is_ancestor(tip, home) for home in homes)

    def _is_unmerged(self, run: Run, terms: Terms) -> bool:
        tip = run.branch and self._git.resolve(f"refs/heads/{run.branch}")
        if not tip or tip == run.base.commit:
            return False
        homes = filter(None, map(self._git.resolve, terms.default_refs))
        return not any(holds(self._git, home, tip) for home in homes)

    def _copy(self, run: Run, claim: Claim, terms: Terms) -> Chore:
        def save_and_remove() -> None:
            if copy := claim.copy:
                save_on_branch(self._places, copy, claim.name.branch, terms.author)
            is_empty = self._is_within(claim.name.branch, [f"refs/heads/{run.branch}"])
            self._worktrees.release(claim, keep_branch=not is_empty)

        if claim.is_disowned:
            return Chore("copy", claim.name.path, None, "git no longer knows it as a worktree")
        reason = f"any work in it stays on {claim.name.branch}"
        return Chore("copy", claim.name.path, save_and_remove, reason)

    def _session(self, run: Run, claim: Claim, unmerged: bool) -> Chore:
        def release() -> None:
            record = msgspec.json.encode(replace(run, folder=None))
            self._send(Commit(states={run_key(run.id): record}))
            self._worktrees.release(claim, keep_branch=True)

        path, branch, copy = claim.name.path, claim.name.branch, claim.copy
        if unmerged:
            return Chore("session", path, None, f"not merged: `dus finish {run.id}`")
        if claim.is_disowned or (
            copy and files.holds_more_than_its_branch(self._places, copy, branch)
        ):
            return Chore("session", path, None, f"it holds files that {branch} does not")
        return Chore("session", path, release)

    def _remove_logs(self, run: Run, snapshots: list[str]) -> None:
        self._require_gone(claim for claim in self._claims.get(run.id, []) if claim.owner != run.id)
        # Results name files among the logs, so they go first.
        if results := self._history.raw_under(f"result/{run.id}/"):
            self._send(Commit(states=dict.fromkeys(results), durable=True))
        orders = "".join(f"delete {ref}\n" for ref in snapshots)
        self._git.run("update-ref", "--stdin", stdin=orders.encode())
        remove(self._places.run_folder(run.id))

    def _forget(self, run: Run, claims: list[Claim]) -> None:
        history = self._history
        self._require_gone(claims)
        if self._places.run_folder(run.id).exists():
            raise DuscodeError("its logs are still there")
        keys = [run_key(run.id), terms_key(run.id), f"checks/{run.id}", shipment_key(run.id)]
        prefixes = [f"{kind}/{run.id}/" for kind in ("checks", "result", "rule", "merge_train")]
        prefixes += [track_key(run.id), answer_key(run.id, ""), f"{FEEDBACK}{run.id}/"]
        prefixes += [f"{CLOSED_CARDS}{run.id}/"]
        keys += [key for prefix in prefixes for key in history.raw_under(prefix)]
        named = msgspec.json.encode(run.id)
        holders = history.raw_under(named_run_key("")) | history.raw_under(queue_key())
        keys += [key for key, id in holders.items() if id == named]
        states: dict[str, bytes | None] = dict.fromkeys(keys)
        if history.raw(LATEST_RUN_KEY) == named:
            others = [each for each in history.scan(run_key(""), Run) if each.id != run.id]
            latest = max(others, key=lambda each: each.started, default=None)
            states[LATEST_RUN_KEY] = msgspec.json.encode(latest.id) if latest else None
        self._send(Commit(states=states))

    def _require_gone(self, claims: Iterable[Claim]) -> None:
        for claim in claims:
            if self._worktrees.claim_of(claim.name, claim.owner):
                raise DuscodeError(f"its copy {claim.name.path} is still there")


def _is_over(run: Run) -> bool:
    return bool(run.ended) and not (run.finishing and run.finishing.state == "under_way")
