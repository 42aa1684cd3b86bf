"""Finds the places where a change makes the project's checks ask less."""

from collections.abc import Mapping, Sequence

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


def weakened_checks(
    changes: Sequence[FileChange], checks: Mapping[str, str], read: Read
) -> list[GuardFinding]:
    """`checks` are the check commands by name; `read` gives the base's text for paths it has."""
    reach = Reach(checks, read)
    commands = CommandChanges.of(changes, reach)
    suites = Suites(changes)
    findings = [*deleted_tests(suites), *stopped_tests(suites), *loosened_tests(suites)]
    findings += weakened_doctests(changes)
    findings += commands.findings()
    findings += weakened_settings(changes, commands.adopted_tools)
    for change in changes:
        findings += weakened_triggers(change)
        findings += added_suppressions(change)
        findings += weakened_program(change, reach)
        if SETTINGS_PATH in (change.old_path, change.path):
            findings += weakened_own_settings(change, checks)
    return findings
