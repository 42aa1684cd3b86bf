"""`/diff dus`, and `/undo`, `/finish` and `/ship`, which first ask whose a doubtful change is."""

from typing import TYPE_CHECKING

from duscode.actors.drivers.git import shown
from duscode.cli.repl.cards import diff_lines
from duscode.cli.repl.child import FIRST_LINES
from duscode.cli.repl.children import split
from duscode.cli.repl.menu import Item
from duscode.cli.session import own_edits
from duscode.protocol.errors import UsageError
from duscode.protocol.wording import counted, listed

if TYPE_CHECKING:
    from duscode.cli.repl.app import Repl

_WHOSE = [
    Item("mine", "Mine", "Leave it as it is"),
    Item("dus", "Dus's", "I saved nothing there while Dus worked"),
]
_EACH = Item("each", "Some of each", "Ask for each file")


async def diff(repl: "Repl", _: str) -> None:
    patch, mixed = await repl.call(own_edits.patch)
    found = diff_lines(patch.replace("\r\n", "\n").rstrip("\n"), is_diff=True) if patch else []
    lines = found[:FIRST_LINES]
    if more := len(found) - len(lines):
        lines.append([f"… {counted(more, 'more line')}. `git status` lists the changed files."])
    if mixed:
        lines.append([f"Dus's changes to {listed(mixed, 20)} may be mixed with yours: `git diff`."])
    repl.tell(lines or [["Dus has no uncommitted edits here."]])


async def undo(repl: "Repl", typed: str) -> None:
    if typed not in ("", "all"):
        raise UsageError("`/undo` takes back the latest request's edits, and `/undo all` all.")
    if await _settle(repl):
        await repl.call(lambda client: own_edits.undo(client, everything=bool(typed)))


async def finish(repl: "Repl", _: str) -> None:
    if await _settle(repl):
        await repl.call(lambda client: client.finish())


async def ship(repl: "Repl", typed: str) -> None:
    if await _settle(repl):
        words = ["ship", "--detach", "--ask", "--mode", repl.prompt.mode, *split(typed)]
        await repl.children.run(words, result=bool(typed))  # Alone, it prints only the run's id.
        await repl.call(lambda client: client.follow_shipping())


async def _settle(repl: "Repl") -> bool:
    """False if the owner backs out."""
    paths = await repl.call(own_edits.in_doubt)
    return not paths or await _ask(repl, paths)


async def _ask(repl: "Repl", paths: list[str]) -> bool:
    repl.tell([[f"Changed while Dus ran a command: {listed([*map(shown, paths)], 50)}"]])
    items = [*_WHOSE, _EACH] if len(paths) > 1 else [*_WHOSE]
    whose = await repl.prompt.dialogs.pick("Whose change is that?", items)
    if whose == "each":
        for path in paths:
            if not await _ask(repl, [path]):
                return False
    elif whose:
        await repl.call(lambda client: client.edits().settle(paths, dus=whose == "dus"))
    return bool(whose)
