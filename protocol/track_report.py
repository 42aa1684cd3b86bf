"""A track as the board and the report show it, derived from its facts."""

import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct

from duscode.protocol.bus.children import Process, run_and_track
from duscode.protocol.checks import CheckOutcome, CheckResult
from duscode.protocol.findings import GuardFinding, Review
from duscode.protocol.inbox.cards import Card
from duscode.protocol.queue.view import wait_line
from duscode.protocol.runs import Run, Track
from duscode.protocol.schedule import Order
from duscode.protocol.scorecard import Scorecard
from duscode.protocol.waits import Wait
from duscode.protocol.wording import listed

Status = Literal[
    "waiting",
    "working",
    "quiet",
    "checking",
    "reviewing",
    "fixing",
    "ready",
    "merging",
    "merged",
    "needs_you",
    "dropped",
]


class TrackReport(Struct, kw_only=True):
    name: str
    title: str
    status: Status
    commit: str | None
    """Its merge commit, once it has landed."""
    verified: bool
    reason: str | None
    """Why it is not merged, or not verified."""
    checks: Sequence[CheckOutcome]
    review: Review | None
    scorecard: Scorecard
    action: str = ""
    started: float | None = None
    last_activity: float | None = None
    cost_usd: float = 0.0
    branch: str | None = None
    folder: str | None = None
    try_it: str = ""
    report: str = ""
    """The worker's own words, which prove nothing."""
    known_failures: Sequence[str] = ()
    flaky: Sequence[str] = ()
    """What failed and then passed on one tree, before or after it was merged."""
    waived: Sequence[str] = ()
    allowed: Sequence[GuardFinding] = ()
    joined: Sequence[str] = ()
    numbered: Sequence[str] = ()
    ignored: Sequence[str] = ()
    """Files that it made and git ignores, which are in no commit."""
    ignored_folder: str | None = None
    not_kept: Sequence[str] = ()
    """Those that were too large or too many to keep."""
    uncommitted: bool = False
    """Dus's own edits, which stay in the session's folder."""
    wait: Wait | None = None
    """What it is parked on."""


class Rows:
    """`held` gives the reason for each track that waits its turn in the queue."""

    def __init__(
        self,
        run: Run,
        tracks: Mapping[str, Track],
        cards: list[Card],
        processes: list[Process],
        held: Mapping[str, str],
    ) -> None:
        self._run = run
        self._held = held
        self._tracks = tracks
        self._cards = {card.id: card for card in cards}
        self._jobs = {run_and_track(process.name)[1]: process for process in processes}
        checks = [p for p in processes if p.kind == "check" and p.wait]
        self._checking = min((p.wait.why for p in checks if p.wait), key=_slot_last, default="")
        self._lined_up = {name for name, _ in run.lineup}

    def row(self, track: Track) -> TrackReport:
        landing, current, job = track.landing, track.current, self._jobs.get(track.name)
        evidence, kept = landing.evidence if landing else None, track.phase == "kept"
        own = current.verdict.result if current.verdict else None
        result = evidence.result if evidence else own
        copy = track.snapshot.copy if track.snapshot and not (landing or kept) else None
        scorecard = Scorecard.of(track, time.time())
        status = self._status(track, job)
        reason = self._reason(track)
        return TrackReport(
            name=track.name,
            title=track.plan.title or track.plan.builds,
            status=status,
            commit=landing.revision.commit if landing and not kept else None,
            verified=bool(landing) and not reason,
            reason=reason,
            checks=_with_blame(track, result.outcomes if result else ()),
            review=current.review,
            scorecard=scorecard,
            action=self._action(status, job),
            started=track.started,
            last_activity=job.last_activity if job else track.ended,
            cost_usd=scorecard.cost_usd,
            branch=copy.branch if copy else None,
            folder=copy.path if copy else None,
            try_it=track.plan.try_it,
            report=current.report,
            known_failures=evidence.known_failures if evidence else (),
            flaky=_flaky(result, own),
            waived=evidence.waived if evidence else (),
            allowed=current.allowed,
            joined=landing.joined if landing else (),
            numbered=landing.numbered if landing else (),
            ignored=track.snapshot.ignored if track.snapshot else (),
            ignored_folder=track.snapshot.ignored_folder if track.snapshot else None,
            not_kept=track.snapshot.not_kept if track.snapshot else (),
            uncommitted=kept,
            wait=track.parking.wait if track.parking else None,
        )

    @cached_property
    def _first_in_line(self) -> str:
        return Order(self._tracks).schedule(self._held, 0).first

    def _status(self, track: Track, job: Process | None) -> Status:
        if track.phase == "parked" or track.asking in self._cards:
            return "needs_you"
        if track.phase == "kept":
            return "ready"
        if self._run.stopped and track.phase in ("working", "checking", "reviewing"):
            return "waiting"
        if track.phase == "working":
            quiet = job and job.state == "quiet"
            return "quiet" if quiet else "fixing" if track.round else "working"
        return "merging" if track.phase == "ready" and track.name in self._lined_up else track.phase

    def _action(self, status: Status, job: Process | None) -> str:
        if job:
            return job.wait.why if job.wait else job.action
        return self._checking if status in ("checking", "merging") else ""

    def _reason(self, track: Track) -> str | None:
        if track.landing:
            return why_not_verified(track)
        if track.hold:
            return track.hold.reason
        if card := self._cards.get(track.asking or ""):
            return card.question
        if track.awaits_reports:
            return "waits for its workers' reports"
        if track.parking:
            return wait_line(track.parking.wait)
        if track.name in self._held:
            return self._held[track.name]
        if self._run.stopped and not track.is_over:
            return f"the run stopped, because {self._run.stopped}"
        if track.phase == "waiting":
            left = [name for name in track.plan.waits_for if self._tracks[name].phase != "merged"]
            turn = "its turn, one at a time" if track.plan.one_at_a_time else "a free worker"
            return f"waits for {listed(left) or turn}"
        if track.phase == "ready" and track.name not in self._lined_up:
            return f"lands after {self._first_in_line}"
        return track.dropped or track.unchecked or None


def _with_blame(track: Track, outcomes: Sequence[CheckOutcome]) -> list[CheckOutcome]:
    """A track that passed alone may be parked for what failed once it was merged."""
    blamed = track.hold.failures if track.hold else ()
    return list({outcome.name: outcome for outcome in (*outcomes, *blamed)}.values())


def _flaky(*results: CheckResult | None) -> list[str]:
    outcomes = (outcome for result in results if result for outcome in result.outcomes)
    return sorted({test for outcome in outcomes for test in outcome.flaky})


def why_not_verified(track: Track) -> str | None:
    assert track.landing
    evidence = track.landing.evidence
    if evidence.kind == "no_checks":
        return "the project has no checks"
    if evidence.kind == "waived":
        return f"you waived {listed(evidence.waived)}, on card {listed(evidence.cards)}"
    weakened = [f.path for f in track.current.allowed if f.rule == "weakened_check"]
    return f"you allowed a weakened check in {listed(sorted(set(weakened)))}" if weakened else None


def _slot_last(why: str) -> bool:
    return not why.startswith("running")
