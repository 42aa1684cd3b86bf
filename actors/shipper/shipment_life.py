"""A pull request's whole life. It decides from its facts and the turn alone, with no I/O.

Each message only adds a fact. Then the first of `STAGES` that has anything to do takes one move,
so a moved head or base, a restart and a second `dus ship` all need no rule of their own.
"""

from collections.abc import Callable

from msgspec.structs import replace

from duscode.actors.shipper import (
    ci,
    ending,
    merging,
    outcomes,
    posting,
    publishing,
    reviews,
    syncing,
    troubles,
)
from duscode.actors.shipper.moves import Moves
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.bus.children import ChildSpec, Revoke, Share, Spawn
from duscode.protocol.inbox.cards import Answer
from duscode.protocol.runs import Run, run_key, terms_key
from duscode.protocol.shipping import shipment as s
from duscode.protocol.shipping.orders import ShipOrder
from duscode.protocol.shipping.steps import Look
from duscode.protocol.shipping.waits import wait_of
from duscode.protocol.terms import Terms
from duscode.protocol.turn import Turn

ToShipper = s.Begin | s.GiveWay | s.Done | s.ErrandEnded | s.Stir | m.Checked | m.Answered

STAGES: tuple[Callable[[Moves], bool], ...] = (
    troubles.get_past,
    publishing.commit,
    ending.confirm_own,
    publishing.look,
    ending.notice_end,
    posting.verify_on_request,
    reviews.act,
    publishing.push,
    publishing.describe,
    reviews.reply,
    publishing.stop_at_pull_request,
    syncing.keep_up_with_base,
    ci.see_through,
    reviews.leave_to_owner,
    merging.prove,
    merging.merge,
)
_WATCHER = ChildSpec(
    s.CI_WATCHER, "duscode.actors.ci_watcher.actor:CiWatcher", parent=INBOX, scope=s.HOSTS_SCOPE
)


class ShipmentLife:
    def __init__(self, turn: Turn, run: str) -> None:
        self._turn = turn
        self._run = run

    def handle(self, message: ToShipper) -> None:
        turn, key = self._turn, s.shipment_key(self._run)
        run, terms = turn.load(run_key(self._run), Run), turn.load(terms_key(self._run), Terms)
        shipment = turn.load(key, s.Shipment)
        if isinstance(message, s.Begin):
            shipment = _begun(shipment, message.order)
        if not (run and terms and shipment) or shipment.over:
            return
        turn.save(key, shipment)
        moves = Moves(turn, run, terms, shipment)
        _take_in(moves, message)
        while not (shipment.over or shipment.step or shipment.errand):
            moves.took_answer = False
            any(stage(moves) for stage in STAGES)
            if not moves.took_answer:
                _have_watched(moves)
                break


def _begun(shipment: s.Shipment | None, order: ShipOrder) -> s.Shipment:
    """A new order keeps all that is known, and tries again whatever was given up."""
    under_way = shipment is not None and not shipment.over
    shipment = shipment or s.Shipment(order)
    shipment.order = replace(order, key=order.key or shipment.order.key)
    shipment.over = shipment.reached = False
    shipment.stale, shipment.trouble, shipment.failures = True, None, 0
    shipment.to_verify |= order.verify
    if not under_way:
        shipment.consents, shipment.attempt, shipment.ci.owed_rerun = [], None, False
    if order.until and not (order.verify and under_way):
        shipment.to_commit, shipment.to_push = bool(order.checkout), True
        shipment.wanted = None
        shipment.gathered, shipment.flagged, shipment.rewrites = None, (), 0
        shipment.brought, shipment.setback, shipment.left_out = None, "", None
    return shipment


def _take_in(moves: Moves, message: ToShipper) -> None:
    shipment = moves.shipment
    match message:
        case s.Done() if shipment.step and shipment.step[0] == message.ticket:
            step, shipment.step = shipment.step[1], None
            outcomes.of_step(moves, step, message.outcome)
        case s.ErrandEnded() if shipment.errand and shipment.errand[0] == message.track:
            errand, shipment.errand = shipment.errand[1], None
            outcomes.of_errand(moves, errand, message)
        case m.Checked() if shipment.verification:
            moves.verifier.record(shipment.verification, message)
        case m.Answered() if shipment.asked and shipment.asked.card == message.answer.card:
            _answered(moves, shipment.asked, message.answer)
        case s.Stir():
            _stirred(moves, message)
        case s.GiveWay():
            moves.end(f"Run {message.to} ships this branch from here on.", reached=True)


def _answered(moves: Moves, asked: s.Asked, answer: Answer) -> None:
    """The host is read again before any answer is acted on."""
    asked.answer, moves.shipment.stale = answer, True
    if answer.choice == "retry":  # What the owner has committed by now goes too.
        moves.shipment.wanted = None
    if answer.choice == "not_now":
        moves.end("You chose not now. `dus ship` carries on from here.", reached=False)


def _stirred(moves: Moves, stir: s.Stir) -> None:
    shipment = moves.shipment
    if stir.why == "abandoned" and wait_of(shipment):
        moves.end("You stopped waiting. `dus ship` carries on from here.", reached=False)
    if stir.why == "alarm":
        if shipment.alarm is None or moves.turn.now < shipment.alarm:
            return
        shipment.alarm = None
    if shipment.step and isinstance(shipment.step[1], Look) and shipment.sight:
        # On a slow host, news during every look would leave no turn for anything else.
        moves.wake_at(moves.turn.now + shipment.sight.poll_seconds)
    else:
        shipment.stale = True
    shipment.blind |= stir.why == "blind"
    if stir.why == "resumed":
        shipment.watch = None
        troubles.try_now(moves)


def _have_watched(moves: Moves) -> None:
    """The watcher is told of each change to what it should compare with."""
    shipment, turn, sight = moves.shipment, moves.turn, moves.shipment.sight
    if shipment.over or shipment.step or shipment.trouble or not (sight and sight.pull):
        return
    slowly, awake = "queue" in shipment.consents, not shipment.asked
    pull, green = sight.pull, None
    if shipment.decision.endswith("_passed"):
        green = s.Green(pull.readiness, pull.queued, sight.approvals)
    facts = (pull.number, sight.fingerprint, sight.poll_seconds)
    watch = s.Watch(moves.run.id, *facts, slowly, awake, green)
    if watch == shipment.watch and not shipment.blind:
        return
    if shipment.blind:  # This run's login works, so the watcher takes that.
        turn.order(Revoke(s.HOSTS_SCOPE))
    shipment.watch, shipment.blind = watch, False
    turn.order(Share(moves.run.id, s.HOSTS_SCOPE))
    turn.order(Spawn(_WATCHER))
    turn.tell(s.CI_WATCHER, watch)
