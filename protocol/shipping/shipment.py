"""The facts that the shipper keeps of a pull request, and the messages that it takes and sends."""

import hashlib
from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct, field

from duscode.protocol.checks import Revision
from duscode.protocol.findings import GuardFinding
from duscode.protocol.inbox.cards import Answer
from duscode.protocol.messages import Message, OfRun
from duscode.protocol.plan import TrackPlan
from duscode.protocol.runs import Run
from duscode.protocol.shipping.hosting import (
    Approvals,
    Comment,
    Job,
    MergeMethod,
    PullRequest,
    Readiness,
)
from duscode.protocol.shipping.orders import Errand, ShipOrder
from duscode.protocol.shipping.steps import (
    Confirmation,
    Diagnosis,
    Drafted,
    Gathered,
    Outcome,
    Sight,
    Step,
    Trouble,
    Vetted,
)
from duscode.protocol.shipping.verification import Verification
from duscode.protocol.terms import Terms

Decision = Literal["pending", "hosted_passed", "local_passed", "checks_failed", "unable_to_run"]
PullState = Literal["open", "merged", "merged_unverified", "closed"]
Why = Literal["news", "blind", "alarm", "resumed", "abandoned"]
MERGE_QUEUE_SECONDS = 300
HOSTS_SCOPE = "(hosts)"
"""The environment of the one watcher that serves all runs."""
CI_WATCHER = f"ci_watcher/{HOSTS_SCOPE}"
LOGIN_CARD = "host_login"


def shipper_of(run: str) -> str:
    return f"shipper/{run}"


def shipment_key(run: str) -> str:
    return f"shipment/{run}"


def fingerprint(
    pull: PullRequest, base: str | None, jobs: Sequence[Job], comments: Sequence[Comment]
) -> str:
    """Changes whenever a pull request deserves another look."""
    facts = (
        (pull.state, pull.head, pull.draft, pull.activity, base),
        sorted((job.id, job.state, bool(job.outage)) for job in jobs),
        [(comment.id, comment.resolved) for comment in comments],
    )
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:16]


class CiRecord(Struct, omit_defaults=True):
    """What is known of hosted CI on one head, beyond what the host shows now."""

    head: str = ""
    updated: float | None = None
    """The pull request's own stamp, when this head was first seen."""
    names: list[str] = []
    named_at: float = 0.0
    """When a job was last added."""
    progress: str = ""
    progressed_at: float = 0.0
    expected: list[str] = []
    """The jobs of the head before it."""
    diagnoses: list[Diagnosis] = []
    rerun: list[str] = []
    """The failed attempts that were started again."""
    rerun_at: float = 0.0
    cannot_rerun: bool = False
    """The host has no call for it."""
    owed_rerun: bool = False
    """The owner has asked for one, and none has begun."""
    passed_over: list[str] = []
    """Pending statuses of outside services, for which the owner waits no longer."""
    remark: str = ""
    """Why a re-run or a fix came to nothing."""
    declined: bool = False
    """A worker read the failure, and found no fault in the code."""
    gave_up: bool = False
    """The owner dropped a fix."""
    insisted: bool = False
    """The owner has asked for a fix."""


class OwedReply(Struct, frozen=True):
    to: Comment
    answers: tuple[str, ...]
    text: str
    changed: bool


class Attempt(Struct, omit_defaults=True):
    """The merge that Dus asked the host for."""

    commits: tuple[str, str]
    method: MergeMethod | None
    card: str | None
    tries: int = 0
    due: float | None = None
    """When to ask again, after the host said that it was not ready."""
    accepted: bool = False
    commit: str | None = None


class Green(Struct, frozen=True):
    """What matters only once the checks have passed. No list or stamp shows all of it."""

    readiness: Readiness
    queued: bool
    approvals: Approvals


class Watch(OfRun, frozen=True):
    """To the watcher: stir this run's shipper once its pull request loses this fingerprint."""

    number: int
    fingerprint: str
    seconds: float
    """The pause between polls that suits one pull request."""
    slowly: bool = False
    """It lies in a merge queue."""
    awake: bool = True
    """No card is open, so it keeps the supervisor up."""
    green: Green | None = None


class Watched(Struct):
    watch: Watch
    since: float
    polled: float
    activity: str | None = None


class Watches(Struct):
    by_run: dict[str, Watched] = {}
    due: float | None = None


class LastPush(Struct, frozen=True):
    """It held what had landed, and what Dus had edited, by these times."""

    head: str
    landed_by: float
    edited_by: float


class Asked(Struct):
    about: str
    card: str
    answer: Answer | None = None


