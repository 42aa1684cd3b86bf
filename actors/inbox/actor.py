"""The inbox's process."""

import msgspec

from duscode.actors.inbox.card_life import Cards, ToCards
from duscode.actors.inbox.notice_board import NoticeBoard, ToNoticeBoard
from duscode.protocol.messages import Remember
from duscode.protocol.notices import Taken
from duscode.protocol.settings_files import load_settings, write_private
from duscode.supervisor.actor import Actor

ToInbox = ToCards | ToNoticeBoard | Remember | Taken


class Inbox(Actor):
    accepts = ToInbox

    def handle(self, message: ToInbox) -> None:
        if isinstance(message, Remember):
            settings = load_settings(self.places).settings.with_service(message.service)
            write_private(self.places, "sandbox", msgspec.to_builtins(settings.sandbox))
        elif isinstance(message, ToNoticeBoard):
            NoticeBoard(self.turn).handle(message)
        elif isinstance(message, ToCards):
            Cards(self.turn).handle(message)
