"""What a git host says, in words that are the same for every host.

Commits are full ids, and times are seconds since the epoch. Text that came from a host was
written by others: mask it, and treat it as data.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

HostKind = Literal["github", "gitlab", "bitbucket", "gitea"]
MergeMethod = Literal["merge", "squash", "rebase", "rebase_merge", "fast_forward"]
MergeResult = Literal[
    "merged", "head_moved", "base_moved", "behind", "conflict", "not_ready", "queued", "refused"
]
Readiness = Literal["clear", "conflict", "behind", "blocked", "unknown"]
CommentKind = Literal["inline", "review", "plain"]
StatusState = Literal["pending", "passed", "failed", "error"]
JobState = Literal[
    "queued", "running", "manual", "passed", "failed", "skipped", "cancelled", "unknown"
]
"""`manual` waits for a person. `unknown` is a result that Dus has no word for: final, no pass."""

HEAD_STATUS = "duscode-local-ci"
MERGE_RESULT_STATUS = "duscode-local-ci/merge-result"
_MOST_BRACES = 4


def is_ours(name: str) -> bool:
    """Whether a check of this name is a status that Dus posts."""
    return name.lower() in (HEAD_STATUS, MERGE_RESULT_STATUS)


def without_event(name: str) -> str:
    """Gitea names one job differently on a branch and on a pull request."""
    return re.sub(r" \((push|pull_request\w*)\)$", "", name)


class User(Struct, frozen=True):
    id: str
    """What to compare. It is empty for a deleted account."""
    login: str
    bot: bool = False


class Repository(Struct, frozen=True):
    path: str
    """Such as `owner/name` or `group/subgroup/name`."""
    url: str
    """Its web page."""
    git_url: str
    """Where git reaches it, in the form that the owner's remote uses."""
    default_branch: str
    private: bool = False


class PullRequest(Struct, frozen=True, kw_only=True):
    """It names no base commit, because hosts report a stale one: ask git for the base's tip."""

    number: int
    url: str
    title: str
    body: str = ""
    state: Literal["open", "merged", "closed"]
    draft: bool = False
    author: User
    branch: str
    head: str
    """It can lag behind a push by seconds."""
    base_branch: str
    fork: bool = False
    """The branch lies in another repository."""
    fetch_url: str
    fetch_ref: str
    """`git fetch FETCH_URL FETCH_REF` brings the head."""
    readiness: Readiness = "unknown"
    """The host's opinion, which only `Host.pull_request` reads. `clear` is not leave to merge.

    `unknown` can last for ever: on Bitbucket, and for a conflict on Gitea.
    """
    readiness_words: str = ""
    queued: bool = False
    """It is in a merge queue."""
    stacked: bool = False
    """Merging it would merge other pull requests too."""
    trial_merge: str | None = None
    """The host's own test merge, which may lie on an old base. Only its driver has a use for it."""
    merge_commit: str | None = None
    """Once merged: what the base branch became."""
    squash_commit: str | None = None
    """Where GitLab put a merge commit over a squash: that merge's second parent."""
    updated: float | None = None
    """When it was opened or last changed, by the host's clock."""
    activity: str = ""
    """The host's stamp of the last change, which a driver may use to save requests."""


class Outage(Struct, frozen=True):
    """Why a job could not run. It is never read from what a job printed."""

    kind: Literal["billing", "no_runner", "capacity", "disabled", "other"]
    words: str
    """The host's own."""
    fix: str
    link: str


class Job(Struct, frozen=True, kw_only=True):
    """The newest attempt of a CI job, or the newest status of one name, on one commit."""

    id: str
    """Differs for each attempt. Only its driver can read it."""
    name: str
    """As a branch's rules would name it. Two jobs can share one."""
    state: JobState
    run: str = ""
    """The run that a re-run would restart. It is empty for a status posted from outside."""
    words: str = ""
    """The host's short text. Nothing may be decided from it."""
    url: str = ""
    ours: bool = False
    """A status that Dus posted. It is never hosted CI."""
    may_fail: bool = False
    """The CI config allows it to fail, or never to run. `Rules.requires` says what is required."""
    app: str = ""
    """The id of the GitHub app that reported it."""
    created: float | None = None
    outage: Outage | None = None
    """Set where the host says that it cannot start. A job that only waits has none."""
    runner_failed: bool = False
    """The host blames its own machine, so a re-run may pass."""


