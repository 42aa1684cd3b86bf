"""The inbox's child that does the sending, and ends when there is none to do."""

import os
import socket
import time
from functools import cached_property, partial
from pathlib import Path

from msgspec.json import encode

from duscode.actors.drivers.notifications import sending, unsubscribing
from duscode.actors.drivers.notifications.channels import Channel, channels_for
from duscode.actors.inbox.reminder_life import due_at
from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.bus.history import History
from duscode.protocol.errors import UsageError
from duscode.protocol.inbox.reminders import REMINDERS, Letter, Reminder, Send, Sent
from duscode.protocol.inbox.web_address import web_address
from duscode.protocol.settings_files import load_settings
from duscode.protocol.waits import Wait
from duscode.supervisor.actor import Actor


class Courier(Actor):
    """No channel can be asked whether a message arrived, so each is noted just before it leaves.

    One that had left at a crash is reported as unknown, and never sent again.
    """

    accepts = Send

    def handle(self, order: Send) -> None:
        had_left = self._last.exists() and self._last.read_bytes() == encode(order)
        cut_short = Sent(order, "unknown", "Duscode stopped while it was being sent")
        self.turn.tell(INBOX, cut_short if had_left else self._send(order))

    def _send(self, order: Send) -> Sent:
        reminder, now = self._history.load(REMINDERS + order.reminder, Reminder), time.time()
        try:
            settings = load_settings(self.places).settings
        except UsageError:
            return Sent(order, "skipped")
        channel = reminder and channels_for(reminder.kind, settings).get(order.channel)
        if not reminder or not channel or due_at(reminder, settings, now) > now:
            return Sent(order, "skipped")
        text, unsubscribe = self._text(reminder.letter, channel)
        subject, note = reminder.letter.subject, partial(self._note, order)
        deadline = time.time() + 2 * sending.LONGEST_SECONDS
        with self.waiting(Wait("job", f"sending to {channel.title}", deadline=deadline)):
            result = sending.send(channel, subject, text, unsubscribe=unsubscribe, on_leaving=note)
        return Sent(order, *result)

    def _text(self, letter: Letter, channel: Channel) -> tuple[str, str]:
        """The whole message, and the link that unsubscribes from it, if it has one."""
        if not letter.page:
            return letter.text, ""
        address = web_address(self.places)
        link = f"{address.link(letter.page)}\n(opens while dus web runs on {socket.gethostname()})"
        if not channel.is_email:
            return f"{letter.text}\n{link}", ""
        unsubscribe = address.link(f"/unsubscribe/{unsubscribing.code_for(self.places, channel)}")
        return f"{letter.email_text}\n{link}\n\nUnsubscribe: {unsubscribe}\n", unsubscribe

    def _note(self, order: Send) -> None:
        """In a file, since Apprise's thread cannot use the bus. Returns once the disk has it."""
        with self._last.open("wb", buffering=0) as file:
            file.write(encode(order))
            os.fsync(file.fileno())

    @property
    def _last(self) -> Path:
        return self.places.state / "last-sent.json"

    @cached_property
    def _history(self) -> History:
        return History(self.places.journal)
