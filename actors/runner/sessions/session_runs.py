"""What is different about a run that belongs to a session."""

from duscode.actors.runner import questions
from duscode.actors.runner.board import Board
from duscode.actors.runner.sessions import plan_card
from duscode.actors.runner.sessions.own_work import is_in_place, tell_dus_later, tell_owner
from duscode.actors.runner.tracks import ad_hoc
from duscode.actors.runner.tracks.track_life import TrackLife
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import train_of
from duscode.protocol.runs import FIX_ROUNDS, LEAD_TRACK
from duscode.protocol.schedule import Schedule
from duscode.protocol.sessions import BranchTaken, Session, TakeBranch, session_key
from duscode.protocol.settings import Mode


def start_lead(board: Board) -> None:
    """Dus needs no worker's slot, since the owner is waiting for it."""
    lead = board.tracks.get(LEAD_TRACK) if board.run.session else None
    if lead and lead.phase == "waiting" and not (lead.awaits_reports or lead.parking):
        TrackLife(board, lead).start()


def held_back(board: Board, plan: Schedule) -> Schedule:
    """Workers need a branch to land on, and a mode other than Plan."""
    run, may_work = board.run, board.terms.mode != "plan"
    if may_work and plan.startable and not (run.branch or run.taking_branch):
        run.taking_branch = True
        board.turn.tell(train_of(run.id), TakeBranch(run.id, run.commit_first))
        board.save_run()
    if not (may_work and run.branch):
        plan.startable, plan.lineup = [], []
    return plan


def branch_taken(board: Board, taken: BranchTaken) -> None:
    run = board.run
    run.taking_branch = False
    if not taken.head:
        question = questions.setup_failed(taken.problem, "", run.epoch)
        for track in [t for t in board.order.schedule().startable if not is_in_place(board, t)]:
            TrackLife(board, track).park("setup", question)
        return
    run.branch, run.base, run.head = taken.branch, taken.head, taken.head
    tell_owner(
        board, "branch", f"Workers start from {run.base.commit[:8]} and land on {run.branch}."
    )
    if session := board.turn.load(session_key(run.session or ""), Session):
        session.branch = run.branch
        board.turn.save(session_key(session.id), session)


def lead_worked(life: TrackLife, worked: m.Worked) -> bool:
    """False if Dus has made edits, which go on to be checked."""
    board, track = life.board, life.track
    if track.notes:
        unseen = (
            ["The owner has not seen your plan yet, and has this to add."] if worked.plan else []
        )
        track.notes = [*unseen, *track.notes]
        ad_hoc.another_turn(life)
    elif worked.plan:
        track.snapshot, life.run.plan = worked.snapshot, worked.plan
        plan_card.ask(life)
    elif worked.shortfall or worked.snapshot.is_empty:
        if worked.shortfall:
            left = "" if worked.snapshot.is_empty else " Its edits stay, not checked."
            tell_owner(board, "gave_up", f"Dus stopped: {worked.shortfall}{left}")
        life.run.reply = worked.report * worked.snapshot.is_empty
        life.leave()
        board.hand_over(track, [])
    else:
        return False
    return True


def steer(life: TrackLife, words: str) -> None:
    """Dus reads them at its next step. If its edits were being checked, it goes back to work."""
    track = life.track
    if track.hold and track.hold.kind == "plan":
        life.withdraw_hold()
        plan_card.revise(life, words)
        return
    track.notes.append(f"The owner says:\n{words}")
    if track.hold and track.hold.resume == "waiting":  # Its turn could not start. Try again.
        life.withdraw_hold()
        life.begin("waiting")
    elif track.awaits_reports or track.parking or track.phase not in ("waiting", "working"):
        life.withdraw_hold()
        track.setback, track.last_round = None, track.round + FIX_ROUNDS
        ad_hoc.another_turn(life)


def interrupt(life: TrackLife, *, quietly: bool) -> None:
    said = "".join(f"\n{note}" for note in life.track.notes)
    life.withdraw_hold()
    life.run.plan = None
    life.leave()
    life.board.hand_over(life.track, [])
    if quietly:
        return
    text = "Interrupted. Any edits stay, not checked. `/diff dus` shows them, before you `/undo`."
    tell_owner(life.board, "interrupted", text)
    tell_dus_later(
        life.board,
        "The owner interrupted your last turn. Do not go on with it unless they ask."
        + (f" This had reached you during it:{said}" if said else ""),
    )


def mode_changed(board: Board, before: Mode) -> None:
    """The built-in agent reads the mode at each step. What cannot is started again."""
    mode = board.terms.mode
    for track in list(board.tracks.values()):
        at_work = track.phase == "working" and track.engine != "command"
        if track.hold and track.hold.kind == "plan":
            TrackLife(board, track).withdraw_hold()
            plan_card.ask(TrackLife(board, track))
        elif at_work and ("plan" in (mode, before) or board.terms.agent):
            TrackLife(board, track).begin("waiting")
    if mode == "plan" and any(
        not (t.is_over or is_in_place(board, t)) for t in board.tracks.values()
    ):
        tell_owner(board, "paused", "Plan mode pauses the workers. Ask or Auto lets them go on.")
