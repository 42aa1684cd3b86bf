"""The inbox's process."""

import msgspec

from duscode.actors.inbox.card_life import Cards, ToCards
from duscode.protocol.messages import Remember
from duscode.protocol.settings_files import load_settings, write_private
from duscode.supervisor.actor import Actor


class Inbox(Actor):
    accepts = ToCards | Remember

    def handle(self, message: ToCards | Remember) -> None:
        if isinstance(message, Remember):
            settings = load_settings(self.places).settings.with_service(message.service)
            write_private(self.places, "sandbox", msgspec.to_builtins(settings.sandbox))
        else:
            Cards(self.turn).handle(message)
