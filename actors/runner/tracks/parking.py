"""A parked wait's life. The track holds no worker meanwhile, and no model is called.

working -> parked -> a look, now and then -> ended, failed or cut short -> working, at the same call
"""

from collections.abc import Iterable

from msgspec.structs import replace

from duscode.actors.runner.board import Board
from duscode.actors.runner.children import poller_spec
from duscode.actors.runner.tracks.track_life import TrackLife
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.bus.children import Spawn
from duscode.protocol.messages import OfTrack, Worked
from duscode.protocol.queue import messages as q
from duscode.protocol.queue.view import wait_line
from duscode.protocol.runs import Track, parked_key
from duscode.protocol.waits import Parking, Waited
from duscode.protocol.wording import one_line

_AWAKE_MARGIN_SECONDS = 120
_OWNERS_WORDS = {"resumed": "you resumed it", "abandoned": "you stopped its wait"}


def handle(life: TrackLife, message: OfTrack) -> bool:
    """False for a message that is not about a wait."""
    track, parking = life.track, life.track.parking
    match message:
        case q.Parked():
            begin(life, message.parking)
            life.emit("track.parked", f"is parked, and {wait_line(message.parking.wait)}")
        case q.WaitDue() if parking and parking.every:
            spec = poller_spec(life.run.id, track)
            life.turn.order(Spawn(spec))
            life.turn.tell(spec.name, q.Look(life.run.id, track.name, track.ticket, parking))
        case q.WaitDue() if parking:
            _end(life, Waited(parking, "ended", "the time has come"))
        case q.Looked() if parking:
            _looked(life, replace(parking, output=message.output), message)
        case _:
            track.waited = None if isinstance(message, Worked) else track.waited
            return False
    return True


def begin(life: TrackLife, parking: Parking) -> None:
    life.begin("waiting")
    _look_at(life, parking, parking.wait.next_look or life.turn.now)


def cut_short(life: TrackLife, order: q.EndWait) -> None:
    if parking := life.track.parking:
        _end(life, Waited(parking, order.how))


def poller_failed(life: TrackLife, error: str) -> None:
    if parking := life.track.parking:
        _end(life, Waited(parking, "failed", f"looking keeps failing: {error}"))


def keep_awake(board: Board, tracks: Iterable[Track]) -> None:
    """The supervisor stays up for each next look, unless the run is stopped."""
    run = board.run
    for track in tracks:
        if track.parking:
            until = (track.parking.wait.next_look or 0) + _AWAKE_MARGIN_SECONDS
            board.turn.save(parked_key(run.id, track.name), None if run.stopped else until)


def _looked(life: TrackLife, parking: Parking, looked: q.Looked) -> None:
    """The deadline counts only after a look, since Dus may have been down when it passed."""
    now, deadline = life.turn.now, parking.wait.deadline
    if looked.state != "pending":
        _end(life, Waited(parking, looked.state, looked.summary))
    elif deadline and now >= deadline:
        _end(life, Waited(parking, "failed", f"its time limit passed, and {looked.summary}"))
    else:
        due = max(now + parking.every, looked.not_before)
        _look_at(life, parking, min(due, deadline or due))


def _look_at(life: TrackLife, parking: Parking, due: float) -> None:
    run, track = life.run.id, life.track
    track.parking = replace(parking, wait=replace(parking.wait, next_look=due))
    life.turn.tell_at(due, RUNNER, q.WaitDue(run, track.name, track.ticket))
    keep_awake(life.board, [track])


def _end(life: TrackLife, waited: Waited) -> None:
    life.begin("waiting")
    life.track.waited = waited
    failed = "; the wait failed" if waited.how == "failed" else ""
    why = _OWNERS_WORDS.get(waited.how) or one_line(waited.summary)
    life.emit("track.returned", f"is back from {waited.parking.wait.why}{failed}: {why}")