class Shipment(Struct, omit_defaults=True):
    order: ShipOrder
    version: Literal[1] = 1
    ticket: int = 0
    """Names the step, errand, verification or card that was begun last."""
    step: tuple[int, Step] | None = None
    errand: tuple[str, Errand] | None = None
    asked: Asked | None = None
    trouble: Trouble | None = None
    failures: int = 0
    """Steps that failed in a row."""
    alarm: float | None = None
    stale: bool = True
    sight: Sight | None = None
    looked_at: float = 0.0
    watch: Watch | None = None
    blind: bool = False
    """The watcher cannot read the host with the environment that it has."""

    gathered: Gathered | None = None
    left_out: bool | None = None
    """Whether the owner's own uncommitted changes stay out."""
    to_commit: bool = False
    to_push: bool = False
    has_pushed: bool = False
    last_push: LastPush | None = None
    gathered_at: float = 0.0
    """When all of Dus's edits were last taken for a commit."""
    wanted: str | None = None
    """The tree to push. Any other holds commits that the owner made since, and did not ship."""
    landed: bool = False
    """An errand has landed since the last look."""
    to_verify: bool = False
    flagged: tuple[GuardFinding, ...] = ()
    allowed: list[GuardFinding] = []
    vetted: Vetted | None = None
    hooked: str | None = None
    """The head that the owner's hooks accepted."""
    outside: str | None = None
    """The tree on which the owner lets them run outside the sandbox."""
    rewrites: int = 0
    rewritten: Revision | None = None
    subject: str = ""
    """The owner's words for commits whose own message a hook refuses."""
    brought: str | None = None
    """The base that Dus last tried to merge in."""
    fork: str | None = None
    """Where the branch last left the base, before it was merged."""
    must_be_current: bool = False
    """The host refused a merge for being behind, by a rule that it shows only to admins."""
    setback: str = ""
    """Why the last merge of the base, or edit, did not land."""

    number: int | None = None
    url: str = ""
    state: PullState = "open"
    published_at: float = 0.0
    """When Dus last pushed, or opened the pull request."""
    described: str = ""
    verification: Verification | None = None
    settling: str = ""
    """The service about which the runner was last given the owner's answer."""
    posted: int | None = None
    """The verification whose statuses are on the host."""
    counted: str = ""
    """The head whose pass the owner lets count, though it changes the checks."""
    ci: CiRecord = field(default_factory=CiRecord)
    nudged: str = ""
    """The tree for which an empty commit last had CI run again."""
    fix_rounds: int = 0
    guidance: str = ""
    drafted: Drafted | None = None
    answering: OwedReply | None = None
    replies: list[OwedReply] = []
    settled: list[str] = []
    """Comments that need nothing more from Dus."""
    consents: list[Literal["count", "queue", "local_ci"]] = []
    offered: tuple[str, str] | None = None
    """The head and base on the last merge card."""
    attempt: Attempt | None = None
    confirmation: Confirmation | None = None

    decision: Decision = "pending"
    doing: str = ""
    """What it does or waits for; once it is over, how it ended."""
    over: bool = False
    reached: bool = False
    """It ended where its order asked."""

    @property
    def is_busy(self) -> bool:
        """It is not waiting for the host or the owner."""
        checking = self.verification and not self.verification.is_complete
        soon = self.attempt and (self.attempt.due or self.attempt.accepted) and not self.trouble
        return not self.over and bool(self.step or self.errand or checking or soon)


# To the runner.


class Ship(OfRun, frozen=True):
    order: ShipOrder
    terms: Terms | None = None
    new: Run | None = None
    """The record to make or renew, for a branch that no run made."""


class RunErrand(OfRun, frozen=True):
    plan: TrackPlan
    errand: Errand
    head: Revision


class Recommitted(OfRun, frozen=True):
    """Commits of Dus's were signed or reworded before their first push. Their trees stay."""

    commits: dict[str, str]


class Pushed(OfRun, frozen=True):
    head: Revision


class SettleService(OfRun, frozen=True):
    """The owner's answer about a port or socket that the pull request's checks need."""

    service: str
    allowed: bool


class ShippingEnded(OfRun, frozen=True):
    order: str


# To a shipper.


class Begin(OfRun, frozen=True):
    order: ShipOrder


class GiveWay(OfRun, frozen=True):
    to: str
    """The run that ships this branch from now on."""


class ErrandEnded(OfRun, frozen=True):
    track: str
    landed: bool
    report: str = ""
    problem: str = ""


class Stir(OfRun, frozen=True):
    """Something may have changed on the host."""

    why: Why


class Done(OfRun, frozen=True):
    ticket: int
    outcome: Outcome


# To a shipper's children, and to the watcher.


class Do(OfRun, frozen=True):
    ticket: int
    step: Step


class Poll(Message, frozen=True):
    due: float
