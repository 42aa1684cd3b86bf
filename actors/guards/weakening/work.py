"""A command in its place, with what it checks and whether its failure counts."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from duscode.actors.guards.weakening.reach import Reach
from duscode.actors.guards.weakening.shell import CHECK_NAME, Purpose, purpose_of
from duscode.actors.guards.weakening.steps import CI_FILE, Step

_OTHER_WORK = "(?i)watch|release|publish|deploy|update|bench|clean"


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
