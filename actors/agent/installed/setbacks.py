"""What follows when an installed agent fails: another try, a wait for its limit, or a card."""

import time

from duscode.actors.agent.limits.budget import Budget
from duscode.actors.agent.limits.holds import wait_out
from duscode.actors.agent.limits.shared_cards import RETRY, STOP
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.transcript.lines import Faulted
from duscode.actors.drivers.acp.failures import AgentFailure, Fault
from duscode.actors.drivers.acp.presets import Preset
from duscode.actors.drivers.models.resets import reset_time
from duscode.actors.drivers.store.ledger import Hold, Ledger
from duscode.protocol.inbox.cards import Question

PAUSE_SECONDS = 1.0
FIRST_LIMIT_SECONDS, LONGEST_LIMIT_SECONDS = 30, 900
"""How long a limit is waited for when the agent does not say."""
LONGEST_HOLD_SECONDS = 3600
"""Then it is tried again, since the owner may have changed their plan or their login."""
_TRIES = {Fault.EXITED: 3, Fault.FAILED: 3, Fault.SILENT: 2, Fault.SIGNED_OUT: 1, Fault.LIMITED: 30}


class Setbacks:
    def __init__(
        self, bench: Bench, agent: str, preset: Preset, budget: Budget, ledger: Ledger
    ) -> None:
        self._bench, self._preset, self._budget, self._ledger = bench, preset, budget, ledger
        self._subject = f"agent:{agent}"

    def wait_for_reset(self) -> None:
        """One login's limit holds back all that use it, in every project."""
        while hold := self._ledger.held(self._subject):
            wait_out(hold, self._bench.desk, self._bench.assignment, LONGEST_LIMIT_SECONDS)

    def overcome(self, failure: AgentFailure, *, progressed: bool) -> None:
        """Returns when the agent is to be tried again. Raises `Stopped` if the owner says so."""
        fault, transcript = failure.fault, self._bench.transcript
        self._bench.log(f"{self._preset.title} {fault.value}. {failure}")
        tries = 1 if progressed else transcript.turn.faults.get(fault.name, 0) + 1
        transcript.add(Faulted(fault.name, tries))  # So that a restart gives it no new tries.
        reset = reset_time(str(failure), time.time()) if fault is Fault.LIMITED else None
        if tries >= _TRIES[fault] and not reset:
            self._budget.cards.go_on_or_stop(self._card(failure), recurs=True)
            transcript.add(Faulted(fault.name, 0))
        elif fault is Fault.LIMITED:
            self._park(reset, tries)
        else:
            time.sleep(PAUSE_SECONDS * (tries - 1))

    def _park(self, reset: float | None, tries: int) -> None:
        now = time.time()
        guess = now + min(FIRST_LIMIT_SECONDS * 2 ** (tries - 1), LONGEST_LIMIT_SECONDS)
        until = reset or guess
        why = f"{self._preset.title} {Fault.LIMITED.value}"
        self._ledger.hold(self._subject, Hold(min(until, now + LONGEST_HOLD_SECONDS), why))
        if tries == 1:
            when = time.strftime("%a %H:%M", time.localtime(until))
            self._bench.desk.notice("parked", f"{why}. The work waits until {when}.")

    def _card(self, failure: AgentFailure) -> Question:
        preset, fault = self._preset, failure.fault
        advice = (
            f"{preset.sign_in}, then retry."
            if fault is Fault.SIGNED_OUT
            else "Check that it works by itself, then retry."
        )
        return Question(
            key=f"{self._subject}:{self._budget.run}:{fault.name.lower()}",
            kind="provider",
            question=f"{preset.title} {fault.value}. {advice} To use another engine, choose stop, "
            "run `dus setup`, then `dus continue`.",
            choices=(RETRY, STOP),
            detail=str(failure),
        )
