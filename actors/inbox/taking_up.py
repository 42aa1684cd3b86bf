"""Carries out the owner's answer to a suggestion about knowledge."""

from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.errors import UsageError
from duscode.protocol.inbox.notices import Notice, Taken
from duscode.protocol.places import Places
from duscode.protocol.turn import Turn


def take_up(turn: Turn, places: Places, taken: Taken) -> None:
    from duscode.actors.knowledge import offers  # Slow to import, and seldom needed.
    from duscode.actors.knowledge.library import Library

    suggestion = taken.suggestion
    try:
        if suggestion.kind in offers.KINDS:
            offers.carry_out(Library(places, {}), suggestion, taken.answer)
    except (UsageError, OSError) as error:
        text = f"Your answer to suggestion {suggestion.id} had no effect. {error}"
        turn.tell(INBOX, Notice(f"not-taken/{suggestion.id}", suggestion.kind, text))
