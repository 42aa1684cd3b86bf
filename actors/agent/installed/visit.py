"""An installed agent's turn: starts the agent, prompts it, and starts it again when it fails."""

import contextlib
import hashlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from duscode.actors.agent.assignment import Ending, GaveUp, Replied
from duscode.actors.agent.excerpts import ends_of
from duscode.actors.agent.installed.exchange import Exchange, MustOnlyRead
from duscode.actors.agent.installed.setbacks import Setbacks
from duscode.actors.agent.instructions import instructions_for, knowledge_for
from duscode.actors.agent.limits.budget import Budget
from duscode.actors.agent.limits.circles import way_out
from duscode.actors.agent.limits.turn_end import after_plain_reply, limit_reached
from duscode.actors.agent.templates import render
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.catalogue import EVERY_AGENT_HAS, tools_for
from duscode.actors.agent.tools.dispatch import run_open_calls
from duscode.actors.agent.tools.tool import Tool
from duscode.actors.agent.transcript.lines import Briefed, Ended, Joined, Reminded, Steered, Told
from duscode.actors.drivers.acp.failures import AgentFailure, Fault
from duscode.actors.drivers.acp.launching import launch
from duscode.actors.drivers.acp.presets import preset_for
from duscode.actors.drivers.acp.session import Session
from duscode.actors.drivers.mcp.wire import ToolSpec
from duscode.actors.drivers.shell.shell import Shell
from duscode.actors.drivers.store.folders import real
from duscode.actors.drivers.store.ledger import Ledger
from duscode.protocol.waits import Wait

START_SECONDS = 120
_REQUESTS_RECALLED = 12
_LEAST_USD = 1e-6
"""Its cost is known only afterwards, so a prompt needs no more than that some money is left."""
_RESUMING = (
    "You were interrupted, and your files are as you left them. A command that was under way may "
    "have taken effect in whole, in part or not at all, so look before you repeat one. "
    "Carry on with this:\n\n"
)
_STOP_REASONS = {"refusal": "content_filter", "max_tokens": "length", "max_turn_requests": "length"}


