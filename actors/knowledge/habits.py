"""Finds habits in a review's findings, for a reviewer that names none itself."""

import re
from collections.abc import Iterable

from duscode.actors.knowledge.lessons import LONGEST_LESSON
from duscode.actors.knowledge.library import Library
from duscode.actors.knowledge.listing import Item, Listing
from duscode.actors.knowledge.words import are_about_the_same
from duscode.protocol.wording import one_line

MOST_REMEMBERED = 200
_MOST_READ = 20
_PLACE = re.compile(
    r"(?:\b(?:in|at) )?`?(?<![\w./-])[\w./-]+\.[A-Za-z]{1,5}(?::\d+(?:-\d+)?|,? lines? \d+|(?=`?:))"
    r"`?[:,]?",
    re.IGNORECASE,
)
_SAYS_IT_RECURS = re.compile(
    r"\b(?:habit\w*|repeatedly|recurring|throughout|everywhere|(?:yet|once) again"
    r"|(?:several|many|multiple) places)\b",
    re.IGNORECASE,
)


def habits_in(library: Library, findings: Iterable[str], track: str) -> list[str]:
    """As lessons: the findings that are known, were made on another track too, or say they recur.

    `findings` are masked. `track` tells this track from those of every run. Raises `UsageError`.
    """
    shelves = library.shelves
    earlier = Listing(shelves, shelves.places.state / "findings.md", "Recent findings")
    texts = [*dict.fromkeys(filter(None, map(_as_lesson, findings)))][:_MOST_READ]
    if not texts:
        return []
    with shelves.changing():
        seen = earlier.read()
        new = [item for text in texts if (item := Item(text, track)) not in seen]
        earlier.change(dict.fromkeys([*seen, *new][:-MOST_REMEMBERED]), new)
    known = [lesson.text for lesson in library.lessons.all()]
    known += [item.text for item in seen if item.note != track]

    def habit(text: str) -> str | None:
        # A finding says what is wrong and a lesson what is right, so a "not" tells nothing.
        like = next((other for other in known if are_about_the_same(text, other)), None)
        return like or (text if _SAYS_IT_RECURS.search(text) else None)

    return [*dict.fromkeys(filter(None, map(habit, texts)))]


def _as_lesson(finding: str) -> str:
    """Its first sentence, without the place."""
    words = _PLACE.sub("", one_line(finding, 1000)).lstrip(" :,.-\u2013\u2014")
    first = re.split(r"(?<=[.!?])(?<!e\.g\.) ", words, maxsplit=1)[0].replace(" .", ".")
    return one_line(f"Watch for: {first}", LONGEST_LESSON) if len(first.split()) > 1 else ""
