"""The JSON Schema of every message, event and view, generated from their structs."""

from typing import Any

import msgspec

from duscode.protocol import (
    local_ci,
    messages,
    notices,
    queue_messages,
    reminders,
    self_review,
    shipping,
)
from duscode.protocol.children import ActorFailed, SetAside
from duscode.protocol.events import Event
from duscode.protocol.report import Report

_MODULES = (messages, queue_messages, notices, reminders, self_review, shipping, local_ci)
_BASES = (messages.Message, messages.OfRun, messages.OfTrack)


def message_schema() -> dict[str, Any]:
    values = {name: value for module in _MODULES for name, value in vars(module).items()}.values()
    classes = (value for value in values if isinstance(value, type))
    sent = [kind for kind in classes if issubclass(kind, messages.Message) and kind not in _BASES]
    schemas, definitions = msgspec.json.schema_components(
        [Event, Report, ActorFailed, SetAside, *sent]
    )
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "anyOf": list(schemas),
        "$defs": definitions,
    }
