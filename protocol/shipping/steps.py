"""The steps that a shipper has its children take, and what they find.

Each step looks at the world before it acts, so it bears repeating after a crash.
"""

from typing import Literal

from msgspec import Struct

from duscode.protocol.checks import Evidence, Revision
from duscode.protocol.findings import GuardFinding
from duscode.protocol.sessions import Session
from duscode.protocol.shipping.hosting import (
    Approvals,
    Comment,
    HostKind,
    Job,
    MergeMethod,
    MergeOutcome,
    Outage,
    PullRequest,
    Rules,
)
from duscode.protocol.shipping.orders import Checkout
from duscode.protocol.shipping.verification import Subject, Verification

Standing = Literal["unpushed", "same", "ahead", "behind", "diverged"]


class Tagged(Struct, frozen=True, tag=True, omit_defaults=True):
    pass


class Thread(Struct, frozen=True):
    """Comments that Dus may act on, and has not answered."""

    last: Comment
    ids: tuple[str, ...]
    text: str
    """The thread so far, less what was written by those whom Dus does not heed."""


class Sight(Tagged, frozen=True, kw_only=True):
    """The branch here and on the host, at one moment."""

    host: HostKind
    guards_head: bool = True
    poll_seconds: float
    base_branch: str
    local: Subject
    """The branch as it is here."""
    remote: Subject | None = None
    """The branch as it is on the host."""
    standing: Standing
    """Of the branch here, beside that on the host."""
    before: str = ""
    """The tree of the local head's first parent, where the host lacks that head."""
    pull: PullRequest | None = None
    holds_push: bool = False
    """That pull request has the commit that Dus last pushed."""
    jobs: tuple[Job, ...] = ()
    base_jobs: tuple[str, ...] = ()
    """The names of the hosted jobs on the base's tip."""
    awaits_own_ci: bool = False
    """The host's own CI has a config, and has shown no job."""
    if_stuck: Outage | None = None
    """What to say if the queued jobs never start."""
    rules: Rules = Rules(unknown="They have not been read.")
    approvals: Approvals = Approvals()
    threads: tuple[Thread, ...] = ()
    unheeded: tuple[str, ...] = ()
    """A line for each comment that Dus leaves to the owner."""
    unresolved: int = 0
    methods: tuple[MergeMethod, ...] = ()
    merge_command: str | None = None
    fingerprint: str = ""
    release_checks: dict[str, str] = {}


class Clearance(Struct, frozen=True):
    """Why one exact head may be merged into one exact base. Only the decision makes one."""

    number: int
    head: str
    base: str
    of_head: Evidence
    of_merge: Evidence
    grounds: str
    """A digest of the jobs, rules and approvals that it rests on."""


class Diagnosis(Struct, frozen=True):
    job: Job
    kind: Literal["code", "flaky", "environment", "preexisting", "unclear"]
    reason: str
    excerpt: str = ""


class Gather(Tagged, frozen=True):
    checkout: Checkout
    session: Session | None


class Commit(Tagged, frozen=True):
    """All of Dus's edits, and these files of the owner's."""

    where: Gather
    others: tuple[str, ...]
    message: str
    allowed: tuple[GuardFinding, ...]


class Look(Tagged, frozen=True):
    number: int | None
    rules: Rules | None = None
    """As last read. They serve while jobs run."""
    pushed: str | None = None
    """The commit that Dus last pushed."""


class CatchUp(Tagged, frozen=True):
    """Move the branch here forward to where it is on the host, or make it again there."""

    old: str
    new: str


class Vet(Tagged, frozen=True):
    subject: Subject
    to_push: bool = False
    pushed: str | None = None
    own: tuple[str, ...] = ()
    """Commits that Dus made, with no hook and no signature."""
    wording: str = ""
    outside: bool = False
    """The owner lets the hooks run outside the sandbox, on these files."""


class RunHooks(Tagged, frozen=True):
    subject: Subject
    pushed: str | None
    outside: bool = False


