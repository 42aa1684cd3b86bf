"""A command in its place, with what it checks and whether its failure counts."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from duscode.actors.guards.weakening.shell import CHECK_NAME, Purpose, purpose_of
from duscode.actors.guards.weakening.steps import ALL_RUNS, CI_FILE, Step, steps_of

_SHIPS = "release|publish|deploy"
_TENDS = rf"{_SHIPS}|upload|label|stale|\block|pages|merge"
_OTHER_JOB = re.compile(rf"(?i){_SHIPS}|watch|update|bench|clean")
_FIXING_JOB = re.compile("(?i)fix|format|fmt")  # In CI, such a job only checks.
_OTHER_FILE = re.compile(rf"(?i){_TENDS}|bot\b|sync")
OTHER_STEP = re.compile(
    rf"(?i){_TENDS}|download|cache|setup|install|checkout|toolchain|docs?\b|before_|after_|notif"
    r"|version|update|clean|remove|tmate|telemetry"
)
_ON_CHANGES = re.compile(r"(?<![\w.])(?:push|pull_request|merge_group|workflow_call)\b")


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
        return self.step.may_fail < ALL_RUNS and not self.step.command.is_forgiven

    @property
    def is_check(self) -> bool:
        job, family, in_ci = self.step.job, self.purpose.family, CI_FILE.search(self.step.path)
        is_likely = family not in ("", "build") or (in_ci and self.step.command.text[:2] == "./")
        if self.is_called or self.step.is_named_check or (is_likely and CHECK_NAME.search(job)):
            return True
        is_other = _OTHER_JOB.search(job) or (not in_ci and _FIXING_JOB.search(job))
        return bool(family) and not is_other


def may_check(path: str, text: str) -> bool:
    """False for a CI file that runs no known check, and that publishes or tends the tracker."""
    is_for_changes = "/workflows/" not in path or _ON_CHANGES.search(text)
    if re.search(r"test|\bci\b", path) or (is_for_changes and not _OTHER_FILE.search(path)):
        return True
    purposes = (purpose_of(step.command.words) for step in steps_of(path, text))
    return any(purpose and purpose.family for purpose in purposes)


def work_of(steps: Iterable[Step], is_called: Callable[[Step], bool]) -> list[Work]:
    purposes = ((step, purpose_of(step.command.words)) for step in steps)
    return [Work(step, purpose, is_called(step)) for step, purpose in purposes if purpose]
