"""Local CI's process, and that of its scout, which does all that can be slow."""

import time
from functools import cached_property

from msgspec.structs import replace

from duscode.actors.local_ci.borrowing import borrowed
from duscode.actors.local_ci.pass_life import PassLife, ToLocalCi
from duscode.actors.local_ci.scouting import Scouting
from duscode.protocol import settings
from duscode.protocol.bus.addresses import LOCAL_CI
from duscode.protocol.errors import UsageError
from duscode.protocol.settings_files import owners_settings, write_private
from duscode.protocol.shipping import local_ci as ci
from duscode.protocol.waits import Wait
from duscode.supervisor.actor import Actor

_LONGEST_STEP_SECONDS = 3600


class LocalCi(Actor):
    accepts = ToLocalCi

    def handle(self, message: ToLocalCi) -> None:
        PassLife(self.turn, self._settings(message)).handle(message)

    def _settings(self, message: ToLocalCi) -> settings.LocalCi:
        """While the owner's file cannot be read it stays as it was, and the scout says why."""
        try:
            if isinstance(message, ci.Rouse) and message.turn_on:
                for key in ("localCi.pullRequests", "localCi.enabled"):
                    write_private(self.places, key, True)
            owners = owners_settings(self.places)
        except UsageError:
            state = self.turn.load(ci.LOCAL_CI_KEY, ci.LocalCiState)
            return settings.LocalCi(enabled=bool(state and state.on), pull_requests=True)
        every = owners.local_ci.every_seconds or owners.shipping.poll_seconds
        return replace(owners.local_ci, every_seconds=every)


class Scout(Actor):
    """A step stays unacknowledged until it is done, so a restart takes it again."""

    accepts = ci.Scout

    def handle(self, order: ci.Scout) -> None:
        deadline = time.time() + _LONGEST_STEP_SECONDS
        with self.waiting(Wait("job", "talking to the host", deadline=deadline)):
            outcome = self._scouting.take(order.step)
            if isinstance(outcome, ci.Prepared):
                outcome = replace(outcome, passes=tuple(borrowed(self.turn, outcome)))
        self.turn.tell(LOCAL_CI, ci.Scouted(order.ticket, outcome))

    @cached_property
    def _scouting(self) -> Scouting:
        return Scouting(self.places, self.environment)
