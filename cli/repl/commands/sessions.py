"""`/earlier` and `/resume`."""

from typing import TYPE_CHECKING

from duscode.cli import pages
from duscode.cli.repl.drawing.scrollback import Scrollback
from duscode.cli.repl.menu import Item
from duscode.cli.session import opening
from duscode.protocol.errors import UsageError

if TYPE_CHECKING:
    from duscode.cli.repl.app import Repl

_EARLIER_ENTRIES = 240


async def earlier(repl: "Repl", _: str) -> None:
    # As a call, so that it waits until the session's last entries have been shown.
    if not (before := await repl.call(lambda _: repl.watcher.earliest)):
        raise UsageError("All of this conversation has been shown.")
    page = await repl.call(lambda client: client.conversation(_EARLIER_ENTRIES, before))
    repl.watcher.earliest = page.start
    past, screen = Scrollback(), repl.prompt.screen
    lines = [*past.add(page.entries, screen.width), *past.end_reply(screen.width)]
    screen.print([[], [("Earlier", "bold")], *lines, [], [("End of earlier", "bold")]])


async def resume(repl: "Repl", name: str) -> None:
    """With no name, the owner picks one."""
    if name:
        await repl.leave(await repl.call(lambda _: opening.resume(name, repl.folder).id))
        return
    found = await repl.call(lambda _: opening.summaries(repl.folder))
    items = [_item(each) for each in found if each.session.id != repl.session.id]
    if not items:
        repl.tell([["There is no other session in this project."]])
    elif chosen := await repl.prompt.dialogs.pick("Resume a session", items):
        await repl.leave(chosen)


def _item(summary: opening.Summary) -> Item[str]:
    session, state = summary.session, summary.state.replace("_", " ")
    about = f"{state} · {pages.ago(session.active)} · {summary.branch or session.id}"
    return Item(session.id, session.title or session.id, about)
