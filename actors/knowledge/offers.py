"""Suggestions about knowledge, and what their answers do: Undo, unclear words, new lessons."""

import time
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from duscode.actors.knowledge.hearing.phrasing import Heard, instructions_in
from duscode.actors.knowledge.library import Library
from duscode.actors.knowledge.shelves import Reach
from duscode.actors.knowledge.standing import Instruction, gist
from duscode.actors.knowledge.words import differ_in_sign, say_the_same
from duscode.protocol.errors import UsageError
from duscode.protocol.inbox.cards import Answer, Choice
from duscode.protocol.inbox.notices import Offered, Suggestion
from duscode.protocol.wording import one_line

SAVED, UNCLEAR, LESSON = KINDS = ("instruction_saved", "instruction", "lesson")
MOST_FROM_ONE_MESSAGE = 10
_WHERE: dict[Reach, str] = {"project": "this project", "user": "all your projects"}
_LONGEST_MESSAGE = 500


class _Change(Struct, frozen=True):
    new: Instruction
    old: Instruction | None = None


def hear(library: Library, message: str) -> Iterator[Suggestion | UsageError]:
    """Saves the lasting instructions in a message. Only for words that the owner has just typed.

    Gives an Undo for each, a question for each unclear one, and the cause for each that is refused.
    """
    for heard in list(instructions_in(message))[:MOST_FROM_ONE_MESSAGE]:
        try:
            library.shelves.refuse_secrets(heard.text)
            old = library.instructions.like(heard.text, heard.reach)
            if heard.kind == "lasting":
                new = library.instructions.save(heard.text, heard.reach, _kept_of(library, message))
                yield _undo(_Change(new, old))
            elif not old:
                yield _question(heard, _kept_of(library, message))
        except UsageError as error:
            if heard.kind == "lasting":
                yield error


def lesson_offer(
    library: Library, text: str, earlier: Iterable[Offered], run: str, track: str
) -> Suggestion | None:
    """None for one that cannot be kept, or that says the same as one which was proposed before."""
    try:
        text = library.lessons.checked(text)
    except UsageError:
        return None
    proposed = (each.suggestion.subject for each in earlier if each.suggestion.kind == LESSON)
    if any(say_the_same(text, other) for other in proposed):
        return None
    choices = (
        Choice("keep", "Keep it"),
        Choice("edit", "Edit it; the text is your wording"),
        Choice("dont", "Don't keep it"),
    )
    asked = f"The review of {track} found a habit. Keep this lesson? \u201c{text}\u201d"
    return Suggestion(f"lesson/{text}", LESSON, asked, choices, text, text, run=run)


def check(library: Library, suggestion: Suggestion, answer: Answer) -> None:
    """Raises `UsageError` for an answer that could not be carried out, while it can be mended."""
    if (suggestion.kind, answer.choice) == (LESSON, "edit"):
        library.lessons.checked(answer.text)


def carry_out(library: Library, suggestion: Suggestion, answer: Answer) -> None:
    """Raises `UsageError`. Doing it twice changes nothing more."""
    if suggestion.kind == LESSON:
        text = answer.text if answer.choice == "edit" else suggestion.subject
        if answer.choice != "dont" and not library.lessons.like(text):
            library.lessons.keep(text)
        return
    change = msgspec.json.decode(suggestion.subject, type=_Change)
    if answer.choice == "undo":
        library.instructions.replace(change.new, change.old)
    elif answer.choice in _WHERE:
        reach: Reach = "user" if answer.choice == "user" else "project"
        library.instructions.save(change.new.text, reach, change.new.message)


def _undo(change: _Change) -> Suggestion:
    new, old = change.new, change.old
    turned = old and differ_in_sign(old.text, new.text)
    did = "Refreshed" if old and not turned else "Saved"
    text = f"{did} for {_WHERE[new.source]}: \u201c{new.text}\u201d"
    text += f" It replaces \u201c{old.text}\u201d" if old and turned else ""
    choices = (Choice("keep", "Keep it"), Choice("undo", "Undo"))
    key = f"{SAVED}/{new.name}/{time.time_ns()}"
    return Suggestion(key, SAVED, text, choices, subject=msgspec.json.encode(change).decode())


def _question(heard: Heard, message: str) -> Suggestion:
    """Its key comes from its words, so that it is asked once."""
    text = f"Is this for every task from now on? \u201c{heard.text}\u201d"
    lasting = (Choice(reach, f"Yes, in {where}") for reach, where in _WHERE.items())
    subject = msgspec.json.encode(_Change(Instruction(heard.text, heard.reach, "", message)))
    key = f"{UNCLEAR}/{' '.join(sorted(gist(heard.text)))}"
    choices = (Choice("once", "No, only for now"), *lasting)
    return Suggestion(key, UNCLEAR, text, choices, subject=subject.decode())


def _kept_of(library: Library, message: str) -> str:
    try:  # A secret that the cut would halve is seen whole.
        library.shelves.refuse_secrets(one_line(message, 2 * _LONGEST_MESSAGE))
    except UsageError:
        return ""
    return one_line(message, _LONGEST_MESSAGE)
