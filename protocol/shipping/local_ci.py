"""Local CI: what it is told, the steps that its scout takes, and what it keeps."""

from typing import Literal

from msgspec import Struct

from duscode.protocol.bus.addresses import INBOX, LOCAL_CI, LOCAL_CI_SCOPE
from duscode.protocol.bus.children import ChildSpec
from duscode.protocol.checks import CheckResult, Revision, Suite
from duscode.protocol.messages import Message
from duscode.protocol.shipping.hosting import StatusState, User
from duscode.protocol.shipping.steps import Tagged, Trouble
from duscode.protocol.shipping.verification import Status, Subject, Verification
from duscode.protocol.terms import Terms

LOCAL_CI_KEY = "local_ci/state"
ENTRIES = "local_ci/entry/"
SKIPPED = "skipped, because "
MOST_ENTRIES = 200
LOCAL_CI_SPEC = ChildSpec(
    LOCAL_CI,
    "duscode.actors.local_ci.actor:LocalCi",
    parent=INBOX,
    scope=LOCAL_CI_SCOPE,
    linger_seconds=900,
)


def entry_key(number: int) -> str:
    return f"{ENTRIES}{number:09}"


class Target(Struct, frozen=True, omit_defaults=True):
    """A commit of the default branch or, with a number, the head of a pull request."""

    commit: str
    number: int | None = None
    title: str = ""
    url: str = ""
    author: User | None = None
    branch: str = ""
    fork: bool = False

    @property
    def key(self) -> str:
        """A pull request keeps its key when its head moves."""
        return f"#{self.number}" if self.number else self.commit

    @property
    def place(self) -> str:
        """This very commit, as this target."""
        return f"{self.number or ''}@{self.commit}"

    def label(self, default_branch: str) -> str:
        return f"{self.key if self.number else default_branch} at {self.commit[:8]}"


class Hosted(Struct, frozen=True, omit_defaults=True):
    """What hosted CI shows on one commit."""

    commit: str
    passed: tuple[str, ...] = ()
    """The jobs that passed, provided that no other has failed, is at work or cannot start."""
    by_the_host: bool = False
    """One of those is the host's own, and not a status from an outside service."""
    stuck: tuple[str, ...] = ()


# The scout's steps. Each bears repeating.


class Look(Tagged, frozen=True):
    pull_requests: bool
    since: str | None
    """The default branch's tip at the last look."""
    turn: int | None
    """Picks the commits whose hosted CI is read. With None, none is."""


class Prepare(Tagged, frozen=True):
    """Fetch a target, unless the machine is busy or the owner must allow it first."""

    target: Target
    base: str
    allowed: bool
    even_if_busy: bool
    read_hosted: bool
    asked: bool
    """The owner waits for it."""
    checks: dict[str, str]


class Announce(Tagged, frozen=True):
    target: Target
    statuses: tuple[Status, ...]


class Publish(Tagged, frozen=True):
    target: Target
    statuses: tuple[Status, ...]
    as_comment: bool


class Retract(Tagged, frozen=True):
    """End whichever of our statuses is still pending."""

    target: Target
    why: str


class SwitchOff(Tagged, frozen=True):
    why: str


class Tidy(Tagged, frozen=True):
    keep: tuple[str, ...]
    """The folders of logs that the history still names."""


Posting = Announce | Publish | Retract
Step = Look | Prepare | Posting | SwitchOff | Tidy


class Survey(Tagged, frozen=True):
    """The host at one moment, and how the default branch says that it is checked."""

    branch: str
    tip: str
    between: tuple[str, ...] | None
    """The commits between the last tip and this one, newest first. None after a rewrite."""
    pulls: tuple[Target, ...]
    hosted: tuple[Hosted, ...]
    terms: Terms
    suite: Suite
    platform: str
    runtimes: dict[str, str]
    drafts: tuple[str, ...] = ()
    """Their heads."""


class Prepared(Tagged, frozen=True):
    base: Revision
    """What a pull request is merged onto, or else the default branch's commit to check."""
    subject: Subject | None
    as_comment: bool
    hosted: Hosted | None
    unlocks: bool = False
    """A pass that is posted could let the host merge it."""
    passes: tuple[CheckResult, ...] = ()
    """What a run has already shown of its trees."""


class Busy(Tagged, frozen=True):
    reason: str


class Stranger(Tagged, frozen=True):
    """Nothing of it was fetched."""


Outcome = Survey | Prepared | Busy | Stranger | Trouble | None


