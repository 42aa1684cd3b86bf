"""A Markdown list that both Duscode and the owner edit: one item a line, with a note under it."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from duscode.actors.knowledge.shelves import Shelves
from duscode.protocol.errors import UsageError

VERSION = 1
_VERSION = re.compile(r"<!-- version (\d{1,9}) -->")
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])(?:\s+|$)")


class Item(NamedTuple):
    text: str
    note: str = ""


class Listing:
    """Hold `Shelves.changing` from `read` to `write`. Headings and comments stay, at the top."""

    def __init__(self, shelves: Shelves, path: Path, title: str) -> None:
        self.path = path
        self._shelves = shelves
        self._head = [f"# {title}", f"<!-- version {VERSION} -->"]

    def read(self) -> list[Item]:
        """A line needs no bullet. An indented one with none goes on from the line above."""
        text = self._shelves.text(self.path)
        if (version := _VERSION.search(text)) and int(version[1]) > VERSION:
            raise UsageError(f"{self.path} was written by a newer Duscode. Update Duscode.")
        head, items = [], list[Item]()
        for row in filter(str.strip, text.split("\n")):
            words, bullet = " ".join(row.split()), _BULLET.match(row)
            if words.startswith(("#", "<!--")):
                head.append(words)
            elif items and words.startswith(">"):
                items[-1] = Item(items[-1].text, words[1:].strip())
            elif items and row[0].isspace() and not bullet:
                items[-1] = Item(f"{items[-1].text} {words}", items[-1].note)
            elif words := " ".join(row[bullet.end() if bullet else 0 :].split()):
                items.append(Item(words))
        self._head = head or self._head
        return items

    def write(self, items: Iterable[Item]) -> None:
        rows = [*self._head, ""]
        for text, note in ((" ".join(part.split()) for part in item) for item in items):
            rows += [f"- {text}", f"  > {note}"] if note else [f"- {text}"]
        self._shelves.write(self.path, "\n".join(rows) + "\n")
