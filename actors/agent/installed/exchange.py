"""One prompt to an agent, attended until the agent has finished with it."""

import contextlib
import json
import math
import os
import time
from collections.abc import Mapping

from duscode.actors.agent.installed.approvals import EDITING, is_duscodes, permit
from duscode.actors.agent.installed.witness import Witness
from duscode.actors.agent.limits.budget import Budget
from duscode.actors.agent.limits.progress import Use, circling, use_of
from duscode.actors.agent.limits.turn_end import limit_reached
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.dispatch import run_open_calls
from duscode.actors.agent.tools.tool import Tool, ToolError
from duscode.actors.agent.transcript.lines import Joined, Paid, Reported, Requested
from duscode.actors.agent.transcript.replies import masked_in
from duscode.actors.drivers.acp.events import Acted, Action, Asked, Costed, Finished, Said
from duscode.actors.drivers.acp.session import Event, Session
from duscode.actors.drivers.mcp.offering import Called
from duscode.actors.drivers.store.folders import real
from duscode.protocol.waits import Wait

_LOOK_SECONDS = 1
_RECORD_SECONDS = 15
_WIND_DOWN_SECONDS = 20
_LAST_WORD_SECONDS = 10
"""After a tool has ended its turn. Cut off at once, it would not count that step's cost."""
_RESTRAINT_SECONDS = 5
"""To report its cost before a read-only skill. Short, since its copy is still writable."""


class MustOnlyRead(Exception):
    """A read-only skill has begun. Only a new sandbox can hold the agent to that."""


