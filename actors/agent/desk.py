"""What an engine needs from the actor that runs it."""

from contextlib import AbstractContextManager
from typing import Protocol

from duscode.protocol.inbox.cards import Answer, Question
from duscode.protocol.inbox.notices import Lapsed, Suggestion
from duscode.protocol.waits import Wait


class Desk(Protocol):
    """Call it only from the thread that the engine was called on."""

    def show(self, action: str | None = None) -> None:
        """Prove progress to the stall watch, and say on the board what is being done. Cheap."""

    def waiting(self, wait: Wait) -> AbstractContextManager[None]:
        """Declare that silence inside the block is a wait, not a stall."""

    def log(self, text: str) -> None:
        """Append to the track's log, which `dus log` shows."""

    def notice(self, topic: str, text: str) -> None:
        """Tell the owner of a milestone, in one line."""

    def ask(self, question: Question) -> Answer:
        """Block until the owner answers. The same key gives the same answer, but for `stop`."""

    def suggest(self, offer: Suggestion | Lapsed) -> None:
        """Make the owner an offer that nothing waits for, or take it back."""

    def spent(self, usd: float) -> None:
        """Report the whole cost of this conversation so far."""
