"""Dus at work in a session: the owner watches what it says and does, in a folder they share."""

import contextlib
import dataclasses
from collections.abc import Iterator

from msgspec.structs import replace

from duscode.actors.agent.excerpts import ends_of
from duscode.actors.drivers.edits import Edits
from duscode.actors.guards.masking import Masker
from duscode.protocol.conversation import Conversation
from duscode.protocol.sessions import Entry
from duscode.protocol.wording import listed

_LONGEST_DIFF = 20_000
_LONGEST_OUTPUT = 1_200


@dataclasses.dataclass
class Sitting:
    run: str
    conversation: Conversation
    edits: Edits
    masker: Masker

    def __post_init__(self) -> None:
        self._stream = self.masker.stream()
        self._shown_of_line = 0
        self._speaking = False

    def hear(self, text: str) -> None:
        """More of Dus's reply. A word is passed on once it cannot be part of a secret."""
        lines = self._stream.feed(text)
        ready, self._shown_of_line = (
            (lines[self._shown_of_line :], 0) if lines else ("", self._shown_of_line)
        )
        more = self._stream.settled()[self._shown_of_line :]
        self._shown_of_line += len(more)
        self._speak(ready + more)

    def end_reply(self, *, cut_off: bool = False) -> None:
        """The last word of a reply that was cut off may be half a secret, so it is dropped."""
        if not cut_off:
            self._speak(self._stream.close()[self._shown_of_line :])
        elif self._speaking:
            self.show(Entry("notice", "That reply was cut off."))
        self.__post_init__()

    def show(self, entry: Entry) -> None:
        most = _LONGEST_DIFF if entry.kind == "diff" else _LONGEST_OUTPUT
        text = ends_of(self.masker.mask(entry.text), most).rstrip()
        self.conversation.add(replace(entry, text=text))

    @contextlib.contextmanager
    def changing(self, command: str = "", only: list[str] | None = None) -> Iterator[None]:
        """Around a step that runs this command, or writes only these files."""
        self.edits.begin(self.run, command, only)
        try:
            yield
        finally:
            self.tell_of(*self.edits.end(self.run), by_command=only is None)

    def tell_of(self, ours: list[str], others: list[str], *, by_command: bool) -> None:
        if by_command and ours:
            self.show(Entry("output", f"Changed {listed(ours, 10)}"))
        if by_command and others:
            text = "changed meanwhile. That may have been you, so it counts as your change."
            self.show(Entry("notice", f"{listed(others, 10)} {text}"))

    def _speak(self, text: str) -> None:
        if text := text if self._speaking else text.lstrip():
            self.conversation.add(Entry("dus", text, continues=self._speaking))
            self._speaking = True
