"""Finds secrets in what is to be kept. Stricter than for code, since a refusal costs little."""

import re

from duscode.actors.drivers.inspection import Inspector
from duscode.actors.guards.masking import has_mask

_URL_LOGIN = re.compile(r"://[^\s:/@]{0,128}:([^\s/@]{1,256})@")
_TOLD = re.compile(
    r"(?<![a-z])(pass(?:word|wd|phrase)|secret|token|(?:api|access|secret|private)[ _-]?key)"
    r"(?:[\"'`]?[ \t]{0,4}(?P<sign>[:=])|(?: (?:for|of|to|on)(?: [^\s.]{1,40}){1,4}?)? is:?(?= )|)"
    r"[ \t]{0,4}(?<![a-z])(?P<quote>[\"'`]?)(?P<value>[^\s\"'`]{4,200})(?P<more> \w)?",
    re.IGNORECASE,
)
_STANDS_FOR_ONE = re.compile(r"^[$<{%*(\[~/.]|^[A-Z][A-Z0-9]*(_[A-Z0-9]+)+$|\w\(|^\w+://|\.\w+\[")
_ORDINARY = re.compile(r"[A-Za-z_]+([-./_][A-Za-z]+)*|\d{1,5}(-?[a-z]+)?|(?i:sha|[hre]s)-?\d+")
_DESCRIBES = re.compile(r".*(ed|al|ory|ble|ive)|string|empty|blank|unset|none|null|secret|wrong")


def secret_in(text: str, inspector: Inspector) -> str | None:
    """The kind of the first one."""
    if has_mask(text):
        return "masked text"
    if re.search(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY", text):
        return "private key"
    if any(not _STANDS_FOR_ONE.search(found[1]) for found in _URL_LOGIN.finditer(text)):
        return "password in a URL"
    if told := next(filter(_gives_it_away, _TOLD.finditer(text)), None):
        return told[1].lower()
    return next((secret.kind for secret in inspector.find_secrets(text)), None)


def _gives_it_away(told: re.Match[str]) -> bool:
    """`the password is hunter2` does. `the password is in the vault` does not."""
    value = told["value"].rstrip(".,;:!?)")
    between = told.string[told.end(1) : told.start("quote")]
    if not between or len(value) < 4 or _STANDS_FOR_ONE.search(value):
        return False
    if not _ORDINARY.fullmatch(value):
        return bool(between.strip() or re.search(r"\d", value))
    ends_there = between.strip() and (told["quote"] or not told["more"])
    return bool(told[1].lower().startswith("pass") and ends_there and _is_no_description(value))


def _is_no_description(word: str) -> bool:
    return not _DESCRIBES.fullmatch(word.lower())
