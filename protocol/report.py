"""The board and the report: one view, derived from the journal's facts and never stored."""

import time
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from duscode.protocol.bus.addresses import ERRANDS, LOCAL_CI, finishing_scope, finishing_train_of
from duscode.protocol.bus.children import Process, run_and_track
from duscode.protocol.bus.frames import Receipt
from duscode.protocol.bus.history import History
from duscode.protocol.bus.startup import STARTUP_KEY, Startup
from duscode.protocol.checks import CheckOutcome, CheckResult
from duscode.protocol.findings import GuardFinding, Review
from duscode.protocol.fleet import FLEET_KEY, FleetRoom
from duscode.protocol.inbox.cards import OPEN_CARDS, Card, OpenCard
from duscode.protocol.plan import Plan
from duscode.protocol.queue.order import holds
from duscode.protocol.queue.view import QueueView, is_paused_and_idle, queue_of, wait_line
from duscode.protocol.runs import Finishing, Run, Track, parked_key, run_key, terms_key, track_key
from duscode.protocol.scorecard import Scorecard
from duscode.protocol.shipping import report as ship_report
from duscode.protocol.shipping.shipment import Shipment, shipment_key
from duscode.protocol.terms import Terms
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
State = Literal["none", "running", "needs_you", "paused", "stopped", "ended"]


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
    uncommitted: bool = False
    """Dus's own edits, which stay in the session's folder."""
    wait: Wait | None = None
    """What it is parked on."""


class Report(Struct, kw_only=True):
    run: str | None = None
    title: str = ""
    state: State = "none"
    branch: str | None = None
    base: str | None = None
    head: str | None = None
    folder: str | None = None
    cost_usd: float = 0.0
    tracks: list[TrackReport] = []
    cards: list[Card] = []
    notes: list[str] = []
    slowed: str = ""
    """Why fewer workers run than the settings allow. It is among the notes too."""
    known_failures: Sequence[str] = ()
    docs: Sequence[str] = ()
    """The docs that were updated with the code."""
    reply: str = ""
    plan: Plan | None = None
    session: str | None = None
    finish: Finishing | None = None
    queue: QueueView | None = None
    shipping: ship_report.ShippingReport | None = None
    pull_request: ship_report.PullRequestReport | None = None

    @property
    def exit_code(self) -> int:
        if any(card.run or self.state != "ended" for card in self.cards):
            return 3
        done = self.state == "ended" and all(
            t.status == "merged" or t.uncommitted for t in self.tracks
        )
        return 0 if done and (not self.shipping or self.shipping.reached) else 1


def open_cards(history: History, run: str | None = None) -> list[OpenCard]:
    """Oldest first. A card about Duscode itself concerns every run, and one of Local CI none."""
    entries = sorted(history.scan(OPEN_CARDS, OpenCard), key=lambda entry: entry.card.opened)
    of_run = (e for e in entries if e.card.run in (run, None) and LOCAL_CI not in e.askers)
    return entries if run is None else list(of_run)


def only_cards_remain(history: History, run: str) -> bool:
    """Whether every unhandled message of this run belongs to an actor that waits on a card."""
    if not (entries := open_cards(history, run)):
        return False
    if history.raw_under(parked_key(run)):
        return False
    blocked = {name for entry in entries for name in entry.blocked}
    busy = [
        name
        for name in history.oldest_mail().keys() - blocked - ERRANDS
        if run_and_track(name)[0] in (run, None)
    ]
    if busy and _is_stopped(history, run):
        # Its own mail waits for `dus continue`, but it can be finished meanwhile.
        finishing = (finishing_train_of(run), f"check/{finishing_scope(run)}/")
        return not any(name.startswith(finishing) or "/" not in name for name in busy)
    return not busy


def _is_stopped(history: History, run: str) -> bool:
    facts = history.load(run_key(run), Run)
    return bool(facts and facts.stopped)


def read_report(history: History, run_id: str | None, live: Receipt | None = None) -> Report:
    """`live` is what the supervisor says now, if one runs."""
    with history.snapshot():
        run = history.load(run_key(run_id or ""), Run)
        terms = history.load(terms_key(run_id or ""), Terms)
        cards = [entry.card for entry in open_cards(history, run_id)]
        if not (run and terms):
            return Report(cards=cards)
        tracks = sorted(history.scan(track_key(run.id), Track), key=lambda track: track.place)
        settled, idle = only_cards_remain(history, run.id), is_paused_and_idle(history, run.id)
        startup = history.load(STARTUP_KEY, Startup)
        shipment = history.load(shipment_key(run.id), Shipment)
        fleet = history.load(FLEET_KEY, FleetRoom) if terms.settings.fleet.scheduler else None
    away = fleet.note if fleet else ""
    lent = bool(live and run.id in live.lent)
    state: State = "needs_you" if settled else "running" if lent and not idle else "paused"
    processes = [p for p in live.processes if p.scope == run.id] if live else []
    named = {track.name: track for track in tracks}
    rows = _Rows(run, named, cards, processes, holds(run.queue, named, terms.settings))
    # The docs' own track may yet make way, so it is a row only once it has landed, or asks.
    unsure = [t for t in tracks if t.documents and not (t.landing or t.asking)]
    reports = [rows.row(track) for track in tracks if track not in unsure]
    return Report(
        run=run.id,
        title=run.title,
        state="ended" if run.ended else "stopped" if run.stopped else state,
        branch=run.branch,
        base=run.base.commit,
        head=run.head.commit,
        folder=run.folder,
        cost_usd=round(run.lead_cost + sum(sum(t.costs.values()) for t in tracks), 6),
        tracks=reports,
        cards=cards,
        notes=_notes(run, startup, away) + ["Dus is bringing the docs in line."] * bool(unsure),
        docs=docs_edited(tracks),
        slowed=run.slowed or ("" if run.ended else away),
        known_failures=run.base_failures,
        reply=run.reply,
        plan=run.plan,
        session=run.session,
        finish=run.finishing,
        shipping=ship_report.shipping_report(shipment),
        pull_request=ship_report.pull_request_report(shipment),
        queue=queue_of(run, terms, named, at_work=lent or settled),
    )


def docs_edited(tracks: Sequence[Track]) -> list[str]:
    done = (track.snapshot for track in tracks if track.phase in ("merged", "kept"))
    return sorted({path for each in done if each and each.docs for path in each.docs.edited})


def _notes(run: Run, startup: Startup | None, fleet: str) -> list[str]:
    stopped = f"Stopped, because {run.stopped}." if run.stopped else ""
    during = startup and not run.ended and not run.stopped and run.id in startup.unfinished
    restart = startup.sentence() if startup and during else ""
    paused = run.queue.paused if run.queue and not (run.ended or run.stopped) else ""
    return [note for note in (*run.notes, run.slowed, fleet, stopped, paused, restart) if note]


class _Rows:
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
        in_line = (t.name for t in tracks.values() if _keeps_its_place(t) and t.name not in held)
        self._first_left = next(in_line, "")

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
            uncommitted=kept,
            wait=track.parking.wait if track.parking else None,
        )

    def _status(self, track: Track, job: Process | None) -> Status:
        if track.phase == "parked" or track.asking in self._cards:
            return "needs_you"
        if track.phase == "kept":
            return "ready"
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
            return f"lands after {self._first_left}"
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


def _keeps_its_place(track: Track) -> bool:
    steps_aside = track.phase == "parked" or track.asking or track.parking or track.ad_hoc
    return not (track.is_over or steps_aside)


def _slot_last(why: str) -> bool:
    return not why.startswith("running")
