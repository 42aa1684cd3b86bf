"""The board and the report: one view, derived from the journal's facts and never stored."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from duscode.protocol.bus.addresses import ERRANDS, LOCAL_CI, finishing_scope, finishing_train_of
from duscode.protocol.bus.children import run_and_track
from duscode.protocol.bus.frames import Receipt
from duscode.protocol.bus.history import History
from duscode.protocol.bus.startup import STARTUP_KEY, Startup
from duscode.protocol.fleet import FLEET_KEY, FleetRoom
from duscode.protocol.inbox.cards import OPEN_CARDS, Card, OpenCard
from duscode.protocol.plan import Plan
from duscode.protocol.queue.view import QueueView, is_paused_and_idle, queue_of, why_held
from duscode.protocol.runs import (
    Delivery,
    Finishing,
    Run,
    Track,
    in_order,
    parked_key,
    run_key,
    terms_key,
    track_key,
)
from duscode.protocol.shipping import report as ship_report
from duscode.protocol.shipping.shipment import Shipment, shipment_key
from duscode.protocol.terms import Terms
from duscode.protocol.track_report import Rows, TrackReport

State = Literal["none", "running", "needs_you", "paused", "stopped", "ended"]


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
    delivery: Delivery | None = None
    """Set once all that it has changed is in the default branch."""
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
    of_run = (e for e in entries if e.runs & {run, None} and LOCAL_CI not in e.askers)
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
        named = in_order(history.scan(track_key(run.id), Track))
        settled, idle = only_cards_remain(history, run.id), is_paused_and_idle(history, run.id)
        startup = history.load(STARTUP_KEY, Startup)
        shipment = history.load(shipment_key(run.id), Shipment)
        fleet = history.load(FLEET_KEY, FleetRoom) if terms.settings.fleet.scheduler else None
    away = fleet.note if fleet else ""
    lent = bool(live and run.id in live.lent)
    state: State = "needs_you" if settled else "running" if lent and not idle else "paused"
    processes = [p for p in live.processes if p.scope == run.id] if live else []
    tracks = list(named.values())
    rows = Rows(run, named, cards, processes, why_held(run, terms, named))
    # The docs' own track may yet make way, so it is a row only once it has landed, or asks.
    unsure = {t.name for t in tracks if t.documents and not (t.landing or t.asking)}
    reports = [rows.row(track) for track in tracks if track.name not in unsure]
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
        notes=_notes(run, startup, away)
        + (["Dus is bringing the docs in line."] if unsure else []),
        docs=docs_edited(tracks),
        slowed=run.slowed or ("" if run.ended else away),
        known_failures=run.base_failures,
        reply=run.reply,
        plan=run.plan,
        session=run.session,
        finish=run.finishing,
        delivery=_delivery(run, tracks),
        shipping=ship_report.shipping_report(shipment),
        pull_request=ship_report.pull_request_report(shipment),
        queue=queue_of(run, terms, named, at_work=lent or settled),
    )


def _delivery(run: Run, tracks: Sequence[Track]) -> Delivery | None:
    each, finish = [track.delivery for track in tracks if track.changed_something], run.finishing
    if any(each):
        return each[-1] if all(each) else None
    return Delivery(finish.target, finish.commit) if finish and finish.commit else None


def docs_edited(tracks: Sequence[Track]) -> list[str]:
    done = (track.snapshot for track in tracks if track.changed_something)
    return sorted({path for each in done if each and each.docs for path in each.docs.edited})


def _notes(run: Run, startup: Startup | None, fleet: str) -> list[str]:
    stopped = f"Stopped, because {run.stopped}." if run.stopped else ""
    during = startup and not run.ended and not run.stopped and run.id in startup.unfinished
    restart = startup.sentence() if startup and during else ""
    paused = run.queue.paused if run.queue and not (run.ended or run.stopped) else ""
    blocked = run.base_hint and f"The checks fail on the base. {run.base_hint}"
    notes = (*run.notes, blocked, run.slowed, fleet, stopped, paused, restart)
    return [note for note in notes if note]
