"""The weekly self-review: what it reads, what it finds, and when it is due."""

import contextlib
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from duscode.protocol.messages import Message
from duscode.protocol.places import Places

WEEK_SECONDS = 7 * 86400
CLOSED_CARDS = "card/closed/"

Kind = Literal[
    "long_wait", "repeated_approval", "stall_alarm", "budget_stop", "fallback_kept", "long_sleep"
]


class ClosedCard(Struct, frozen=True, omit_defaults=True):
    """What is kept of a run's card once it is answered or withdrawn."""

    kind: str
    run: str
    track: str | None
    opened: float
    closed: float
    choice: str | None
    rule: str = ""
    """The start of the rule that `always` would have saved, and a digest of all of it."""


class Friction(Struct, frozen=True):
    """One kind of needless stop or wait, in one project."""

    kind: Kind
    project: str
    count: int
    text: str
    advice: str


class SelfReview(Struct, kw_only=True):
    since: float
    until: float
    projects: int = 0
    findings: list[Friction] = []
    blocked_steps: int = 0
    unread: list[str] = []
    """Why some journal could not be read."""


class LastReview(Struct, kw_only=True):
    """One for each user, shared by all projects."""

    time: float
    review: SelfReview | None = None
    """None in the first week."""
    by: str = ""
    """The project whose inbox was told."""
    shared: str = ""
    """The text that was given to the feedback address."""
    version: Literal[1] = 1


class ReviewNow(Message, frozen=True):
    """From the inbox to a child of its own. The last review was made at this time."""

    last: float


def review_file(places: Places) -> Path:
    return Path(places.user_state, "self-review.json")


def last_review(places: Places) -> LastReview | None:
    with contextlib.suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(review_file(places).read_bytes(), type=LastReview)
    return None


def counts_text(review: SelfReview) -> str:
    """All that may ever leave the machine: names from a fixed list, and numbers."""
    counts: dict[str, int] = {"blocked_step": review.blocked_steps} if review.blocked_steps else {}
    for finding in review.findings:
        counts[finding.kind] = counts.get(finding.kind, 0) + finding.count
    return "\n".join(f"{kind}: {count}" for kind, count in sorted(counts.items()))
