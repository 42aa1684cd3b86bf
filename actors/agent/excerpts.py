"""Shortens text for a model, and says where something was left out."""

import re
from collections import deque
from collections.abc import Iterable

from duscode.protocol.escapes import colourless

LONGEST_OUTPUT = 16_000
_LONGEST_LINE = 1000
_HEAD, _TAIL, _AROUND_FAILURE = 2000, 7000, 7000
_LINES_BEFORE_FAILURE = 15
_FAILURE = re.compile(
    r"^(Traceback \(|=+ (FAILURES|ERRORS) =|E {3}|not ok |panic: |--- FAIL|\s*(FAIL\b|● ))"
    r"|\berror( TS\d+|\[\w+\])?:|\wError: |panicked at"
)


def ends_of(text: str, limit: int) -> str:
    """The text, or its start and its end."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]}[... {len(text) - limit} characters left out ...]{text[head - limit :]}"


def around_failure(lines: Iterable[str]) -> tuple[str, bool]:
    """The start, the first failure and the end of an output, and whether that is all of it."""
    kept: dict[int, str] = {}
    tail: deque[tuple[int, str]] = deque()
    size = tail_size = 0
    room, seen_failure, whole_lines = _HEAD, False, True
    for number, whole in enumerate(map(colourless, lines), 1):
        line = ends_of(whole.rstrip("\r\n"), _LONGEST_LINE)
        whole_lines = whole_lines and len(whole) <= _LONGEST_LINE
        if not seen_failure and _FAILURE.search(line):
            seen_failure, room = True, max(room, 0) + _AROUND_FAILURE
            kept.update(list(tail)[-_LINES_BEFORE_FAILURE:])
        if room > 0:
            kept[number] = line
            room, size = room - len(line) - 1, size + len(line) + 1
            continue
        tail.append((number, line))
        tail_size += len(line) + 1
        while tail_size > max(_TAIL, LONGEST_OUTPUT - size):
            tail_size -= len(tail.popleft()[1]) + 1
    kept.update(tail)
    return _with_gaps(kept), whole_lines and len(kept) == max(kept, default=0)


def _with_gaps(lines: dict[int, str]) -> str:
    shown, previous = [], 0
    for number, line in sorted(lines.items()):
        if number > previous + 1:
            shown.append(f"[... lines {previous + 1}-{number - 1} left out ...]")
        shown.append(line)
        previous = number
    return "\n".join(shown)
