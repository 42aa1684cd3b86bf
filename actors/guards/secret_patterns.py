"""Secrets that can be told from ordinary text by their shape alone. None spans two lines."""

import base64
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# Each pattern opens with literal text, which lets the engine skip ahead at memory speed.
_TOKENS = {
    r"gh[pousr]_[A-Za-z0-9]{36,}": "GitHub token",
    r"github_pat_\w{50,}": "GitHub token",
    r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}(?:\.\w{2}\.\w{9})?": "GitLab token",
    r"sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{32,}|[A-Za-z0-9]{32,})": "model provider's key",
    r"gsk_[A-Za-z0-9]{48,}": "model provider's key",
    r"xai-[A-Za-z0-9]{60,}": "model provider's key",
    r"hf_[A-Za-z0-9]{34,}": "Hugging Face token",
    r"AIza[\w-]{35}": "Google API key",
    r"A[KS]IA[A-Z2-7]{16}\b": "AWS access key",
    r"xox[abeprs]-[0-9][A-Za-z0-9-]{20,}": "Slack token",
    r"https://hooks\.slack\.com/services/T\w+/B\w+/\w{20,}": "Slack webhook",
    r"sk_live_[A-Za-z0-9]{20,}": "Stripe key",
    r"rk_live_[A-Za-z0-9]{20,}": "Stripe key",
    r"npm_[A-Za-z0-9]{36,}": "npm token",
    r"pypi-AgE[\w-]{50,}": "PyPI token",
    r"dop_v1_[a-f0-9]{64}": "DigitalOcean token",
    r"shp(?:at|ss|ca|pa)_[a-fA-F0-9]{32}": "Shopify token",
    r"ya29\.[\w-]{50,}": "Google access token",
    r"GOCSPX-[\w-]{28}": "Google client secret",
    r"whsec_[A-Za-z0-9]{32,}": "Stripe key",
    r"ATATT3[\w=-]{50,}": "Atlassian token",
}
_TOKEN_PATTERNS = [(re.compile(pattern, re.ASCII), kind) for pattern, kind in _TOKENS.items()]
_URL_PASSWORD = re.compile(r"""://[^\s:/@"'`]{0,128}:([^\s/@"'`]{6,256})@([\w.\[-]{1,128})""")
_HEADERS = (
    re.compile(r"earer(?<=[Bb]earer)[ \t]{1,8}([A-Za-z0-9._~+/-]{20,}=*)"),
    re.compile(r"""uthorization["']?[:=, ]{1,4}["']?(?:Basic|[Tt]oken) ([A-Za-z0-9+/]{20,}=*)"""),
)
_AWS_SECRETS = [
    re.compile(rf"""{name}["']?[ \t]{{0,8}}[:= ][ \t]{{0,8}}["']?([A-Za-z0-9+/]{{40}})(?![\w+/])""")
    for name in ("SECRET_ACCESS_KEY", "ecret_access_key", "ecretAccessKey")
]
_PLACEHOLDER = re.compile(
    r"example|sample|dummy|fake|placeholder|change.?(?:me|it)|redacted|your|\btest"
    r"|xxxx|\*\*\*|\.\.\.|123456|abcdef|\{[\w.\[\]]*\}|[$#{]\{|\$\(|^[<\[].*[>\]]$|^\$\w+$|%[s(]"
    r"|\\[wdsS]|\[\^",
    re.IGNORECASE,
)
_WORDS = re.compile(r"(?>(?:(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+(?![a-z]))\d{0,4}+[-_. /]*+)+)")
_FILLER = re.compile("pass|secret", re.IGNORECASE)
_NO_REAL_HOST = re.compile(r"example|localhost|^127\.|\.(?:test|invalid)$")
_SAMPLE_JWT = ".eyJzdWIiOiIxMjM0NTY3ODkw"  # Its subject is "1234567890".
_SHORTEST_KEY = 8
_LONGEST_PLAIN = 16


class Span(NamedTuple):
    """Where a secret stands in a text, and what kind it is."""

    start: int
    end: int
    kind: str


def held_keys(values: Iterable[str]) -> tuple[str, ...]:
    """The lines of `values` that could be keys; a word such as "ollama" or "not-needed" is none."""
    lines = {line.strip() for value in values for line in value.splitlines()}
    return tuple(sorted(line for line in lines if _could_be_key(line)))


def _could_be_key(value: str) -> bool:
    if len(value) < _SHORTEST_KEY or len(set(value)) < 5 or value.startswith("-----"):
        return False
    return len(value) >= _LONGEST_PLAIN or not re.fullmatch(r"[a-z_ -]+|[A-Z_ -]+|\d+", value)


def looks_random(value: str) -> bool:
    """False for placeholders, templates, names and words."""
    if len(set(value)) < 6 or _PLACEHOLDER.search(value) or _WORDS.fullmatch(value):
        return False
    if _SAMPLE_JWT in value or re.match(r"[A-Za-z]{1,12} [A-Za-z]", value):
        return False
    return (any(map(str.isalpha, value)) and not value.isalpha()) or len(value) >= 20


def known_secrets(text: str, keys: Iterable[str]) -> Iterator[Span]:
    """The held keys, well-known tokens, URL passwords and bearer headers in `text`, unordered."""
    for key in keys:
        for found in re.finditer(re.escape(key), text):
            yield Span(*found.span(), "key that Dus holds")
    for pattern, kind in _TOKEN_PATTERNS:
        for found in pattern.finditer(text):
            if _is_token(text, found):
                yield Span(*found.span(), kind)
    for found in _URL_PASSWORD.finditer(text):
        password = re.sub("%[0-9A-F]{2}", " ", found[1])
        is_real_host = "." in found[2] and not _NO_REAL_HOST.search(found[2])
        if looks_random(password) or (is_real_host and is_chosen_password(password)):
            yield Span(*found.span(1), "password in a URL")
    for found in (found for pattern in _AWS_SECRETS for found in pattern.finditer(text)):
        if looks_random(found[1]):
            yield Span(*found.span(1), "AWS secret key")
    for pattern in _HEADERS:
        for found in pattern.finditer(text):
            if looks_random(found[1]) and not _is_example_login(found[1]):
                yield Span(*found.span(1), "token in an Authorization header")


def _is_token(text: str, found: re.Match[str]) -> bool:
    """Not the tail of a longer word, and not a documentation filler."""
    before = text[max(found.start() - 8, 0) : found.start()]
    inside_word = before[-1:].isalnum() and not re.search(r"(?:\\[nrt]|%\w\w|\[[\d;]*m)$", before)
    return not inside_word and not re.search(r"EXAMPLE|[xX]{8}", found[0])


def _is_example_login(token: str) -> bool:
    """A Basic header that encodes a pair such as "user:password"."""
    try:
        login = base64.b64decode(token, validate=True).decode("ascii")
    except ValueError:
        return False
    return ":" in login and not looks_random(login.partition(":")[2])


def is_chosen_password(value: str) -> bool:
    """A word with a number, such as people choose, and no filler such as "secret123"."""
    if _PLACEHOLDER.search(value) or _FILLER.search(value):
        return False
    return any(map(str.isdigit, value))
