"""The agent's loop. All its state is in the transcript, so it can be entered at any point."""

import json
from collections.abc import Mapping

from pydantic_ai.messages import ModelResponse
from pydantic_ai.tools import ToolDefinition

from duscode.actors.agent.assignment import Ending, GaveUp
from duscode.actors.agent.built_in.caller import Caller, Overflow
from duscode.actors.agent.built_in.compaction import compact, is_too_long
from duscode.actors.agent.built_in.tokens import tokens_in, tokens_in_conversation
from duscode.actors.agent.instructions import instructions_for
from duscode.actors.agent.limits.circles import way_out
from duscode.actors.agent.limits.shared_cards import SharedCards
from duscode.actors.agent.limits.turn_end import after_plain_reply, limit_reached
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.catalogue import tools_for
from duscode.actors.agent.tools.dispatch import run_open_calls
from duscode.actors.agent.tools.tool import Tool
from duscode.actors.agent.transcript.lines import Answered, Ended, Told
from duscode.actors.agent.transcript.replies import stored
from duscode.actors.drivers.models.client import Request
from duscode.protocol.sessions import Entry

OUTPUT_LIMITS = (8192, 16_384, 32_000)
"""Modest, since all of it is reserved before each call. It grows after a reply that ran over."""


class Conversation:
    def __init__(
        self,
        bench: Bench,
        caller: Caller,
        cards: SharedCards,
        model: str,
        extra: Mapping[str, Tool],
    ) -> None:
        self._bench, self._caller, self._cards, self._first_model = bench, caller, cards, model
        self._transcript = bench.transcript
        self._tools = {
            **tools_for(bench.role, bench.assignment.terms, queued=bench.assignment.queued),
            **extra,
        }
        self._instructions = instructions_for(bench, self._tools)
        self._definitions = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=tool.schema,
                strict=False,
            )
            for tool in self._tools.values()
        ]
        offered = [(tool.description, tool.schema) for tool in self._tools.values()]
        # Providers add several hundred tokens of their own about tools.
        self._preamble = tokens_in(self._instructions + json.dumps(offered)) + 1000

    def take_turn(self, turn: str, prompt: str) -> Ending:
        """Raises `Stopped` if the owner stops it on a card."""
        transcript = self._transcript
        self._bench.enter(turn, prompt)
        while turn not in transcript.endings:
            if transcript.open_calls:
                run_open_calls(self._bench, self._tools)
            elif reply := transcript.reply:
                text, why = reply.text or "", reply.finish_reason
                transcript.add(after_plain_reply(self._bench, self._model, text, why))
            elif record := way_out(self._bench, self._cards, self._model):
                transcript.add(record)
            elif reason := limit_reached(transcript.turn, self._bench):
                transcript.add(Ended(GaveUp(reason)))
            elif notes := self._bench.unread_notes():
                transcript.add(Told(tuple(notes)))
            else:
                self._think()
        return transcript.endings[turn]

    @property
    def _model(self) -> str:
        return self._transcript.turn.model or self._first_model

    def _think(self) -> None:
        can_shrink = any(isinstance(each, ModelResponse) for each in self._transcript.messages)
        tokens = tokens_in_conversation(self._transcript.messages, self._preamble)
        try:
            if can_shrink and is_too_long(tokens, self._caller.context_window(self._model)):
                raise Overflow
            self._hear(tokens)
        except Overflow as overflow:
            self._make_room(overflow, can_shrink)

    def _hear(self, tokens: int) -> None:
        transcript, masker = self._transcript, self._bench.masker
        limit = OUTPUT_LIMITS[min(transcript.cut_replies, len(OUTPUT_LIMITS) - 1)]
        request = Request(
            self._instructions,
            transcript.messages,
            self._definitions,
            tokens,
            limit,
            self._bench.sitting,
        )
        self._bench.show("thinking")
        with self._caller.reply(self._model, request) as (reply, paid):
            transcript.add(Answered(stored(reply, masker), paid), reply)
        if said := (reply.text or "").strip():
            self._bench.log(said)

    def _make_room(self, overflow: Overflow, can_shrink: bool) -> None:
        try:
            if not can_shrink:
                raise overflow
            self._bench.show("summarising its work so far")
            self._bench.log("The conversation is long, so it is replaced by notes.")
            self._bench.present(Entry("notice", "The conversation is long, so Dus condenses it."))
            compact(self._transcript, self._caller, self._model, self._bench)
        except Overflow as error:
            reason = f"The request is too long for {self._model}. Use a model with more context."
            self._transcript.add(Ended(GaveUp(f"{reason} The provider said: {error}")))
