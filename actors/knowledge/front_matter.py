"""Markdown with YAML front matter, as people and other tools really write it."""

import functools
import re
import textwrap
from collections.abc import Mapping
from typing import NamedTuple

import yaml
from frontmatter.default_handlers import YAMLHandler

from duscode.protocol.errors import UsageError
from duscode.protocol.wording import one_line

LONGEST_HEAD = 32_000
_MOST_BRACKETS = 100
"""The YAML loader recurses in C, where running out of stack is a crash."""
_HANDLER = YAMLHandler(re.compile(r"^(?:-{3,}|\.{3})[^\S\n]*$", re.MULTILINE))
# Every value stays text, so that `[2024, no]` means what it says.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_PREAMBLE = re.compile(r"\A(?:[\s\ufeff]|<!--.*?-->)*", re.DOTALL)
_KEY = r"""["']?[\w.-]+(?: [\w.-]+){0,2}["']?[^\S\n]*:"""
_QUOTED = r"""(?:"(?:[^"\\]|\\[\s\S])*"|'(?:[^']|'')*')"""
_ENTRY = re.compile(rf"^({_KEY})((?:[ \t]*{_QUOTED}[ \t]*$)?.*(?:\n(?!{_KEY}).*)*)", re.MULTILINE)
_COMMENT = re.compile(r"\n[ \t]*#.*|(?<=[ \t])#(?!\S).*")
"""Narrower than YAML's, which would cut `Fix issue #12` short."""
_BLOCK_MARK = re.compile(r"[|>][\d+-]{0,2}(?:\s|$)")
_ITEM = re.compile(r"^[ \t]*- ", re.MULTILINE)
_CLOSERS = {"[": "]", '"': '"', "'": "'"}
_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0", "")


class Page(NamedTuple):
    fields: Mapping[str, str | list[str]]
    """By key, in lower-case letters alone, since tools spell one key in many ways."""
    body: str

    def text(self, key: str) -> str:
        """The value on one line. Empty if there is none."""
        value = self.fields.get(_plain(key), "")
        return " ".join((value if isinstance(value, str) else ", ".join(value)).split())

    def items(self, key: str) -> tuple[str, ...]:
        """A list, or text that is split at the commas and spaces outside brackets."""
        value = self.fields.get(_plain(key), "")
        if isinstance(value, str):
            return tuple(re.findall(r"(?:\([^()]*\)|\{[^{}]*\}|[^\s,])+", value))
        return tuple(value)

    def flag(self, key: str) -> bool:
        word = self.text(key).lower().partition(" #")[0]
        if word not in _YES + _NO:
            raise UsageError(f"`{key}` is `{word[:40]}`. Write true or false.")
        return word in _YES

    def summary(self, longest: int) -> str:
        """Its description, or else the start of its text."""
        return one_line(self.text("description") or self.body.lstrip("# "), longest)


def parse(text: str) -> Page:
    """Text with no front matter is all body. Raises `UsageError` with the cause.

    Much real front matter is not valid YAML, so each entry is read by itself, and a value is
    plain text unless it is a list or in quotes.
    """
    text = _dedented(text)
    page = _PREAMBLE.sub("", text)
    if not (page.startswith("---") and _HANDLER.detect(page)):
        return Page({}, text.strip())
    try:
        head, body = _HANDLER.split(page)
    except ValueError:
        raise UsageError("its front matter never ends. Put a line of `---` after it.") from None
    if len(head) > LONGEST_HEAD:
        raise UsageError(f"its front matter is over {LONGEST_HEAD:,} characters. Shorten it.")
    head = _dedented(head)
    if stray := _COMMENT.sub("", _ENTRY.split(head, 1)[0]).strip():
        raise UsageError(f"its front matter has `{one_line(stray, 40)}`. Write `key: value` lines.")
    fields = {_plain(key): _value(key.strip(" \t:"), value) for key, value in _ENTRY.findall(head)}
    return Page(fields, body.strip())


def render(fields: Mapping[str, object], body: str) -> str:
    """Empty values are left out."""
    given = {key: value for key, value in fields.items() if value}
    return f"---\n{_HANDLER.export(given, sort_keys=False, width=10_000)}\n---\n\n{body.strip()}\n"


def _dedented(text: str) -> str:
    return textwrap.dedent(text) if text.lstrip("\n").startswith((" ", "\t")) else text


def _value(key: str, written: str) -> str | list[str]:
    if block := _BLOCK_MARK.match(written.lstrip()):
        return written.lstrip()[block.end() :]
    text = (_COMMENT.sub("", written) if "#" in written else written).strip()
    if text.startswith("- "):
        return [item for each in _ITEM.split(text)[1:] if (item := _unquoted(each.strip()))]
    if not (closer := _CLOSERS.get(text[:1])):
        return text
    if (loaded := _loaded(written)) is not None:
        return loaded
    if closer not in text[1:]:
        raise UsageError(f"`{key}` opens with {text[0]} and never closes it. Add the {closer}.")
    return _unquoted(text)


def _loaded(written: str) -> str | list[str] | None:
    """None unless it is YAML's text, or its list of texts."""
    if written.count("[") + written.count("{") > _MOST_BRACKETS:
        return None
    try:
        found = _HANDLER.load(written.strip(), Loader=_LOADER)
    except (yaml.YAMLError, ValueError):
        return None
    is_a_list = isinstance(found, list) and all(isinstance(each, str) for each in found)
    return found if is_a_list or isinstance(found, str) else None


def _unquoted(text: str) -> str:
    """Quotes that only open or close a part, as in `"a" or "b"`, stay."""
    closer, inside = _CLOSERS.get(text[:1], ""), text[1:-1]
    is_whole = closer and text.endswith(closer) and not re.search(rf"\{closer}(?!\w)", inside)
    return inside if is_whole else text


@functools.lru_cache(maxsize=256)
def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())
