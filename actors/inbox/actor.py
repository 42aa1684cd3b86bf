"""The inbox's process."""

import contextlib
import time
from pathlib import Path

import msgspec
import psutil

from duscode.actors.inbox.card_life import Cards, ToCards
from duscode.actors.inbox.notice_board import NoticeBoard, ToNoticeBoard
from duscode.actors.inbox.reminder_life import Reminders, ToReminders, look_by
from duscode.actors.inbox.self_review.schedule import start_if_due
from duscode.actors.inbox.taking_up import take_up
from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.errors import UsageError
from duscode.protocol.inbox.notices import Taken
from duscode.protocol.inbox.reminders import LookAtReminders, RunOver
from duscode.protocol.messages import Remember
from duscode.protocol.settings_files import load_settings, write_private
from duscode.supervisor.actor import Actor

ToInbox = ToCards | ToNoticeBoard | ToReminders | Remember | Taken
_MENDING_SECONDS = 60


class Inbox(Actor):
    accepts = ToInbox

    def on_start(self) -> None:
        self.turn.now = time.time()
        # Nothing would set this aside, so a record that cannot be read must not fail every start.
        with contextlib.suppress(msgspec.DecodeError, OSError):
            self._remind(LookAtReminders(), may_review=True)
        self.commit_so_far()

    def handle(self, message: ToInbox) -> None:
        if isinstance(message, Remember):
            settings = load_settings(self.places).settings.with_service(message.service)
            write_private(self.places, "sandbox", msgspec.to_builtins(settings.sandbox))
        elif isinstance(message, ToNoticeBoard):
            NoticeBoard(self.turn).handle(message)
        elif isinstance(message, Taken):
            take_up(self.turn, self.places, message)
        elif isinstance(message, ToCards):
            events = len(self.turn.commit.events)
            Cards(self.turn).handle(message)
            if len(self.turn.commit.events) > events:  # A card has opened or closed.
                self._remind(LookAtReminders())
        elif isinstance(message, RunOver):
            watched = message.terminal and psutil.pid_exists(message.terminal)
            # A supervisor that is kept up for weeks has no start to make the review at.
            self._remind(LookAtReminders() if watched else message, may_review=True)
        elif isinstance(message, ToReminders):
            self._remind(message)

    def _remind(self, message: ToReminders, *, may_review: bool = False) -> None:
        """Settings that cannot be read put it off. Every command tells the owner what is wrong."""
        try:
            settings = load_settings(self.places).settings
        except UsageError:
            if isinstance(message, LookAtReminders):
                look_by(self.turn, self.turn.now + _MENDING_SECONDS)
            else:
                self.turn.tell_at(self.turn.now + _MENDING_SECONDS, INBOX, message)
            return
        Reminders(self.turn, settings, Path(self.places.root).name).handle(message)
        if may_review and settings.self_review:
            start_if_due(self.turn, self.places)
