"""`dus cards` and `dus answer`."""

from argparse import Namespace

from duscode.cli import pages
from duscode.cli.terminal import say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.addresses import finishing_scope, finishing_train_of
from duscode.protocol.cards import Answer, answer_key
from duscode.protocol.errors import DuscodeError, UsageError
from duscode.protocol.report import open_cards


def cards(options: Namespace) -> int:
    found = [entry.card for entry in open_cards(Workspace().history)]
    if options.json:
        show_json(found)
    else:
        lines = [line for card in found for line in ([], *pages.card_page(card))]
        show(lines[1:] or [["No card is open."]])
    return 0


def answer(options: Namespace) -> int:
    from duscode.cli.commands.finish import outcome
    from duscode.cli.following import Following
    from duscode.cli.steering import answer_card

    workspace = Workspace()
    entries = [e for e in open_cards(workspace.history) if e.card.id.startswith(options.card)]
    if len(entries) != 1 or not options.card:
        many = "several open cards" if entries else "no open card; it may have been answered"
        raise UsageError(f"`{options.card}` names {many}. `dus cards` lists those that are open.")
    card, choice = entries[0].card, options.choice.lower().replace("-", "_")
    if choice not in (choices := [each.id for each in card.choices]):
        raise UsageError(
            f"Card {card.id} has no choice `{choice}`. Use one of: {', '.join(choices)}."
        )
    text = " ".join(options.text).encode(errors="replace").decode()
    following = Following(workspace, asks=False)
    answer_card(workspace, card, Answer(card.id, choice, text))
    counted = workspace.history.load(answer_key(card.run, card.id), Answer)
    if choice != "stop" and (not counted or counted.choice != choice):
        raise DuscodeError(f"Card {card.id} was settled another way just now. See `dus status`.")
    if card.run and finishing_train_of(card.run) in entries[0].askers:
        following.follow([card.run], scope=finishing_scope(card.run))
        code = outcome(workspace, card.run)
        return 0 if choice == "not_now" else code
    resume = f"dus continue {card.run or ''}".strip()
    stopped = card.run and workspace.run(card.run).stopped
    then = (
        f"The run is stopped; `{resume}` carries on" if stopped else f"`{resume}` follows the work"
    )
    say(f"Answered `{choice}`. {then}.")
    return 0
