"""`dus cards` and `dus answer`."""

from argparse import Namespace

from duscode.cli import pages
from duscode.cli.terminal import say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import LOCAL_CI, finishing_scope, finishing_train_of
from duscode.protocol.errors import UsageError
from duscode.protocol.inbox.cards import Answer, Card
from duscode.protocol.inbox.notices import Suggestion, open_suggestions
from duscode.protocol.report import open_cards
from duscode.protocol.shipping.shipment import shipper_of


def cards(options: Namespace) -> int:
    found = [entry.card for entry in open_cards(Workspace().history)]
    if options.json:
        show_json(found)
    else:
        lines = [line for card in found for line in ([], *pages.card_page(card))]
        show(lines[1:] or [["No card is open."]])
    return 0


def answer(options: Namespace) -> int:
    from duscode.cli.client.steering import answer_card, require_counted
    from duscode.cli.commands.finish import outcome
    from duscode.cli.console.following import Following

    workspace = Workspace()
    entries = [e for e in open_cards(workspace.history) if e.card.id.startswith(options.card)]
    offers = [o for o in open_suggestions(workspace.history) if o.id.startswith(options.card)]
    if options.card and len(offers) == 1 and not entries:
        return _take_up(workspace, offers[0].suggestion, options)
    if len(entries) != 1 or not options.card:
        many = "several open cards" if entries else "no open card; it may have been answered"
        raise UsageError(f"`{options.card}` names {many}. `dus cards` lists those that are open.")
    card = entries[0].card
    given = _given(options, f"Card {card.id}", card)
    choice = given.choice
    following = Following(workspace, asks=False)
    answer_card(workspace, card, given)
    require_counted(workspace, card, given)
    if card.run and finishing_train_of(card.run) in entries[0].askers:
        following.follow([card.run], scope=finishing_scope(card.run))
        code = outcome(workspace, card.run)
        return 0 if choice == "not_now" else code
    if card.run and card.kind == "merge" and shipper_of(card.run) in entries[0].askers:
        from duscode.cli.commands.ship import see_merge

        return see_merge(workspace, following, card.run)
    if LOCAL_CI in entries[0].askers:
        say(f"Answered `{choice}`. `dus local-ci` shows how it stands.")
        return 0
    resume = f"dus continue {card.run or ''}".strip()
    stopped = card.run and workspace.run(card.run).stopped
    then = (
        f"The run is stopped; `{resume}` carries on" if stopped else f"`{resume}` follows the work"
    )
    say(f"Answered `{choice}`. {then}.")
    return 0


def _take_up(workspace: Workspace, suggestion: Suggestion, options: Namespace) -> int:
    from duscode.cli.client.steering import take_up

    given = _given(options, f"Suggestion {suggestion.id}", suggestion)
    take_up(workspace, suggestion, given)
    say(f"Answered `{given.choice}`.")
    return 0


def _given(options: Namespace, name: str, asked: Card | Suggestion) -> Answer:
    choice = options.choice.lower().replace("-", "_")
    if choice not in (choices := [each.id for each in asked.choices]):
        raise UsageError(f"{name} has no choice `{choice}`. Use one of: {', '.join(choices)}.")
    return Answer(asked.id, choice, " ".join(options.text))
