"""What a pull request waits for on its host, in the words of a parked wait."""

from msgspec.structs import replace

from duscode.protocol.bus.history import History
from duscode.protocol.runs import terms_key
from duscode.protocol.shipping import shipment as s
from duscode.protocol.shipping.steps import Look
from duscode.protocol.terms import Terms
from duscode.protocol.waits import Wait


def wait_of(shipment: s.Shipment) -> Wait | None:
    """None while it works or needs the owner. A look at the host is part of waiting."""
    step, pull = shipment.step, shipment.sight.pull if shipment.sight else None
    looks = step and isinstance(step[1], Look)
    if shipment.over or shipment.asked or not pull:
        return None
    if (replace(shipment, step=None) if looks else shipment).is_busy:
        return None
    name = f"pull request #{pull.number}"
    if trouble := shipment.trouble:
        return Wait("ci", f"the host of {name} ({trouble.problem})", trouble.until)
    if pull.queued or "queue" in shipment.consents:
        return Wait("merge_queue", f"the host to merge {name}")
    if shipment.decision.endswith("_passed"):
        return Wait("review", f"a review of {name}")
    return Wait("ci", f"the CI of {name}")


def read_wait(history: History, run: str) -> tuple[s.Shipment, Wait] | None:
    """With the time of the watcher's or the shipper's next look, whichever comes first."""
    shipment = history.load(s.shipment_key(run), s.Shipment)
    if not shipment or not (wait := wait_of(shipment)):
        return None
    looks = filter(None, (shipment.alarm, _next_poll(history, run)))
    return shipment, replace(wait, next_look=wait.next_look or min(looks, default=None))


def _next_poll(history: History, run: str) -> float | None:
    watches, terms = history.load(s.CI_WATCHER, s.Watches), history.load(terms_key(run), Terms)
    if not (watches and watches.due and terms and (watched := watches.by_run.get(run))):
        return None
    slowly = watched.watch.slowly and not terms.settings.shipping.poll_seconds
    return max(watches.due, watched.polled + s.MERGE_QUEUE_SECONDS * slowly)
