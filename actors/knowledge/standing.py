"""Standing instructions. They lie outside the repository, where no track and no clone can write.

Only a client that the owner runs may call what changes them. No agent's tool leads here.
"""

import datetime
import hashlib
import re

from msgspec import Struct

from duscode.actors.knowledge.hearing.phrasing import FOR_GOOD
from duscode.actors.knowledge.listing import Item, Listing
from duscode.actors.knowledge.shelves import Reach, Shelves
from duscode.actors.knowledge.words import NEGATION, words_of
from duscode.protocol.errors import UsageError

MOST_CHARACTERS = 4000
"""For each reach. Past that a new one is refused, so that every one is applied."""


class Instruction(Struct, frozen=True):
    text: str
    source: Reach
    date: str = ""
    message: str = ""
    """The owner's message that it comes from."""

    @property
    def name(self) -> str:
        digest = hashlib.sha256(f"{self.source} {self.text}".encode(errors="replace"))
        return f"instruction-{digest.hexdigest()[:6]}"


class Instructions:
    """Methods raise `UsageError`."""

    def __init__(self, shelves: Shelves) -> None:
        self._shelves = shelves

    def all(self) -> list[Instruction]:
        """The user's, then the project's, each oldest first."""
        return [*self.of("user"), *self.of("project")]

    def of(self, reach: Reach) -> list[Instruction]:
        return [_instruction(item, reach) for item in self.listing(reach).read()]

    def like(self, text: str, reach: Reach) -> Instruction | None:
        """The one that this would refresh, or turn round."""
        return next((each for each in self.of(reach) if gist(each.text) == gist(text)), None)

    def save(self, text: str, reach: Reach, message: str = "") -> Instruction:
        new = Instruction(" ".join(text.split()), reach, datetime.date.today().isoformat(), message)
        self.replace(None, new)
        return new

    def reword(self, old: Instruction, text: str) -> None:
        self.replace(old, Instruction(" ".join(text.split()), old.source, old.date, old.message))

    def delete(self, old: Instruction) -> None:
        self.replace(old, None)

    def replace(self, old: Instruction | None, new: Instruction | None) -> None:
        """Both have one reach. Doing it twice changes nothing more."""
        either = new or old
        assert either
        if new and not new.text:
            raise UsageError("The instruction is empty. Say what Dus should do, or delete it.")
        if new:
            self._shelves.refuse_secrets(f"{new.text}\n{new.message}")
        listing = self.listing(either.source)
        with self._shelves.changing():
            items, meaning = listing.read(), new and gist(new.text)
            gone = {i for i in items if (old and i.text == old.text) or gist(i.text) == meaning}
            added = [Item(new.text, f"{new.date} {new.message}".strip())] if new else []
            kept = (item for item in items if item not in gone)
            if new and sum(len(item.text) + 3 for item in (*kept, *added)) > MOST_CHARACTERS:
                raise UsageError(
                    f"Not saved, because standing instructions take at most {MOST_CHARACTERS:,} "
                    "characters. `dus memory` lists them; delete one, or move some to AGENTS.md."
                )
            listing.change(dict.fromkeys(gone), added)

    def listing(self, reach: Reach) -> Listing:
        folder = f"projects/{self._shelves.places.name}/" if reach == "project" else ""
        path = self._shelves.path("user", f"{folder}instructions.md")
        return Listing(self._shelves, path, "Standing instructions")


def gist(text: str) -> frozenset[str]:
    """The same for two ways of saying one thing, and for its opposite."""
    return words_of(NEGATION.sub(" ", FOR_GOOD.sub(" ", text))) or frozenset([text])


def _instruction(item: Item, reach: Reach) -> Instruction:
    date, message = re.findall(r"^(\d{4}-\d\d-\d\d|) ?(.*)", item.note)[0]
    return Instruction(item.text, reach, date, message)
