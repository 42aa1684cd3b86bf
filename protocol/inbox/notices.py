"""What the owner may like to know or do, and that nothing waits for.

A notice is a line. A suggestion is an offer with choices, such as a proposed lesson or an Undo.
Unlike a card, neither blocks anything, sends a reminder or changes an exit code.
"""

import hashlib

from msgspec import Struct

from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.bus.history import History
from duscode.protocol.inbox.cards import Answer, Choice
from duscode.protocol.messages import Message

NOTICES = "notice/"
SUGGESTIONS = "suggestion/"
MOST_KEPT = 200
"""Of each. Past that the oldest go, those that were seen or answered first."""


class Notice(Message, frozen=True):
    """To the inbox, which emits the event `notice.posted`. One key gives one notice."""

    key: str
    kind: str
    text: str
    advice: str = ""
    """What would help."""
    run: str | None = None


class Suggestion(Message, frozen=True):
    """To the inbox, which emits `suggestion.offered`. One key is offered once."""

    key: str
    kind: str
    text: str
    choices: tuple[Choice, ...]
    """The first is the recommended one."""
    detail: str = ""
    subject: str = ""
    """Whatever `reply_to` needs in order to act. It is not shown."""
    reply_to: str = INBOX
    """The actor that is told `Taken`."""
    run: str | None = None

    @property
    def id(self) -> str:
        return id_of(self.key)


class TakeUp(Message, frozen=True):
    """The owner's answer to a suggestion, from a client. The first one counts."""

    answer: Answer


class Lapsed(Message, frozen=True):
    """To the inbox: if this suggestion is still open, it is of no use any more."""

    id: str


class Taken(Message, frozen=True):
    """To a suggestion's `reply_to`, whichever choice was made."""

    suggestion: Suggestion
    answer: Answer


class Seen(Message, frozen=True):
    """From a client that has shown these notices."""

    ids: tuple[str, ...]


class Posted(Struct):
    """What the inbox keeps of a notice."""

    id: str
    time: float
    notice: Notice
    seen: bool = False


class Offered(Struct):
    """What the inbox keeps of a suggestion."""

    id: str
    time: float
    suggestion: Suggestion
    answer: Answer | None = None


def id_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:8]


def notices(history: History) -> list[Posted]:
    """Oldest first."""
    return sorted(history.scan(NOTICES, Posted), key=lambda posted: posted.time)


def open_suggestions(history: History) -> list[Offered]:
    """Oldest first."""
    offered = sorted(history.scan(SUGGESTIONS, Offered), key=lambda offer: offer.time)
    return [offer for offer in offered if not offer.answer]
