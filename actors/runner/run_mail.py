"""Takes each message about an unfinished run to the part of that run that acts on it."""

from duscode.actors.runner import base_check, planning, questions, run_life, shipping
from duscode.actors.runner.board import Board
from duscode.actors.runner.children import job_name, poller_spec
from duscode.actors.runner.pacing import RoomFor, advance
from duscode.actors.runner.queue import predicting, queue_life, queued_tracks
from duscode.actors.runner.sessions import plan_card, session_runs
from duscode.actors.runner.tracks import ad_hoc, answers, parking
from duscode.actors.runner.tracks.track_life import TrackLife
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import INBOX, RUNNER, predictor_of, train_of
from duscode.protocol.bus.children import ActorFailed, Revive, run_and_track
from duscode.protocol.inbox.cards import Answer, card_id
from duscode.protocol.queue import messages as q
from duscode.protocol.runs import Track
from duscode.protocol.sessions import BranchTaken


def handle(board: Board, message: object, room_for: RoomFor) -> None:
    match message:
        case m.Checked(track=""):
            base_check.record(board, message.verdict.result)
        case m.OfTrack():
            _to_track(board, message)
        case m.Spent():
            if track := board.tracks.get(message.track):
                track.costs[message.conversation] = message.usd
                board.save_track(track)
            return
        case m.Asking() if track := _track_of(board, message.job):
            TrackLife(board, track).asks(message.card)
        case m.Asking() if message.card:  # The job was over before its card opened.
            board.turn.tell(INBOX, m.Withdraw(message.card, message.job))
        case m.SpawnWorker():
            ad_hoc.spawn(board, message)
        case m.MessageWorker():
            ad_hoc.message(board, message)
        case q.Enqueue():
            _enqueue(board, message, room_for)
        case q.Predicted():
            predicting.settle(board, message)
        case _ if isinstance(message, queue_life.FromOwner):
            queue_life.handle(board, message)
        case ActorFailed():
            _child_failed(board, message)
        case m.Answered():
            _answered(board, message.answer)
        case m.OfRun():
            _to_run(board, message)
    if not board.run.ended:
        advance(board, room_for, tell_train=isinstance(message, m.Resume | m.Amend | m.Answered))


def _enqueue(board: Board, order: q.Enqueue, room_for: RoomFor) -> None:
    """A run that has ended opens again, on its own branch."""
    run = board.run
    if queue_life.add(board, order) and run.ended:
        run.ended, run.closing, run.deadline = None, False, None
        run_life.start(board, None, room_for)


def _to_run(board: Board, message: m.OfRun) -> None:
    run = board.run
    match message:
        case m.Stop():
            run_life.stop(board, message.reason)
        case m.DeadlineReached() if message.deadline == run.deadline:
            run_life.deadline_reached(board)
        case m.Resume():
            run_life.resume(board, message)
        case m.Amend():
            run_life.amend(board, message.terms)
        case m.LookAgain():
            run.next_look = None
        case m.Discarded():
            run_life.repeat_steps(board, message.track)
        case m.SessionOpened():
            run.folder = message.folder
        case BranchTaken() if run.taking_branch:
            session_runs.branch_taken(board, message)
            base_check.request(board)
        case m.SessionClosed() if run.ship or not all(t.is_over for t in board.tracks.values()):
            run.closing = False  # More work came meanwhile.
        case m.SessionClosed():
            run_life.end(board)
    board.save_run()


def _to_track(board: Board, message: m.OfTrack) -> None:
    track = board.tracks.get(message.track)
    if not track or track.ticket != message.ticket:
        return
    life = TrackLife(board, track)
    if parking.handle(life, message) or queued_tracks.handle(life, message):
        return
    if shipping.settles(life, message):
        return
    if isinstance(message, m.Halted):
        run_life.stop(board, message.reason)
    if isinstance(message, m.Worked) and (
        ad_hoc.turn_ended(life, message) or planning.needs_no_track(life, message)
    ):
        return
    life.handle(message)


def _answered(board: Board, answer: Answer) -> None:
    tracks = [t for t in board.tracks.values() if t.hold and t.hold.card == answer.card]
    if tracks and tracks[0].hold and tracks[0].hold.kind == "plan":
        life = TrackLife(board, tracks[0])
        if plan := plan_card.answered(life, answer):
            planning.start_plan(life, plan)
    elif tracks:
        suite = board.suite()
        answers.apply(board, tracks, answer)
        base_check.request(board, suite)
        ad_hoc.report_dropped(board)
    elif answer.card == board.run.train_card:
        board.run.train_card = None
        board.turn.order(Revive(train_of(board.run.id)))
        board.save_run()
    else:
        plan_card.approval_answered(board, answer)


def _child_failed(board: Board, failed: ActorFailed) -> None:
    run, named = board.run, board.tracks.get(run_and_track(failed.name)[1] or "")
    if track := _track_of(board, failed.name):
        problem = f"its {failed.name.partition('/')[0]} keeps failing: {failed.error}"
        TrackLife(board, track).park("hitch", questions.hitch(track, "crashed", problem))
    elif named and failed.name == poller_spec(run.id, named).name:
        parking.poller_failed(TrackLife(board, named), failed.error)
    elif failed.name == predictor_of(run.id):
        predicting.settle(board)
    elif failed.name == train_of(run.id):
        question = questions.train_failed(failed.error, failed.at)
        run.train_card = card_id(run.id, question.key)
        board.turn.tell(INBOX, m.Ask(question, RUNNER, run.id, blocks=failed.name))
        board.save_run()


def _track_of(board: Board, job: str) -> Track | None:
    track = board.tracks.get(run_and_track(job)[1] or "")
    return track if track and job_name(board.run.id, track) == job else None
