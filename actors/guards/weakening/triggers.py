"""Finds changes to when CI runs, and to which of its jobs count."""

import re
from collections.abc import Iterator

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.arguments import looser_arguments
from duscode.actors.guards.weakening.documents import Setting, line_of, settings_of
from duscode.actors.guards.weakening.shell import purpose_of
from duscode.actors.guards.weakening.steps import CI_FILE, steps_of
from duscode.protocol.findings import GuardFinding

_VERSION = re.compile(r"^(?!\w+-[a-z]+-[a-z]).*\d|^(?:true|false)$")
_NOT_A_RUN = re.compile(r"exclude|allow_failures|name|.*(?:release|publish|deploy).*")
_FILTERS = ("paths-ignore", "branches-ignore", "allow_failures")
_FLAG_VARIABLES = ("RUSTFLAGS", "RUSTDOCFLAGS", "GOFLAGS", "PYTEST_ADDOPTS")


def weakened_triggers(change: FileChange) -> Iterator[GuardFinding]:
    if not (change.old and change.new and CI_FILE.search(change.path)):
        return
    old, new = settings_of(change.old_path, change.old), settings_of(change.path, change.new)
    for key, what in _weakenings(old, new):
        purposes = (purpose_of(step.command.words) for step in steps_of(change.path, change.old))
        if key == "allow_failures" or any(purpose and purpose.family for purpose in purposes):
            yield GuardFinding(
                "weakened_check", change.path, line_of(change.new, key), f"CI {what}."
            )


def _weakenings(old: list[Setting], new: list[Setting]) -> Iterator[tuple[str, str]]:
    for key in _FILTERS:
        before, after = _values(old, key), _values(new, key)
        if len(after) > len(before):
            yield key, f"now lists {quoted(min(after - before))} under `{key}`"
    # Versions come and go in the ordinary course of things; systems and feature sets do not.
    before, after = (
        {v for v in _values(side, "matrix") if not _VERSION.search(v)}
        for side in (_run(old), _run(new))
    )
    if after and len(after) < len(before):
        yield "matrix", f"no longer runs for {quoted(min(before - after))}"
    if _values(_events(new), "paths") and not _values(_events(old), "paths"):
        yield "paths:", "now runs only when certain paths change"
    before, after = ({(*s.keys, s.value)[1] for s in _events(side)} for side in (old, new))
    if "pull_request" in before and not after & {
        "pull_request",
        "pull_request_target",
        "merge_group",
    }:
        yield "on:", "no longer runs on pull requests"
    elif "push" in before and not after & {"push", "pull_request", "workflow_call"}:
        yield "on:", "no longer runs on pushes"
    for key in _FLAG_VARIABLES:
        flags = (" ".join(sorted(_values(side, key))).split() for side in (old, new))
        if what := looser_arguments("pytest", *([w for w in side if w] for side in flags)):
            yield key, f"variable `{key}` {what}"
    for row in _values(new, "when") - _values(old, "when"):
        if row == "never" and any("rules" in s.keys for s in new):
            yield "never", "now has a rule under which a job never runs"


def _run(settings: list[Setting]) -> list[Setting]:
    """Without the settings of jobs that check nothing, and what only names or drops a run."""
    return [s for s in settings if not any(map(_NOT_A_RUN.fullmatch, s.keys))]


def _events(settings: list[Setting]) -> list[Setting]:
    return [setting for setting in settings if setting.keys[:1] == ("on",)]


def _values(settings: list[Setting], key: str) -> set[str]:
    """What stands under `key`, unless a stray dash has made that key part of a list."""
    return {
        value
        for keys, value in settings
        if key in keys and not (key == "allow_failures" and keys[keys.index(key) - 1][:1] == "#")
    }
