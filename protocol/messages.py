"""Every message between actors, grouped by who receives it."""

from msgspec import Struct

from duscode.protocol.checks import CheckResult, Refusal, Revision, Suite, Verdict, Waiver
from duscode.protocol.findings import GuardFinding, Review
from duscode.protocol.inbox.cards import Answer, Question
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.runs import CopyName, Delivery, Landing, Run, Setback, Snapshot, Track
from duscode.protocol.scorecard import Scorecard
from duscode.protocol.terms import Terms


class Message(Struct, frozen=True, tag=True, omit_defaults=True):
    pass


class OfRun(Message, frozen=True):
    run: str


class OfTrack(OfRun, frozen=True):
    track: str
    ticket: int


# To the runner, from clients.


class Start(Message, frozen=True):
    run: Run
    terms: Terms
    plan: Plan | None = None
    key: str | None = None
    replaces: str | None = None
    """The run that the client saw under that key. If another has it by now, none starts."""


class Stop(OfRun, frozen=True):
    reason: str


class Resume(OfRun, frozen=True):
    terms: Terms
    deadline: float | None = None
    detached: bool = False
    headless: bool = False
    terminal: int | None = None
    behind: tuple[str, ...] = ()
    """The runs that go before this one's queue."""


class Amend(OfRun, frozen=True):
    """The owner's settings have changed. A stopped run stays stopped."""

    terms: Terms


class Finish(OfRun, frozen=True):
    target: str
    head: Revision
    earlier: tuple[str, ...] = ()
    """The subjects of commits from before the run that the target lacks too."""
    branch: str | None = None
    """Given for a run of a session, which is then merged as a whole."""
    notes: tuple[str, ...] = ()
    """More for the card to say."""


# To the runner, from itself and the inbox.


class DeadlineReached(OfRun, frozen=True):
    deadline: float


class Delivered(OfRun, frozen=True):
    """Also from a shipper: this merge holds what these runs had done by those times."""

    runs: tuple[str, ...]
    landed_by: float
    edited_by: float
    delivery: Delivery


class Discarded(OfRun, frozen=True):
    """From the inbox: the owner discarded a message about this track, or with none, this run."""

    track: str = ""


class LookAgain(OfRun, frozen=True):
    """The machine was busy; it may have room by now."""


# To a worker, the lead or a reviewer, and their answers.


class Job(Message, frozen=True):
    """One round of work on a track, or one review of it."""

    run: str
    goal: str
    shared_files: tuple[str, ...]
    track: Track
    neighbours: tuple[str, ...] = ()
    """What some of the other tracks build."""
    session: str | None = None
    """Dus works in this session's folder and conversation."""


class Worked(OfTrack, frozen=True):
    snapshot: Snapshot
    report: str = ""
    shortfall: str = ""
    plan: Plan | None = None
    notes_read: int = 0


class SpawnWorker(OfRun, frozen=True):
    plan: TrackPlan
    frontier: bool = False
    resumes: tuple[str, str] | None = None


class MessageWorker(OfRun, frozen=True):
    track: str
    key: str
    text: str


class Reviewed(OfTrack, frozen=True):
    review: Review


class Unable(OfTrack, frozen=True):
    """The job could not be done, through no fault of the track."""

    problem: str
    detail: str = ""


class Halted(OfTrack, frozen=True):
    """The owner answered `stop` on a card of this job."""

    reason: str


class Spent(OfRun, frozen=True):
    track: str
    conversation: str
    usd: float
    """In all, so that a repeat changes nothing."""


# To the guard, and its answer.


class Inspect(OfTrack, frozen=True):
    base: str
    commit: str
    checks: dict[str, str]


class Inspected(OfTrack, frozen=True):
    findings: list[GuardFinding]


# To the checker, and its answer.


class Check(OfTrack, frozen=True):
    """The base's own check has an empty track."""

    scope: str
    reply_to: str
    suite: Suite
    revision: Revision
    against: Revision | None = None
    failure_stands: bool = False
    """A recorded failure of this tree is the answer, as a recorded pass always is."""


class CancelCheck(OfTrack, frozen=True):
    scope: str
    reply_to: str


class DismissChecks(OfRun, frozen=True):
    scope: str


class Checked(OfTrack, frozen=True):
    verdict: Verdict


class RunChecks(OfRun, frozen=True):
    """From the checker to a child of its own."""

    scope: str
    suite: Suite
    revision: Revision
    against: Revision | None
    known: tuple[str, ...] = ()
    """Tests that fail before the change, and so deserve no second run."""


class ChecksRan(OfRun, frozen=True):
    scope: str
    job: str
    result: CheckResult


# To a merge train, and its answers.


class Entry(Struct, frozen=True):
    """A change that is ready to land."""

    track: str
    ticket: int
    commit: str
    message: str
    allowed: tuple[GuardFinding, ...] = ()
    as_it_is: bool = False
    """The owner said yes to this change, so nothing is joined, and the target must be clean."""
    against: Revision | None = None
    """What its results are compared with, if not the branch's tip."""
    base: str | None = None
    """For a track's own change, the commit on which it was made."""


class OpenSession(OfRun, frozen=True):
    branch: str
    base: Revision


class Lineup(OfRun, frozen=True):
    """All that may land now, in order. It replaces the last."""

    scope: str
    target: str
    suite: Suite
    entries: tuple[Entry, ...]
    waivers: tuple[Waiver, ...] = ()
    ask: str | None = None
    """Landing needs the owner's yes, on a card that also says this."""


class Retire(OfRun, frozen=True):
    """A track is over: record its scorecard, and remove its copy if that loses nothing."""

    track: str
    scorecard: Scorecard | None
    copy: CopyName | None
    saved_tree: str = ""
    keep_branch: bool = False


class CloseSession(OfRun, frozen=True):
    remove: CopyName | None = None


class SessionOpened(OfRun, frozen=True):
    folder: str


class SessionClosed(OfRun, frozen=True):
    scope: str


class Landed(OfTrack, frozen=True):
    landing: Landing
    number: int = 0
    """Rises with each landing until the session closes. One that was set aside comes late."""


class SentBack(OfTrack, frozen=True):
    """With none of the three reasons, the owner declined."""

    setback: Setback | None = None
    refusal: Refusal | None = None
    weakened: tuple[GuardFinding, ...] = ()


# To the inbox, and its answers.


class Ask(Message, frozen=True):
    question: Question
    asker: str
    run: str | None
    track: str | None = None
    blocks: str | None = None
    """The actor that can do nothing until the answer."""


class Withdraw(Message, frozen=True):
    card: str
    asker: str


class WithdrawAll(OfRun, frozen=True):
    """Every card that this actor has asked in this run."""

    asker: str


class Reply(Message, frozen=True):
    """The owner's answer, from a client."""

    answer: Answer


class Remember(Message, frozen=True):
    """Let this port or socket into the project's sandbox from now on."""

    service: str


class Answered(Message, frozen=True):
    run: str | None
    answer: Answer


class Asking(OfRun, frozen=True):
    """To the runner: a job has begun to wait on a card or, with no card, has its answer."""

    job: str
    card: str | None
