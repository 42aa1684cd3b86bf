"""What becomes of the habits that a review found: a count goes up, or a lesson is proposed."""

import contextlib
import hashlib
from collections.abc import Sequence

from duscode.actors.agent.assignment import Reviewed
from duscode.actors.drivers.store.records import write_whole
from duscode.actors.knowledge.habits import habits_in
from duscode.actors.knowledge.library import Library
from duscode.actors.knowledge.offers import lesson_offer
from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.errors import UsageError
from duscode.protocol.inbox.notices import SUGGESTIONS, Offered
from duscode.protocol.turn import Turn

MOST_FROM_FINDINGS = 3


def learn(turn: Turn, library: Library, run: str, track: str, review: Reviewed) -> None:
    """A track counts once for a lesson, however often it is reviewed. It never fails a review."""
    habits: Sequence[str] = review.lessons
    with contextlib.suppress(UsageError, OSError):
        found = habits_in(library, (each.message for each in review.findings), f"{run}/{track}")
        habits = habits or found[:MOST_FROM_FINDINGS]
    earlier = turn.scan(SUGGESTIONS, Offered) if habits else []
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
