"""The menu under the line: commands after a `/` at its start, and files after an `@`."""

import asyncio
import heapq
import re
from collections.abc import Callable
from typing import Generic, TypeVar

from prompt_toolkit.buffer import Buffer

from duscode.cli.repl.menu import Item, Menu
from duscode.cli.terminal import safe
from duscode.protocol.sessions import Session

T = TypeVar("T")
_COMMAND = re.compile(r"/[\w-]*")
_MENTION = re.compile(r"(?<!\S)@(\S*)\Z")
_MOST_FILES = 200
_LONGEST_MENTION = 300


class Listing(Generic[T]):
    """A list that is slow to make. The last one serves until another thread has the next."""

    def __init__(self, make: Callable[[], list[T]], changed: Callable[[], None]) -> None:
        self.items: list[T] = []
        self._make = make
        self._changed = changed

    def refresh(self) -> None:
        asyncio.ensure_future(asyncio.to_thread(self._make)).add_done_callback(self._take)

    def _take(self, made: "asyncio.Future[list[T]]") -> None:
        if not made.cancelled() and made.result() != self.items:
            self.items = made.result()
            self._changed()


class Completion:
    def __init__(
        self,
        buffer: Buffer,
        commands: Callable[[], list[Item[str]]],
        files: Callable[[], list[str]],
        changed: Callable[[], None],
    ) -> None:
        self._buffer = buffer
        self._changed = changed
        self.commands = Listing(commands, self._listed)
        self._files = Listing(files, self._listed)
        self._word = ""
        self.menu: Menu[str] | None = None
        buffer.on_text_insert += lambda _: self._update()
        buffer.on_cursor_position_changed += lambda _: self._follow()
        buffer.on_text_changed += lambda _: self._follow()

    @property
    def names_a_command(self) -> bool:
        """One that was found by its description alone may not be what the owner meant."""
        item = self.menu.chosen if self.menu else None
        return bool(item and self._word[0] == "/" and self._word[1:].lower() in item.label)

    def close(self) -> None:
        self.menu = None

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
            if not self.menu:
                self.commands.refresh()
            self._word, self.menu = before, Menu(self.commands.items, before[1:])
        elif mention := _MENTION.search(before[-_LONGEST_MENTION:]):
            self._word, self.menu = mention[0], self._file_menu(mention[1])
        else:
            self.close()

    def _file_menu(self, query: str) -> Menu[str]:
        if not self.menu:
            self._files.refresh()
        wanted = query.lower()
        holding = (path for path in self._files.items if wanted in path.lower())
        paths = heapq.nsmallest(_MOST_FILES, holding, key=lambda path: (path.count("/"), path))
        return Menu([Item(_mention(path), path) for path in paths], query)

    def _listed(self) -> None:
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
