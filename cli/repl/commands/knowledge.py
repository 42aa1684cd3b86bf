"""`/memory` and `/lessons`: a list to choose from, and then show, edit or delete."""

import asyncio
import os
from typing import TYPE_CHECKING

from duscode.actors.knowledge import entries
from duscode.actors.knowledge.entries import Entry
from duscode.actors.knowledge.library import Library
from duscode.cli.repl.dialogs import Dialogs
from duscode.cli.repl.menu import Item
from duscode.protocol.errors import UsageError
from duscode.protocol.wording import one_line

if TYPE_CHECKING:
    from duscode.cli.repl.app import Repl

_HEADINGS = {"instruction": "Standing instructions", "memory": "Memories", "rule": "Imported rules"}


async def memory(repl: "Repl", typed: str) -> None:
    await (repl.children.run_typed(["memory"], typed) if typed else _manage(repl, "memory"))


async def lessons(repl: "Repl", typed: str) -> None:
    await (repl.children.run_typed(["lessons"], typed) if typed else _manage(repl, "lessons"))


async def _manage(repl: "Repl", command: str) -> None:
    library, dialogs = Library(repl.places, os.environ), repl.prompt.dialogs
    listing = entries.lessons if command == "lessons" else entries.remembered
    found = await repl.call(lambda _: listing(library))  # After any answer that is under way.
    if problems := entries.unreadable(library):
        repl.tell([[("! ", "yellow"), problem] for problem in problems])
    if not found:
        repl.tell([[entries.NONE_YET[command]]])
        return
    if not (entry := await dialogs.pick(command.capitalize(), [*map(_item, found)])):
        return
    ways = [Item(way, way) for way in ("Show", "Edit", "Delete")]
    way = await dialogs.pick(entry.description, ways)
    if way == "Show":
        repl.tell([[line] for line in entries.page_of(entry).splitlines()])
    elif way == "Edit" and await edit(dialogs, entry):
        repl.tell([["Saved."]])
    elif way == "Delete":
        await asyncio.to_thread(entry.delete)
        repl.tell([[f"Deleted the {entry.kind}: {one_line(entry.description)}"]])


async def edit(dialogs: Dialogs, entry: Entry) -> bool:
    """A text that is refused comes back with the reason, so nothing typed is lost."""
    text: str | None = entry.text()
    problem = ""
    while text := await dialogs.words(f"{problem}\nEdit the {entry.kind}".strip(), text or ""):
        try:
            await asyncio.to_thread(entry.rewrite, text + "\n")
        except UsageError as error:
            problem = str(error)
        else:
            return True
    return False


def _item(entry: Entry) -> Item[Entry]:
    reach = "all projects" if entry.source == "user" else ""
    is_a_line = entry.kind in ("instruction", "lesson")
    about = " · ".join(filter(None, [reach, entry.facts, "" if is_a_line else entry.description]))
    label = entry.description if is_a_line else entry.name
    return Item(entry, label, about, _HEADINGS.get(entry.kind, ""))
