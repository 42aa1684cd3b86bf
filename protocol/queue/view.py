"""A read-only view of the queue and of parked waits, derived from the journal and never stored.

To act on what it shows, send the runner a message from `messages`.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from duscode.protocol.bus.addresses import ERRANDS
from duscode.protocol.bus.children import run_and_track
from duscode.protocol.bus.history import History
from duscode.protocol.queue.order import holds, why_in_order
from duscode.protocol.queue.requests import Request, queue_key
from duscode.protocol.runs import (
    LEAD_TRACK,
    UNFINISHED,
    Run,
    Track,
    in_order,
    parked_key,
    run_key,
    terms_key,
    track_key,
)
from duscode.protocol.shipping.waits import read_wait
from duscode.protocol.terms import Terms
from duscode.protocol.waits import Wait
from duscode.protocol.wording import listed

Status = Literal["waiting", "running", "parked", "needs_you", "merged", "answered", "dropped"]

_IN_PLAN_MODE = "waits, because its session is in Plan mode; switch that to Ask or Auto"


class RequestView(Struct, kw_only=True):
    number: int
    request: str
    status: Status
    reason: str | None
    """Why it waits, needs the owner or was dropped."""
    run: str
    tracks: list[str]
    """Its rows on the board: one, or those of its plan."""
    touches: Sequence[str] | None
    """The predicted files. `**` stands for unknown, and None for not predicted."""
    started: bool = False
    wait: Wait | None = None
    reply: str | None = None

    @property
    def is_over(self) -> bool:
        return self.status in ("merged", "answered", "dropped")


class WaitView(Struct, kw_only=True):
    run: str
    track: str
    wait: Wait
    output: str
    """What the latest look showed."""
    ships: bool = False
    """It is the run's pull request that waits, and `track` is a name for that."""


class QueueView(Struct, kw_only=True):
    run: str | None = None
    paused: str | None = None
    """Why nothing further starts, and what to do."""
    in_order: str | None = None
    """Why requests do not run side by side."""
    requests: list[RequestView] = []
    waits: list[WaitView] = []


def read_queue(history: History, name: str = "", lent: Sequence[str] | None = None) -> QueueView:
    """The latest queue of this name, with the parked waits of every unfinished run.

    `lent` is `Receipt.lent`, or empty where no supervisor runs. With None, a queue that has lost
    its supervisor is not shown as paused.
    """
    with history.snapshot():
        run_id = history.load(queue_key(name), str) or ""
        run, terms = history.load(run_key(run_id), Run), history.load(terms_key(run_id), Terms)
        unfinished = history.scan(UNFINISHED, str)
        tracks = {r: in_order(history.scan(track_key(r), Track)) for r in {*unfinished, run_id}}
        shipping = [wait for each in unfinished if (wait := _of_shipping(history, each))]
    at_work = lent is None or run_id in lent
    view = (run and terms and queue_of(run, terms, tracks[run_id], at_work=at_work)) or QueueView()
    view.waits = [wait for each in unfinished for wait in _waits(each, tracks[each])] + shipping
    return view


def queue_of(
    run: Run, terms: Terms, tracks: Mapping[str, Track], *, at_work: bool
) -> QueueView | None:
    """None for a run with no queue."""
    if not run.queue:
        return None
    held = why_held(run, terms, tracks)
    return QueueView(
        run=run.id,
        paused=_why_paused(run, at_work=at_work),
        in_order=why_in_order(terms.settings) or None,
        requests=[_request(run.id, request, tracks, held) for request in run.queue.requests],
        waits=_waits(run.id, tracks),
    )


def why_held(run: Run, terms: Terms, tracks: Mapping[str, Track]) -> dict[str, str]:
    """The reason for each track that the queue, or its session's mode, keeps from going on."""
    if not _is_in_plan_mode(run, terms):
        return holds(run.queue, tracks, terms.settings)
    held = (name for name, t in tracks.items() if t.phase in ("waiting", "ready"))
    return {name: _IN_PLAN_MODE for name in held if name != LEAD_TRACK}


def _is_in_plan_mode(run: Run, terms: Terms | None) -> bool:
    return bool(run.session and terms and terms.mode == "plan" and not (run.ship or run.stopped))


def is_paused_and_idle(history: History, run_id: str) -> bool:
    """Nothing more will happen in this run until its queue is resumed, or its mode changed."""
    run = history.load(run_key(run_id), Run)
    terms = history.load(terms_key(run_id), Terms) if run and run.session else None
    is_paused = run and ((run.queue and run.queue.paused) or _is_in_plan_mode(run, terms))
    if not is_paused or history.raw_under(parked_key(run_id)):
        return False
    busy = history.oldest_mail().keys() - ERRANDS
    return not any(run_and_track(name)[0] in (run_id, None) for name in busy)


def wait_line(wait: Wait) -> str:
    """What is awaited, and the next look in local time."""
    if not wait.next_look:
        return f"waits for {wait.why}"
    soon = wait.next_look - time.time() < 12 * 3600
    when = time.strftime("%H:%M:%S" if soon else "%a %d %b %H:%M", time.localtime(wait.next_look))
    polled = wait.what not in ("time", "rate_limit")
    return f"waits for {wait.why}; {'next check at' if polled else 'until'} {when}"


def _why_paused(run: Run, *, at_work: bool) -> str | None:
    if run.ended:
        return None
    if run.stopped:
        return f"The queue is stopped, because {run.stopped}. `dus continue` carries on."
    if run.queue and run.queue.paused:
        return run.queue.paused
    lost = "The queue is paused, because its supervisor ended. `dus continue` carries on."
    return None if at_work else lost


def _waits(run: str, tracks: Mapping[str, Track]) -> list[WaitView]:
    return [
        WaitView(run=run, track=name, wait=track.parking.wait, output=track.parking.output)
        for name, track in tracks.items()
        if track.parking
    ]


def _of_shipping(history: History, run: str) -> WaitView | None:
    if not (found := read_wait(history, run)):
        return None
    shipment, wait = found
    name = f"pr-{shipment.number}"
    return WaitView(run=run, track=name, wait=wait, output=shipment.doing, ships=True)


def _request(
    run: str, request: Request, tracks: Mapping[str, Track], held: Mapping[str, str]
) -> RequestView:
    own = [track for track in tracks.values() if track.request == request.number]
    status, reason = _standing(own, tracks, held)
    return RequestView(
        number=request.number,
        request=request.text,
        status=status,
        reason=reason,
        run=run,
        tracks=[track.name for track in own],
        touches=request.touches,
        started=not any(t.engine == "lead" and t.started is None and not t.is_over for t in own),
        wait=next((track.parking.wait for track in own if track.parking), None),
        reply=request.reply,
    )


def _standing(
    own: Sequence[Track], tracks: Mapping[str, Track], held: Mapping[str, str]
) -> tuple[Status, str | None]:
    if not own:
        return "answered", None
    if not (left := [track for track in own if not track.is_over]):
        dropped = next((track.dropped for track in own if track.dropped), None)
        return "dropped" if dropped else "merged", dropped
    if asks := next((track for track in left if track.hold or track.asking), None):
        return "needs_you", asks.hold.reason if asks.hold else f"card {asks.asking} is open"
    if any(track.phase != "waiting" for track in left):
        return "running", None
    if parking := next((track.parking for track in left if track.parking), None):
        return "parked", wait_line(parking.wait)
    awaited = [name for name in left[0].plan.waits_for if tracks[name].phase != "merged"]
    builds_on = awaited and f"{listed(awaited)}: it builds on that"
    return "waiting", held.get(left[0].name) or f"waits for {builds_on or 'a free worker'}"
