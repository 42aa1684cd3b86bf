"""Finds changes to Duscode's own settings that make its checks ask less."""

import json
from collections.abc import Iterator, Mapping

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.commands import CommandChanges
from duscode.actors.guards.weakening.documents import line_of
from duscode.actors.guards.weakening.reach import Reach
from duscode.actors.guards.weakening.shell import commands_of, is_install
from duscode.actors.guards.weakening.steps import script_steps
from duscode.actors.guards.weakening.work import Work, work_of
from duscode.protocol.findings import GuardFinding

SETTINGS_PATH = ".duscode/config.json"


def weakened_own_settings(change: FileChange, checks: Mapping[str, str]) -> Iterator[GuardFinding]:
    """`checks` stand in where the old file named none, since new ones replace those detected."""
    old = _document(change.old if change.old_path == SETTINGS_PATH else "")
    new = _document(change.new if change.path == SETTINGS_PATH else "")
    if new.get("checks") is not None or old.get("checks") is not None:
        yield from _compared(change, old.get("checks") or checks, new.get("checks"))
    if new.get("quickChecks") is not None:  # Without them, the full checks run.
        yield from _compared(change, old.get("quickChecks"), new["quickChecks"])
    if new.get("releaseChecks") is not None or old.get("releaseChecks"):
        yield from _compared(change, old.get("releaseChecks"), new.get("releaseChecks"))
    for name in sorted(_tests_only(new) - _tests_only(old)):
        message = f"`testsOnly` gains {quoted(name)}, so known failures can hide its other faults."
        yield GuardFinding("weakened_check", change.path, line_of(change.new, "testsOnly"), message)
    before, after = (_setup(document) for document in (old, new))
    for command in after - before:
        if not is_install(command):
            message = f"`setup` now runs {quoted(command)} before every check."
            line = line_of(change.new, '"setup"')
            yield GuardFinding("weakened_check", change.path, line, message)
    if before and not after:
        yield GuardFinding("weakened_check", change.path, 1, "`setup` is removed.")


def _document(text: str) -> dict[str, object]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def _tests_only(document: Mapping[str, object]) -> set[str]:
    names = document.get("testsOnly")
    return set(map(str, names)) if isinstance(names, list) else set()


def _setup(document: Mapping[str, object]) -> set[str]:
    return {command.text for command in commands_of(str(document.get("setup") or ""), False)}


def _compared(change: FileChange, old: object, new: object) -> Iterator[GuardFinding]:
    before, after = _work(change.path, old), _work(change.path, new)
    return CommandChanges([change], before, after, Reach({}, lambda _: {})).findings({})


def _work(path: str, checks: object) -> list[Work]:
    named = checks.items() if isinstance(checks, Mapping) else ()
    steps = (step for name, script in named for step in script_steps(path, name, str(script)))
    return work_of(steps, lambda _: True)
