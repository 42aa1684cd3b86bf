"""Waits while a provider, a model or an agent is held back."""

import time

from duscode.actors.agent.desk import Desk
from duscode.actors.drivers.ledger import Hold
from duscode.protocol.waits import Wait

_GRACE_SECONDS = 60


def wait_out(hold: Hold, desk: Desk) -> None:
    with desk.waiting(Wait("rate_limit", hold.why, hold.until, hold.until + _GRACE_SECONDS)):
        # In slices, since `sleep` does not count the time for which a laptop is shut.
        while (left := hold.until - time.time()) > 0:
            time.sleep(min(left, 5))
