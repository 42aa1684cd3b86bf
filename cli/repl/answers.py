"""From a choice on the screen to its answer: words for it, an edited plan, and a line of record."""

from typing import TYPE_CHECKING

from duscode.cli.repl.cards import label_of
from duscode.cli.repl.plan_editor import edit_plan
from duscode.cli.repl.view import SUGGESTION
from duscode.protocol.addresses import INBOX
from duscode.protocol.cards import Answer, Card, Choice
from duscode.protocol.notices import TakeUp
from duscode.protocol.wording import one_line

if TYPE_CHECKING:
    from duscode.cli.repl.app import Repl


async def answer(repl: "Repl", card: Card, choice: Choice, *, with_words: bool) -> None:
    """A card that is not answered after all comes back."""
    is_answered = False
    try:
        if (card.kind, choice.id) == ("plan", "edit"):
            is_answered = await _edit_plan(repl, card)
        elif (words := await _words(repl, card, choice, with_words)) is not None:
            asked = (f"{one_line(card.question, 100)} ", "dim")
            repl.tell([[("▌ ", "magenta"), asked, label_of(choice)]])
            await _send(repl, card, Answer(card.id, choice.id, words))
            is_answered = True
    finally:
        if not is_answered:
            repl.prompt.desk.bring_back(card)


async def _words(repl: "Repl", card: Card, choice: Choice, with_words: bool) -> str | None:
    if with_words or choice.id in ("revise", "edit"):
        draft = card.detail * (choice.id == "edit")
        return await repl.prompt.dialogs.words(f"{label_of(choice)}, in your words", draft)
    return ""


async def _send(repl: "Repl", card: Card, given: Answer) -> None:
    if card.kind == SUGGESTION:
        await repl.call(lambda client: client.workspace.deliver(INBOX, TakeUp(given)))
        await repl.call(lambda client: client.workspace.settle(INBOX))  # For its effect.
    else:
        await repl.call(lambda client: client.answer(card, given.choice, given.text))


async def _edit_plan(repl: "Repl", card: Card) -> bool:
    plan = await repl.call(lambda client: client.plan_of(card))
    if edited := await edit_plan(repl.prompt.dialogs, plan):
        await repl.call(lambda client: client.edit_plan(card, edited))
    return bool(edited)
