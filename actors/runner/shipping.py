"""A run's part in shipping: it stays open for its shipper, and runs that shipper's errands.

An errand is an ordinary track, so it takes the same worker, gate and train as any other.
"""

from msgspec.structs import replace

from duscode.actors.runner.board import Board
from duscode.actors.runner.children import guard_spec, train_spec
from duscode.actors.runner.sessions.own_work import tell_owner
from duscode.actors.runner.tracks.answers import settle_service
from duscode.actors.runner.tracks.track_life import TrackLife
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import INBOX, train_of
from duscode.protocol.bus.children import ChildSpec, Remove, Revoke, Spawn
from duscode.protocol.checks import Revision
from duscode.protocol.queue.messages import EndWait
from duscode.protocol.runs import (
    LATEST_RUN_KEY,
    UNFINISHED,
    CopyName,
    Run,
    Snapshot,
    Track,
    named_run_key,
    run_key,
    terms_key,
)
from duscode.protocol.sessions import BranchTaken, TakeBranch
from duscode.protocol.shipping import shipment as s
from duscode.protocol.turn import Turn

FromShipping = s.Ship | s.RunErrand | s.Recommitted | s.Pushed | s.SettleService | s.ShippingEnded
_LINGER_SECONDS = 60


def record_branch(turn: Turn, ship: s.Ship) -> None:
    """A branch that no run made gets a run with no tracks, for its terms, cards and fixes."""
    if ship.new and not turn.load(run_key(ship.run), Run):
        turn.save(run_key(ship.run), replace(ship.new, ended=turn.now))
        turn.save(terms_key(ship.run), ship.terms)
    if ship.order.key:
        turn.save(named_run_key(ship.order.key), ship.run)


def handle(board: Board, message: object) -> None:
    run = board.run
    match message:
        case s.Ship() if message.order.id != run.ship_told:
            _ordered(board, message)
        case s.RunErrand() if run.ship:
            _add_errand(board, message)
        case s.Recommitted():
            _recommitted(board, message.commits)
        case s.Pushed():
            run.head = message.head
        case s.SettleService() if run.ship:
            settle_service(board, message.service, message.allowed)
            board.save_run()
            board.turn.tell(s.shipper_of(run.id), s.Stir(run.id, "news"))
        case s.ShippingEnded() if run.ship and run.ship.id == message.order:
            _ended(board)
        case BranchTaken() if run.ship and all(t.is_over for t in board.tracks.values()):
            run.taking_branch, run.branch = False, message.branch or None
            if message.problem:
                run.ship = None
                tell_owner(board, "not_shipped", f"Nothing was shipped. {message.problem}")
        case m.Resume() if run.ship:
            board.turn.tell(s.shipper_of(run.id), s.Stir(run.id, "resumed"))
        case EndWait(track="") if run.ship:
            board.turn.tell(s.shipper_of(run.id), s.Stir(run.id, message.how))


def holds_open(board: Board) -> bool:
    """Called whenever all the run's tracks are over. Shipping goes on from here."""
    run, turn, shipper = board.run, board.turn, s.shipper_of(board.run.id)
    if not run.ship:
        return False
    if not run.branch:
        if not run.taking_branch:
            run.taking_branch = True
            turn.tell(train_of(run.id), TakeBranch(run.id))
            board.save_run()
        return True
    if track := board.tracks.get(run.errand or ""):
        _report(board, track)
    if run.ship_told != run.ship.id:
        run.ship_told = run.ship.id
        for other in _others_shipping(board):
            if other.branch == run.branch:
                turn.tell(s.shipper_of(other.id), s.GiveWay(other.id, run.id))
        actor = "duscode.actors.shipper.actor:Shipper"
        spec = ChildSpec(shipper, actor, parent=INBOX, scope=run.id, linger_seconds=_LINGER_SECONDS)
        turn.order(Spawn(spec))
        turn.tell(shipper, s.Begin(run.id, run.ship))
        board.save_run()
    return True


def settles(life: TrackLife, message: m.OfTrack) -> bool:
    """True if this ends an errand: its worker only answered, or there is no model to mend it."""
    board, track = life.board, life.track
    if not track.errand:
        return False
    if isinstance(message, m.Worked) and track.errand.may_decline:
        if message.shortfall or not message.snapshot.is_empty:
            return False
        track.current.report, track.snapshot = message.report, message.snapshot
    elif isinstance(message, m.SentBack) and message.setback and not board.terms.models:
        track.dropped = message.setback.summary
    else:
        return False
    life.leave(track.snapshot)
    _report(board, track)
    return True


def _ordered(board: Board, ship: s.Ship) -> None:
    run, turn, order = board.run, board.turn, ship.order
    if order.verify:
        run.epoch += 1  # No earlier pass stands in.
        order = replace(run.ship, id=order.id, verify=True) if run.ship else order
    run.ship = replace(order, key=order.key or run.ship.key) if run.ship else order
    if run.ended:
        run.ended, run.closing, run.deadline = None, False, None
        if ship.new:
            run.title, run.base, run.head = ship.new.title, ship.new.base, ship.new.head
        board.set_terms(ship.terms or board.terms)
        turn.save(UNFINISHED + run.id, run.id)
        turn.order(Spawn(train_spec(train_of(run.id), run.id)))
        turn.order(Spawn(guard_spec(run.id)))
    turn.save(LATEST_RUN_KEY, run.id)


def _add_errand(board: Board, asked: s.RunErrand) -> None:
    run, errand = board.run, asked.errand
    place = max((track.place for track in board.tracks.values()), default=0) + 1
    track = Track(asked.plan, place, "agent", errand=errand, mends_base=errand.kind == "fix")
    run.head, run.errand = asked.head, track.name
    board.add(track)
    if errand.change:
        track.base, track.started = asked.head, board.turn.now
        track.snapshot = Snapshot(asked.head, errand.change, CopyName("", ""))
        TrackLife(board, track).begin("ready")


def _report(board: Board, track: Track) -> None:
    run = board.run
    ended = s.ErrandEnded(
        run.id, track.name, bool(track.landing), track.current.report, track.dropped
    )
    board.turn.tell(s.shipper_of(run.id), ended)
    run.errand = None
    board.save_run()


def _recommitted(board: Board, commits: dict[str, str]) -> None:
    def now(revision: Revision) -> Revision:
        return Revision(commits.get(revision.commit, revision.commit), revision.tree)

    board.run.head = now(board.run.head)
    for track in board.tracks.values():
        if track.landing and track.snapshot:
            track.landing = replace(track.landing, revision=now(track.landing.revision))
            track.snapshot = replace(track.snapshot, change=now(track.snapshot.change))
            board.save_track(track)


def _ended(board: Board) -> None:
    turn = board.turn
    board.run.ship = None
    turn.order(Remove(s.shipper_of(board.run.id)))
    if not _others_shipping(board):
        turn.order(Remove(s.CI_WATCHER))
        turn.order(Revoke(s.HOSTS_SCOPE))
        turn.save(s.CI_WATCHER, None)
        turn.keep_awake(s.CI_WATCHER, None)


def _others_shipping(board: Board) -> list[Run]:
    names = (name for name in board.turn.scan(UNFINISHED, str) if name != board.run.id)
    runs = (board.turn.load(run_key(name), Run) for name in names)
    return [run for run in runs if run and run.ship]
