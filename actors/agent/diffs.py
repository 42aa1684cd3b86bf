"""Diffs for the owner's approval and for a model, in time and room that are bounded."""

import difflib
import itertools
import re
from collections.abc import Iterator, Sequence

from duscode.actors.agent.tools.text_file import lines_of

_CONTEXT = 3
_BLOCK_LINES = 1000
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_CUT = "\n[... the rest of this file's diff is left out ...]\n"


def diff_of(path: str, before: str, after: str) -> str:
    """A long change is compared block by block, since `difflib` takes quadratic time."""
    old, new = (lines_of(text.replace("\r\n", "\n")) for text in (before, after))
    if old == new:
        return "(No line's text changes.)"
    head = _alike(old, new)
    tail = max(_alike(old[head:][::-1], new[head:][::-1]) - _CONTEXT, 0)
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    starts = range(max(head - _CONTEXT, 0), max(len(old), len(new)), _BLOCK_LINES)
    rows = (row for start in starts for row in _hunks(old, new, start))
    return "\n".join([f"--- a/{path}", f"+++ b/{path}", *rows])


def shortened(diff: str, limit: int) -> str:
    """Git's diff, with its longest files cut first, so that a lockfile crowds out no code."""
    files = _FILE_START.split(diff)
    room = limit
    for count, size in enumerate(sorted(map(len, files))):
        if size > (share := room // (len(files) - count)):
            keep = max(share - len(_CUT), 0)
            cut = (file if len(file) <= share else file[:keep] + _CUT for file in files)
            return "".join(cut)[:limit]
        room -= size
    return diff


def _alike(old: Sequence[str], new: Sequence[str]) -> int:
    pairs = zip(old, new, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))


def _hunks(old: Sequence[str], new: Sequence[str], start: int) -> Iterator[str]:
    block = slice(start, start + _BLOCK_LINES)
    rows = difflib.unified_diff(old[block], new[block], n=_CONTEXT, lineterm="")
    passed = {"-": min(start, len(old)), "+": min(start, len(new))}
    for row in itertools.islice(rows, 2, None):
        if row.startswith("@@"):
            yield re.sub(r"([-+])(\d+)", lambda at: f"{at[1]}{int(at[2]) + passed[at[1]]}", row)
        else:
            yield row
