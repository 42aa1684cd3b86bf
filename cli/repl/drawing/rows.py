"""Lines made to fit the terminal. All that the REPL shows leaves through `ansi` or `fragments`."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.utils import get_cwidth

from duscode.cli.terminal import COLOURS, WEIGHTS, Line, Span, painted, safe

if TYPE_CHECKING:
    from rich.console import Console
    from rich.segment import Segment

_BULLET = re.compile(r" *(?:[-•│] |\d+\. )?")
_BY_NUMBER = {code - 30: name for name, code in COLOURS.items()} | {4: "magenta"}
"""Many a terminal's blue cannot be read on black."""


def spans(line: Line) -> list[Span]:
    """Safe, and with no tab, so that its width is known."""
    pairs = ((span, "") if isinstance(span, str) else span for span in line)
    return [(safe(text).replace("\t", "    "), style) for text, style in pairs if text]


def plain(line: Line) -> str:
    return "".join(text for text, _ in spans(line))


def cells(line: Line) -> int:
    text = plain(line)
    return len(text) if text.isascii() else sum(map(get_cwidth, text))


def fit(line: Line, width: int) -> Line:
    """One row, cut with an ellipsis if it is too long."""
    whole = [(text[: width * 4].replace("\n", " "), style) for text, style in spans(line)]
    if cells(whole) <= width:
        return whole
    kept: list[Span] = []
    room = width - 1
    for text, style in whole:
        for index, character in enumerate(text):
            if (room := room - get_cwidth(character)) < 0:
                return [*kept, (text[:index] + "…", style)]
        kept.append((text, style))
    return kept


def apart(left: Line, right: Line, width: int) -> Line:
    """One row, with `right` at its end. That gives way first."""
    gap = width - cells(left) - cells(right)
    return [*left, " " * gap, *right] if gap >= 2 else fit(left, width)


def wrap(lines: Iterable[Line], width: int) -> list[Line]:
    """As many rows as it takes. What runs on keeps its line's indent."""
    return [row for line in lines for part in _split(line) for row in _wrap(part, max(width, 8))]


def flow(lines: Iterable[Line], width: int) -> list[Line]:
    """For the scrollback. The terminal folds a long path or address, which keeps it whole."""
    found: list[Line] = []
    for line in lines:
        is_long = any(len(word) > width for word in plain(line).split())
        found += [line] if is_long else wrap([line], width)
    return found


def hang(first: Line, lines: Iterable[Line], width: int) -> list[Line]:
    """Wrapped beside a mark, such as a bullet."""
    indent = cells(first)
    rows = wrap(lines, width - indent)
    return [[*([" " * indent] if number else first), *row] for number, row in enumerate(rows)]


def ansi(rows: Iterable[Line], *, colour: bool) -> str:
    """For the scrollback."""
    styled = ([(text, _shown(style, colour)) for text, style in spans(row)] for row in rows)
    return painted(styled, colour=True) + "\n"


def fragments(rows: Iterable[Line], *, colour: bool) -> StyleAndTextTuples:
    """For the part of the screen that is redrawn."""
    found: StyleAndTextTuples = []
    for row in rows:
        found += [(_toolkit_style(style, colour), text) for text, style in spans(row)]
        found.append(("", "\n"))
    return found[:-1]


def from_segments(segments: Iterable["Segment"]) -> Line:
    """Only the terminal's own colours are kept, which suit its background, and no link."""
    row: list[Span] = []
    for text, style, _ in segments:
        names = [name for name in WEIGHTS if style and getattr(style, name)]
        if style and style.color and (number := style.color.number) is not None and number < 16:
            names.append(_BY_NUMBER.get(number % 8, "dim" if number == 8 else ""))
        row.append((text, " ".join(names).strip()))
    while row and not row[-1][0].strip():
        row.pop()
    return row


@cache
def console() -> "Console":
    """It only lays text out, and writes nothing."""
    from rich.console import Console

    return Console(width=80, color_system="standard", emoji=False, highlight=False, markup=False)


def _split(line: Line) -> Iterator[list[Span]]:
    row: list[Span] = []
    for text, style in spans(line):
        *ended, last = text.split("\n")
        for part in ended:
            yield [*row, (part, style)]
            row = []
        row.append((last, style))
    yield row


def _wrap(line: list[Span], width: int) -> list[Line]:
    if cells(line) <= width:
        return [line]
    from rich.text import Text

    text = Text.assemble(*line)
    lead = _BULLET.match(text.plain)
    indent = min(lead.end() if lead else 0, width // 2)
    parts = text[indent:].wrap(console(), width - indent)
    rows = [from_segments(part.render(console())) for part in parts]
    first = from_segments(text[:indent].render(console()))
    first = [*first, " " * (indent - cells(first))]
    return [[*([" " * indent] if number else first), *row] for number, row in enumerate(rows)]


def _shown(style: str, colour: bool) -> str:
    return style if colour else " ".join(name for name in style.split() if name not in COLOURS)


@cache
def _toolkit_style(style: str, colour: bool) -> str:
    names = _shown(style, colour).split()
    return " ".join(f"ansi{name}" if name in COLOURS else name for name in names)
