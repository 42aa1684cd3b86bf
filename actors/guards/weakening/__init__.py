"""Finds the places where a change makes the project's checks ask less."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from duscode.actors.guards.change import FileChange
from duscode.actors.guards.weakening.commands import CommandChanges
from duscode.actors.guards.weakening.deleted_tests import deleted_tests
from duscode.actors.guards.weakening.doctests import weakened_doctests
from duscode.actors.guards.weakening.loosened_tests import loosened_tests
from duscode.actors.guards.weakening.own_settings import SETTINGS_PATH, weakened_own_settings
from duscode.actors.guards.weakening.reach import Reach, Read
from duscode.actors.guards.weakening.stopped_tests import stopped_tests
from duscode.actors.guards.weakening.suites import Suites
from duscode.actors.guards.weakening.suppressions import added_suppressions, weakened_program
from duscode.actors.guards.weakening.tool_settings import weakened_settings
from duscode.actors.guards.weakening.triggers import weakened_triggers
from duscode.protocol.findings import GuardFinding

MOST_FINDINGS = 200


def weakened_checks(
    changes: Sequence[FileChange], checks: Mapping[str, str], read: Read
) -> list[GuardFinding]:
    """`checks` are the check commands by name; `read` gives the base's text for paths it has.

    Past `MOST_FINDINGS`, one last finding says that there are more.
    """
    found = list(itertools.islice(_findings(changes, checks, read), MOST_FINDINGS + 1))
    if len(found) > MOST_FINDINGS:
        message = f"More checks are weakened than the {MOST_FINDINGS} listed. Read the diff."
        found[-1] = GuardFinding("weakened_check", found[-1].path, found[-1].line, message)
    return found


def _findings(
    changes: Sequence[FileChange], checks: Mapping[str, str], read: Read
) -> Iterator[GuardFinding]:
    reach = Reach(checks, read)
    for change in changes:
        if SETTINGS_PATH in (change.old_path, change.path):
            yield from weakened_own_settings(change, checks)
        yield from weakened_triggers(change)
        yield from weakened_program(change, reach)
        yield from added_suppressions(change)
    commands = CommandChanges.of(changes, reach)
    yield from commands.findings()
    yield from weakened_settings(changes, commands.adopted_tools)
    yield from weakened_doctests(changes)
    suites = Suites(changes)
    for rule in (deleted_tests, stopped_tests, loosened_tests):
        yield from rule(suites)
