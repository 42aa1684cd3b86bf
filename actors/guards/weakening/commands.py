"""Compares the commands that check a project, before and after a change."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import reduce
from operator import and_

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.arguments import (
    NO_OPTIONS,
    Options,
    looser_arguments,
    options_of,
)
from duscode.actors.guards.weakening.documents import line_of
from duscode.actors.guards.weakening.heirs import Heirs
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.actors.guards.weakening.reach import Reach
from duscode.actors.guards.weakening.steps import CI_FILE, Step, steps_of
from duscode.actors.guards.weakening.work import Work, work_of
from duscode.protocol.findings import GuardFinding

_NEVER = re.compile(r"\bfalse\b(?<!= false)(?<!'false)|\b(?:manual|never)\b")
_GATED = "now runs only under a condition"
_PREPARES = re.compile(r"actions/|\S*cache")


class CommandChanges:
    """The commands of a whole change, so that one which moves to another file is not missed."""

    def __init__(
        self, changes: Sequence[FileChange], old: list[Work], new: list[Work], reach: Reach
    ) -> None:
        self._files = {path: one for one in changes for path in (one.old_path, one.path)}
        self._old, self._new, self._reach = old, new, reach

    @classmethod
    def of(cls, changes: Sequence[FileChange], reach: Reach) -> "CommandChanges":
        old = (step for c in changes if c.old for step in steps_of(c.old_path, c.old))
        new = (step for c in changes if c.new for step in steps_of(c.path, c.new))
        return cls(changes, work_of(old, reach.calls), work_of(new, reach.calls), reach)

    @property
    def adopted_tools(self) -> set[str]:
        old, new = ({work.purpose.tool for work in side} for side in (self._old, self._new))
        return set(map(_settings_name, new - old))

    def may_run(self, tool: str) -> bool:
        """Whether the project's checks ran this tool, or a program that could have."""
        tools = {_settings_name(purpose.tool) for purpose in self._reach.tools}
        return not tools.isdisjoint((tool, "tox", "nox", "pre-commit"))

    def options(self, tool: str) -> tuple[Options, Options]:
        """What every command of this tool is given, before and after."""
        old, new = (
            [options_of(w.purpose.arguments) for w in side if w.program == tool and w.counts]
            for side in (self._old, self._new)
        )
        return reduce(and_, old or [set()]), reduce(and_, new or [set()])

    def findings(
        self, settings: Mapping[str, tuple[Options, Options]], has_new_rules: bool = False
    ) -> Iterator[GuardFinding]:
        """`settings` are the options that each tool's settings lose and gain in this change."""
        pairing = Pairing(self._old, self._new).drop_equal(lambda work: work.step)
        pairing.by_key(lambda work: (work.place, work.step.command.words))
        written = [work for work in pairing.new if work.counts]
        pairing.by_key(lambda work: (work.place, work.purpose.tool, work.purpose.arguments[:1]))
        pairing.by_key(lambda work: (work.place, work.purpose.tool))
        in_place = len(pairing.pairs)
        # A check's own command is not kept by a copy of it in a job that no check runs.
        pairing.by_key(lambda work: (work.is_called, work.step.command.words))
        pairing.by_key(lambda work: (work.is_called, work.purpose.tool, work.purpose.family))
        spare = {key for work in pairing.new for key in (work.purpose.tool, work.step.command)}
        taken_over = {key for work in pairing.new if work.counts for key in _arguments(work)}
        for index, (old, new) in enumerate(pairing.pairs):
            is_sole = old.step.path == new.step.path and old.purpose.tool not in spare
            what = _stopped(old, new, old.step.command in spare)
            mattered = old.is_check and old.counts and not _NEVER.search(old.step.condition)
            if not what and mattered and (index < in_place or old.is_called or is_sole):
                what = _looser(old, new, taken_over, settings.get(old.program, NO_OPTIONS))
            if what:
                yield self._finding(new.step, what)
        if lost := [work for work in pairing.old if work.is_check and work.counts]:
            heirs = Heirs(self._files, self._new, written, pairing.new, self._reach, has_new_rules)
            dropped = {work.place: work for work in reversed(lost) if not heirs.replace(work)}
            yield from (self._finding(w.step, "no longer runs") for w in reversed(dropped.values()))

    def _finding(self, step: Step, what: str) -> GuardFinding:
        change = self._files[step.path]
        line = line_of(change.new, step.job, " ".join(step.command.words[:2]))
        place = f" in {quoted(step.job)}" if step.job != step.path else ""
        message = f"The command {quoted(step.command.text)}{place} {what}."
        return GuardFinding("weakened_check", change.path, line, message)


def _settings_name(tool: str) -> str:
    return tool.replace("tsc", "tsconfig")


def _terms(work: Work) -> Counter[str]:
    """What must all hold. To run on one row of a matrix loses nothing, but for tests."""
    terms = [t.strip("${} \n") for t in re.sub(r"\d[\d.]*+", "0", work.step.condition).split("&&")]
    is_test = work.purpose.family == "test"
    return Counter(t for t in terms if t and (is_test or not re.search(r"matrix\S* ==", t)))


def _stopped(old: Work, new: Work, is_split: bool) -> str | None:
    """With `is_split` the command now stands twice, and two conditions may share its work."""
    was, now = old.step, new.step
    if _NEVER.search(was.condition) or was.command.text.startswith("actions/checkout"):
        return None
    if _NEVER.search(now.condition):
        return f"is turned off by {quoted(now.condition)}"
    if not old.counts or _PREPARES.match(was.command.text):
        return None
    counts = old.is_check or now.may_fail or CI_FILE.search(was.path)
    if counts and (now.may_fail > was.may_fail or now.command.is_forgiven):
        return "is now allowed to fail"
    is_gated = now.command.conditions > was.command.conditions
    if not old.is_check:
        return _GATED if is_gated and (was.job == "script" or "test" in was.command.text) else None
    if was.path == now.path and not is_split and _terms(new) - _terms(old):
        return f"now runs only if {quoted(now.condition)}"
    return _GATED if is_gated else None


def _arguments(work: Work) -> list[tuple[bool, str, str]]:
    return [(work.is_called, work.purpose.tool, word) for word in work.purpose.arguments]


def _looser(
    old: Work, new: Work, taken_over: Set[tuple[bool, str, str]], settings: tuple[Options, Options]
) -> str | None:
    """An argument is not lost if a new command of the same tool has taken it over."""
    after = new.purpose.arguments
    before = [key[2] for key in _arguments(old) if key not in taken_over or key[2] in after]
    return looser_arguments(old.purpose.tool, before, after, elsewhere=settings)
