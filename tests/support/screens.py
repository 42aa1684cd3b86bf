"""What a terminal shows of the REPL, by way of a screen emulator."""

import re
import time

import pyte
from wcwidth import wcswidth

from tests.support.story import PATIENCE_SECONDS
from tests.support.terminal import Terminal

ENTER, ESC, TAB, SHIFT_TAB = "\r", "\x1b", "\t", "\x1b[Z"
UP, DOWN, RIGHT = "\x1b[A", "\x1b[B", "\x1b[C"
CHOICES = r"\(recommended\)[\s\S]*Esc later"
"""A card that takes keys."""


def ctrl(letter):
    return chr(ord(letter) & 31)


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


class Emulator(pyte.Screen):
    """It keeps what scrolls off the top, and notes dim text as blinking, since pyte has no dim."""

    def __init__(self, columns, rows):
        super().__init__(columns, rows)
        self.scrolled = []
        self.feed = pyte.ByteStream(self).feed

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrolled.append(self._row(0))
        super().index()

    def select_graphic_rendition(self, *codes, **more):
        super().select_graphic_rendition(*(5 if code == 2 else code for code in codes), **more)

    @property
    def shown(self):
        return "\n".join(map(self._row, range(self.lines))).rstrip()

    @property
    def whole(self):
        return "\n".join([*self.scrolled, self.shown])

    def _row(self, y):
        row = self.buffer[y]
        text = "".join(row[x].data for x in range(max(row, default=-1) + 1)).rstrip()
        assert wcswidth(text) <= self.columns, text
        return text


class Window(Terminal):
    """The real `dus` on a pseudo-terminal."""

    def __init__(self, story, *words, env=None, columns=80, rows=24):
        self.screen = Emulator(columns, rows)
        super().__init__(story, *words, env=env, columns=columns, rows=rows)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        super().resize(columns, rows)

    def read(self, seconds=0):
        self.screen.feed(data := super().read(seconds))
        return data

    def shows(self, pattern):
        """Wait until the window matches."""
        return self._wait(lambda: re.search(pattern, self.screen.shown), pattern)

    def told(self, pattern):
        """Wait until the window or its scrollback matches."""
        return self._wait(lambda: re.search(pattern, self.screen.whole), pattern)

    def hides(self, pattern):
        self._wait(lambda: not re.search(pattern, self.screen.shown), f"no {pattern}")

    def say(self, text):
        self.type(text + ENTER)

    def answer(self, question, keys=ENTER):
        self.shows(rf"{question}[\s\S]*{CHOICES}")
        self.type(keys)
        self.hides(CHOICES)

    def _wait(self, condition, what):
        deadline = time.monotonic() + PATIENCE_SECONDS
        self.read()
        while not (found := condition()):
            while not self.read(0.5):
                is_waiting = time.monotonic() < deadline and self.process.poll() is None
                assert is_waiting, f"Gave up waiting for {what}:\n{self.screen.whole}"
            assert time.monotonic() < deadline, f"Gave up waiting for {what}:\n{self.screen.whole}"
        assert "internal error" not in self.screen.whole, self.screen.whole
        return found
