"""Everything that a tool may use."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from duscode.actors.agent.assignment import Assignment, Ending, Role
from duscode.actors.agent.desk import Desk
from duscode.actors.agent.sitting import Sitting
from duscode.actors.agent.tools.bounds import Bounds, is_temporary
from duscode.actors.agent.tools.tool import ToolError
from duscode.actors.agent.transcript.lines import Began, Started
from duscode.actors.agent.transcript.state import Transcript
from duscode.actors.drivers.git import shown
from duscode.actors.drivers.shell.shell import Job
from duscode.actors.guards.command_limits import limit_on
from duscode.actors.guards.masking import Masker
from duscode.actors.guards.permissions import Step, is_granted
from duscode.protocol.inbox.cards import Question
from duscode.protocol.scope import Scope
from duscode.protocol.sessions import Entry
from duscode.protocol.settings import Settings

_LONGEST_ACTION = 100


@dataclass
class Bench:
    assignment: Assignment
    role: Role
    desk: Desk
    masker: Masker
    transcript: Transcript
    consult: Callable[[str, str], Ending]
    """Puts a question to a read-only helper on the given model."""
    jobs: dict[int, Job] = field(default_factory=dict)
    seconds_used: float = 0
    """By the call that is being made."""
    changed: tuple[str, ...] = ()
    """The files that it has edited."""

    @property
    def settings(self) -> Settings:
        return self.assignment.terms.settings

    @property
    def may_change(self) -> bool:
        if self.transcript.turn.restriction:
            return False
        return self.role in ("lead", "worker", "scribe") and self.assignment.terms.mode != "plan"

    @cached_property
    def bounds(self) -> Bounds:
        return Bounds(self.assignment.copy.path, self.assignment.copy.withheld)

    @cached_property
    def scope(self) -> Scope:
        return Scope((*self.assignment.track.files, *self.assignment.shared_files))

    @property
    def outputs(self) -> Path:
        """Commands' whole outputs. Outside the copy, where no command can swap one for a link."""
        return self.assignment.transcript.with_suffix(".output")

    @property
    def seconds_left(self) -> float:
        return self.settings.workers.max_minutes * 60 - self.transcript.turn.seconds

    @property
    def step(self) -> Step:
        name = self.assignment.track.name
        conversation = hashlib.sha256(os.fsencode(self.transcript.path)).hexdigest()[:8]
        call = f"{name}:{conversation}:{self.transcript.calls_closed}"
        given = self.assignment
        who = "Dus" if self.sitting or (self.role == "lead" and given.is_dus) else name
        mode, approved = given.leave() if given.leave else (given.terms.mode, False)
        return Step(mode, who, call, approved)

    @property
    def sitting(self) -> Sitting | None:
        return self.assignment.sitting if self.role in ("lead", "scribe") else None

    def enter(self, turn: str, prompt: str) -> None:
        """Begins the turn, unless the transcript knows it already."""
        if turn not in self.transcript.endings and self.transcript.turn.name != turn:
            request = self.sitting.run if self.sitting else ""
            self.transcript.add(Began(turn, self.masker.mask(prompt), request))

    def present(self, entry: Entry) -> None:
        """Show it in the session's conversation, if there is one."""
        if self.sitting:
            self.sitting.show(entry)

    def is_in_scope(self, path: PurePosixPath) -> bool:
        """Raises `ToolError` for the scribe, whose work is never sent back."""
        inside = is_temporary(path) or self.scope.allows(str(path))
        if self.role == "scribe" and not inside:
            raise ToolError(f"You may edit only the docs that you were given, and not {path}.")
        return inside

    def unread_notes(self) -> list[str]:
        """From the rest of the run: a worker's report, or Dus's message."""
        team = self.assignment.team if self.role != "helper" else None
        return team.notes_after(len(self.transcript.turn.notes)) if team else []

    def begin(self, approval: Question | None) -> str:
        """Get the owner's yes if one is needed, then record that the call is under way.

        Returns what the owner wrote beside a yes, ready to add to the result.
        """
        note = self.approve(approval) if approval else ""
        self.transcript.add(Started())
        return note

    def approve(self, approval: Question) -> str:
        answer = self.desk.ask(approval)
        note = f"\nThe owner says: {answer.text}" if answer.text.strip() else ""
        if not is_granted(answer):
            raise ToolError(f"The owner denied this. Do not try it another way.{note}")
        return note

    def show(self, action: str) -> None:
        self.desk.show(self.headline(action))

    def headline(self, text: str) -> str:
        """The text as one short line, for the board."""
        line = " ".join(self._labelled(text).split())
        return line if len(line) <= _LONGEST_ACTION else f"{line[:_LONGEST_ACTION]}..."

    def limit_on(self, command: str) -> tuple[str, str] | None:
        """The rule that refuses this command, and the safe path."""
        given = self.assignment
        return limit_on(command, str(given.copy.path), given.terms.places.root)

    def report_blocked(self, rule: str) -> None:
        text = f"Duscode blocked a step of {self.step.who}: {shown(rule)}"
        self.desk.notice("blocked", " ".join(self.masker.mask(text).split()))

    def log(self, text: str) -> None:
        self.desk.log(self._labelled(text))

    def stop_jobs(self) -> None:
        while self.jobs:
            self.jobs.popitem()[1].stop()

    def _labelled(self, text: str) -> str:
        return self.masker.mask(f"helper: {text}" if self.role == "helper" else text)
