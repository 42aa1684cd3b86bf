"""What a tool is, and how a model's arguments reach it."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from duscode.actors.agent.assignment import Ending
from duscode.actors.guards.permissions import Effect

if TYPE_CHECKING:
    from duscode.actors.agent.tools.bench import Bench


class ToolError(Exception):
    """The call failed. The message tells the model why, and what to do instead."""


class Blocked(ToolError):
    """One of Duscode's own rules refused the call."""

    def __init__(self, rule: str, safe_path: str) -> None:
        super().__init__(f"Blocked by Duscode's limit, not by the project: {rule} {safe_path}")
        self.rule = rule


class Arguments(Struct, frozen=True, forbid_unknown_fields=True):
    pass


def about(description: str, **limits: Any) -> msgspec.Meta:
    return msgspec.Meta(description=description, **limits)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    function: Callable[["Bench", Any], str | Ending]
    """Returns the result for the model, or ends the turn. Raises `ToolError`."""
    effect: Effect
    """Tools that only read run side by side on other threads, and so must not use the desk."""
    action: str
    """What the board shows, with the arguments' names in braces."""

    @cached_property
    def schema(self) -> dict[str, Any]:
        """JSON Schema with no references, which not every server follows."""
        schema = msgspec.json.schema(self.arguments)
        definitions = schema.pop("$defs")
        return dict(_inlined(schema, definitions))

    def parse(self, given: Mapping[str, Any]) -> Arguments:
        """Forgives what models often get wrong: nulls, and numbers or lists given as strings."""
        properties = self.schema["properties"]
        values = {name: value for name, value in given.items() if value is not None}
        for name, value in values.items():
            if isinstance(value, str) and properties.get(name, {}).get("type") == "array":
                with contextlib.suppress(ValueError, RecursionError):
                    values[name] = msgspec.json.decode(value)
        try:
            return msgspec.convert(values, self.arguments, strict=False)
        except ValueError as error:
            takes = ", ".join(
                name if name in self.schema.get("required", ()) else f"{name} (optional)"
                for name in properties
            )
            raise ToolError(f"Wrong arguments: {error}. {self.name} takes: {takes}.") from None


def _inlined(schema: Any, definitions: Mapping[str, Any]) -> Any:
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        schema = dict(definitions[schema["$ref"].rpartition("/")[2]])
        del schema["title"]
    if "enum" in schema:
        schema = {"type": "string", **schema}
    return {key: _inlined(value, definitions) for key, value in schema.items()}