class Exchange:
    def __init__(
        self, bench: Bench, tools: Mapping[str, Tool], session: Session, budget: Budget, charge: int
    ) -> None:
        self.reply = ""
        """What it has said since it last used a tool."""
        self.notes: list[str] = []
        """What it must be told next. An answer to a request for permission cannot carry words."""
        self.circles = False
        self._bench, self._tools, self._session = bench, tools, session
        self._budget, self._charge = budget, charge
        self._transcript = bench.transcript
        self._usd = self._unrecorded_seconds = 0.0
        self._under_way: dict[str, tuple[Action, float]] = {}
        self._patience: float | None = None
        self._ended_at = math.inf
        self._could_change = bench.may_change
        self._witness = Witness(bench.sitting) if bench.sitting else None

    def attend(self, prompt: str) -> str | None:
        """The agent's reason for stopping. None if it was told to stop, and did not.

        Raises `MustOnlyRead`.
        """
        stop_reason = self._attend(prompt)
        if self._is_restricted:
            raise MustOnlyRead
        return stop_reason

    @property
    def _is_restricted(self) -> bool:
        return self._could_change and bool(self._transcript.turn.restriction)

    def _attend(self, prompt: str) -> str | None:
        self._bench.show("thinking")
        if self._witness:
            self._witness.look()
        self._session.prompt(prompt)
        try:
            while self._patience is None or self._patience > 0:
                if isinstance(event := self._next_event(), Finished):
                    return event.stop_reason
                if event:
                    self._take(event)
                if self._unrecorded_seconds >= min(_RECORD_SECONDS, self._bench.seconds_left):
                    self._record()
                overstays = time.monotonic() - self._ended_at > _LAST_WORD_SECONDS
                if overstays or limit_reached(self._transcript.turn, self._bench):
                    self._interrupt()
            return None
        finally:
            self._log_reply()
            self._record()
            if self._witness:
                self._witness.leave(alone=not self._under_way)

    @property
    def _is_over(self) -> bool:
        return self._patience is not None or self._transcript.turn.name in self._transcript.endings

    def _next_event(self) -> Event | None:
        """Only this time counts as work, so cards do not. Other silence is the stall watch's."""
        began, wait = time.monotonic(), self._job()
        with self._bench.desk.waiting(wait) if wait else contextlib.nullcontext():
            event = self._session.next_event(_RECORD_SECONDS if wait else _LOOK_SECONDS)
        seconds = time.monotonic() - began
        self._unrecorded_seconds += seconds
        self._patience = self._patience and self._patience - seconds
        return event

    def _job(self) -> Wait | None:
        for action, began in self._under_way.values():
            if action.kind == "execute":
                why = f"running {self._bench.headline(action.command or action.title)}"
                return Wait("job", why, deadline=began + self._bench.settings.check_timeout_seconds)
        return None

    def _take(self, event: Event) -> None:
        self._bench.desk.show()
        match event:
            case Said(text):
                self.reply += text
                if self._bench.sitting:
                    self._bench.sitting.hear(text)
            case Acted(id, action):
                self._follow(id, action)
            case Asked(action, allow):
                granted = not self._is_over and self._permit(action)
                if self._witness and len(self._under_way) <= 1:
                    self._witness.look()
                allow(granted)
                if not granted:
                    self._interrupt()
            case Called(name, arguments, answer):
                result = self._call(name, arguments)
                if self._is_restricted:  # With an answer, it would go on where it can write.
                    self._interrupt(_RESTRAINT_SECONDS)
                else:
                    answer(*result)
                self._mind_circles()
            case Costed(total):
                self._pay(total)
        # Only now is it sure that the session holds the task, and so is worth loading.
        if self._transcript.session != self._session.id and (self.reply or self._under_way):
            self._transcript.add(Joined(self._session.id))

    def _follow(self, id: str, action: Action) -> None:
        if id not in self._under_way:
            self._log_reply()
            self.reply = ""
            self._record(steps=1)
        before, began = self._under_way.get(id, (action, time.time()))
        self._under_way[id] = (action, began)
        doing = f"{action.kind}: {action.command or action.title or before.title}"
        self._bench.show("thinking" if action.is_over else doing)
        if action.is_over:
            del self._under_way[id]
            if not is_duscodes(action, self._tools):
                self._bench.log(f"> {doing}{' (failed)' if action.status == 'failed' else ''}")
                if self._witness:
                    line = self._bench.headline(doing)
                    self._witness.saw(action, line, alone=not self._under_way)
                self._note_use(action)
            # It can be told something only in a new prompt, and between two steps little is lost.
            if not (self._under_way or self._is_over) and self._bench.unread_notes():
                self._interrupt()

    def _note_use(self, action: Action) -> None:
        if self._is_over:
            return
        copy = real(self._bench.assignment.copy.path)
        paths = (os.path.relpath(copy / path, copy) for path in action.paths)
        given = action.command or json.dumps([action.title, action.arguments, action.edits])
        use = use_of(
            self._bench.masker.mask(f"{action.kind} {given}"),
            action.output,
            failed=action.status == "failed",
            changed=tuple(paths) if action.kind in EDITING else (),
            ran=action.kind == "execute",
        )
        self._record(use=use)
        self._mind_circles()

    def _mind_circles(self) -> None:
        if not self._is_over and circling(self._transcript.turn.uses_since_steering):
            self.circles = True
            self._interrupt()

    def _permit(self, action: Action) -> bool:
        about = f"About `{self._bench.headline(action.command or action.title)}`: "
        try:
            if note := permit(self._bench, action, self._tools):
                self.notes.append(about + note.strip())
        except ToolError as error:
            self.notes.append(f"{about}{error}")
            self._bench.log(self.notes[-1])
            return False
        return True

    def _call(self, name: str, arguments: dict[str, object]) -> tuple[str, bool]:
        transcript = self._transcript
        if self._is_over:
            self._interrupt()
            return "Your turn has ended. Do nothing more.", True
        transcript.add(Requested(name, json.dumps(masked_in(arguments, self._bench.masker))))
        run_open_calls(self._bench, self._tools)
        if transcript.result.ending:
            self._ended_at = time.monotonic()
        return transcript.result.text, transcript.result.failed

    def _pay(self, total: float) -> None:
        before = self._transcript.session_usd
        # Some agents count from zero in each process.
        self._usd += total - before if total >= before else total
        self._record(total=total)

    def _record(self, steps: int = 0, total: float | None = None, use: Use | None = None) -> None:
        paid = Paid(self._charge, self._usd, self._unrecorded_seconds)
        self._unrecorded_seconds = 0
        self._transcript.add(Reported(paid, steps, total, use))
        if total is not None:
            self._budget.settle(paid.charge, paid.usd)

    def _interrupt(self, seconds: float = _WIND_DOWN_SECONDS) -> None:
        """It is given a while to stop, since only then does it say what the turn cost."""
        if self._patience is None:
            self._patience = seconds
            self._session.cancel()

    def _log_reply(self) -> None:
        if self._bench.sitting:
            self._bench.sitting.end_reply()
        if self.reply.strip():
            self._bench.log(self.reply.strip())
