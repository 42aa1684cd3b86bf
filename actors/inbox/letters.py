"""The words of a reminder, and what each kind of channel may be told."""

import re
import unicodedata

from duscode.actors.guards.masking import Masker, has_mask
from duscode.protocol.inbox.cards import OpenCard
from duscode.protocol.inbox.reminders import Letter, RunOver
from duscode.protocol.wording import one_line

_LONGEST_QUESTION = 600
_LONGEST_IN_EMAIL = 400
_QUOTED_NAME = re.compile(r"`(?:dus [\w -]+|[\w.-]+)`")
_CODE = re.compile(
    r"""[`{}<>=|\\\[\]"#^~*@\n]|\w\(|\(\)|&&|://|\$(?!\d)|\s--?[a-z]|\w(?:Error|Exception)\b"""
    r"|\bTraceback\b|(?=\w*\d)(?=\w*[A-Z])\w{20}|[A-Za-z0-9]{32}|\b(?:SELECT|INSERT|DELETE|DROP) "
)
# What chat services read as a mention, a tag or a link, whatever format they are told.
_LOOK_ALIKES = str.maketrans({"<": "\u2039", ">": "\u203a", "@": "\uff20"})
_LINK = re.compile(r"(?<=\w):(?=//)|(?<=\bwww)\.|(?<=\])(?=\()", re.IGNORECASE)


def about_card(entry: OpenCard, project: str) -> Letter:
    card = entry.card
    advice = next(choice.label for choice in card.choices if choice.id == card.recommended)
    question, advice = (Masker().mask(text) for text in (card.question, advice))
    plain = Masker().mask(entry.outline) or question
    if looks_like_code(plain):
        plain = f"{card.track or 'Dus'} has a question for you ({card.kind.replace('_', ' ')})."

    def text(asked: str, recommended: str) -> str:
        return (
            f"{_where(project, card.run)}\n\n{as_text(asked)}\n"
            f"Recommended: {as_text(recommended)}\n\n"
            f"To take it: dus answer {card.id} {card.recommended}"
        )

    return Letter(
        f"Duscode needs you in {as_text(project)}",
        text(question, advice),
        text(plain, card.recommended.replace("_", " ") if looks_like_code(advice) else advice),
        f"/cards/{card.id}",
    )


def about_run(over: RunOver, project: str) -> Letter:
    text = f"{_where(project, over.run)}\n\n{over.text}\n\nThe report: dus report {over.run}"
    subject = f"Duscode's run in {as_text(project)} is over"
    return Letter(subject, text, text, f"/runs/{over.run}/report")


def looks_like_code(text: str) -> bool:
    """Errs on the side of yes. A quoted name, such as a check's, is no code."""
    too_long = len(text) > _LONGEST_IN_EMAIL
    return too_long or has_mask(text) or bool(_CODE.search(_QUOTED_NAME.sub("name", text)))


def as_text(text: str) -> str:
    """One line that mentions no one, links nowhere and hides nothing."""
    line = one_line(text, _LONGEST_QUESTION)
    shown = "".join(each for each in line if not unicodedata.category(each).startswith("C"))
    return _LINK.sub(lambda found: f"{found[0]} ", shown).translate(_LOOK_ALIKES)


def _where(project: str, run: str | None) -> str:
    return f"Project: {as_text(project)}" + (f"\nSession: {run}" if run else "")
