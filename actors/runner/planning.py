"""How a plan's tracks come onto the board, and how Dus's own track makes way for them."""

from msgspec.structs import replace

from duscode.actors.runner.board import Board
from duscode.actors.runner.queue import queue_life
from duscode.actors.runner.sessions import plan_card, session_runs
from duscode.actors.runner.tracks.track_life import TrackLife
from duscode.protocol import messages as m
from duscode.protocol.plan import Plan
from duscode.protocol.plan_checks import MAX_TRACKS, landing_order
from duscode.protocol.queue.requests import Request
from duscode.protocol.runs import Track
from duscode.protocol.wording import counted, listed, not_kept, one_line


def add_tracks(board: Board, plan: Plan, request: Request | None = None) -> list[str]:
    """Returns their names, which differ from the plan's where other tracks have those."""
    order = landing_order(plan)
    wanted = [planned.name for planned in order]
    names = dict(zip(wanted, board.free_names(*wanted), strict=True))
    for place, planned in enumerate(order, MAX_TRACKS if request else 0):
        waits_for = tuple(names[name] for name in dict.fromkeys(planned.waits_for))
        renamed = replace(planned, name=names[planned.name], waits_for=waits_for)
        track = Track(renamed, place, "command" if planned.command else "agent")
        track.request = request.number if request else None
        board.add(track)
    (request or board.run).shared_files = plan.shared_files
    if not request:
        plan_card.offer_approval(board)
    return list(names.values())


def start_plan(life: TrackLife, plan: Plan) -> None:
    """In the place of the track of Dus's that made it, which has left the board."""
    board, request = life.board, life.board.request_of(life.track)
    names = add_tracks(board, plan, request)
    purpose = f" for request {request.number}" if request else ""
    text = f"Dus planned {counted(len(names), 'track')}{purpose}: {listed(names, 12)}"
    board.emit("run.planned", text)
    _hand_over(life)


def needs_no_track(life: TrackLife, worked: m.Worked) -> bool:
    """Dus planned, or only answered. If so, its own track makes way."""
    board, track, snapshot = life.board, life.track, worked.snapshot
    if life.in_place:
        return session_runs.lead_worked(life, worked)
    may_work = board.terms.mode != "plan"
    only_answered = snapshot.is_empty and not ((track.round and may_work) or worked.shortfall)
    if track.engine != "lead" or not (worked.plan or only_answered):
        return False
    life.leave(snapshot)
    if snapshot.ignored:
        files = f"{snapshot.ignored_folder}: {listed(snapshot.ignored)}"
        board.run.notes.append(f"Dus made files that git ignores. They are kept in {files}.")
    if snapshot.not_kept:
        board.run.notes.append(f"Dus made files that are {not_kept(snapshot.not_kept)}.")
    request = board.request_of(track)
    if worked.plan and (may_work or request):
        start_plan(life, worked.plan)
        return True
    if worked.plan:
        board.run.plan = worked.plan
    elif request:
        request.reply = worked.report
        board.emit("queue.answered", f"{track.name} needed no change: {one_line(worked.report)}")
    else:
        board.run.reply = worked.report
    _hand_over(life)
    return True


def _hand_over(life: TrackLife) -> None:
    board, track = life.board, life.track
    board.hand_over(track, [heir.name for heir in queue_life.unfinished(board, track.request)])
    queue_life.put_in_order(board)
