"""What an agent does during a turn, in Duscode's terms."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from acp.schema import FileEditToolCallContent, ToolCallUpdate

_PATH_KEYS = ("file_path", "filePath", "filepath", "path", "notebook_path")


class Edit(NamedTuple):
    path: str
    before: str
    after: str


@dataclass(frozen=True)
class Action:
    """One use of one of the agent's tools. It is described bit by bit, over several messages."""

    kind: str = "other"
    title: str = ""
    status: str = "pending"
    arguments: Any = None
    locations: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    output: str = ""

    def updated(self, news: ToolCallUpdate) -> "Action":
        diffs = [each for each in news.content or () if isinstance(each, FileEditToolCallContent)]
        given: dict[str, Any] = {
            "kind": news.kind,
            "title": news.title,
            "status": news.status,
            "output": str(news.content or news.raw_output or ""),
            "arguments": news.raw_input,
            "locations": tuple(location.path for location in news.locations or ()),
            "edits": tuple(Edit(diff.path, diff.old_text or "", diff.new_text) for diff in diffs),
        }
        return replace(self, **{name: value for name, value in given.items() if value})

    @property
    def command(self) -> str:
        """Empty unless it runs one. Some agents give it only as the title."""
        if self.kind != "execute" or self._argument("server"):  # Codex "executes" MCP calls.
            return ""
        given = self._argument("command") or self.title
        return " ".join(map(str, given)) if isinstance(given, list) else str(given)

    @property
    def paths(self) -> list[str]:
        named = [*(edit.path for edit in self.edits), *self.locations]
        given = (path for path in map(self._argument, _PATH_KEYS) if isinstance(path, str))
        return [*dict.fromkeys(named or given)]

    @property
    def is_over(self) -> bool:
        return self.status in ("completed", "failed")

    def _argument(self, name: str) -> object:
        return self.arguments.get(name) if isinstance(self.arguments, Mapping) else None


class Said(NamedTuple):
    """A piece of its reply. Empty for any other sign of life."""

    text: str


class Acted(NamedTuple):
    id: str
    action: Action


class Asked(NamedTuple):
    action: Action
    allow: Callable[[bool], None]


class Costed(NamedTuple):
    session_usd: float


class Finished(NamedTuple):
    stop_reason: str
