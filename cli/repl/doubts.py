"""Asks whose a change is, where Dus cannot tell, before anything undoes or commits it."""

from typing import TYPE_CHECKING

from duscode.actors.drivers.git import shown
from duscode.cli.repl.menu import Item
from duscode.protocol.wording import listed

if TYPE_CHECKING:
    from duscode.cli.repl.app import Repl

_WHOSE = [
    Item("mine", "Mine", "Leave it as it is"),
    Item("dus", "Dus's", "I saved nothing there while Dus worked"),
]
_EACH = Item("each", "Some of each", "Ask for each file")


async def settle(repl: "Repl") -> bool:
    """False if the owner backs out."""
    paths = await repl.call(lambda client: client.in_doubt())
    return not paths or await _ask(repl, paths)


async def _ask(repl: "Repl", paths: list[str]) -> bool:
    repl.tell([[f"Changed while Dus ran a command: {listed([*map(shown, paths)], 50)}"]])
    items = [*_WHOSE, *[_EACH] * (len(paths) > 1)]
    whose = await repl.prompt.dialogs.pick("Whose change is that?", items)
    if whose == "each":
        for path in paths:
            if not await _ask(repl, [path]):
                return False
    elif whose:
        await repl.call(lambda client: client.settle(paths, dus=whose == "dus"))
    return bool(whose)
