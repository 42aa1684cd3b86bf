"""Finds the places where a change makes the project's checks ask less."""

import itertools
import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence

from duscode.actors.guards.change import FileChange, is_test_path
from duscode.actors.guards.weakening.case_files import deleted_cases
from duscode.actors.guards.weakening.check_scripts import weakened_script
from duscode.actors.guards.weakening.commands import CommandChanges
from duscode.actors.guards.weakening.deleted_tests import deleted_tests
from duscode.actors.guards.weakening.doctests import weakened_doctests
from duscode.actors.guards.weakening.doubted_ci import narrowed_ci, removed_from_ci
from duscode.actors.guards.weakening.doubted_tests import doubted_tests
from duscode.actors.guards.weakening.exemptions import grown_exemptions
from duscode.actors.guards.weakening.loosened_tests import loosened_tests
from duscode.actors.guards.weakening.lost_lines import lost_lines
from duscode.actors.guards.weakening.own_settings import SETTINGS_PATH, weakened_own_settings
from duscode.actors.guards.weakening.reach import Reach, Read
from duscode.actors.guards.weakening.skipped_tests import skipped_tests
from duscode.actors.guards.weakening.stopped_tests import stopped_tests
from duscode.actors.guards.weakening.suites import Suites
from duscode.actors.guards.weakening.suppressions import added_suppressions
from duscode.actors.guards.weakening.tallies import tallied
from duscode.actors.guards.weakening.tool_settings import SettingChanges
from duscode.actors.guards.weakening.triggers import weakened_triggers
from duscode.protocol.findings import GuardFinding

MOST_FINDINGS = 200
_FileRule = Callable[[FileChange], Iterator[tuple[int, str]]]  # It gives lines and messages.
_MANIFESTS = ("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod")


def weakened_checks(
    changes: Sequence[FileChange], checks: Mapping[str, str], read: Read
) -> list[GuardFinding]:
    """`checks` are the check commands by name; `read` gives the base's text for paths it has.

    Past `MOST_FINDINGS`, one last finding says that there are more.
    """
    changes = _without_new_projects(changes)
    found = list(itertools.islice(_findings(changes, checks, read), MOST_FINDINGS + 1))
    if len(found) > MOST_FINDINGS:
        message = f"More checks are weakened than the {MOST_FINDINGS} listed. Read the diff."
        found[-1] = GuardFinding("weakened_check", found[-1].path, found[-1].line, message)
    return found


def _without_new_projects(changes: Sequence[FileChange]) -> list[FileChange]:
    """A folder that arrives with its manifest and its tests had no checks to weaken."""
    born = [change.path for change in changes if not change.old]
    roots = {posixpath.dirname(path) for path in born if posixpath.basename(path) in _MANIFESTS}
    roots &= {folder for path in born if is_test_path(path) for folder in _folders(path)}
    roots -= {folder for change in changes if change.old for folder in _folders(change.old_path)}
    new = (c for c in changes if not c.old and c.path != SETTINGS_PATH)
    inside = {c.path for c in new if not roots.isdisjoint(_folders(c.path))}
    return [c for c in changes if c.path not in inside]


def _folders(path: str) -> list[str]:
    return ["", *itertools.accumulate(path.split("/")[:-1], posixpath.join)]


def _findings(
    changes: Sequence[FileChange], checks: Mapping[str, str], read: Read
) -> Iterator[GuardFinding]:
    """The rules that know least speak only of files that the others found nothing in."""
    reach, suites, explained = Reach(checks, read), Suites(changes), set[str]()
    for rule in (
        _particular(changes, checks, reach, suites),
        itertools.chain(deleted_cases(changes), doubted_tests(suites)),
        _each(changes, lambda change: weakened_script(change, reach)),
        _each(changes, lambda change: lost_lines(change, suites.changes_product)),
        _each(changes, grown_exemptions),
        itertools.chain(tallied(changes), removed_from_ci(changes)),
        _each(changes, narrowed_ci),
    ):
        earlier = explained.copy()
        for found in (found for found in rule if found.path not in earlier):
            explained.add(found.path)
            yield found


def _each(changes: Sequence[FileChange], rule: _FileRule) -> Iterator[GuardFinding]:
    return (GuardFinding("weakened_check", c.path, *found) for c in changes for found in rule(c))


def _particular(
    changes: Sequence[FileChange], checks: Mapping[str, str], reach: Reach, suites: Suites
) -> Iterator[GuardFinding]:
    commands, settings = CommandChanges.of(changes, reach), SettingChanges(changes)
    new_rules = settings.new_rules
    for change in changes:
        if SETTINGS_PATH in (change.old_path, change.path):
            yield from weakened_own_settings(change, checks)
        yield from _each([change], weakened_triggers)
        yield from _each([change], lambda change: added_suppressions(change, new_rules))
    yield from commands.findings(settings.options, bool(new_rules))
    yield from settings.findings(commands)
    yield from weakened_doctests(changes)
    for rule in (deleted_tests, skipped_tests, stopped_tests, loosened_tests):
        yield from rule(suites)