def hosted_jobs(jobs: Iterable[Job]) -> list[Job]:
    return [job for job in jobs if not job.ours]


class RequiredCheck(Struct, frozen=True):
    name: str
    app: str = ""
    """Only this app's report counts."""
    glob: bool = False

    def matches(self, job: Job) -> bool:
        """A status of ours matches only a rule that names it outright."""
        if self.app and self.app != job.app:
            return False
        if (
            self.glob
            and not job.ours
            and any(fnmatchcase(job.name, each) for each in _alternatives(self.name))
        ):
            return True
        return self.name.lower() == job.name.lower()


def _alternatives(glob: str) -> Iterator[str]:
    """Gitea's patterns have `{one,other}`, which `fnmatch` lacks."""
    parts = re.split(r"\{([^{}]*)\}", glob, maxsplit=_MOST_BRACES)
    choices = (part.split(",") if place % 2 else [part] for place, part in enumerate(parts))
    return map("".join, itertools.product(*choices))


class Rules(Struct, frozen=True, kw_only=True):
    """What a branch asks of a merge. It binds admins too, whatever the host would let them do."""

    unknown: str | None = None
    """Why the rules could not all be read, with the fix. The other fields are then a minimum."""
    protected: bool = False
    checks: tuple[RequiredCheck, ...] = ()
    all_jobs_pass: bool = False
    """Hosted CI must have run and passed, whatever its jobs are called."""
    passing_builds: int = 0
    approvals: int = 0
    named_reviewers: bool = False
    """Particular people must approve, so only `Approvals.enough` can tell."""
    resolved_threads: bool = False
    up_to_date: bool = False
    merge_queue: bool = False
    bars_pushes: bool = False
    """It takes commits only by a pull request, and yet the host may let an admin push."""
    may_merge: bool = True
    """False where the host says that this login may not merge into the branch."""
    others: tuple[str, ...] = ()
    """Rules that only the host can judge, by its names: `PullRequest.readiness` reflects them."""

    def requires(self, job: Job) -> bool:
        if any(check.matches(job) for check in self.checks):
            return True
        return (self.all_jobs_pass or self.passing_builds > 0) and not (job.ours or job.may_fail)

    def unlocked_by_ours(self, host: HostKind) -> bool:
        """Whether the host could take a status of ours for one that these rules ask for."""
        # Not marked as ours, since the host lets a pattern or a count of builds match them.
        ours = (Job(id="", name=n, state="passed") for n in (HEAD_STATUS, MERGE_RESULT_STATUS))
        takes_any_status = host in ("gitlab", "bitbucket")
        return any(map(self.requires, ours)) or bool(self.unknown and takes_any_status)


class Approvals(Struct, frozen=True):
    """The standing verdict of each reviewer who counts, by login."""

    approved_by: tuple[str, ...] = ()
    changes_requested_by: tuple[str, ...] = ()
    enough: bool | None = None
    """Whether the host finds its review rules met. None where it does not say."""


class Comment(Struct, frozen=True, kw_only=True):
    id: str
    """Unique within its pull request, and stable."""
    kind: CommentKind
    """On a line, the summary of a review, or in the conversation."""
    thread: str
    """Shared by a comment and the replies to it. Where a host has no threads, it is the id."""
    author: User
    body: str
    created: float
    url: str = ""
    path: str | None = None
    line: int | None = None
    resolved: bool | None = None
    """None where it cannot be resolved, or the host does not say."""


class MergeOutcome(Struct, frozen=True):
    result: MergeResult
    """Only after `not_ready` may the same call be made again, a bounded number of times.

    Gitea says `not_ready` for a conflict too. `queued` is not merged.
    """
    words: str = ""
    """The host's own."""
    commit: str | None = None
    """What the base branch became, where the host says so."""
