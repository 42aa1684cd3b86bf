"""Finds changes to when CI runs, and to which of its jobs count."""

import re
from collections import Counter
from collections.abc import Iterator

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.arguments import looser_arguments
from duscode.actors.guards.weakening.directions import WORD
from duscode.actors.guards.weakening.documents import Setting, line_of, settings_of
from duscode.actors.guards.weakening.shell import purpose_of
from duscode.actors.guards.weakening.steps import CI_FILE, steps_of
from duscode.protocol.findings import GuardFinding

_VERSION = re.compile(
    r"^(?:true|false|(?:py|go|v|node)?\d[\w.+-]*|.*[@=]\^?\d.*|clean)$|[-_.]?(?:\d[\d.x]*|latest)$"
)
_AXES = (("os",), ("env",), ("arch",), ("rust",), ("python",), ("go",), ("node_js",))
_SWITCH = re.compile(
    r"\b((?:SKIP|(?:NO|DISABLE)_?(?:TEST|LINT|CHECK|RUN)|BUILD_ONLY|ALLOW_FAIL)[A-Z_]*+)="
)
_SUMS_UP = re.compile(r"\ball|succe|pass|result|status|^(?:ci|check)$")
_NOT_A_RUN = re.compile(r"exclude|allow_failures|name|addons|.*(?:release|publish|deploy).*")
_SETS_UP = re.compile("script$|install$|^after_|^(?:dist|sudo|stage|directories)$")
_FILTERS = ("paths-ignore", "branches-ignore", "allow_failures", "exclude", "skip_commits")
_ON_REQUESTS = ("pull_request", "pull_request_target", "merge_group")
_FLAG_VARIABLES = ("RUSTFLAGS", "RUSTDOCFLAGS", "MIRIFLAGS", "GOFLAGS", "PYTEST_ADDOPTS")


def weakened_triggers(change: FileChange) -> Iterator[GuardFinding]:
    lists_runs = CI_FILE.search(change.path) or change.path.endswith("tox.ini")
    if not (change.old and change.new and lists_runs):
        return
    old, new = settings_of(change.old_path, change.old), settings_of(change.path, change.new)
    for key, what in _weakenings(old, new):
        purposes = (purpose_of(step.command.words) for step in steps_of(change.path, change.old))
        is_for_checks = key == "allow_failures" or re.search(r"test|\bci\b", change.path)
        if is_for_checks or any(purpose and purpose.family for purpose in purposes):
            line = line_of(change.new, key)
            yield GuardFinding("weakened_check", change.path, line, f"CI {what}.")


def _weakenings(old: list[Setting], new: list[Setting]) -> Iterator[tuple[str, str]]:
    new_runs = {value for _, value in _runs(new)} - {value for _, value in old or new}
    for key in _FILTERS:
        before, after = _values(old, key), _values(new, key)
        is_new_run = after - before <= new_runs or any(
            one[:1].isdigit() for one in after & new_runs
        )
        if len(after) > len(before) and not is_new_run:
            yield key, f"now lists {quoted(min(after - before))} under `{key}`"
    if job := _lost_job(old, new):
        yield job, f"no longer has, or no longer waits for, the job {quoted(job)}"
    if lost := _lost_run(old, new):
        yield lost, f"no longer runs for {quoted(lost)}"
    if _values(_events(new), "paths") and not _values(_events(old), "paths"):
        yield "paths:", "now runs only when certain paths change"
    before, after = ({(*s.keys, s.value)[1] for s in _events(side)} for side in (old, new))
    if "pull_request" in before and after.isdisjoint(_ON_REQUESTS):
        yield "on:", "no longer runs on pull requests"
    elif "push" in before and not after & {"push", "pull_request", "workflow_call"}:
        yield "on:", "no longer runs on pushes"
    for key in _FLAG_VARIABLES:
        flags = (WORD.findall(" ".join(sorted(_values(side, key)))) for side in (old, new))
        if what := looser_arguments("pytest", *flags):
            yield key, f"variable `{key}` {what}"
    for name in sorted(_switches(new) - _switches(old)):
        yield name, f"now sets {quoted(name)}"
    for row in _values(new, "when") - _values(old, "when"):
        if row == "never" and any("rules" in s.keys for s in new):
            yield "never", "now has a rule under which a job never runs"


def _lost_job(old: list[Setting], new: list[Setting]) -> str | None:
    """A job that calls another workflow, or one that the job which sums all up depended on."""
    before, after = (
        {keys[1] for keys, _ in side if keys[::2] == ("jobs", "uses")}
        | {value for keys, value in side if keys[2:] == ("needs",) and _SUMS_UP.search(keys[1])}
        for side in (old, new)
    )
    lost = [job for job in before - after if not _NOT_A_RUN.fullmatch(job)]
    return min(lost) if lost and after <= before else None


def _lost_run(old: list[Setting], new: list[Setting]) -> str | None:
    """Versions come and go, and take their rows along; systems and feature sets do not."""
    after = Counter(value for _, value in _runs(new))
    retired = {row for row, value in _runs(old) if value[:1].isdigit() and not after[value]}
    before = Counter(value for row, value in _runs(old) if not (row and row in retired))
    for value in _values(old, "allow_failures") - after.keys() | _moved(old, new):
        del before[value]
    if not after or after.total() >= before.total() or after.keys() - before.keys():
        return None
    kinds = {_VERSION.sub("", value) for value in after} | {""}
    lost = [value for value in before - after if _VERSION.sub("", value) not in kinds]
    if not lost and after.keys() == before.keys():
        lost = list(before - after)
    return max(lost, key=len, default=None)


def _moved(old: list[Setting], new: list[Setting]) -> set[str]:
    """What left the matrix for another key, and tox's sections that went with their commands."""
    before, after = (Counter(value for _, value in side) for side in (old, new))
    was, now = ({key for keys, _ in side for key in keys[:1]} for side in (old, new))
    gone = {section.removeprefix("testenv:") for section in was - now}
    listed = Counter(value for _, value in _runs(old)) - Counter(value for _, value in _runs(new))
    return gone | {value for value in listed if after[value] >= before[value] > 0}


def _runs(settings: list[Setting]) -> Iterator[tuple[tuple[str, ...], str]]:
    """What a matrix lists, with its row if it has one. Not what only names, sets up or drops it."""
    for keys, value in settings:
        if not keys or any(map(_NOT_A_RUN.fullmatch, keys)) or _SETS_UP.search(keys[-1]):
            continue
        if "matrix" in keys or keys[:2] == ("jobs", "include") or keys in _AXES:
            yield keys[:-1] if keys[1:] and keys[-2].startswith("#") else (), value
        elif keys[-1] in ("envlist", "env_list") or keys[0] == "gh-actions":
            yield from (((), name) for name in re.findall(r"[a-z][\w.]{2,}", value))


def _switches(settings: list[Setting]) -> Counter[str]:
    """The variables whose names say that something is left out."""
    texts = (f"{keys[-1]}= {value}" for keys, value in settings if "env" in keys[-3:])
    return Counter(name for text in texts for name in _SWITCH.findall(text))


def _events(settings: list[Setting]) -> list[Setting]:
    return [setting for setting in settings if setting.keys[:1] == ("on",)]


def _values(settings: list[Setting], key: str) -> set[str]:
    """What stands under `key`, unless a stray dash has made that key part of a list."""
    return {
        value
        for keys, value in settings
        if key in keys and not (key == "allow_failures" and keys[keys.index(key) - 1][:1] == "#")
    }
