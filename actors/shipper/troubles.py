"""A step that failed: what passes by itself is tried again, and the rest is a card."""

from msgspec.structs import replace

from duscode.actors.shipper import questions
from duscode.actors.shipper.moves import Moves
from duscode.protocol.shipping.steps import Trouble

_QUIET_FAILURES = 2
_FIRST_PAUSE_SECONDS = 15
_LONGEST_PAUSE_SECONDS = 300


def note(moves: Moves, trouble: Trouble) -> None:
    shipment = moves.shipment
    if trouble.may_pass and trouble.until is None:
        first = moves.terms.settings.shipping.poll_seconds or _FIRST_PAUSE_SECONDS
        pause = min(first * 2 ** min(shipment.failures, 20), _LONGEST_PAUSE_SECONDS)
        trouble = replace(trouble, until=moves.turn.now + pause)
    shipment.trouble, shipment.stale = trouble, True
    shipment.failures += 1


def try_now(moves: Moves) -> None:
    """The owner is back, perhaps with a new login."""
    trouble = moves.shipment.trouble
    if trouble and trouble.kind in ("host_down", "login"):
        moves.shipment.trouble = replace(trouble, until=moves.turn.now)


def get_past(moves: Moves) -> bool:
    shipment, trouble = moves.shipment, moves.shipment.trouble
    if not trouble:
        return False
    if trouble.until is not None and trouble.until <= moves.turn.now:
        return moves.look()
    blip = trouble.may_pass and shipment.sight and shipment.failures <= _QUIET_FAILURES
    if trouble.kind == "rate_limit" or (blip and not shipment.asked):
        return moves.wait(f"trying again soon: {trouble.problem}", trouble.until)
    if answer := moves.ask(questions.trouble(trouble)):
        shipment.trouble = None
        shipment.outside = trouble.confined if answer.choice == "outside" else shipment.outside
        if trouble.kind == "message":
            shipment.subject = answer.text or shipment.subject
        return True
    return moves.wake_at(trouble.until)
