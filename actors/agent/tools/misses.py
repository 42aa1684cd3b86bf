"""Explains why the text of an edit was not found, so that the next try is right."""

import difflib
import re
from collections import Counter, defaultdict

from duscode.actors.agent.excerpts import ends_of
from duscode.actors.agent.tools.text_file import lines_of
from duscode.actors.guards.masking import MASK, has_mask

_MOST_SHOWN = 40
_MOST_VOTES = 50
_MOST_COMPARED = 5000


def explain_miss(text: str, old: str) -> str:
    """`text` is the file, masked."""
    lines, wanted = lines_of(text), lines_of(old)
    if has_mask(old):
        return f"`{MASK}` stands for a hidden secret. Choose an `old` that does not include it."
    if all(re.match(r"\s*\d+\t", line) for line in wanted):
        return "`old` was not found. Leave out the line numbers and tabs that read_file adds."
    start = _likeliest_start(lines, wanted)
    if start is None:
        return "`old` was not found, nor anything like it. Read the file again."
    near = lines[start : start + len(wanted)]
    same_words = [line.split() for line in near] == [line.split() for line in wanted]
    rows = (f"{number}\t{ends_of(line, 300)}" for number, line in enumerate(near, start + 1))
    kind = "These lines differ only in white space" if same_words else "The nearest lines are"
    return f"`old` was not found. {kind}:\n" + "\n".join(list(rows)[:_MOST_SHOWN])


def _likeliest_start(lines: list[str], wanted: list[str]) -> int | None:
    """Each wanted line that the file has votes for where the block would start."""
    places = defaultdict(list)
    for number, line in enumerate(lines):
        places["".join(line.split())].append(number)
    places.pop("", None)
    keys = ["".join(line.split()) for line in wanted]
    if not any(key in places for key in keys):
        longest = max(keys, key=len)
        short = [key for key in places if len(key) < 300][:_MOST_COMPARED]
        for near in difflib.get_close_matches(longest[:300], short, n=1):
            keys[keys.index(longest)] = near
    votes = Counter(
        max(number - offset, 0)
        for offset, key in enumerate(keys)
        for number in places.get(key, [])[:_MOST_VOTES]
    )
    return votes.most_common(1)[0][0] if votes else None