class Visit:
    def __init__(self, bench: Bench, agent: str, budget: Budget, ledger: Ledger) -> None:
        self._bench, self._budget, self._transcript = bench, budget, bench.transcript
        self._agent, self._preset = agent, preset_for(agent, bench.settings)
        self._setbacks = Setbacks(bench, agent, self._preset, budget, ledger)
        self._all_tools = tools_for(
            bench.role, bench.assignment.terms, queued=bench.assignment.queued
        )

    @property
    def _tools(self) -> dict[str, Tool]:
        # An agent that reads by running commands has no other way to read where those are refused.
        runs = self._bench.may_change and self._bench.role != "scribe"
        return {
            name: tool
            for name, tool in self._all_tools.items()
            if tool not in EVERY_AGENT_HAS or not runs
        }

    def take_turn(self, turn: str, prompt: str) -> Ending:
        """Raises `Stopped` if the owner stops it on a card."""
        transcript = self._transcript
        self._bench.enter(turn, prompt)
        while transcript.open_calls:
            run_open_calls(self._bench, self._all_tools)
        if turn not in transcript.endings and (way := self._way_out()):  # Its card was left open.
            transcript.add(way)
        while not self._is_over(turn):
            self._setbacks.wait_for_reset()
            steps = transcript.turn.steps
            try:
                self._converse(turn)
            except MustOnlyRead:
                self._bench.log(f"{self._preset.title} starts again, read-only, for the skill.")
            except AgentFailure as failure:
                if turn not in transcript.endings:
                    self._setbacks.overcome(failure, progressed=transcript.turn.steps > steps)
        return transcript.endings[turn]

    def _is_over(self, turn: str) -> bool:
        transcript = self._transcript
        if turn not in transcript.endings and (why := limit_reached(transcript.turn, self._bench)):
            transcript.add(Ended(GaveUp(why)))
        return turn in transcript.endings

    def _way_out(self) -> Steered | Ended | None:
        return way_out(self._bench, self._budget.cards, self._agent)

    def _converse(self, turn: str) -> None:
        """As long as one process of the agent lives."""
        self._budget.settle(self._budget.reserve(_LEAST_USD), 0)
        with self._session() as (session, remembers):
            prompt: str | None = self._opening(remembers)
            while prompt and not self._is_over(turn):
                charge = self._budget.reserve(_LEAST_USD)
                self._budget.settle(charge, 0)
                exchange = Exchange(self._bench, self._tools, session, self._budget, charge)
                stop_reason = exchange.attend(prompt)
                if not stop_reason:
                    raise AgentFailure(Fault.SILENT, "It was told to stop, and did not.")
                prompt = None if self._is_over(turn) else self._follow_up(exchange, stop_reason)

    @contextlib.contextmanager
    def _session(self) -> Iterator[tuple[Session, bool]]:
        bench, assignment = self._bench, self._bench.assignment
        terms, environment = assignment.terms, assignment.environment
        with contextlib.ExitStack() as held:
            shell = assignment.shell or held.enter_context(
                Shell(terms, assignment.copy, environment)
            )
            folder = Path(held.enter_context(tempfile.TemporaryDirectory(dir=shell.scratch)))
            job, channel = launch(
                self._preset,
                shell,
                terms,
                environment,
                log=self._transcript.path.with_suffix(".log"),
                tools=folder,
                changes_copy=bench.may_change,
            )
            is_free = bench.may_change and bench.role != "scribe"
            unasked = is_free and (terms.mode, terms.confinement) == ("auto", "sandbox")
            session = Session(self._preset, channel, unasked=unasked)
            held.callback(session.close)
            held.callback(job.stop)
            try:
                yield session, self._open(session, folder / "tools")
            except AgentFailure as failure:
                ran = job.poll(5 if failure.fault is Fault.EXITED else 0)
                end = ran.problem or f"Exit code {ran.exit_code}. {ran.sandbox_hint}" if ran else ""
                said = "\n".join(filter(None, (str(failure) or job.output[-2000:].strip(), end)))
                raise AgentFailure(failure.fault, bench.masker.mask(said.strip())) from None

    def _open(self, session: Session, at: Path) -> bool:
        tools = [ToolSpec(t.name, t.description, t.schema) for t in self._tools.values()]
        copy, earlier = real(self._bench.assignment.copy.path), self._transcript.session
        wait = Wait("job", f"starting {self._preset.title}", None, time.time() + START_SECONDS + 10)
        with self._bench.desk.waiting(wait):
            remembers = session.open(copy, earlier, tools, at, START_SECONDS)
        if earlier and not remembers:
            self._transcript.add(Joined(""))
            self._bench.log(
                f"{self._preset.title} cannot load its session, so it starts a new one."
            )
        return remembers

    def _opening(self, remembers: bool) -> str:
        transcript = self._transcript
        *earlier, prompt = transcript.prompts
        prompt = _RESUMING + prompt if transcript.turn.steps else prompt
        prompt = "\n\n".join([prompt, *transcript.turn.notes])
        waited = self._bench.assignment.waited
        if waited and waited.parking.call == transcript.calls_closed - 1:
            # It was ended in the middle of that call, and never had the result.
            prompt = (
                f"{prompt}\n\nYou waited for {waited.parking.wait.why}. {transcript.result.text}"
            )
        if transcript.turn.steering and not transcript.turn.uses_since_steering:
            prompt = f"{prompt}\n\n{transcript.turn.steering}"
        prompt = f"{prompt}\n\n{transcript.turn.restriction}".rstrip()
        news = self._what_is_known_now()
        if remembers:
            return f"{news}\n\n{prompt}".lstrip()
        return render(
            "installed.md",
            instructions=instructions_for(self._bench, self._all_tools),
            offered=self._tools,
            changes=self._bench.may_change,
            task="\n\n".join([*_recalled(transcript.earlier), *earlier, prompt]),
        )

    def _what_is_known_now(self) -> str:
        """Empty if it is as the agent was last told. A loaded session gets no new instructions."""
        known = knowledge_for(self._bench)
        digest = hashlib.sha256(known.encode()).hexdigest()[:16]
        if digest == self._transcript.briefed:
            return ""
        self._transcript.add(Briefed(digest))
        return render("known_now.md", knowledge=known)

    def _follow_up(self, exchange: Exchange, stop_reason: str) -> str | None:
        """What to tell it next. None once its turn has ended."""
        if exchange.circles and (way := self._way_out()):
            self._transcript.add(way)
            return way.text if isinstance(way, Steered) else None
        if notes := self._bench.unread_notes():
            self._transcript.add(Told(tuple(notes)))
        if notes or exchange.notes:
            return "\n\n".join([*exchange.notes, *notes, "Carry on with your task."])
        reason = _STOP_REASONS.get(stop_reason)
        text = "" if stop_reason == "cancelled" else exchange.reply
        self._transcript.add(
            record := after_plain_reply(self._bench, self._preset.title, text, reason)
        )
        return record.text if isinstance(record, Reminded) else None


def _recalled(earlier: list[tuple[str, Ending | None]]) -> Iterator[str]:
    """A session's earlier requests, for an agent that could not load its own memory of them."""
    for prompt, ending in earlier[-_REQUESTS_RECALLED:]:
        reply = ending.text if isinstance(ending, Replied) else "(no reply)"
        said = f"{ends_of(prompt, 2000)}\n\nYou replied:\n{ends_of(reply, 2000)}"
        yield f"<earlier_request>\n{said}\n</earlier_request>"
