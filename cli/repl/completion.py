"""The menu under the line: commands after a `/` at its start, and files after an `@`."""

import asyncio
import heapq
import re
from collections.abc import Callable, Sequence

from prompt_toolkit.buffer import Buffer

from duscode.cli.repl.menu import Item, Menu
from duscode.cli.terminal import safe
from duscode.protocol.sessions import Session

_COMMAND = re.compile(r"/[\w-]*")
_MENTION = re.compile(r"(?<!\S)@(\S*)\Z")
_MOST_FILES = 200
_LONGEST_MENTION = 300


class Completion:
    def __init__(
        self,
        buffer: Buffer,
        commands: Callable[[], Sequence[Item[str]]],
        files: Callable[[], list[str]],
        changed: Callable[[], None],
    ) -> None:
        self._buffer = buffer
        self._commands = commands
        self._list_files = files
        self._changed = changed
        self._files: list[str] = []
        self._listing: asyncio.Future[list[str]] | None = None
        self._word = ""
        self.menu: Menu[str] | None = None
        buffer.on_text_insert += lambda _: self._update()
        buffer.on_cursor_position_changed += lambda _: self._follow()
        buffer.on_text_changed += lambda _: self._follow()

    @property
    def is_for_commands(self) -> bool:
        return bool(self.menu) and self._word.startswith("/")

    def close(self) -> None:
        self.menu, self._listing = None, None

    def accept(self) -> None:
        """Put the chosen item in place of the word that was typed."""
        if self.menu and (item := self.menu.chosen):
            self._buffer.delete_before_cursor(len(self._word))
            self._buffer.insert_text(item.value)

    def _follow(self) -> None:
        """Only typing opens it, so that it takes no arrow key from a walk through the history."""
        if self.menu:
            self._update()

    def _update(self) -> None:
        before = self._buffer.document.text_before_cursor
        if before == self._buffer.text and _COMMAND.fullmatch(before):
            self._word, self.menu = before, Menu(self._commands(), before[1:])
        elif mention := _MENTION.search(before[-_LONGEST_MENTION:]):
            self._word, self.menu = mention[0], self._file_menu(mention[1])
        else:
            self.close()

    def _file_menu(self, query: str) -> Menu[str]:
        if not self._listing:
            self._listing = asyncio.ensure_future(asyncio.to_thread(self._list_files))
            self._listing.add_done_callback(self._listed)
        wanted = query.lower()
        holding = (path for path in self._files if wanted in path.lower())
        paths = heapq.nsmallest(_MOST_FILES, holding, key=lambda path: (path.count("/"), path))
        return Menu([Item(_mention(path), path) for path in paths], query)

    def _listed(self, listing: "asyncio.Future[list[str]]") -> None:
        if not listing.cancelled():
            self._files = listing.result()
            self._follow()
            self._changed()


def project_files(session: Session) -> list[str]:
    """Those that git does not ignore, and their folders, which end in a slash."""
    from duscode.actors.drivers.git import Git

    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    files = Git(session.git_dir, session.folder).paths(*listing)
    folders = {path[: slash.end()] for path in files for slash in re.finditer("/", path)}
    return [path.encode(errors="replace").decode() for path in (*folders, *files)]


def _mention(path: str) -> str:
    word = f'@"{safe(path)}"' if " " in path else f"@{safe(path)}"
    return word if path.endswith("/") and " " not in path else f"{word} "
