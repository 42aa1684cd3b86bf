"""The lines of a `MEMORY.md`: one for each memory, and whatever else its owner wrote."""

import re
from collections.abc import Collection, Mapping
from pathlib import PurePath
from urllib.parse import quote, unquote

from duscode.protocol.wording import one_line

INDEX = "MEMORY.md"
_HEADING = "# Memory"
_LINE = re.compile(
    r"(?P<link>\s*(?:(?:[-*+]|\d+\.)\s+)?\**\[[^\]]*\]"
    r"\(<?(?:\./)?(?P<file>[^/\]]+?\.(?:md|markdown))>?\)\**)"
    r"(?P<gap>[\s:\u2013\u2014-]*)(?P<description>.*)",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)


def descriptions(text: str) -> dict[str, str]:
    """By the file's name. A line that is commented out lists nothing."""
    lines = filter(None, map(_LINE.fullmatch, _rows(text)))
    return {unquote(line["file"]): line["description"].strip() for line in lines}


def remarks(text: str) -> list[str]:
    rows = (row.strip() for row in _rows(text) if not _LINE.fullmatch(row))
    return [row for row in rows if row and not row.startswith("#")]


def updated(text: str, described: Mapping[str, str], files: Collection[str]) -> str:
    """With a line for each of `described`, and none for what is not among `files`.

    The owner's order, titles and remarks stay.
    """
    rows, listed = [], descriptions(text)
    for row in text.splitlines() or [_HEADING, ""]:
        line = _LINE.fullmatch(row)
        file = unquote(line["file"]) if line else ""
        new = described.get(file, "")
        if line and new and not _is_cut_from(line["description"], new):
            rows.append(line["link"] + (line["gap"].rstrip() or ":") + f" {new}")
        elif not line or file in files:
            rows.append(row)
    rows += [_line(file, described[file]) for file in sorted(described) if file not in listed]
    return "\n".join(rows) + "\n"


def _is_cut_from(whole: str, shown: str) -> bool:
    return one_line(whole, len(shown)) == shown


def _line(file: str, description: str) -> str:
    title = re.sub(r"[\[\]]", "", PurePath(file).stem)
    target = re.sub(r"[ %()<>\[\]]", lambda found: quote(found[0]), file)
    return f"- [{title}]({target}): {description}"


def _rows(text: str) -> list[str]:
    return _COMMENT.sub("", text).splitlines()
