"""A run's life: it starts, may stop, carry on and get new terms, and ends."""

from duscode.actors.runner import base_check, planning
from duscode.actors.runner.board import Board
from duscode.actors.runner.children import guard_spec, job_name, train_spec
from duscode.actors.runner.pacing import RoomFor, advance
from duscode.actors.runner.queue import predicting, queue_life
from duscode.actors.runner.sessions import plan_card, session_runs
from duscode.actors.runner.tracks import parking
from duscode.actors.runner.tracks.track_life import TrackLife
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import INBOX, RUNNER, guard_of, train_of
from duscode.protocol.bus.children import Remove, Revoke, Spawn
from duscode.protocol.inbox.cards import OPEN_CARDS, OpenCard
from duscode.protocol.inbox.reminders import RunOver
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.runs import LEAD_TRACK, UNFINISHED, HoldKind, Track
from duscode.protocol.schedule import UNDER_WAY
from duscode.protocol.shipping.report import pull_request_report
from duscode.protocol.shipping.shipment import Shipment, shipment_key
from duscode.protocol.terms import Terms
from duscode.protocol.wording import counted, listed


def start(board: Board, plan: Plan | None, room_for: RoomFor) -> None:
    run, turn = board.run, board.turn
    turn.save(UNFINISHED + run.id, run.id)
    board.emit("run.started", f"Run {run.id} started: {run.title}")
    for note in run.notes:
        board.emit("run.note", note)
    if plan:
        planning.add_tracks(board, plan)
    elif not run.queue:
        board.add(Track(TrackPlan(LEAD_TRACK, run.request or "", ("**",), run.title), 0, "lead"))
    _set_deadline(board, run.deadline)
    advance(board, room_for)
    turn.order(Spawn(train_spec(train_of(run.id), run.id)))
    if run.branch:
        turn.tell(train_of(run.id), m.OpenSession(run.id, run.branch, run.base))
        base_check.request(board)
    if run.branch or run.session:
        turn.order(Spawn(guard_spec(run.id)))


def stop(board: Board, reason: str) -> None:
    run = board.run
    if run.stopped or run.ended:
        return
    run.stopped = reason
    parking.keep_awake(board, board.tracks.values())
    board.turn.order(Revoke(run.id))
    board.emit("run.stopped", f"Stopped, because {reason}. `dus continue` carries on.")
    board.save_run()


def deadline_reached(board: Board) -> None:
    if not board.run.stopped:
        _tell_the_absent(board, "It stopped at its deadline. Its work is kept.")
    stop(board, "its deadline passed")


def resume(board: Board, order: m.Resume) -> None:
    run, before = board.run, board.terms.recipe
    amend(board, order.terms)
    was_stopped, run.stopped = run.stopped, None
    if order.deadline or was_stopped:
        _set_deadline(board, order.deadline)
    if was_stopped:
        board.emit("run.continued", f"Run {run.id} carries on")
        _wake_tracks(board)
    # Not in `amend`, which also comes just before an answer to that card.
    changed = (before.checks, before.setup) != (order.terms.recipe.checks, order.terms.recipe.setup)
    if changed or any(_waits_on_former_checks(board, track) for track in board.tracks.values()):
        _look_again(board, "base")
    queue_life.resume(board, order.behind)
    run.detached |= order.detached
    run.headless, run.terminal = order.headless, order.terminal


def amend(board: Board, terms: Terms) -> None:
    """A job that waits on a card starts again, since the new terms may not need the card."""
    before, suite = board.terms, board.suite()
    if terms == before:
        return
    if terms.recipe.checks != before.recipe.checks:
        checks = [f"`{command}`" for command in terms.recipe.checks.values()]
        board.note(f"Your settings changed the checks, to {listed(checks) or 'none'}.")
    board.set_terms(terms)
    base_check.request(board, suite)
    if board.run.session and terms.mode != before.mode:
        session_runs.mode_changed(board, before.mode)
    for track in [track for track in board.tracks.values() if track.asking]:
        TrackLife(board, track).begin_again()
    if before.confinement == "unavailable" and terms.confinement == "sandbox":
        board.note("The sandbox works now, so later commands and checks run in it.")
        _look_again(board, "sandbox")
    if terms.settings.tests_only != before.settings.tests_only:
        _look_again(board, "base")


