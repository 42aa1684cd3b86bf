"""`dus ship` and `dus ship verify`."""

import secrets
from argparse import Namespace

from duscode.cli.client import shipping, steering
from duscode.cli.client.starting import is_still_open, run_with_key
from duscode.cli.commands.work import follow
from duscode.cli.console.following import Following
from duscode.cli.pages import shipping as ship_pages
from duscode.cli.terminal import say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.errors import UsageError
from duscode.protocol.report import only_cards_remain
from duscode.protocol.runs import Run
from duscode.protocol.shipping.orders import ShipOrder
from duscode.protocol.shipping.shipment import shipper_of


def ship(options: Namespace) -> int:
    words = options.words
    verifies = words[:1] == ["verify"]
    if len(words) > 1 + verifies:
        raise UsageError("`dus ship` takes one run: `dus ship [RUN]` or `dus ship verify [RUN]`.")
    shapes = (options.until, options.draft, options.all, options.message, options.key)
    if verifies and any(shapes):
        raise UsageError("`dus ship verify` ships nothing. Leave out the flags for shipping.")
    if words and options.key:
        raise UsageError("A run's id and `--key` each say what to ship. Give one of them.")
    workspace, name = Workspace(), next(iter(words[verifies:]), None)
    if verifies:
        shipping.require_host(workspace)
        return _verify(workspace, shipping.run_to_ship(workspace, name), options)
    return by_name(workspace, name, options)


def by_name(workspace: Workspace, name: str | None, options: Namespace) -> int:
    """With no name, what has the key, or else the branch that is checked out."""
    shipping.require_host(workspace)
    held = None if name else _holder(workspace, run_with_key(workspace, options.key), options)
    if options.key and not (name or held):
        say(f"Nothing open has the key `{options.key}`, so Dus takes the current branch.")
    run = held or shipping.run_to_ship(workspace, name)
    return ship_run(workspace, run, shipping.order_for(workspace, options, run), options)


def with_run(workspace: Workspace, new: Run, held: Run | None, options: Namespace) -> int | None:
    """`dus run --ship`. With no exit code the new run is to start, and then ships."""
    shipping.require_host(workspace)
    new.ship = order = shipping.order_for(workspace, options)
    held = _holder(workspace, held, options)
    return ship_run(workspace, held, order, options) if held else None


def _holder(workspace: Workspace, held: Run | None, options: Namespace) -> Run | None:
    """The run that still has the key, by this journal or by an open pull request."""
    shipment = shipping.shipment_of(workspace, held.id) if held else None
    if held and shipment and shipment.number:
        if shipment.state != "open":
            held = None
        elif not shipping.is_open_on_host(workspace, shipment.number):
            _record_its_end(workspace, held, options)
            held = None
    elif held and not is_still_open(workspace, held):
        held = None
    if held := held or (shipping.adopt(workspace, options.key) if options.key else None):
        say(f"Run {held.id} has the key `{options.key}`, so no second one starts.")
    return held


def _record_its_end(workspace: Workspace, run: Run, options: Namespace) -> None:
    following = Following(workspace, asks=False)
    shipping.send(workspace, run, ShipOrder(secrets.token_hex(6), "pr"), options)
    following.follow([run.id])


def ship_run(workspace: Workspace, run: Run, order: ShipOrder, options: Namespace) -> int:
    following = Following(workspace, wait=options.wait)
    # An interrupt stops what this command sets going, and leaves work that it only joins.
    joins = not (run.ended or run.stopped or only_cards_remain(workspace.history, run.id))
    with following.catching_signals():
        shipping.send(workspace, run, order, options)
        return follow(workspace, following, [run.id], options, [] if joins else [run.id])


def see_merge(workspace: Workspace, following: Following, run: str) -> int:
    """After the answer to a merge card: stay until it is merged, or waits again."""

    def waits() -> bool:
        with workspace.history.snapshot():
            shipment = shipping.shipment_of(workspace, run)
            # A card that the shipper asks is open only once the inbox has read of it.
            has_mail = {shipper_of(run), INBOX}.intersection(workspace.history.oldest_mail())
        return bool(shipment and not (shipment.over or shipment.is_busy or has_mail))

    following.follow([run], until=waits)
    report = workspace.report(run)
    pull = report.pull_request
    if pull and pull.state == "open" and report.cards:
        say(f"Pull request {pull.number} is not merged yet. `dus cards` shows what Dus asks now.")
        return 3
    return 1 if pull and pull.state == "merged_unverified" else 0


def _verify(workspace: Workspace, run: Run, options: Namespace) -> int:
    """Shipping that is under way goes on, and its cards are not this command's concern."""
    order = ShipOrder(secrets.token_hex(6), None, verify=True)

    def is_done() -> bool:
        shipment = shipping.shipment_of(workspace, run.id)
        if not shipment or shipment.order.id != order.id:
            return False
        return not (shipment.to_verify or shipment.over or shipment.step)

    following = Following(workspace, wait=options.wait)
    with following.catching_signals():
        shipping.send(workspace, run, order, options)
        if options.detach:
            return follow(workspace, following, [run.id], options, [])
        following.follow([run.id], until=is_done)
    if following.interrupted and not run.ship:
        steering.stop(workspace, run.id, "it was interrupted")
    report, shipment = workspace.report(run.id), shipping.shipment_of(workspace, run.id)
    if options.json:
        show_json(report)
    else:
        show([[], *ship_pages.page(report)])
    if not shipment or shipment.order.id != order.id or shipment.to_verify:
        return 3 if report.cards else 1
    done = shipment.verification
    posted = done and done.ticket == shipment.posted and shipment.state == "open"
    return 0 if done and posted and done.is_clean and done.suite.checks else 1
