"""A model's reply as it is written to the transcript."""

import json

import msgspec
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart

from duscode.actors.guards.masking import Masker


def stored(reply: ModelResponse, masker: Masker) -> msgspec.Raw:
    """Secrets that the model wrote are masked. Thinking is signed, and so stays as it is."""
    _mend(reply)
    (document,) = ModelMessagesTypeAdapter.dump_python([reply], mode="json")
    for part in document["parts"]:
        if part["part_kind"] == "text":
            part["content"] = masker.mask(part["content"])
        elif part["part_kind"] == "tool-call":
            part["args"] = _masked_arguments(part["args"], masker)
    return msgspec.Raw(msgspec.json.encode([document]))


def _mend(reply: ModelResponse) -> None:
    """Half a surrogate pair is valid in JSON, but cannot be saved or sent back."""
    for part in reply.parts:
        if isinstance(part, TextPart):
            part.content = _valid(part.content)
        elif isinstance(part, ToolCallPart) and isinstance(part.args, str):
            part.args = _valid(part.args)
        elif isinstance(part, ToolCallPart):
            part.args = json.loads(_valid(json.dumps(part.args, ensure_ascii=False)))


def _valid(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _masked_arguments(arguments: object, masker: Masker) -> object:
    """Unchanged to the byte where there is no secret, so that a resumed agent hits the cache."""
    try:
        parsed = msgspec.json.decode(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        parsed = arguments
    masked = masked_in(parsed, masker)
    if masked == parsed:
        return arguments
    return masked if isinstance(masked, str) else json.dumps(masked)


def masked_in(value: object, masker: Masker) -> object:
    match value:
        case str():
            return masker.mask(value)
        case list():
            return [masked_in(item, masker) for item in value]
        case dict():
            return {key: masked_in(item, masker) for key, item in value.items()}
    return value
