"""The project's lessons: habits that reviews have found, with how often each was seen."""

import re

from msgspec import Struct

from duscode.actors.knowledge.listing import Item, Listing
from duscode.actors.knowledge.shelves import Shelves
from duscode.actors.knowledge.words import say_the_same
from duscode.protocol.errors import UsageError
from duscode.protocol.wording import counted

MOST_LESSONS = 30
LONGEST_LESSON = 200
_SEEN = re.compile(r"seen:? (\d{1,9})", re.IGNORECASE)


class Lesson(Struct, frozen=True):
    text: str
    seen: int = 1


class Lessons:
    """Methods raise `UsageError`."""

    def __init__(self, shelves: Shelves) -> None:
        self._shelves = shelves
        self.listing = Listing(shelves, shelves.path("project", "lessons.md"), "Lessons")

    def all(self) -> list[Lesson]:
        """The most seen first, and otherwise in the file's order, where a new one comes first."""
        return [*map(_lesson, self._items())]

    def like(self, text: str) -> Lesson | None:
        return next((lesson for lesson in self.all() if say_the_same(lesson.text, text)), None)

    def keep(self, text: str) -> Lesson:
        """Needs the owner's yes. A known one's count goes up. At the limit the least seen goes."""
        text = self.checked(text)
        with self._shelves.changing():
            return self._count(text) or self._put(None, Lesson(text))

    def seen_again(self, text: str) -> Lesson | None:
        """None, with nothing changed, unless a known lesson says the same."""
        with self._shelves.changing():
            return self._count(text)

    def reword(self, old: Lesson, text: str) -> None:
        text = self.checked(text)
        with self._shelves.changing():
            self._put(old, Lesson(text, old.seen))

    def delete(self, old: Lesson) -> None:
        with self._shelves.changing():
            self.listing.change({item: None for item in self._items() if item.text == old.text})

    def checked(self, text: str) -> str:
        """The text as it would be kept."""
        if not 0 < len(line := " ".join(text.split())) <= LONGEST_LESSON:
            raise UsageError(f"A lesson is one line of up to {LONGEST_LESSON} characters.")
        self._shelves.refuse_secrets(line)
        return line

    def _count(self, text: str) -> Lesson | None:
        known = self.like(text)
        return known and self._put(known, Lesson(known.text, known.seen + 1))

    def _put(self, old: Lesson | None, new: Lesson) -> Lesson:
        items, written = self._items(), Item(new.text, f"seen {counted(new.seen, 'time')}")
        same = [item for item in items if item.text in (new.text, old and old.text)]
        others = [item for item in items if item not in same]
        changes: dict[Item, Item | None] = dict.fromkeys([*same, *others[MOST_LESSONS - 1 :]])
        if same:
            changes[same[0]] = written
        self.listing.change(changes, [] if same else [written], first=True)
        return new

    def _items(self) -> list[Item]:
        return sorted(dict.fromkeys(self.listing.read()), key=lambda item: -_lesson(item).seen)


def _lesson(item: Item) -> Lesson:
    seen = _SEEN.search(item.note)
    return Lesson(item.text, int(seen[1]) if seen else 1)
