"""Writes to the terminal. Whatever is shown may be an agent's, so it can never drive it."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

import msgspec

from duscode.protocol.escapes import colourless

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
COLOURS = {"red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}
WEIGHTS = {"bold": 1, "dim": 2, "italic": 3, "underline": 4, "reverse": 7, "strike": 9}
_CODES = COLOURS | WEIGHTS

Span = tuple[str, str]
"""Text, and the names of its styles with spaces between, or nothing."""
Line = Sequence[Span | str]


def safe(text: str) -> str:
    """Control characters are shown as escapes, so that none can hide a part of a command."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def safe_output(text: str) -> str:
    """For a program's output, whose colours mean nothing here."""
    return safe(colourless(text).replace("\r\n", "\n").replace("\r", "\n"))


def has_colour(stream: TextIO) -> bool:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return stream.isatty() and not plain


def painted(lines: Iterable[Line], *, colour: bool) -> str:
    def paint(span: Span | str) -> str:
        text, style = (span, "") if isinstance(span, str) else span
        codes = colour and ";".join(str(_CODES[name]) for name in style.split())
        return f"\x1b[{codes}m{safe(text)}\x1b[0m" if codes else safe(text)

    return "\n".join("".join(map(paint, line)).rstrip() for line in lines)


def show(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    print(painted(lines, colour=has_colour(stream)), file=stream, flush=True)


def say(text: str) -> None:
    """Progress and errors, which never go to stdout."""
    show([[text]], sys.stderr)


def show_json(value: object, *, indent: int = 2) -> None:
    encoded = msgspec.json.encode(value)
    sys.stdout.buffer.write(
        (msgspec.json.format(encoded, indent=indent) if indent else encoded) + b"\n"
    )
    sys.stdout.buffer.flush()


def show_json_lines(values: Sequence[object]) -> None:
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(values))
    sys.stdout.buffer.flush()


def table(rows: Sequence[Sequence[Span | str]]) -> list[Line]:
    """Columns, two spaces apart."""
    spans = [[(cell, "") if isinstance(cell, str) else cell for cell in row] for row in rows]
    widths = [max(len(cell[0]) for cell in column) for column in zip(*spans, strict=True)]
    return [
        [
            (text.ljust(width + 2), style)
            for (text, style), width in zip(row, widths[:-1], strict=False)
        ]
        + [row[-1]]
        for row in spans
    ]


def is_interactive() -> bool:
    """Someone is there to answer: both ends are a terminal, and this is its foreground job."""
    try:
        return os.isatty(2) and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


def open_terminal() -> int | None:
    """The process that lives as long as the owner's terminal, if someone is at one."""
    return os.getsid(0) if is_interactive() else None
