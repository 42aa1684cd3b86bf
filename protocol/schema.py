"""The JSON Schema of every message, event and view, generated from their structs."""

import importlib
import pkgutil
from collections.abc import Iterator
from typing import Any

import msgspec

from duscode import protocol
from duscode.protocol.bus.children import ActorFailed, SetAside
from duscode.protocol.bus.events import Event
from duscode.protocol.messages import Message, OfRun, OfTrack
from duscode.protocol.report import Report


def message_schema() -> dict[str, Any]:
    for module in pkgutil.walk_packages(protocol.__path__, f"{protocol.__name__}."):
        importlib.import_module(module.name)
    sent = [kind for kind in _kinds_of(Message) if kind not in (OfRun, OfTrack)]
    schemas, definitions = msgspec.json.schema_components(
        [Event, Report, ActorFailed, SetAside, *sent]
    )
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "anyOf": list(schemas),
        "$defs": definitions,
    }


def _kinds_of(base: type) -> Iterator[type]:
    kinds: list[type] = base.__subclasses__()
    for kind in sorted(kinds, key=lambda kind: (kind.__module__, kind.__name__)):
        if kind.__module__.startswith(protocol.__name__):
            yield kind
        yield from _kinds_of(kind)
