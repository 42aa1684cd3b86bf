"""From a choice on the screen to its answer: words for it, an edited plan, and a line of record."""

from typing import TYPE_CHECKING

from duscode.cli.client.steering import take_up
from duscode.cli.repl.cards import label_of
from duscode.cli.repl.drawing import rows
from duscode.cli.repl.plan_editor import edit_plan
from duscode.cli.repl.view import SUGGESTION
from duscode.cli.session.client import SessionClient
from duscode.cli.terminal import Line
from duscode.protocol.errors import UsageError
from duscode.protocol.inbox.cards import Answer, Card, Choice
from duscode.protocol.inbox.notices import Suggestion, open_suggestions
from duscode.protocol.runs import LEAD_TRACK

if TYPE_CHECKING:
    from duscode.cli.repl.app import Repl

_WITH_WORDS = {("plan", "revise"), ("approval", "deny"), (SUGGESTION, "edit")}


async def answer(repl: "Repl", card: Card, choice: Choice, *, with_words: bool) -> None:
    """A card that is not answered after all comes back."""
    is_answered = False
    try:
        if (card.kind, choice.id) == ("plan", "edit"):
            is_answered = await _edit_plan(repl, card)
        elif (words := await _words(repl, card, choice, with_words)) is not None:
            screen = repl.prompt.screen
            screen.print(_record(card, choice, screen.width))
            await repl.call(lambda client: _send(client, card, Answer(card.id, choice.id, words)))
            is_answered = True
    finally:
        if not is_answered:
            repl.prompt.desk.bring_back(card)


async def _words(repl: "Repl", card: Card, choice: Choice, with_words: bool) -> str | None:
    if not with_words and (card.kind, choice.id) not in _WITH_WORDS:
        return ""
    draft = card.detail if choice.id == "edit" else ""
    return await repl.prompt.dialogs.words(f"{card.question}\n{label_of(choice)}:", draft)


def _record(card: Card, choice: Choice, width: int) -> list[Line]:
    if (card.kind, card.track) == ("approval", LEAD_TRACK):  # Its step is the line above.
        return [rows.fit([("    ▌ ", "magenta"), (label_of(choice), "dim")], width)]
    lines: list[Line] = [[(card.question, "dim")], [label_of(choice)]]
    return [[], *(rows.fit([("▌ ", "magenta"), *line], width) for line in lines)]


def _send(client: SessionClient, card: Card, given: Answer) -> None:
    if card.kind == SUGGESTION:
        take_up(client.workspace, _suggestion(client, card), given)
    else:
        client.answer(card, given.choice, given.text)


def _suggestion(client: SessionClient, card: Card) -> Suggestion:
    for offer in open_suggestions(client.workspace.history):
        if offer.id == card.id:
            return offer.suggestion
    raise UsageError("That suggestion has been answered elsewhere.")


async def _edit_plan(repl: "Repl", card: Card) -> bool:
    plan = await repl.call(lambda client: client.plan_of(card))
    if edited := await edit_plan(repl.prompt.dialogs, plan):
        await repl.call(lambda client: client.edit_plan(card, edited))
    return bool(edited)
