"""Finds changes to when CI runs, and to which of its jobs count."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.arguments import looser_arguments
from duscode.actors.guards.weakening.directions import WORD
from duscode.actors.guards.weakening.documents import Setting, line_of, settings_of, values_under
from duscode.actors.guards.weakening.matrix import NOT_A_RUN, lost_run, runs
from duscode.actors.guards.weakening.steps import CI_FILE
from duscode.actors.guards.weakening.work import may_check

_SWITCH = re.compile(
    r"\b((?:SKIP|(?:NO|DISABLE)_?(?:TEST|LINT|CHECK|RUN)|BUILD_ONLY|ALLOW_FAIL)[A-Z_]*+)="
)
_SUMS_UP = re.compile(r"\ball|succe|pass|result|status|^(?:ci|check)$")
_FILTERS = ("paths-ignore", "branches-ignore", "allow_failures", "exclude", "skip_commits")
_ON_REQUESTS = ("pull_request", "pull_request_target", "merge_group")
_FLAG_VARIABLES = ("RUSTFLAGS", "RUSTDOCFLAGS", "MIRIFLAGS", "GOFLAGS", "PYTEST_ADDOPTS")


def weakened_triggers(change: FileChange) -> Iterator[tuple[int, str]]:
    lists_runs = CI_FILE.search(change.path) or change.path.endswith("tox.ini")
    if not (change.old and change.new and lists_runs):
        return
    old, new = settings_of(change.old_path, change.old), settings_of(change.path, change.new)
    checks = may_check(change.path, change.old)
    for key, what in _weakenings(old, new):
        if checks or key == "allow_failures":
            yield line_of(change.new, key), f"CI {what}."


def _weakenings(old: Sequence[Setting], new: Sequence[Setting]) -> Iterator[tuple[str, str]]:
    new_runs = {value for _, value in runs(new)} - {value for _, value in old or new}
    for key in _FILTERS:
        before, after = (
            values_under((s for s in side if "with" not in s.keys), key) for side in (old, new)
        )
        is_new_run = after - before <= new_runs or any(
            one[:1].isdigit() for one in after & new_runs
        )
        # A row that is only named in another way has its value somewhere in the old list.
        named = " ".join(sorted(before)[:200])
        others = {one for one in after - before if one.replace(".", "") not in named}
        is_swapped = key == "allow_failures" and others and new_runs.isdisjoint(after - before)
        if (len(after) > len(before) and not is_new_run) or is_swapped:
            yield key, f"now lists {quoted(min(after - before))} under `{key}`"
    was, now = (Counter(s for s in _events(side) if _leaves_out(s)) for side in (old, new))
    if now.total() > was.total():
        keys, value = min(now - was)
        yield value, f"now lists {quoted(value)} under {quoted(keys[-1])}"
    was, now = (Counter(s for s in side if s.keys[::2] == ("stages", "if")) for side in (old, new))
    if now.total() > was.total() and "test" in values_under(new, "name"):
        yield "stages", f"now runs a stage only if {quoted(min(now - was).value)}"
    before, after = (values_under(_events(side), "branches") for side in (old, new))
    if after and after < before:
        yield "branches", f"no longer runs for the branch {quoted(min(before - after))}"
    ways = [" ".join(values_under(side, "continue-on-error")).count("||") for side in (old, new)]
    if ways[1] > ways[0]:
        yield "continue-on-error", "now lets more of its runs fail"
    if job := _lost_job(old, new):
        yield job, f"no longer has, or no longer waits for, the job {quoted(job)}"
    if lost := lost_run(old, new):
        yield lost, f"no longer runs for {quoted(lost)}"
    if values_under(_events(new), "paths") and not values_under(_events(old), "paths"):
        yield "paths:", "now runs only when certain paths change"
    before, after = ({(*s.keys, s.value)[1] for s in _events(side)} for side in (old, new))
    if "pull_request" in before and after.isdisjoint(_ON_REQUESTS):
        yield "on:", "no longer runs on pull requests"
    elif "push" in before and not after & {"push", "pull_request", "workflow_call"}:
        yield "on:", "no longer runs on pushes"
    for key in _FLAG_VARIABLES:
        flags = (WORD.findall(" ".join(sorted(values_under(side, key)))) for side in (old, new))
        if what := looser_arguments("pytest", *flags):
            yield key, f"variable `{key}` {what}"
    for name in sorted(_switches(new) - _switches(old)):
        yield name, f"now sets {quoted(name)}"
    whens = values_under(new, "when") - values_under(old, "when")
    if "never" in whens and any("rules" in s.keys for s in new):
        yield "never", "now has a rule under which a job never runs"


def _lost_job(old: Sequence[Setting], new: Sequence[Setting]) -> str | None:
    """A job that calls another workflow, or one that the job which sums all up depended on."""
    before, after = (
        {keys[1] for keys, _ in side if keys[::2] == ("jobs", "uses")}
        | {value for keys, value in side if keys[2:] == ("needs",) and _SUMS_UP.search(keys[1])}
        for side in (old, new)
    )
    lost = [job for job in before - after if not NOT_A_RUN.fullmatch(job)]
    return min(lost) if lost and after <= before else None


def _switches(settings: Sequence[Setting]) -> Counter[str]:
    """The variables whose names say that something is left out."""
    texts = (f"{keys[-1]}= {value}" for keys, value in settings if "env" in keys[-3:])
    return Counter(name for text in texts for name in _SWITCH.findall(text))


def _leaves_out(setting: Setting) -> bool:
    return setting.keys[-1].endswith("-ignore") or setting.value.startswith("!")


def _events(settings: Sequence[Setting]) -> list[Setting]:
    return [setting for setting in settings if setting.keys[:1] == ("on",)]