class Push(Tagged, frozen=True):
    head: str
    is_foreign: bool
    """The host has the branch, and Dus has never pushed it. So it may be no feature branch."""


class Describe(Tagged, frozen=True):
    """With no number, it opens the pull request."""

    number: int | None
    subject: Subject
    base_branch: str
    title: str
    """If it is empty, the first commit gives it."""
    proof: str
    draft: bool
    digest: str
    key: str | None = None


class Respond(Tagged, frozen=True):
    number: int
    to: Comment
    answers: tuple[str, ...]
    text: str


class Diagnose(Tagged, frozen=True):
    jobs: tuple[Job, ...]
    base: str


class Rerun(Tagged, frozen=True):
    number: int
    jobs: tuple[Job, ...]


class Nudge(Tagged, frozen=True):
    """Add an empty commit, for a host that has no call to run jobs again."""

    head: Revision


class PostStatuses(Tagged, frozen=True):
    number: int
    verification: Verification
    counts: bool


class DraftCi(Tagged, frozen=True):
    head: Revision
    base_branch: str


class SaveSetting(Tagged, frozen=True):
    key: str
    value: str | bool


class Merge(Tagged, frozen=True):
    clearance: Clearance
    method: MergeMethod | None
    command: str | None = None
    """The project's own, in place of a method."""
    card: str = ""


class Confirm(Tagged, frozen=True):
    number: int
    verified: Subject | None
    method: MergeMethod | None
    reported: str | None = None
    """What the host said that the base became, when it took the merge."""


class Gathered(Tagged, frozen=True):
    own: tuple[str, ...]
    others: tuple[str, ...]
    subject: str = ""
    """For a commit of the others alone."""
    runs: tuple[str, ...] = ()
    """The requests for which Dus made its edits."""
    mixed: bool = False
    """Some edits of Dus's may be among the others."""


class Flagged(Tagged, frozen=True):
    """Nothing was committed, because of these."""

    findings: tuple[GuardFinding, ...]


class Vetted(Tagged, frozen=True):
    head: str
    findings: tuple[GuardFinding, ...]
    recommitted: dict[str, str] = {}


class Rewritten(Tagged, frozen=True):
    """The hooks changed files, and accept the result."""

    change: Revision
    output: str


class Opened(Tagged, frozen=True):
    number: int
    url: str


class Diagnosed(Tagged, frozen=True):
    diagnoses: tuple[Diagnosis, ...]


class Drafted(Tagged, frozen=True):
    head: str
    path: str = ""
    text: str = ""
    change: Revision | None = None


class Tried(Tagged, frozen=True):
    outcome: MergeOutcome


class Confirmation(Tagged, frozen=True):
    commit: str | None
    parents: tuple[str, ...] = ()
    tree: str | None = None
    doubt: str = ""
    """What does not hold. With none, the merge is the one that was verified."""


class Finished(Tagged, frozen=True):
    remark: str = ""
    """Why the step changed nothing, where that matters."""


class Trouble(Tagged, frozen=True):
    kind: Literal[
        "login", "host_down", "rate_limit", "unsure", "refused", "push", "hook", "message", "git"
    ]
    problem: str
    detail: str = ""
    until: float | None = None
    confined: str | None = None
    """The tree on which a hook failed in the sandbox."""

    @property
    def may_pass(self) -> bool:
        """By itself, with nothing for the owner to do."""
        return self.kind in ("host_down", "unsure", "rate_limit")


Step = (
    Gather
    | Commit
    | Look
    | CatchUp
    | Vet
    | RunHooks
    | Push
    | Describe
    | Respond
    | Diagnose
    | Rerun
    | Nudge
    | PostStatuses
    | DraftCi
    | SaveSetting
    | Merge
    | Confirm
)
Outcome = (
    Sight
    | Gathered
    | Flagged
    | Vetted
    | Rewritten
    | Opened
    | Diagnosed
    | Drafted
    | Tried
    | Confirmation
    | Finished
    | Trouble
)
