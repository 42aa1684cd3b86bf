"""The facts that the runner keeps of runs and tracks. Every status is derived from them."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, field

from duscode.protocol.bus.frames import AWAKE
from duscode.protocol.checks import CheckOutcome, Evidence, Revision, Verdict, Waiver
from duscode.protocol.findings import GuardFinding, Review
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.queue.requests import Queue
from duscode.protocol.shipping.orders import Errand, ShipOrder
from duscode.protocol.waits import Parking, Waited

LEAD_TRACK = "dus"
"""The track in which Dus reads the project, and does small work itself."""
SESSION = "(session)"
"""Stands for the track where a whole session lands."""
LATEST_RUN_KEY = "latest-run"
UNFINISHED = "unfinished/"
FIX_ROUNDS = 2
APPROVED = "workers"
"""Among a run's consents: its workers' in-scope edits and sandboxed commands need no yes."""

Phase = Literal[
    "waiting", "working", "checking", "reviewing", "ready", "parked", "merged", "dropped", "kept"
]
"""`kept` ends Dus's own work in a session: its edits stay in the folder, uncommitted."""
SetbackKind = Literal[
    "shortfall", "scope", "shared", "markers", "checks", "flaky", "guard", "review", "conflict"
]
HoldKind = Literal[
    "setback", "guard", "base", "service", "install", "sandbox", "setup", "hitch", "merge", "plan"
]


def run_key(run: str) -> str:
    return f"run/{run}"


def terms_key(run: str) -> str:
    return f"terms/{run}"


def track_key(run: str, track: str = "") -> str:
    return f"track/{run}/{track}"


def parked_key(run: str, track: str = "") -> str:
    """Keeps the supervisor up until that track's next look."""
    return f"{AWAKE}parked/{run}/{track}"


def named_run_key(key: str) -> str:
    return f"named-run/{key}"


class Rebase(Struct, frozen=True):
    """The next round starts from these files, with this commit as the track's base."""

    base: Revision
    tree: str


class Setback(Struct, frozen=True, omit_defaults=True):
    """Why a track goes back to its worker."""

    kind: SetbackKind
    summary: str
    detail: str = ""
    failures: tuple[CheckOutcome, ...] = ()
    rebase: Rebase | None = None


class Problem(Struct, frozen=True):
    """A line of a scorecard."""

    found_by: Literal["worker", "checks", "reviewer", "guards", "merge"]
    round: int
    summary: str


class CopyName(Struct, frozen=True):
    path: str
    branch: str


class Docs(Struct, frozen=True, omit_defaults=True):
    """How a change bears on the docs that the project keeps."""

    stale: tuple[str, ...] = ()
    """Those that it may have put out of date, and where a decision would go."""
    edited: tuple[str, ...] = ()
    has_code: bool = False
    left_out: int = 0
    """How many more may be out of date than one track takes."""


class Snapshot(Struct, frozen=True, omit_defaults=True):
    """A track's files at the end of a round, as one commit on its base."""

    base: Revision
    change: Revision
    copy: CopyName
    unchanged: bool = False
    """The round left the files as it found them."""
    outside: tuple[str, ...] = ()
    """Changed files that the track may not change."""
    rewritten: tuple[str, ...] = ()
    """Shared files, not its own, to which it did more than add."""
    manifests: tuple[str, ...] = ()
    """Changed files that say what to install. Empty once the owner has allowed that."""
    ignored: tuple[str, ...] = ()
    ignored_folder: str | None = None
    """Where the files are kept that it made within its scope, and that git ignores."""
    not_kept: tuple[str, ...] = ()
    """Such files and folders that were too large or too many to keep."""
    changed: tuple[str, ...] = ()
    """Only for a queued request, to hold its prediction against."""

    uncommitted: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    """Only in a session's folder: the files with Dus's uncommitted edits, and with the owner's."""
    docs: Docs | None = None

    @property
    def is_empty(self) -> bool:
        return self.change.tree == self.base.tree


class Hold(Struct, frozen=True):
    """Why a track is parked, and where it goes on."""

    kind: HoldKind
    reason: str
    card: str | None
    """None once the owner answered `stop`. The question returns when the run continues."""
    resume: Phase
    failures: tuple[CheckOutcome, ...] = ()

    @property
    def is_its_own(self) -> bool:
        """Any other card is about the whole run, and would meet the next track too."""
        return self.kind in ("setback", "guard", "install", "hitch", "merge")


class Landing(Struct, frozen=True, omit_defaults=True):
    revision: Revision
    evidence: Evidence
    joined: tuple[str, ...] = ()
    numbered: tuple[str, ...] = ()


class Delivery(Struct, frozen=True, omit_defaults=True):
    """A merge into the default branch: by `dus finish`, or on the host."""

    target: str
    commit: str | None
    pull_request: int | None = None


class Round(Struct, omit_defaults=True):
    """What is known of the current round. A new round starts with nothing known."""

    report: str = ""
    shortfall: str = ""
    findings: list[GuardFinding] | None = None
    verdict: Verdict | None = None
    review: Review | None = None
    allowed: list[GuardFinding] = []
    overruled: list[str] = []
    """The kinds of setback and hold that the owner let pass."""


