"""Finds the run that a message is about, and hands it to that run's life."""

from collections.abc import Callable

from duscode.actors.runner import finishing, run_life, run_mail, shipping
from duscode.actors.runner.board import Board
from duscode.actors.runner.pacing import RoomFor, advance
from duscode.actors.runner.queue import queue_life
from duscode.actors.runner.sessions.session_life import Sessions, ToSessions, take_in
from duscode.actors.runner.tracks import remasking
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.bus.children import ActorFailed, Revoke, run_and_track
from duscode.protocol.queue import messages as q
from duscode.protocol.queue.requests import HELD_QUEUE_KEY, queue_key
from duscode.protocol.runs import LATEST_RUN_KEY, named_run_key
from duscode.protocol.sessions import BranchTaken
from duscode.protocol.shipping.shipment import Ship
from duscode.protocol.turn import Turn

FromClients = m.Start | m.Stop | m.Resume | m.Amend | m.Finish
FromJobs = m.Worked | m.Reviewed | m.Unable | m.Halted | m.Spent | m.Inspected | m.Checked
FromLead = m.SpawnWorker | m.MessageWorker
FromTrains = m.SessionOpened | m.SessionClosed | m.Landed | m.SentBack | BranchTaken
FromOthers = m.Answered | m.Asking | m.DeadlineReached | m.LookAgain | m.Discarded | ActorFailed
OfQueue = q.Enqueue | queue_life.FromOwner | q.Predicted | q.Parked | q.WaitDue | q.Looked
FromActors = FromJobs | FromLead | FromTrains | FromOthers | m.Delivered | shipping.FromShipping
ToRunner = OfQueue | FromClients | FromActors | ToSessions


class Runs:
    def __init__(self, turn: Turn, room_for: RoomFor, mask: Callable[[str], str] = str) -> None:
        self._turn = turn
        self._mask = mask
        self._room_for = room_for
        self._boards: dict[str, Board] = {}

    def handle(self, message: ToRunner) -> None:
        self._route(message)
        if held := self._turn.load(HELD_QUEUE_KEY, str):
            self._let_on(self._board_of(held))

    def _let_on(self, board: Board | None) -> None:
        """A queue that is stopped keeps its place, for the next `dus continue`."""
        queue = board.run.queue if board and not (board.run.stopped or board.run.ended) else None
        if board and queue:
            if any(queue_life.is_at_work(self._board_of(run)) for run in queue.behind):
                return
            queue.behind = ()
            board.save_run()
            advance(board, self._room_for)
        self._turn.save(HELD_QUEUE_KEY, None)

    def _route(self, message: ToRunner) -> None:
        if isinstance(message, m.Start):
            self._start(message)
            return
        if isinstance(message, q.Enqueue):
            self._enqueue(message)
            return
        if isinstance(message, ToSessions):
            Sessions(self._turn, self._room_for, self._board_of, self._start).handle(message)
            return
        if isinstance(message, m.Delivered):
            for delivered in filter(None, map(self._board_of, message.runs)):
                finishing.record_delivery(delivered, message)
            return
        if isinstance(message, Ship):
            shipping.record_branch(self._turn, message)
        run = run_and_track(message.name)[0] if isinstance(message, ActorFailed) else message.run
        board = self._boards.pop(run or "", None) or Board.load(self._turn, run or "")
        if not board:
            return
        message = remasking.apply(board, message, self._mask)
        shipping.handle(board, message)
        if finishing.concerns_finishing(board.run.id, message):
            finishing.handle(board, message)
        elif not board.run.ended:
            run_mail.handle(board, message, self._room_for)
        elif isinstance(message, m.Amend):
            board.set_terms(message.terms)
        elif isinstance(message, m.Asking) and message.card:
            self._turn.tell(INBOX, m.Withdraw(message.card, message.job))
        elif isinstance(message, m.Resume):
            self._turn.order(Revoke(board.run.id))
        if not board.run.ended:
            self._boards[board.run.id] = board

    def _board_of(self, run: str) -> Board | None:
        board = self._boards.get(run) or Board.load(self._turn, run)
        if board and not board.run.ended:
            self._boards[run] = board
        return board

    def _enqueue(self, order: q.Enqueue) -> None:
        turn, start = self._turn, order.start
        run = order.join or turn.load(queue_key(order.name), str)
        if start and run == start.replaces:
            run = start.run.id
            self._start(start, order)
        elif board := self._boards.pop(run or "", None) or Board.load(turn, run or ""):
            run_mail.handle(board, order, self._room_for)
        turn.save(queue_key(order.name), run)
        turn.save(LATEST_RUN_KEY, run)

    def _start(self, start: m.Start, queued: q.Enqueue | None = None) -> None:
        turn, run = self._turn, start.run
        if Board.load(turn, run.id):
            return
        if start.key is not None:
            if turn.load(named_run_key(start.key), str) != start.replaces:
                turn.order(Revoke(run.id))
                return
            turn.save(named_run_key(start.key), run.id)
        turn.save(LATEST_RUN_KEY, run.id)
        take_in(turn, run)
        board = self._boards[run.id] = Board(turn, run, start.terms, {})
        board.set_terms(start.terms)
        board.save_run()
        if queued:
            queue_life.add(board, queued)
        run_life.start(board, start.plan, self._room_for)
