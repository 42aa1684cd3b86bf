"""Markdown with YAML front matter, as people and other tools really write it."""

import functools
import re
from collections.abc import Mapping
from typing import NamedTuple

import yaml
from frontmatter.default_handlers import YAMLHandler

from duscode.protocol.errors import UsageError

LONGEST_HEAD = 32_000
_HANDLER = YAMLHandler()
# Every value stays text, so that `name: 2024` and `description: no` mean what they say.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NEXT_KEY = re.compile(r"\n(?=[\w-]+[ \t]*:)")
_PLAIN_ROW = re.compile(r"(\w[\w-]*): +(\w[^#]*)")
_PAIRS = {"[": "]", "{": "}", '"': '"', "'": "'"}
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Page(NamedTuple):
    fields: Mapping[str, object]
    """By key, in lower case and with no `-` or `_`, since tools spell one key in all these ways."""
    body: str

    def text(self, key: str) -> str:
        """The value on one line. Empty if there is none."""
        value = self.fields.get(_plain(key), "")
        return " ".join((value if isinstance(value, str) else ", ".join(self.items(key))).split())

    def items(self, key: str) -> tuple[str, ...]:
        """A list, or text that is split at the commas and spaces outside brackets."""
        value = self.fields.get(_plain(key), "")
        if isinstance(value, str):
            return tuple(re.findall(r"(?:\([^()]*\)|\{[^{}]*\}|[^\s,])+", value))
        return tuple(v for v in value if isinstance(v, str)) if isinstance(value, list) else ()

    def flag(self, key: str) -> bool:
        word = self.text(key).lower() or "false"
        if word not in _FLAGS:
            raise UsageError(f"`{key}` is `{word[:40]}`. Write true or false.")
        return _FLAGS[word]


def parse(text: str) -> Page:
    """Raises `UsageError` with the cause. Text with no front matter is all body."""
    text = text.lstrip()
    if not _HANDLER.detect(text):
        return Page({}, text.rstrip())
    try:
        head, body = _HANDLER.split(text)
    except ValueError:
        raise UsageError("its front matter never ends. Put a line of `---` after it.") from None
    if len(head) > LONGEST_HEAD:
        raise UsageError(f"its front matter is over {LONGEST_HEAD:,} characters. Shorten it.")
    fields = _mapping(head)
    if fields is None:
        entries = _NEXT_KEY.split(head)
        fields = {key: value for entry in entries for key, value in _entry(entry).items()}
    return Page({_plain(key): value for key, value in fields.items()}, body.strip())


def render(fields: Mapping[str, object], body: str) -> str:
    """Empty values are left out."""
    given = {key: value for key, value in fields.items() if value}
    return f"---\n{_HANDLER.export(given, sort_keys=False, width=10_000)}\n---\n\n{body.strip()}\n"


def _mapping(text: str) -> dict[str, object] | None:
    rows = [_PLAIN_ROW.fullmatch(row) for row in text.split("\n") if row]
    if all(rows):  # Most are like this, and the YAML loader would double the time to start.
        return {row[1]: row[2] for row in rows if row}
    try:
        found = _HANDLER.load(text, Loader=_LOADER) or {}
    except (yaml.YAMLError, RecursionError, ValueError):
        return None
    return found if isinstance(found, dict) else None


def _entry(entry: str) -> dict[str, object]:
    """A value that is not valid YAML, such as one with a colon or a bare glob, is plain text."""
    if (found := _mapping(entry)) is not None:
        return found
    key, _, value = (part.strip() for part in entry.partition(":"))
    if not re.fullmatch(r"[\w-]+", key) or not value:
        raise UsageError(f"its front matter has `{entry.strip()[:40]}`. Write `key: value` lines.")
    closer = _PAIRS.get(value[0], "")
    if closer not in value[1:]:
        raise UsageError(f"`{key}` opens with {value[0]} and never closes it. Add the {closer}.")
    quoted = value[0] == value[-1] == closer
    return {key: value[1:-1] if quoted else re.sub(r"^[|>][+-]?\s", "", value)}


@functools.lru_cache(maxsize=256)
def _plain(key: str) -> str:
    return key.lower().replace("-", "").replace("_", "")
