"""Compares the commands that check a project, before and after a change."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.arguments import (
    NO_OPTIONS,
    Options,
    looser_arguments,
    options_of,
)
from duscode.actors.guards.weakening.documents import line_of
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.actors.guards.weakening.reach import Reach
from duscode.actors.guards.weakening.shell import CHECK_NAME, Purpose, purpose_of
from duscode.actors.guards.weakening.steps import CI_FILE, Step, steps_of
from duscode.protocol.findings import GuardFinding

_NEVER = re.compile(r"\bfalse\b(?<!= false)(?<!'false)|\b(?:manual|never)\b")
_OTHER_WORK = "(?i)watch|release|publish|deploy|update|bench|clean"
_PREPARES = re.compile(r"actions/|\S*cache")


class Work(NamedTuple):
    step: Step
    purpose: Purpose
    is_called: bool  # One of the project's checks runs it.

    @property
    def place(self) -> tuple[str, str]:
        return self.step.path, self.step.job

    @property
    def program(self) -> str:
        return self.purpose.tool.partition(" ")[0]

    @property
    def counts(self) -> bool:
        """Whether its failure fails some run."""
        return self.step.may_fail < 2 and not self.step.command.is_forgiven

    @property
    def is_check(self) -> bool:
        job, family, in_ci = self.step.job, self.purpose.family, CI_FILE.search(self.step.path)
        is_likely = family not in ("", "build") or (in_ci and self.step.command.text[:2] == "./")
        if self.is_called or self.step.is_named_check or (is_likely and CHECK_NAME.search(job)):
            return True
        return bool(family) and not re.search(_OTHER_WORK + "|fix|format|fmt" * (not in_ci), job)


def work_of(steps: Iterable[Step], reach: Reach) -> list[Work]:
    purposes = ((step, purpose_of(step.command.words)) for step in steps)
    return [Work(step, purpose, reach.calls(step)) for step, purpose in purposes if purpose]


class CommandChanges:
    """The commands of a whole change, so that one which moves to another file is not missed."""

    def __init__(self, changes: Sequence[FileChange], old: list[Work], new: list[Work]) -> None:
        self._files = {path: one for one in changes for path in (one.old_path, one.path)}
        self._old, self._new = old, new

    @classmethod
    def of(cls, changes: Sequence[FileChange], reach: Reach) -> "CommandChanges":
        old = (step for c in changes if c.old for step in steps_of(c.old_path, c.old))
        new = (step for c in changes if c.new for step in steps_of(c.path, c.new))
        return cls(changes, work_of(old, reach), work_of(new, reach))

    @property
    def adopted_tools(self) -> set[str]:
        old, new = ({work.purpose.tool for work in side} for side in (self._old, self._new))
        return {tool.replace("tsc", "tsconfig") for tool in new - old}

    def options(self, tool: str) -> tuple[Options, Options]:
        """What every command of this tool is given, before and after."""
        old, new = (
            [options_of(w.purpose.arguments) for w in side if w.program == tool and w.counts]
            for side in (self._old, self._new)
        )
        return reduce(and_, old or [set()]), reduce(and_, new or [set()])

    def findings(self, settings: Mapping[str, tuple[Options, Options]]) -> Iterator[GuardFinding]:
        """`settings` are the options that each tool's settings lose and gain in this change."""
        pairing = Pairing(self._old, self._new).drop_equal(lambda work: work.step)
        pairing.by_key(lambda work: (work.place, work.step.command.words))
        pairing.by_key(lambda work: (work.place, work.purpose.tool, work.purpose.arguments[:1]))
        pairing.by_key(lambda work: (work.place, work.purpose.tool))
        in_place = len(pairing.pairs)
        # A check's own command is not kept by a copy of it in a job that no check runs.
        pairing.by_key(lambda work: (work.is_called, work.step.command.words))
        pairing.by_key(lambda work: (work.is_called, work.purpose.tool, work.purpose.family))
        spare = {key for work in pairing.new for key in (work.purpose.tool, work.step.command)}
        for index, (old, new) in enumerate(pairing.pairs):
            is_sole = old.step.path == new.step.path and old.purpose.tool not in spare
            is_same_work = index < in_place or old.is_called or is_sole
            elsewhere = settings.get(old.program, NO_OPTIONS) if is_same_work else None
            if what := _weakening(old, new, elsewhere, old.step.command in spare):
                yield self._finding(new.step, what)
        yield from self._dropped(pairing.old, pairing.new)

    def _dropped(self, lost: list[Work], gained: list[Work]) -> Iterator[GuardFinding]:
        """A check may give way to one of its family, or to something that runs other checks."""
        offers = {(work.is_called, work.purpose.family) for work in gained if work.counts}
        handed_on = any(re.match(r"\./|.*/workflows/", work.step.command.text) for work in gained)
        remaining = {(work.place, work.step.command.words) for work in self._new}
        elsewhere = {(path, words) for (path, _), words in remaining}
        rewritten = {work.place for work in gained}
        reported = set()
        for work in lost:
            step, family = work.step, work.purpose.family
            if not (work.is_check and work.counts):
                continue
            families = {one for is_called, one in offers if is_called >= work.is_called}
            if not (family or work.is_called) and (families or work.place in rewritten):
                continue
            if family and ({family, "any"} & families or (family == "any" and any(families))):
                continue
            if (handed_on and not work.is_called) or (work.place, step.command.words) in remaining:
                continue
            if (step.path, step.command.words) in elsewhere and self._is_merged(step.path):
                continue
            if work.place not in reported:
                reported.add(work.place)
                yield self._finding(step, "no longer runs")

    def _is_merged(self, path: str) -> bool:
        """Whether jobs that ran the same command may have become one, with a matrix."""
        change = self._files[path]
        return not CI_FILE.search(path) or change.new.count("matrix") > change.old.count("matrix")

    def _finding(self, step: Step, what: str) -> GuardFinding:
        change = self._files[step.path]
        line = line_of(change.new, step.job, " ".join(step.command.words[:2]))
        place = f" in {quoted(step.job)}" if step.job != step.path else ""
        message = f"The command {quoted(step.command.text)}{place} {what}."
        return GuardFinding("weakened_check", change.path, line, message)


