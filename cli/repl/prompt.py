"""The part of the screen that is redrawn, and where the keys go at any moment."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import History
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import (
    BufferControl,
    ConditionalContainer,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    VerticalAlign,
    Window,
)
from prompt_toolkit.layout.processors import ConditionalProcessor, PasswordProcessor, TabsProcessor

from duscode.cli.repl.cards import CardDesk
from duscode.cli.repl.completion import Completion
from duscode.cli.repl.dialogs import Dialogs
from duscode.cli.repl.drawing import board, rows
from duscode.cli.repl.drawing.frame import Frame
from duscode.cli.repl.drawing.screen import Screen
from duscode.cli.repl.line import TypedLine
from duscode.cli.repl.menu import Item
from duscode.cli.repl.view import View
from duscode.cli.terminal import Line
from duscode.protocol.inbox.cards import Card, Choice
from duscode.protocol.settings import Mode

Focus = Literal["dialog", "board", "card", "menu", "line"]
_HINT_SECONDS = 2.5


class Actions(Protocol):
    """What the keys ask for. Each returns at once, but for the two lists."""

    def submit(self, text: str) -> None: ...
    def answer(self, card: Card, choice: Choice, *, with_words: bool) -> None: ...
    def interrupt(self) -> None: ...
    def cycle_mode(self) -> None: ...
    def open_track(self, place: board.Place, what: str) -> None: ...
    def commands(self) -> list[Item[str]]: ...
    def files(self) -> list[str]: ...


class Prompt:
    def __init__(self, actions: Actions, history: History, mode: Mode) -> None:
        self.actions = actions
        self.view = View()
        self.mode = mode
        self.chip = ""
        """The name of the skill that goes with the next message."""
        self.running: list[str] = []
        """The commands that are under way."""
        self.sending: list[str] = []
        """Messages that the session has yet to take."""
        self.hint = ""
        self.track: board.Place | None = None
        """The chosen track, while the board has the keys."""
        self.last_track: board.Place | None = None
        """It keeps the board's mark afterwards."""
        self.line = TypedLine(history)
        self.desk = CardDesk(time.monotonic)
        self.dialogs = Dialogs(self._refocus)
        self.completion = Completion(self.line.buffer, actions.commands, actions.files, self.redraw)
        self.keys = KeyBindings()
        self._frame = Frame(self)
        self._wake: asyncio.TimerHandle | None = None
        self._hint_ends: asyncio.TimerHandle | None = None
        self.screen = Screen(self._layout(), self.keys, self._draw)
        self.line.buffer.on_text_changed += lambda _: self.desk.typed()

    @property
    def focus(self) -> Focus:
        if self.dialogs.open:
            return "dialog"
        if self.track:
            return "board"
        if self.desk.takes_keys(line_is_empty=not self.line.buffer.text):
            return "card"
        return "menu" if self.completion.menu else "line"

    def show(self, view: View) -> None:
        self.view = view
        self.desk.update(view.cards)
        if self.track and self.track not in board.places(view.reports):
            self.track = None
            self.desk.typed()
        self.redraw()

    def print(self, lines: Sequence[Line]) -> None:
        self.screen.print(rows.flow(lines, self.screen.width))

    def flash(self, hint: str) -> None:
        """Shown under the line for a moment."""
        if self._hint_ends:
            self._hint_ends.cancel()
        self.hint, loop = hint, asyncio.get_running_loop()
        self._hint_ends = loop.call_later(_HINT_SECONDS, self.flash, "") if hint else None
        self.redraw()

    def redraw(self) -> None:
        self.screen.invalidate()

    def _draw(self) -> None:
        """Before each frame. A card that takes no keys yet is drawn again once it does."""
        self._frame.compose(self.screen.width, self.screen.height)
        if self._wake:
            self._wake.cancel()
        if self.desk.card and (seconds := self.desk.ready_in()):
            self._wake = asyncio.get_running_loop().call_later(seconds + 0.002, self.redraw)

    def _refocus(self) -> None:
        self.desk.typed()
        self.screen.layout.focus(self.dialogs.buffer if self.dialogs.open else self.line.buffer)
        self.redraw()

    def _layout(self) -> Layout:
        dialogs, frame = self.dialogs, self._frame
        asking = Condition(lambda: bool(dialogs.open))
        secret = Condition(lambda: bool(dialogs.open and dialogs.open.is_secret))
        tabs = TabsProcessor(4, " ", " ")
        hidden = ConditionalProcessor(PasswordProcessor(), secret)
        line = self._input(BufferControl(self.line.buffer, [tabs]))
        reply = self._input(BufferControl(dialogs.buffer, [tabs, hidden]))
        parts = [
            self._rows(lambda: frame.above),
            ConditionalContainer(line, ~asking),
            ConditionalContainer(reply, asking),
            self._rows(lambda: frame.below),
        ]
        return Layout(HSplit(parts, align=VerticalAlign.TOP), line)

    def _input(self, control: BufferControl) -> Window:
        def prefix(line: int, wrapped: int) -> StyleAndTextTuples:
            mark: Line = ["  "] if line or wrapped else self._frame.mark
            return rows.fragments([mark], colour=self.screen.colour)

        return Window(
            control,
            wrap_lines=True,
            dont_extend_height=True,
            height=lambda: Dimension(1, self._frame.input_rows),
            get_line_prefix=prefix,
            always_hide_cursor=Condition(lambda: bool(self.track) or self.desk.has_focus),
        )

    def _rows(self, lines: Callable[[], list[Line]]) -> Window:
        control = FormattedTextControl(lambda: rows.fragments(lines(), colour=self.screen.colour))
        return Window(control, height=lambda: Dimension.exact(len(lines())))
