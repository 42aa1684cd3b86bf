"""What one project's journal says of a span of time."""

from typing import NamedTuple

from duscode.protocol.bus.events import Event
from duscode.protocol.bus.history import History
from duscode.protocol.inbox.cards import Card
from duscode.protocol.inbox.feedback import FEEDBACK, Blocked
from duscode.protocol.inbox.self_review import CLOSED_CARDS, ClosedCard
from duscode.protocol.report import open_cards
from duscode.protocol.runs import Track, run_key, track_key

_TOPICS = ("actor.quiet", "actor.stalled", "track.fallback", "track.slept")


class Week(NamedTuple):
    until: float
    closed: list[ClosedCard]
    still_open: list[Card]
    events: list[Event]
    """Only those that a finding can rest on."""
    went_well: set[tuple[str, str | None]]
    """Runs and tracks: one that landed, and Dus's own once it has edited, planned or answered."""
    blocked_steps: int


def read_week(history: History, since: float, until: float) -> Week:
    with history.snapshot():
        closed = [card for card in history.scan(CLOSED_CARDS, ClosedCard) if card.closed >= since]
        events = _events(history, since)
        named = {(card.run, card.track) for card in closed}
        named |= {(event.run, event.track) for event in events if event.run}
        return Week(
            until,
            closed,
            [entry.card for entry in open_cards(history)],
            events,
            {(run, track) for run, track in named if track and _went_well(history, run, track)},
            sum(step.time >= since for step in history.scan(FEEDBACK, Blocked)),
        )


def _events(history: History, since: float) -> list[Event]:
    found: list[Event] = []
    seen = history.last_seq_before(since)
    while page := history.events(seen):
        found += [event for event in page if event.topic.startswith(_TOPICS)]
        seen = page[-1].seq
    return found


def _went_well(history: History, run: str, name: str) -> bool:
    """A track that is gone from its run has made way for its plan, or its answer."""
    if track := history.load(track_key(run, name), Track):
        return track.changed_something
    return history.raw(run_key(run)) is not None
