"""Rules: other tools' instruction files, once imported. They count as the project's notes do."""

from pathlib import Path

from msgspec import Struct

from duscode.actors.knowledge import front_matter
from duscode.actors.knowledge.shelves import REACHES, Reach, Shelves, is_markdown, naming
from duscode.protocol.errors import UsageError

_LONGEST_DESCRIPTION = 120


class Rule(Struct, frozen=True):
    name: str
    description: str
    source: Reach
    path: str
    paths: tuple[str, ...]
    """The files that it is about. With none, it is about all."""
    body: str


class Rules:
    """Methods raise `UsageError`. A file that cannot be read is named in `problems`."""

    def __init__(self, shelves: Shelves) -> None:
        self._shelves = shelves
        self.problems: dict[str, str] = {}

    def all(self) -> list[Rule]:
        rules = []
        for reach in REACHES:
            for entry in self._shelves.entries(self._shelves.path(reach, "rules"), self.problems):
                try:
                    if is_markdown(entry.name) and entry.name.isprintable():
                        rules.append(_rule(self._shelves.text(Path(entry.path)), entry.path, reach))
                except UsageError as error:
                    self.problems[entry.path] = str(error)
        return rules

    def text(self, rule: Rule) -> str:
        return self._shelves.text(Path(rule.path))

    def rewrite(self, rule: Rule, text: str) -> None:
        _rule(text, rule.path, rule.source)
        with self._shelves.changing():
            self._shelves.write(Path(rule.path), text)

    def delete(self, rule: Rule) -> None:
        Path(rule.path).unlink(missing_ok=True)


def paths_of(page: front_matter.Page) -> tuple[str, ...]:
    """In Claude Code's, Cursor's or Copilot's words. With none, a rule is about all files."""
    named = (path for key in ("paths", "globs", "applyTo") for path in page.items(key))
    return () if page.flag("alwaysApply") else tuple(named)


def _rule(text: str, path: str, reach: Reach) -> Rule:
    with naming(path):
        page = front_matter.parse(text)
        paths = paths_of(page)
    return Rule(Path(path).stem, page.summary(_LONGEST_DESCRIPTION), reach, path, paths, page.body)
