"""Messages that leave the machine: what the inbox keeps of them, and tells its courier.

None of this holds a channel's URL, which is a key. A channel is known by its id.
"""

from typing import Literal

from msgspec import Struct

from duscode.protocol.messages import Message, OfRun

REMINDERS = "reminder/"
COURIER_SCOPE = "(courier)"
"""Every client that finds this scope without an environment lends it its own way out."""


class Letter(Struct, frozen=True, omit_defaults=True):
    subject: str
    text: str
    """It may quote an agent."""
    email_text: str
    """It holds no code, output or prompt."""
    page: str | None = None
    """The path in `dus web` that it links to."""


class Posting(Struct, omit_defaults=True):
    """A reminder's way to one channel."""

    state: Literal["due", "with_courier", "over"] = "due"
    tries: int = 0
    not_before: float = 0.0


class Reminder(Struct, omit_defaults=True):
    id: str
    kind: Literal["card", "run", "feedback"]
    since: float
    letter: Letter
    run: str | None = None
    postings: dict[str, Posting] = {}
    """By channel."""


class Send(Message, frozen=True):
    """To the courier."""

    reminder: str
    channel: str
    number: int
    """Which try this is."""


class Sent(Message, frozen=True):
    """From the courier."""

    order: Send
    outcome: Literal["sent", "failed", "unknown", "skipped"]
    """`unknown`: it may have arrived, so it must not go again. `skipped`: it is not due now."""
    problem: str = ""


class RunOver(OfRun, frozen=True):
    """From the runner: a run has ended or met its deadline, and perhaps no one saw that."""

    text: str
    terminal: int | None = None
    """While this process lives, the terminal in which the owner started the run is open."""


class ShareCounts(Message, frozen=True):
    """From the self-review: this very text goes to the feedback address."""

    text: str


class LookAtReminders(Message, frozen=True):
    """One is due, or the settings have changed."""
