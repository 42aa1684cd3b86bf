"""The inbox's child that makes the weekly review."""

import contextlib

from duscode.actors.drivers.store.locks import locked
from duscode.actors.inbox.self_review.findings import review
from duscode.actors.inbox.self_review.schedule import record
from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.errors import UsageError
from duscode.protocol.inbox.notices import Notice
from duscode.protocol.inbox.reminders import ShareCounts
from duscode.protocol.inbox.self_review import (
    WEEK_SECONDS,
    LastReview,
    ReviewNow,
    counts_text,
    last_review,
    review_file,
)
from duscode.protocol.settings_files import load_settings
from duscode.supervisor.actor import Actor

_TOLD = "self-review-told"


class Review(Actor):
    """Of the projects that start when it is due, one makes the review and tells its inbox."""

    accepts = ReviewNow

    def handle(self, order: ReviewNow) -> None:
        with locked(review_file(self.places).with_suffix(".lock")):
            last = last_review(self.places)
            if not last or last.time == order.last:
                last = self._make(order.last)
                record(self.places, last)
        if last.by == self.places.id and self.turn.load(_TOLD, float) != last.time:
            self.turn.save(_TOLD, last.time)
            self._tell(last)

    def _make(self, before: float) -> LastReview:
        now, shared = self.turn.now, ""
        made = review(self.places.user_state, min(before, now - WEEK_SECONDS), now, self.show)
        with contextlib.suppress(UsageError):
            shared = (
                counts_text(made) if load_settings(self.places).settings.feedback.send_to else ""
            )
        return LastReview(time=now, review=made, by=self.places.id, shared=shared)

    def _tell(self, last: LastReview) -> None:
        for number, found in enumerate(last.review.findings if last.review else ()):
            text = f"Self-review of {found.project}: {found.text}"
            key = f"self-review/{last.time}/{number}"
            self.turn.tell(INBOX, Notice(key, found.kind, text, found.advice))
        if last.shared:
            self.turn.tell(INBOX, ShareCounts(last.shared))
