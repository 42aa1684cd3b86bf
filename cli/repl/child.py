"""Runs a `dus` command for the REPL, so that each command is written once."""

import asyncio
import contextlib
import os
import re
import signal
import subprocess
import sys
import tty
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from duscode.cli.terminal import COLOURS, WEIGHTS, Line, Span

FIRST_LINES, LAST_LINES = 1500, 500
_LONGEST_LINE = 20_000
_STYLE = re.compile(r"\x1b\[([0-9;]*)m")
_NAMES = {str(code): name for name, code in (COLOURS | WEIGHTS).items()}


def command_line(words: Sequence[str]) -> list[str]:
    return [sys.executable, "-P", "-m", "duscode.cli.main", *words]


class Child:
    """It has no keyboard, so its cards come to the REPL. Its own process takes its signals."""

    def __init__(self, words: Sequence[str], folder: Path) -> None:
        self.name = words[0]
        # With a terminal for its output it keeps its colours, and with none for its progress it
        # draws no board of its own.
        self._output, theirs = os.openpty()
        tty.setraw(theirs)
        try:
            self._process = subprocess.Popen(
                command_line(words),
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=theirs,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        finally:
            os.close(theirs)

    async def relay(self, show: Callable[[list[Line]], None], *, result: bool = True) -> int:
        """Pass on its lines until it ends. If this is cancelled it gets a hang-up.

        Without `result`, only its progress and its errors are passed on.
        """
        assert self._process.stderr
        output = _Shortened(show if result else lambda _: None)
        try:
            with self._process.stderr as progress:
                await asyncio.gather(
                    _relay(progress.fileno(), lambda lines: show([*map(_styled, lines)])),
                    _relay(self._output, output.add),
                )
            output.end(self.name)
            return await asyncio.to_thread(self._process.wait)
        finally:
            self._process.send_signal(signal.SIGHUP)
            os.close(self._output)

    def interrupt(self) -> None:
        self._process.send_signal(signal.SIGINT)


class _Shortened:
    """Passes on the start and the end of an output that no one would scroll through."""

    def __init__(self, show: Callable[[list[Line]], None]) -> None:
        self._show = show
        self._count = 0
        self._last: deque[bytes] = deque(maxlen=LAST_LINES)

    def add(self, lines: list[bytes]) -> None:
        room = max(FIRST_LINES - self._count, 0)
        self._count += len(lines)
        self._last.extend(lines[room:])
        self._show([*map(_styled, lines[:room])])

    def end(self, command: str) -> None:
        if (more := self._count - FIRST_LINES - LAST_LINES) > 0:
            self._show([[(f"… {more} more lines. In a shell, dus {command} prints all.", "dim")]])
        self._show([*map(_styled, self._last)])


async def _relay(descriptor: int, show: Callable[[list[bytes]], None]) -> None:
    loop, chunks, held = asyncio.get_running_loop(), asyncio.Queue[bytes](), b""

    def read() -> None:
        chunk = b""
        with contextlib.suppress(OSError):  # A terminal's end is an error, not an empty read.
            chunk = os.read(descriptor, 65536)
        if not chunk:
            loop.remove_reader(descriptor)
        chunks.put_nowait(chunk)

    loop.add_reader(descriptor, read)
    try:
        while chunk := await chunks.get():
            *lines, held = (held + chunk).split(b"\n")
            held = held[:_LONGEST_LINE]
            show(lines)
        show([held] if held else [])
    finally:
        loop.remove_reader(descriptor)


def _styled(line: bytes) -> Line:
    cut = "…" if len(line) >= _LONGEST_LINE else ""
    text = line[:_LONGEST_LINE].decode(errors="replace") + cut
    first, *rest = _STYLE.split(text)
    found: list[Span] = [(first, "")]
    for codes, text in zip(rest[::2], rest[1::2], strict=True):
        found.append((text, " ".join(_NAMES[c] for c in codes.split(";") if c in _NAMES)))
    return found
