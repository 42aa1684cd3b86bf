"""Finds the places where a change makes the project's checks ask less."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from duscode.actors.guards.change import FileChange
from duscode.actors.guards.weakening.suites import weakened_tests
from duscode.protocol.findings import GuardFinding

Read = Callable[[Iterable[str]], Mapping[str, str]]


def weakened_checks(
    changes: Sequence[FileChange], checks: Mapping[str, str], read: Read
) -> list[GuardFinding]:
    """`checks` are the check commands by name; `read` gives the base's text for paths it has."""
    texts = [change for change in changes if not change.is_binary]
    return [*weakened_tests(texts)]
