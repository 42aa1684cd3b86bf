"""Decides which secrets a change adds, from our own patterns and a scanner's findings."""

import bisect
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from duscode.actors.guards.change import FileChange, is_test_path
from duscode.actors.guards.secret_patterns import (
    Span,
    is_chosen_password,
    known_secrets,
    looks_random,
)

Scan = Callable[[str], Iterable[Span]]

_CONTEXT_LINES = 3
_NAME_STARTS = (b"pass", b"pwd", b"secret", b"token", b"api", b"access")
_NAMES = r"(?:pass(?:wd|word|phrase)|pwd|(?<=[_.])pass|secret|token|(?:api|access|secret)[_-]?key)"
_ASSIGNED = re.compile(
    _NAMES + r"""["'\]]{0,2}(?::[ ]?(?:str|string|&str))?[ \t]{0,8}(?::=|=>|[:=])[ \t]{0,8}"""
    r"""(?:b?(["'`])([!#-&(-_a-~]{8,200})\1|([!#-&(-_a-~]{8,200})[ \t]*$)""",
    re.IGNORECASE | re.MULTILINE,
)
_SETTINGS_FILE = re.compile(
    r"(?:^|/)(?:\.env[^/]*|[^/.]*|\.\w+rc)$|\.(?:env|ya?ml|ini|cfg|conf|properties|sh)$"
)
_DOCUMENT = re.compile(r"\.(?:md|mdx|rst|adoc)$|(?:^|/)(?:docs?|examples?)/")
_NAME_OR_PLACE = re.compile(
    r"^(?:\w+://|[.~]*/|[@#!*&])|^[A-Za-z_]\w*(?:[._:/-]+[A-Za-z]+\d{0,3})+$"
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?!-----END).){0,200}?([A-Za-z0-9+/]{40,})",
    re.DOTALL,
)
_LONG_WORD = re.compile(r"[A-Za-z0-9_+/=-]{12,}")
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_ORDINARY_RUN = re.compile(
    r"(?=.{,40}$)[a-z]{,15}+(?>(?:[A-Z]{1,5}[a-z]{2,15}+)*)[A-Z]{,15}+\d{,3}"
)
_GUESSED = ("password", "password in a URL", "token in an Authorization header")
_SHORTEST_IN_EXAMPLES = 16


class Secret(Struct, frozen=True):
    kind: str
    line: int
    value: str

    def __repr__(self) -> str:
        return f"Secret({self.kind!r}, line {self.line})"


def find_secrets(text: str, keys: Sequence[str], scan: Scan, path: str = "") -> list[Secret]:
    """The secrets in `text`, in order. `scan` is called only if some word could be random."""
    spans = [*known_secrets(text, keys), *_passwords(text, path)]
    spans += [Span(*found.span(1), "private key") for found in _PRIVATE_KEY.finditer(text)]
    if _holds_examples(path):
        spans = [span for span in spans if not _is_example(span)]
    if has_random_word(text):
        spans += [span for span in scan(text) if looks_random(text[span.start : span.end])]
    secrets, line, start, end = [], 1, 0, 0
    for span in sorted(spans, key=lambda span: (span.start, span.kind in _GUESSED)):
        if span.start >= end:
            line += text.count("\n", start, span.start)
            secrets.append(Secret(span.kind, line, text[span.start : span.end]))
            start, end = span.start, span.end
    return secrets


def has_random_word(text: str) -> bool:
    """False for most code and prose, which then needs no scanner."""
    runs = _RUN.findall(" ".join(set(_LONG_WORD.findall(text))))
    return not all(map(_ORDINARY_RUN.fullmatch, runs))


def added_secrets(change: FileChange, keys: Sequence[str], scan: Scan) -> list[Secret]:
    """The secrets on added lines, read with the lines around them."""
    if not change.old:
        return find_secrets(change.new, keys, scan, change.path)
    added = [number for number, _ in change.added_lines()]
    lines = change.new.split("\n")
    near = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
    numbers = sorted({n + step for n in added for step in near if 0 < n + step <= len(lines)})
    excerpt = "\n".join(lines[number - 1] for number in numbers)
    secrets = []
    for secret in find_secrets(excerpt, keys, scan, change.path):
        first = numbers[secret.line - 1]
        index = bisect.bisect_left(added, first)
        if index < len(added) and added[index] <= first + secret.value.count("\n"):
            secrets.append(Secret(secret.kind, first, secret.value))
    return secrets


def _passwords(text: str, path: str) -> Iterator[Span]:
    """Literal values given to a name such as `password`. Only settings files need no quotes."""
    bare_counts, is_shipped = _SETTINGS_FILE.search(path), path and not _holds_examples(path)
    for found in _assignments(text):
        group = 2 if found[2] else 3
        value = found[group]
        if (group == 3 and not bare_counts) or _NAME_OR_PLACE.search(value):
            continue
        is_password = found[0][0] in "pP"
        is_random = looks_random(value) and (is_password or len(value) >= 16)
        is_chosen = is_password and is_shipped and is_chosen_password(value)
        if is_chosen or (is_random and re.search(r"\d", value)):
            yield Span(*found.span(group), "password")


def _assignments(text: str) -> Iterator[re.Match[str]]:
    """Looking for each word alone is many times quicker than trying every name at every letter."""
    lower = text.encode("ascii", "replace").lower()
    starts = (found.start() for word in _NAME_STARTS for found in re.finditer(word, lower))
    return filter(None, (_ASSIGNED.match(text, start) for start in starts))


def _holds_examples(path: str) -> bool:
    return is_test_path(path) or bool(_DOCUMENT.search(path))


def _is_example(span: Span) -> bool:
    return span.kind in _GUESSED and span.end - span.start < _SHORTEST_IN_EXAMPLES
