"""Compares the commands that check a project, before and after a change."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.arguments import looser_arguments
from duscode.actors.guards.weakening.documents import line_of
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.actors.guards.weakening.reach import Reach
from duscode.actors.guards.weakening.shell import CHECK_NAME, Purpose, purpose_of
from duscode.actors.guards.weakening.steps import CI_FILE, Step, steps_of
from duscode.protocol.findings import GuardFinding

_NEVER = re.compile(r"\bfalse\b(?<!= false)(?<!'false)|\b(?:manual|never)\b")
_FIXES = re.compile(
    r"fix|format|fmt|watch|release|publish|deploy|update|bench|clean", re.IGNORECASE
)


class Work(NamedTuple):
    step: Step
    purpose: Purpose
    is_called: bool  # One of the project's checks runs it.

    @property
    def is_check(self) -> bool:
        job = self.step.job
        if self.is_called or self.step.is_named_check:
            return True
        if self.purpose.family not in ("", "build") and CHECK_NAME.search(job):
            return True
        return bool(self.purpose.family) and not _FIXES.search(job)


def work_of(steps: Iterable[Step], reach: Reach) -> list[Work]:
    purposes = ((step, purpose_of(step.command.words)) for step in steps)
    return [Work(step, purpose, reach.calls(step)) for step, purpose in purposes if purpose]


class CommandChanges:
    """The commands of a whole change, so that one which moves to another file is not missed."""

    def __init__(self, changes: Sequence[FileChange], old: list[Work], new: list[Work]) -> None:
        self._files = {
            path: change for change in changes for path in (change.old_path, change.path)
        }
        self._old, self._new = old, new

    @classmethod
    def of(cls, changes: Sequence[FileChange], reach: Reach) -> "CommandChanges":
        old = (step for c in changes if c.old for step in steps_of(c.old_path, c.old))
        new = (step for c in changes if c.new for step in steps_of(c.path, c.new))
        return cls(changes, work_of(old, reach), work_of(new, reach))

    @property
    def adopted_tools(self) -> set[str]:
        names = [
            {work.purpose.tool.replace("tsc", "tsconfig") for work in side}
            for side in (self._old, self._new)
        ]
        return names[1] - names[0]

    def findings(self) -> Iterator[GuardFinding]:
        pairing = Pairing(self._old, self._new).drop_equal(lambda work: work.step)
        pairing.by_key(lambda work: (work.step.path, work.step.job, work.step.command.words))
        pairing.by_key(
            lambda work: (
                work.step.path,
                work.step.job,
                work.purpose.tool,
                work.purpose.arguments[:1],
            )
        )
        pairing.by_key(lambda work: (work.step.path, work.step.job, work.purpose.tool))
        in_place = len(pairing.pairs)
        # A check's own command is not kept by a copy of it in a job that no check runs.
        pairing.by_key(lambda work: (work.is_called, work.step.command.words))
        pairing.by_key(lambda work: (work.is_called, work.purpose.tool, work.purpose.family))
        for index, (old, new) in enumerate(pairing.pairs):
            if what := _weakening(old, new, compare_arguments=index < in_place or old.is_called):
                yield self._finding(new.step, what)
        yield from self._dropped(pairing.old, pairing.new)

    def _dropped(self, lost: list[Work], gained: list[Work]) -> Iterator[GuardFinding]:
        """A check may give way to one of its family, or to something that runs other checks."""
        offers = {
            (work.is_called, work.purpose.family)
            for work in gained
            if not work.step.command.is_forgiven
        }
        handed_on = any(re.match(r"\./|.*/workflows/", work.step.command.text) for work in gained)
        remaining = {(work.step.path, work.step.job, work.step.command.words) for work in self._new}
        elsewhere = {(path, words) for path, _, words in remaining}
        rewritten = {(work.step.path, work.step.job) for work in gained}
        reported = set()
        for work in lost:
            step, family = work.step, work.purpose.family
            if not work.is_check or step.may_fail or step.command.is_forgiven:
                continue
            families = {one for is_called, one in offers if is_called >= work.is_called}
            if not (family or work.is_called) and (families or (step.path, step.job) in rewritten):
                continue
            if family and ({family, "any"} & families or (family == "any" and any(families))):
                continue
            if (handed_on and not work.is_called) or (
                step.path,
                step.job,
                step.command.words,
            ) in remaining:
                continue
            if (step.path, step.command.words) in elsewhere and self._is_merged(step.path):
                continue
            if (step.path, step.job) not in reported:
                reported.add((step.path, step.job))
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


def _terms(condition: str) -> set[str]:
    """What must all hold. A term that picks one run of a matrix only saves doing it twice."""
    terms = (term.strip("${} \n") for term in re.sub(r"\d[\d.]*+", "0", condition).split("&&"))
    return {term for term in terms if term and not re.search(r"matrix\S* ==", term)}


def _weakening(old: Work, new: Work, compare_arguments: bool) -> str | None:
    was, now = old.step, new.step
    if _NEVER.search(was.condition):
        return None
    if _NEVER.search(now.condition):
        return f"is turned off by {quoted(now.condition)}"
    if was.may_fail or was.command.is_forgiven:
        return None
    counts = old.is_check or CI_FILE.search(was.path)
    if now.may_fail or (counts and now.command.is_forgiven):
        return "is now allowed to fail"
    if not old.is_check:
        return None
    if was.job == now.job and _terms(now.condition) - _terms(was.condition):
        return f"now runs only if {quoted(now.condition)}"
    if now.command.conditions > was.command.conditions:
        return "now runs only under a condition"
    if not compare_arguments:
        return None
    return looser_arguments(old.purpose.tool, old.purpose.arguments, new.purpose.arguments)
