"""Keeps a supervisor up, and its runs at work, for as long as a client follows them."""

import time
from collections.abc import Mapping, Sequence

from duscode.cli.client.steering import wake
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.frames import Receipt
from duscode.protocol.bus.launching import failure, supervisor_log
from duscode.protocol.bus.startup import STARTUP_KEY, Startup
from duscode.protocol.errors import DuscodeError

PING_SECONDS = 1.0
_MOST_RESTARTS_A_MINUTE = 10


class Upkeep:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.live: Receipt | None = None
        self._pinged = 0.0
        self._restarts: list[float] = []

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._pinged >= PING_SECONDS / 2

    def keep_up(self, scopes: Mapping[str, Sequence[str]]) -> bool:
        """Restart a supervisor that died. False if the owner has taken it down.

        `scopes` are the parts of each run that should be at work.
        """
        workspace, before = self._workspace, self.live
        self._pinged = time.monotonic()
        if not (live := workspace.live()):
            startup = workspace.history.load(STARTUP_KEY, Startup)
            if startup and startup.ended == "down":
                return False
            live = self._restart(self._pinged)
        self.live = live
        if not before or before.pid != live.pid:
            for run, its in scopes.items():
                if not set(its).issubset(live.lent):
                    wake(workspace, run)
        return True

    def _restart(self, now: float) -> Receipt:
        places = self._workspace.places
        self._restarts = [*(at for at in self._restarts if now - at < 60), now]
        if reason := failure(places):
            raise DuscodeError(reason)
        if len(self._restarts) > _MOST_RESTARTS_A_MINUTE:
            raise DuscodeError(
                f"The supervisor keeps dying. See {supervisor_log(places)}, then `dus continue`."
            )
        return self._workspace.connect()
