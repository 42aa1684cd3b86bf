"""Sets aside how a file is stored (BOM, CRLF, last line end), so that only its lines are merged."""

import re
from typing import NamedTuple

from duscode.actors.merge_train.joins.hunks import Lines, Sides

_BOM = "\ufeff"
_LINE = re.compile(r".*\n")


class Layout(NamedTuple):
    bom: bool = False
    crlf: bool = False
    open_end: bool = False
    """The last line has no line end."""

    def store(self, text: str) -> bytes:
        text = text.removesuffix("\n") if self.open_end else text
        text = text.replace("\n", "\r\n") if self.crlf else text
        return (_BOM * self.bom + text).encode(errors="surrogateescape")


def take_apart(contents: Sides[bytes]) -> tuple[Sides[Lines], Layout]:
    """Each version's lines, and the layout of their merge. Mixed line ends stay as they are."""
    texts = Sides(*(content.decode(errors="surrogateescape") for content in contents))
    mixed = any(0 < text.count("\r\n") < text.count("\n") for text in texts)
    layouts = [_layout_of(text, mixed) for text in texts]
    lines = Sides(*map(_lines, texts, layouts))
    return lines, Layout(*(Sides(*choices).agreed() for choices in zip(*layouts, strict=True)))


def lines_of(text: str) -> Lines:
    """Unlike `splitlines`, breaks only where git does. The last line gets its line end."""
    return tuple(_LINE.findall(text if text.endswith("\n") or not text else text + "\n"))


def _layout_of(text: str, mixed: bool) -> Layout:
    open_end = bool(text.removeprefix(_BOM)) and not text.endswith("\n")
    return Layout(text.startswith(_BOM), not mixed and "\r\n" in text, open_end)


def _lines(text: str, layout: Layout) -> Lines:
    return lines_of((text.replace("\r\n", "\n") if layout.crlf else text).removeprefix(_BOM))
