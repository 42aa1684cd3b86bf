"""The checker's process."""

from pathlib import Path

import msgspec

from duscode.actors.checker.dispatch import Dispatch, ToChecker
from duscode.actors.guards.outcomes import weakened_outcomes
from duscode.protocol.checks import CheckResult
from duscode.protocol.findings import GuardFinding
from duscode.supervisor.actor import Actor


class Checker(Actor):
    accepts = ToChecker

    def handle(self, message: ToChecker) -> None:
        Dispatch.of(message, self.turn, _compare).handle(message)


def _compare(before: CheckResult, after: CheckResult) -> list[GuardFinding]:
    """A run that broke off lacks tests for that reason alone, and is judged as a failure."""
    if not before.tests_file or any(not outcome.by_test for outcome in after.failures):
        return []
    return weakened_outcomes(_tests(before), _tests(after))


def _tests(result: CheckResult) -> dict[str, str]:
    content = Path(result.tests_file).read_bytes() if result.tests_file else b"{}"
    return msgspec.json.decode(content, type=dict[str, str])
