"""Carries out the owner's answer to a suggestion about knowledge or a budget."""

import contextlib
from pathlib import Path

import msgspec

from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.errors import DuscodeError
from duscode.protocol.inbox.notices import Notice, Taken
from duscode.protocol.places import Places
from duscode.protocol.turn import Turn


def take_up(turn: Turn, places: Places, taken: Taken) -> None:
    from duscode.actors.drivers.store.ledger import Cap, Ledger
    from duscode.actors.knowledge import offers  # Slow to import, and seldom needed.
    from duscode.actors.knowledge.library import Library

    suggestion = taken.suggestion
    try:
        if suggestion.kind in offers.KINDS:
            offers.carry_out(Library(places, {}), suggestion, taken.answer)
        elif (suggestion.kind, taken.answer.choice) == ("budget", "more"):
            with contextlib.closing(Ledger(Path(places.user_state))) as ledger:
                ledger.raise_cap(msgspec.json.decode(suggestion.subject, type=Cap))
    except (DuscodeError, OSError) as error:
        text = f"Your answer to suggestion {suggestion.id} had no effect. {error}"
        turn.tell(INBOX, Notice(f"not-taken/{suggestion.id}", suggestion.kind, text))
