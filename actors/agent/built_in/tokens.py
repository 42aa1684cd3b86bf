"""Estimates of size in tokens, on the high side, for budgets and compaction."""

from collections.abc import Sequence

from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart

BYTES_PER_TOKEN = 3
_TOKENS_PER_PART = 20


def tokens_in(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN + _TOKENS_PER_PART


def tokens_in_message(message: ModelMessage) -> int:
    return sum(
        tokens_in(
            str(part.args if isinstance(part, ToolCallPart) else getattr(part, "content", ""))
        )
        for part in message.parts
    )


def tokens_in_conversation(messages: Sequence[ModelMessage], preamble: int) -> int:
    """The provider's latest count, and an estimate of what came after it.

    `preamble` is the size of the instructions and tools, which a provider's count includes.
    """
    later = 0
    for message in reversed(messages):
        if isinstance(message, ModelResponse) and message.usage.input_tokens:
            return message.usage.input_tokens + message.usage.output_tokens + later
        later += tokens_in_message(message)
    return preamble + later
