"""Text on its way to a host: it stays text, and may carry a hidden marker."""

import hashlib
import re

_BREAK = "\u200b"
_ACTIVE = re.compile(
    r"(?<!\w)@(?=[\w{\"])"  # A mention.
    r"|[#!&](?=\d)|\bGH(?=-\d)|/(?=(?:issues|pulls?|merge_requests|work_items)/\d)"  # A reference.
    r"|<(?=[A-Za-z!/?])|!(?=\[)|\](?=:)"  # HTML, an image, or a link definition, as a marker is.
    r"|^[ \t>]*/(?=[A-Za-z])",  # A quick action, or a command to a bot.
    re.MULTILINE | re.IGNORECASE,
)
_CLOSING = re.compile(
    r"\b(?i:clos|fix|resolv|implement)\w{0,3}"
    r"(?=:? +(?:issues? +)?(?:\S{0,200}#\d|https?://|[A-Z][A-Z\d]+-\d))"
)
_MARKER = re.compile(r"^\[//\]: # \(duscode:([\w:-]+)\)\s*?$", re.MULTILINE)


def inert(text: str) -> str:
    """Reads the same, but mentions no one, closes no issue and gives no command."""
    lines = re.sub(r"\r\n?", "\n", text).replace("\0", "")
    return _ACTIVE.sub(lambda found: found[0] + _BREAK, closing_nothing(lines))


def closing_nothing(text: str) -> str:
    """For a commit's message, where a closing keyword is all that a host acts on."""
    return _CLOSING.sub(lambda found: f"{found[0][0]}{_BREAK}{found[0][1:]}", text)


def fenced(text: str) -> str:
    """As a block of code, which it cannot end early."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def marker(name: str) -> str:
    """A line that no host shows. It needs a blank line before it."""
    return f"[//]: # (duscode:{name})"


def name_for(kind: str, thing: str) -> str:
    """A marker's name for any text."""
    return f"{kind}:{hashlib.sha256(thing.encode(errors='replace')).hexdigest()[:16]}"


def markers_in(text: str) -> set[str]:
    """One that is only quoted does not count."""
    return set(_MARKER.findall(text))
