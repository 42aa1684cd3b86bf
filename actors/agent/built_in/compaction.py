"""Replaces a conversation that has grown too long by the model's notes on it."""

from collections.abc import Iterator, Sequence

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from duscode.actors.agent.built_in.caller import Caller, Overflow
from duscode.actors.agent.built_in.tokens import tokens_in
from duscode.actors.agent.excerpts import ends_of
from duscode.actors.agent.templates import render
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.transcript.lines import Compacted
from duscode.actors.agent.transcript.state import Transcript, signature
from duscode.actors.drivers.models.client import Request

_MOST_TOKENS = 160_000
_ASSUMED_WINDOW = 128_000
_NOTES_TOKENS = 8192
"""Far more than the notes take, since a model's thinking counts against it too."""
_LONGEST_STEP = 2000
_LONGEST_RECORD = 240_000
_SHORTEST_RECORD = 1000
_LONGEST_TAIL = 4000


def is_too_long(tokens: int, context_window: int | None) -> bool:
    """Well before the window is full: a longer conversation is dearer, and answered worse."""
    return tokens > min(_MOST_TOKENS, 0.75 * (context_window or _ASSUMED_WINDOW))


def compact(transcript: Transcript, caller: Caller, model: str, bench: Bench) -> None:
    """The first and the latest prompt are kept word for word. Raises `Overflow` if nothing fits."""
    record = "\n\n".join(_steps(transcript.messages))
    team = bench.assignment.team if bench.role == "lead" else None
    size = min(len(record), _LONGEST_RECORD)
    while True:
        try:
            with caller.reply(model, _request(ends_of(record, size))) as (reply, paid):
                text = render(
                    "compacted.md",
                    prompts=dict.fromkeys((transcript.prompts[0], transcript.prompts[-1])),
                    workers=team.workers() if team else {},
                    notes=reply.text or "(none)",
                    tail=record[-min(_LONGEST_TAIL, size // 4) :],
                )
                transcript.add(Compacted(bench.masker.mask(text), paid))
            return
        except Overflow:
            if (size := size // 2) < _SHORTEST_RECORD:
                raise


def _request(record: str) -> Request:
    instructions = render("compact.md")
    messages = [ModelRequest.user_text_prompt(record)]
    return Request(instructions, messages, (), tokens_in(instructions + record), _NOTES_TOKENS)


def _steps(messages: Sequence[ModelMessage]) -> Iterator[str]:
    for part in (part for message in messages for part in message.parts):
        match part:
            case UserPromptPart():
                yield f"[asked]\n{part.content}"
            case TextPart():
                yield f"[said]\n{ends_of(part.content, _LONGEST_STEP)}"
            case ToolCallPart():
                yield f"[called]\n{ends_of(signature(part), _LONGEST_STEP)}"
            case ToolReturnPart():
                yield f"[result]\n{ends_of(str(part.content), _LONGEST_STEP)}"
