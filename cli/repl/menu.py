"""A list to choose from, narrowed by what is typed."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from duscode.cli.repl.drawing import rows
from duscode.cli.terminal import Line

T = TypeVar("T")
_MOST_SHOWN = 10


class Item(NamedTuple, Generic[T]):
    value: T
    label: str
    about: str = ""
    group: str = ""
    is_listed: bool = True
    """If not, only a search finds it."""


class Menu(Generic[T]):
    def __init__(self, items: Sequence[Item[T]], query: str = "") -> None:
        self._items = items
        self.narrow(query)

    def narrow(self, query: str) -> None:
        """Labels that start with it come first, then those that hold it, then descriptions."""
        self._query = query.lower().strip()
        ranks = [(self._rank(item), item) for item in self._items] if self._query else []
        found = sorted((pair for pair in ranks if pair[0] < 4), key=lambda pair: pair[0])
        # An item may be under several headings, and a search shows none.
        once = {item.label if item.group else id(item): item for _, item in found}
        listed = (item for item in self._items if item.is_listed)
        self.shown = list(once.values() if self._query else listed)
        self._place = 0

    @property
    def chosen(self) -> Item[T] | None:
        return self.shown[self._place] if self.shown else None

    def move(self, step: int) -> None:
        self._place = (self._place + step) % max(len(self.shown), 1)

    def rows(self, width: int, room: int) -> list[Line]:
        if not self.shown:
            return [[("  Nothing matches.", "dim")]]
        count = max(min(room - 1, _MOST_SHOWN), 1)
        while len(found := self._window(width, count)) > max(room, 2) and count > 1:
            count -= 1
        return found

    def _window(self, width: int, count: int) -> list[Line]:
        start = max(min(self._place - count // 2, len(self.shown) - count), 0)
        items = self.shown[start : start + count]
        has_about = any(item.about for item in items)
        widest = max(rows.cells([item.label[:width]]) for item in self.shown[:200])
        column = min(widest, width // 2) if has_about else width - 2
        found: list[Line] = []
        group = ""
        for place, item in enumerate(items, start):
            if item.group != group and not self._query:
                found.append([(f"  {(group := item.group)}", "dim italic")])
            here = place == self._place
            label = rows.fit([(item.label, "bold cyan" if here else "")], column)
            gap = " " * (column + 2 - rows.cells(label)) if item.about else ""
            mark = ("› " if here else "  ", "cyan")
            found.append(rows.fit([mark, *label, gap, (item.about, "" if here else "dim")], width))
        if len(self.shown) > count:
            found.append([(f"  {self._place + 1} of {len(self.shown)}", "dim")])
        return found

    def _rank(self, item: Item[T]) -> int:
        label = item.label.lower()
        name = label.rstrip("/").rpartition("/")[2]
        if name == self._query:
            return 0
        if label.startswith(self._query) or name.startswith(self._query):
            return 1
        if self._query in label:
            return 2
        words = f"{label} {item.about.lower()}"
        return 3 if all(word in words for word in self._query.split()) else 4
