"""What becomes of the habits that a review found: a count goes up, or a lesson is proposed."""

import contextlib
import hashlib
from collections.abc import Iterable

from duscode.actors.drivers.records import write_whole
from duscode.actors.knowledge.library import Library
from duscode.actors.knowledge.offers import lesson_offer
from duscode.protocol.addresses import INBOX
from duscode.protocol.errors import UsageError
from duscode.protocol.notices import SUGGESTIONS, Offered
from duscode.protocol.turn import Turn


def learn(turn: Turn, library: Library, run: str, track: str, habits: Iterable[str]) -> None:
    """A track counts once for a lesson, however often it is reviewed. It never fails a review."""
    earlier = turn.scan(SUGGESTIONS, Offered)
    for habit in habits:
        with contextlib.suppress(UsageError, OSError):
            if known := library.lessons.like(habit):
                name = hashlib.sha256(f"{track}\0{known.text}".encode()).hexdigest()[:16]
                mark = library.shelves.places.run_folder(run) / "lessons" / name
                if not mark.exists():
                    write_whole(mark, b"")
                    library.lessons.seen_again(habit)
            elif offer := lesson_offer(library, habit, earlier, run, track):
                earlier.append(Offered(offer.id, turn.now, offer))
                turn.tell(INBOX, offer)
