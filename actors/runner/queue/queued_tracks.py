"""What is different about a queued request's track: it may become a plan, and may be mispredicted.

A wrong prediction costs only time. Files that a request turns out to change hold back the requests
that have not started. If it meets another request in the train, the round that follows is free,
and if that round gets nowhere, the request is done again on top of the other.
"""

from msgspec.structs import replace

from duscode.actors.runner.board import Board
from duscode.actors.runner.queue import queue_life
from duscode.actors.runner.tracks import ad_hoc
from duscode.actors.runner.tracks.track_life import TrackLife
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import train_of
from duscode.protocol.plan import Plan
from duscode.protocol.plan_checks import MAX_TRACKS, landing_order
from duscode.protocol.queue.requests import ANY_FILE, Request
from duscode.protocol.runs import Snapshot, Track
from duscode.protocol.scope import Scope
from duscode.protocol.wording import counted, listed, one_line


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


def take_over(board: Board, track: Track, request: Request, worked: m.Worked) -> None:
    """Dus planned the request, or only answered it, and its own track is gone."""
    if worked.plan:
        _add_plan(board, request, worked.plan)
    else:
        request.reply = worked.report
        board.emit("queue.answered", f"{track.name} needed no change: {one_line(worked.report)}")


def _add_plan(board: Board, request: Request, plan: Plan) -> None:
    names: dict[str, str] = {}
    for place, planned in enumerate(landing_order(plan), MAX_TRACKS):
        name = names[planned.name] = queue_life.free_name(board, planned.name)
        renamed = replace(
            planned, name=name, waits_for=tuple(map(names.__getitem__, planned.waits_for))
        )
        board.add(Track(renamed, place, "agent", request=request.number))
    request.shared_files, added = plan.shared_files, list(names.values())
    tracks = f"{counted(len(added), 'track')} for request {request.number}"
    board.emit("run.planned", f"Dus planned {tracks}: {listed(added, 12)}")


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
    board, track, run = life.board, life.track, life.run
    ad_hoc.dismiss_lead(life)
    again = queue_life.own_track(board, request, f"{track.name}-again")
    board.hand_over(track, [again.name])
    retire = m.Retire(run.id, track.name, None, snapshot.copy, snapshot.change.tree, True)
    board.turn.tell(train_of(run.id), retire)
    queue_life.put_in_order(board)
    kept = f"Its first try is kept on {snapshot.copy.branch}"
    run.notes.append(f"{track.name} starts again, on top of what landed meanwhile. {kept}.")
    board.emit("run.note", run.notes[-1])
