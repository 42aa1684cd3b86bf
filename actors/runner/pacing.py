"""Keeps a run moving: starts what can start, lines up what can land, and closes at the end."""

from collections.abc import Callable
from typing import NamedTuple

from duscode.actors.runner import shipping
from duscode.actors.runner.board import Board
from duscode.actors.runner.queue import predicting
from duscode.actors.runner.sessions import session_runs
from duscode.actors.runner.tracks import docs_track
from duscode.actors.runner.tracks.track_life import TrackLife
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import CHECKER, RUNNER, train_of
from duscode.protocol.fleet import check_slots
from duscode.protocol.queue.order import holds
from duscode.protocol.runs import Track
from duscode.protocol.schedule import Schedule
from duscode.protocol.terms import Terms
from duscode.protocol.wording import one_line

LOOK_AGAIN_SECONDS = 5.0
LONGEST_BACKLOG = 32
"""Of tracks that wait for a check slot. Each holds a copy, and more would land no sooner."""
MOST_SLOTS_LENT = 16
"""By workers that wait on cards. Each keeps its process and its copy."""


class Room(NamedTuple):
    """How many workers may run, and why that is fewer than the settings allow."""

    workers: int
    reason: str = ""


RoomFor = Callable[[Terms], Room]


def advance(board: Board, room_for: RoomFor, *, tell_train: bool = False) -> None:
    """`tell_train` sends the lineup even if it is the same, since its checks or waivers are not."""
    run, plan = board.run, _schedule(board)
    while plan.orphaned or _start_workers(board, plan, room_for):
        for track, dropped in plan.orphaned:
            TrackLife(board, track).drop(f"it waits for {dropped}, which was dropped.")
        plan = _schedule(board)
    predicting.ask(board)
    ready = plan.lineup[: _longest_lineup(board)]
    if run.lineup != [(track.name, track.ticket) for track in ready] or (tell_train and ready):
        _line_up(board, ready)
    if not plan.unfinished and docs_track.add_if_due(board):
        advance(board, room_for)
    elif not plan.unfinished and not run.closing and not shipping.holds_open(board):
        run.closing, run.last_landing = True, 0
        board.turn.tell(CHECKER, m.DismissChecks(run.id, run.id))
        board.turn.tell(train_of(run.id), m.CloseSession(run.id))
        board.save_run()


def _schedule(board: Board) -> Schedule:
    session_runs.start_lead(board)
    settings = board.terms.settings
    # One more than may start tells whether any is kept waiting.
    most = max(settings.workers.max_concurrent + 1, _longest_lineup(board))
    plan = board.order.schedule(holds(board.run.queue, board.tracks, settings), most)
    return session_runs.held_back(board, plan) if board.run.session else plan


def _longest_lineup(board: Board) -> int:
    return 2 * check_slots(board.turn, board.terms)


def _start_workers(board: Board, plan: Schedule, room_for: RoomFor) -> bool:
    """True if a track was parked in place of starting, which changes the schedule."""
    most = board.terms.settings.workers.max_concurrent
    at_work = plan.working - len(plan.asking) - len(plan.answered)
    for track in plan.answered[: max(most - at_work, 0)]:
        track.awaits_slot = False
        board.save_track(track)
    # One slot for each card: a card that several share would stop the next worker too.
    lent = min(len({track.asking for track in plan.asking}), MOST_SLOTS_LENT)
    room = room_for(board.terms) if plan.startable and plan.working < most + lent else Room(most)
    lowered = min(room.workers + len(plan.asking), most)
    room = room._replace(workers=lowered if room.reason else most + lent)
    if plan.checking >= LONGEST_BACKLOG + check_slots(board.turn, board.terms):
        room = Room(0, f"No more workers start while {plan.checking} tracks await their checks.")
    starting = plan.startable[: max(room.workers - plan.working, 0)]
    _note_slowing(board, room.reason if len(starting) < len(plan.startable) else "")
    for track in starting:
        TrackLife(board, track).start()
    return any(track.phase in ("parked", "dropped") for track in starting)


def _note_slowing(board: Board, reason: str) -> None:
    run, turn = board.run, board.turn
    if reason and not run.slowed:
        board.emit("run.slowed", reason)
    if reason and not run.next_look:
        run.next_look = turn.now + LOOK_AGAIN_SECONDS
        turn.tell_at(run.next_look, RUNNER, m.LookAgain(run.id))
    if reason or run.slowed:
        run.slowed = reason
        board.save_run()


def _line_up(board: Board, ready: list[Track]) -> None:
    run = board.run
    if run.branch:
        run.lineup = [(track.name, track.ticket) for track in ready]
        entries, waivers = tuple(map(_entry, ready)), tuple(run.waivers)
        lineup = m.Lineup(run.id, run.id, run.branch, board.suite(), entries, waivers)
        board.turn.tell(train_of(run.id), lineup)
        board.save_run()


def _entry(track: Track) -> m.Entry:
    assert track.snapshot
    plan = track.plan
    subject = f"Merge {plan.name}: {one_line(plan.title or plan.builds, 60)}"
    message = f"{subject}\n\n{plan.builds.strip()[:2000]}\n"
    allowed = tuple(track.current.allowed)
    commit = track.snapshot.change.commit
    against = track.errand.brings if track.errand else None
    base = None if against else track.snapshot.base.commit
    return m.Entry(track.name, track.ticket, commit, message, allowed, track.ad_hoc, against, base)