class Scout(Message, frozen=True):
    ticket: int
    step: Step


class Scouted(Message, frozen=True):
    ticket: int
    outcome: Outcome


class Rouse(Message, frozen=True):
    """The settings or the environment may have changed."""

    turn_on: bool = False
    """The owner chose it on a card, for pull requests too."""


class PassNow(Message, frozen=True):
    """One pass, whether Local CI is on or off."""

    id: str
    even_if_busy: bool = False
    again: bool = False
    """Also check what failed, and ask again about what the owner declined."""


class Halt(Message, frozen=True):
    """`down` lasts until the next `Rouse`. `interrupted` takes back the pass with this id."""

    why: Literal["off", "down", "interrupted"]
    id: str = ""


class PassDue(Message, frozen=True):
    due: float


class Entry(Struct, kw_only=True):
    """One run in the history."""

    version: Literal[1] = 1
    number: int
    target: Target
    branch: str
    """The default branch."""
    base: str | None
    """What a pull request was merged onto."""
    platform: str
    runtimes: dict[str, str]
    suite: Suite
    started: float
    ended: float | None = None
    statuses: tuple[Status, ...] = ()
    of_head: CheckResult | None = None
    of_merge: CheckResult | None = None
    """None also where the head holds the base, and so is its own merge result."""
    remark: str = ""
    """Why it has no statuses."""

    @property
    def label(self) -> str:
        return self.target.label(self.branch)

    @property
    def summary(self) -> str:
        return ". ".join(status.description for status in self.statuses) or self.remark

    @property
    def results(self) -> list[CheckResult]:
        return [result for result in (self.of_head, self.of_merge) if result]


class Checking(Struct):
    """The one run that is under way."""

    entry: Entry
    as_comment: bool
    unlocks: bool = False
    verification: Verification | None = None
    """Of a pull request."""
    may_finish: bool = False
    """Local CI turned itself off meanwhile."""


class Settled(Struct, frozen=True):
    """A target's latest result, and all that it holds for."""

    commit: str
    base: str | None
    steps: str
    state: StatusState
    entry: int
    only_reported: bool = False
    """It may be posted otherwise once Local CI counts for merging."""
    tries: int = 1
    retry_at: float | None = None


class Consent(Struct):
    """The owner's leave to run one exact commit, to count its own checks, or to use no sandbox."""

    about: str
    card: str
    given: bool | None = None


class Letter(Struct):
    """What the host is still owed about one commit."""

    posting: Posting
    tried: bool = False
    """In this pass."""
    refusals: int = 0


class Recovery(Struct):
    """What it takes to tell that hosted CI passes again, and not merely that it once did."""

    doubtful: list[str]
    """Commits that were there from the start, and have not been seen without a pass."""
    stuck: list[str] = []
    found: str = ""
    with_pulls: bool = False


class LocalCiState(Struct):
    version: Literal[1] = 1
    on: bool = False
    counts: bool = False
    down: bool = False
    passes: dict[str, PassNow] = {}
    """Those that were asked for, and have not ended."""
    passing: bool = False
    stale: bool = False
    due: float | None = None
    looks: int = 0
    looked_at: float | None = None
    setback: str = ""
    """Why the last pass left something undone."""
    hitch: str = ""
    """The same, of the pass that is under way."""
    not_before: float = 0
    ticket: int = 0
    step: tuple[int, Step] | None = None
    survey: Survey | None = None
    backlog: list[str] = []
    settled: dict[str, Settled] = {}
    consents: dict[str, Consent] = {}
    checking: Checking | None = None
    gave_way: bool = False
    """The default branch's last run gave way to a newer commit, so this one will not."""
    entries: int = 0
    untidy: bool = False
    outbox: dict[str, Letter] = {}
    shown: dict[str, Status] = {}
    """The status of its own that the host has taken for each open pull request's head."""
    recovery: Recovery | None = None

    @property
    def is_in_trouble(self) -> bool:
        """A pass that was only skipped is made up for with no one's help."""
        return bool(self.setback) and not self.setback.startswith(SKIPPED)

    @property
    def is_wanted(self) -> bool:
        return (self.on or bool(self.passes)) and not self.down

    @property
    def has_loose_ends(self) -> bool:
        return bool(self.passes or self.checking or self.outbox or self.step or self.open_cards)

    @property
    def open_cards(self) -> list[str]:
        return [consent.card for consent in self.consents.values() if consent.given is None]

    def next_ticket(self) -> int:
        self.ticket += 1
        return self.ticket
