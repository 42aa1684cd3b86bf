"""A short question in place of the line: a choice from a list, or some words."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from prompt_toolkit.buffer import Buffer

from duscode.cli.repl.menu import Item, Menu

T = TypeVar("T")


@dataclass
class Dialog:
    title: str
    reply: "asyncio.Future[Any]"
    menu: Menu[Any] | None = None
    is_secret: bool = False


class Dialogs:
    """They have a buffer of their own, so a half-typed line is there again afterwards."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.buffer = Buffer(multiline=True, tempfile_suffix=".md", on_text_changed=self._narrow)
        self.open: Dialog | None = None
        self._changed = changed
        self._turn = asyncio.Lock()

    async def pick(self, title: str, items: Sequence[Item[T]], start: int = 0) -> T | None:
        """None if the owner backs out."""
        menu = Menu(items)
        menu.move(start)
        chosen: T | None = await self._ask(Dialog(title, asyncio.Future(), menu))
        return chosen

    async def words(self, title: str, text: str = "", *, secret: bool = False) -> str | None:
        """None if the owner backs out."""
        words: str | None = await self._ask(Dialog(title, asyncio.Future(), None, secret), text)
        return words

    def accept(self) -> None:
        if self.open and not self.open.menu:
            self._close(self.buffer.text.encode(errors="replace").decode().strip())
        elif self.open and self.open.menu and (item := self.open.menu.chosen):
            self._close(item.value)

    def cancel(self) -> None:
        self._close(None)

    async def _ask(self, dialog: Dialog, text: str = "") -> Any:
        async with self._turn:
            self.buffer.reset()
            self.buffer.insert_text(text)
            self.open = dialog
            self._changed()
            try:
                return await dialog.reply
            finally:
                self.open = None
                self.buffer.reset()
                self._changed()

    def _close(self, reply: object) -> None:
        if self.open and not self.open.reply.done():
            self.open.reply.set_result(reply)

    def _narrow(self, buffer: Buffer) -> None:
        if self.open and self.open.menu:
            self.open.menu.narrow(buffer.text)
