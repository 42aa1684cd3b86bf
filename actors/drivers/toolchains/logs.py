"""Streams a log as plain lines."""

from collections.abc import Iterator
from pathlib import Path

from duscode.protocol.escapes import colourless

MAX_LINE = 2_000
_BLOCK = 1024 * 1024


def lines_of(log: Path, limit: int = MAX_LINE) -> Iterator[str]:
    """Each line without its colours, cut at `limit` characters. Memory stays bounded."""
    with log.open(encoding="utf-8-sig", errors="replace") as file:
        rest = ""
        while block := file.read(_BLOCK):
            whole, newline, rest = (rest[: 2 * limit] + block).rpartition("\n")
            if newline:
                yield from (line[:limit] for line in colourless(whole).split("\n"))
        if rest:
            yield colourless(rest)[:limit]
