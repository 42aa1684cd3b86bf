"""Waits while a provider, a model or an agent is held back."""

import time

from duscode.actors.agent.assignment import Assignment, Parks
from duscode.actors.agent.desk import Desk
from duscode.actors.agent.limits.shared_cards import Stopped
from duscode.actors.drivers.store.ledger import Hold
from duscode.protocol.waits import Parking, Wait

_GRACE_SECONDS = 60
_SCRIBE_WAITS_SECONDS = 3
"""The run's own work is done by then, and must not be kept from ending."""


def wait_out(hold: Hold, desk: Desk, assignment: Assignment, longest_pause: float) -> None:
    """A hold beyond the caller's own pauses is a reset time, for which the track is parked."""
    if assignment.role == "scribe" and hold.until - time.time() > _SCRIBE_WAITS_SECONDS:
        raise Stopped(f"{hold.why}.")
    if assignment.parks and hold.until - time.time() > longest_pause:
        raise Parks(Parking(Wait("rate_limit", f"a rate limit ({hold.why})", hold.until)))
    with desk.waiting(Wait("rate_limit", hold.why, hold.until, hold.until + _GRACE_SECONDS)):
        # In slices, since `sleep` does not count the time for which a laptop is shut.
        while (left := hold.until - time.time()) > 0:
            time.sleep(min(left, 5))
