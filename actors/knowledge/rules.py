"""Rules: other tools' instruction files, once imported. They count as the project's notes do."""

from pathlib import Path

from msgspec import Struct

from duscode.actors.knowledge import front_matter
from duscode.actors.knowledge.shelves import REACHES, Reach, Shelves, naming
from duscode.protocol.errors import UsageError
from duscode.protocol.wording import one_line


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
            for entry in self._shelves.entries(self._shelves.path(reach, "rules")):
                try:
                    if entry.name.endswith(".md") and entry.name.isprintable():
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


def _rule(text: str, path: str, reach: Reach) -> Rule:
    with naming(path):
        page = front_matter.parse(text)
    description = one_line(page.text("description") or page.body.lstrip("# "))
    return Rule(Path(path).stem, description, reach, path, page.items("paths"), page.body)