def _waits_on_former_checks(board: Board, track: Track) -> bool:
    """Its verdict is of the quick checks. What the train refused it for may be a full one."""
    if not (track.hold and track.hold.kind == "base"):
        return False
    now, verdict = board.suite(quick=True), track.current.verdict
    then = verdict.result.suite if verdict else now
    commands = {now.setup, *now.checks.values(), *board.suite().checks.values()}
    is_gone = any(each.command not in commands for each in track.hold.failures)
    return is_gone or (then.checks, then.setup) != (now.checks, now.setup)


def _look_again(board: Board, kind: HoldKind) -> None:
    """The tracks that are parked on such a card may no longer need it."""
    for track in list(board.tracks.values()):
        if track.hold and track.hold.kind == kind and track.hold.card:
            life = TrackLife(board, track)
            life.withdraw_hold()
            life.carry_on()


def repeat_steps(board: Board, name: str) -> None:
    """An answer is lost, so that track, or with no name each one, takes its step again."""
    run = board.run
    run.closing, run.taking_branch, run.next_look = False, False, None
    for track in [t for t in board.tracks.values() if name in ("", t.name) and not t.is_over]:
        life, hold = TrackLife(board, track), track.hold
        if track.parking:
            parking.begin(life, track.parking)
        elif track.phase == "checking":
            life.examine(afresh=True)
        elif track.phase in UNDER_WAY:
            life.begin_again()
        elif hold and hold.card and not board.turn.load(OPEN_CARDS + hold.card, OpenCard):
            life.withdraw_hold()
            if hold.kind == "plan":
                plan_card.ask(life)
            else:
                life.carry_on()


def end(board: Board) -> None:
    run, turn, tracks = board.run, board.turn, board.tracks.values()
    run.ended, run.stopped = turn.now, None
    turn.save(UNFINISHED + run.id, None)
    turn.tell(INBOX, m.WithdrawAll(run.id, RUNNER))
    predicting.settle(board)
    turn.order(Remove(train_of(run.id)))
    turn.order(Remove(guard_of(run.id)))
    turn.order(Revoke(run.id))
    merged = sum(track.phase == "merged" for track in tracks)
    could_land = any(track.phase != "kept" for track in tracks)
    landed = f": {merged} of {counted(len(tracks), 'track')} landed" if could_land else ""
    board.emit("run.ended", f"Run {run.id} ended{landed}")
    pull = pull_request_report(turn.load(shipment_key(run.id), Shipment))
    shipped = f" Pull request {pull.number} is {pull.state.replace('_', ', ')}." if pull else ""
    _tell_the_absent(board, f"It ended{landed}.{shipped}")


def _wake_tracks(board: Board) -> None:
    parking.keep_awake(board, board.tracks.values())
    for track in list(board.tracks.values()):
        if track.hold and not track.hold.card:
            TrackLife(board, track).carry_on()
        elif track.phase == "checking":
            TrackLife(board, track).examine(afresh=True)
        elif track.asking and not _still_asks(board, track):
            # Its job may still hold the answer `stop`, and would stop the run again.
            TrackLife(board, track).begin_again()


def _still_asks(board: Board, track: Track) -> bool:
    """A card that runs share may be open again for another run alone."""
    entry = board.turn.load(f"{OPEN_CARDS}{track.asking}", OpenCard)
    return bool(entry and job_name(board.run.id, track) in entry.askers)


def _set_deadline(board: Board, deadline: float | None) -> None:
    board.run.deadline = deadline
    if deadline:
        board.turn.tell_at(deadline, RUNNER, m.DeadlineReached(board.run.id, deadline))


def _tell_the_absent(board: Board, text: str) -> None:
    run = board.run
    if run.detached or run.headless or run.terminal:
        board.turn.tell(INBOX, RunOver(run.id, text, None if run.detached else run.terminal))
