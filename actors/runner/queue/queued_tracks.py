"""What is different about a queued request's track: it may be mispredicted.

A wrong prediction costs only time. Files that a request turns out to change hold back the requests
that have not started. If it meets another request in the train, the round that follows is free,
and if that round gets nowhere, the request is done again on top of the other.
"""

from duscode.actors.runner.queue import queue_life
from duscode.actors.runner.tracks.track_life import TrackLife
from duscode.protocol import messages as m
from duscode.protocol.queue.requests import ANY_FILE, Request
from duscode.protocol.runs import Snapshot
from duscode.protocol.scope import Scope
from duscode.protocol.wording import listed


def handle(life: TrackLife, message: m.OfTrack) -> bool:
    """False where the track's usual life is to take the message."""
    request, track = life.board.request_of(life.track), life.track
    if request and isinstance(message, m.SentBack):
        return _met_another(life, message)
    if request and isinstance(message, m.Worked) and track.engine == "lead":
        _widen(life, request, message.snapshot)
        if track.round in track.free_rounds and message.snapshot.unchanged:
            _do_again(life, request, message.snapshot)
            return True
    return False


def _widen(life: TrackLife, request: Request, snapshot: Snapshot) -> None:
    """What it changed is all that later requests must keep away from, with what was predicted."""
    predicted = request.touches or ANY_FILE
    scope = Scope(predicted)
    if beyond := [path for path in snapshot.changed if not scope.allows(path)]:
        request.touches = (*predicted, *beyond)
        text = f"{life.track.name} also changed {listed(beyond)}, which was not predicted"
        life.board.emit("queue.mispredicted", text, life.track)
        life.board.save_run()


def _met_another(life: TrackLife, sent: m.SentBack) -> bool:
    track, setback, refusal = life.track, sent.setback, sent.refusal
    if refusal and (refusal.kind != "failed" or any(f.blocked_service for f in refusal.failures)):
        return False
    if not (setback and setback.rebase and setback.rebase.base != track.base):
        return False
    others = (t for t in life.board.tracks.values() if t.landing and t.request != track.request)
    if not any((other.ended or 0) >= (track.started or 0) for other in others):
        return False
    track.last_round += 1
    track.free_rounds += (track.round + 1,)
    text = f"{track.name} met another request's change, which costs it no round: {setback.summary}"
    life.board.emit("queue.mispredicted", text, track)
    life.next_round(setback)
    return True


def _do_again(life: TrackLife, request: Request, snapshot: Snapshot) -> None:
    board, track = life.board, life.track
    life.leave(snapshot, keep_branch=True)
    again = queue_life.own_track(board, request, f"{track.name}-again")
    board.hand_over(track, [again.name])
    queue_life.put_in_order(board)
    kept = f"Its first try is kept on {snapshot.copy.branch}"
    board.note(f"{track.name} starts again, on top of what landed meanwhile. {kept}.")
