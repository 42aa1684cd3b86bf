"""When the self-review runs. It costs a start one small file to find that it is not due."""

import contextlib

import msgspec

from duscode.actors.drivers.store.records import write_whole
from duscode.protocol.bus.addresses import INBOX, SELF_REVIEW
from duscode.protocol.bus.children import ChildSpec, Spawn
from duscode.protocol.inbox.self_review import (
    WEEK_SECONDS,
    LastReview,
    ReviewNow,
    last_review,
    review_file,
)
from duscode.protocol.places import Places
from duscode.protocol.turn import Turn

_REVIEW = ChildSpec(
    SELF_REVIEW, "duscode.actors.inbox.self_review.job:Review", parent=INBOX, linger_seconds=1
)


def start_if_due(turn: Turn, places: Places) -> None:
    """The first week begins at the first start."""
    last = last_review(places)
    if not last:
        with contextlib.suppress(OSError):
            record(places, LastReview(time=turn.now))
    elif abs(turn.now - last.time) >= WEEK_SECONDS:  # A clock may have been set back.
        turn.order(Spawn(_REVIEW))
        turn.tell(SELF_REVIEW, ReviewNow(last.time))


def record(places: Places, last: LastReview) -> None:
    write_whole(review_file(places), msgspec.json.encode(last))