def _terms(work: Work) -> set[str]:
    """What must all hold. To run on one row of a matrix loses nothing, but for tests."""
    terms = {t.strip("${} \n") for t in re.sub(r"\d[\d.]*+", "0", work.step.condition).split("&&")}
    is_test = work.purpose.family == "test"
    return {term for term in terms if term and (is_test or not re.search(r"matrix\S* ==", term))}


def _weakening(
    old: Work, new: Work, elsewhere: tuple[Options, Options] | None, is_split: bool
) -> str | None:
    """With `is_split` the command now stands twice, and two conditions may share its work.

    Arguments are compared only if `elsewhere` says what the tool's settings give it.
    """
    was, now = old.step, new.step
    if _NEVER.search(was.condition):
        return None
    if _NEVER.search(now.condition):
        return f"is turned off by {quoted(now.condition)}"
    if not old.counts or _PREPARES.match(was.command.text):
        return None
    counts = old.is_check or now.may_fail or CI_FILE.search(was.path)
    if counts and (now.may_fail > was.may_fail or now.command.is_forgiven):
        return "is now allowed to fail"
    if not old.is_check:
        return None
    if was.path == now.path and not is_split and _terms(new) - _terms(old):
        return f"now runs only if {quoted(now.condition)}"
    if now.command.conditions > was.command.conditions:
        return "now runs only under a condition"
    if elsewhere is None:
        return None
    before, after = old.purpose.arguments, new.purpose.arguments
    return looser_arguments(old.purpose.tool, before, after, elsewhere=elsewhere)