class Track(Struct, omit_defaults=True):
    plan: TrackPlan
    place: int
    engine: Literal["command", "agent", "lead"]
    phase: Phase = "waiting"
    ticket: int = 0
    """Names the step that is under way. An answer with an older ticket is stale."""
    round: int = 0
    last_round: int = FIX_ROUNDS
    owners_round: int | None = None
    """The latest round that the owner asked for on a card."""
    guidance: str = ""
    mends_base: bool = False
    """Its purpose is the checks that fail on the base, so those count as its own."""
    ad_hoc: bool = False
    """Dus started it outside any plan. It holds no place, and lands only on the owner's yes."""
    resumes: tuple[str, str] | None = None
    """The run and the name of the ended worker whose conversation it carries on."""
    request: int | None = None
    """The number of the queued request that it serves."""
    free_rounds: tuple[int, ...] = ()
    """The rounds that a wrong prediction caused, which are not counted."""
    parking: Parking | None = None
    """What it waits for outside, while its phase is `waiting`."""
    waited: Waited | None = None
    errand: Errand | None = None
    frontier: bool = False
    documents: str = ""
    """For the track in which docs follow the code: the revision from which they are to."""
    owes_report: bool = False
    awaits_reports: bool = False
    notes: list[str] = []
    """Messages and reports that its agent has not read."""
    note_keys: list[str] = []
    news: tuple[str, ...] = ()
    """The notes that its coming turn starts with."""
    turns: int = 0
    """How many turns it was given for notes alone."""
    base: Revision | None = None
    snapshot: Snapshot | None = None
    current: Round = field(default_factory=Round)
    setback: Setback | None = None
    problems: list[Problem] = []
    reviews_tried: int = 0
    """Those that ended with no findings given."""
    first_review_passed: bool | None = None
    hold: Hold | None = None
    asking: str | None = None
    """The open card on which its worker or reviewer waits."""
    awaits_slot: bool = False
    """Its card is answered, but others took its worker's slot meanwhile."""
    landing: Landing | None = None
    delivery: Delivery | None = None
    """The merge of its branch that followed its end."""
    dropped: str = ""
    unchecked: str = ""
    """Why edits that were kept have no evidence."""
    costs: dict[str, float] = {}
    started: float | None = None
    ended: float | None = None

    @property
    def name(self) -> str:
        return self.plan.name

    @property
    def is_over(self) -> bool:
        return self.phase in ("merged", "dropped", "kept")

    @property
    def changed_something(self) -> bool:
        return self.phase in ("merged", "kept")

    @property
    def is_shipped(self) -> bool:
        """A pull request that is merged has told of it."""
        return bool(self.delivery and self.delivery.pull_request)

    @property
    def has_work(self) -> bool:
        """It has begun, and is not known to have changed nothing."""
        return bool(self.base) and not (self.snapshot and self.snapshot.is_empty)

    @property
    def takes_a_slot(self) -> bool:
        return self.phase == "working" and (self.engine != "lead" or bool(self.request))


def in_order(tracks: Iterable[Track]) -> dict[str, Track]:
    """By name, in landing order."""
    return {track.name: track for track in sorted(tracks, key=lambda track: track.place)}


class Finishing(Struct, omit_defaults=True):
    """The merge of a session into the default branch."""

    target: str
    ticket: int
    state: Literal["under_way", "merged", "declined", "refused"] = "under_way"
    branch: str = ""
    head: str = ""
    """What is merged: the branch's tip, or a commit of Dus's edits on top of it."""
    began: float = 0.0
    commit: str | None = None
    reason: str = ""
    closing: bool = False
    """It is decided, and its train has yet to tidy up."""


class Run(Struct, omit_defaults=True):
    id: str
    title: str
    base: Revision
    head: Revision
    started: float
    request: str | None = None
    plan: Plan | None = None
    """The result in Plan mode. In a session, the one on the plan card."""
    refused_plan: Plan | None = None
    """The owner's latest edit of it, if that had problems."""
    session: str | None = None
    preface: str = ""
    """What Dus is told before the request: what has happened in the session since it spoke."""
    taking_branch: bool = False
    commit_first: bool = False
    """The owner wants Dus's edits committed before workers start."""
    shared_files: tuple[str, ...] = ()
    branch: str | None = None
    folder: str | None = None
    notes: list[str] = []
    reply: str = ""
    """Dus's answer to a request that needed no change."""
    lead_cost: float = 0.0
    documented: list[str] = []
    """The tracks for which the docs have been looked at."""
    waivers: list[Waiver] = []
    base_checked: bool = False
    base_failures: list[str] = []
    base_hint: str = ""
    """Why those failures may be the sandbox's doing."""
    epoch: int = 0
    """Rises when the owner has mended something outside the tree, so that no old result counts."""
    consents: list[str] = []
    """What the owner has settled for the whole run: `sandbox`, `base`, and services by name."""
    lineup: list[tuple[str, int]] = []
    last_landing: int = 0
    """The train's number for the landing that `head` is."""
    slowed: str = ""
    """Why fewer workers run than the settings allow."""
    next_look: float | None = None
    train_card: str | None = None
    detached: bool = False
    headless: bool = False
    """It was last started or continued with no one at a terminal."""
    terminal: int | None = None
    """Else the process that leads the terminal's session."""
    deadline: float | None = None
    stopped: str | None = None
    closing: bool = False
    ended: float | None = None
    finishing: Finishing | None = None
    ship: ShipOrder | None = None
    """Keeps the run open once its tracks are over, until its shipper is done."""
    ship_told: str | None = None
    errand: str | None = None
    """The track that its shipper waits for."""
    queue: Queue | None = None
