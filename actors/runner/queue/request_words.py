"""What a request's own words say about its place in the queue. No model is asked."""

import posixpath
import re
import secrets
from collections import defaultdict
from collections.abc import Iterable

from duscode.protocol.errors import UsageError
from duscode.protocol.plan_checks import is_sound_pattern
from duscode.protocol.queue.order import LOCKFILE, MIGRATIONS
from duscode.protocol.queue.requests import Request

LONGEST_REQUEST = 20_000
_MOST_PATHS = 50
_BEFORE = r"(that|this|it|those|the (previous|last|above|first)( \w+)?)"
_ONCE_IT_IS = rf"(once|when|after) {_BEFORE}('s|\u2019s| is| has| have| are| gets)?( been)?"
_OPENINGS = (
    rf"then|next[,:]|afterwards?|finally|(after|following) {_BEFORE}"
    rf"|{_ONCE_IT_IS} (done|in|works|finishe[sd])"
)
_FOLLOWS = re.compile(
    rf"\A\W*(and |ok,? )?({_OPENINGS})(?!\w)"
    rf"|\b{_ONCE_IT_IS} (merge[sd]|lands|landed)\b|\b(on top of|building on) {_BEFORE}\b",
    re.IGNORECASE,
)
_SERIES = {
    MIGRATIONS: re.compile(r"\bmigrations?\b", re.IGNORECASE),
    LOCKFILE: re.compile(
        r"\b(dependency|dependencies|lock ?file|bump|(npm|pnpm|yarn|pip|uv|cargo) (add|install))\b",
        re.IGNORECASE,
    ),
}
_WORD = re.compile(r"[^\s,;()<>\"'`]+")
_FILE_NAME = re.compile(r"[\w*.\[\]-]*[\w*\]]\.(\w+)")
_KINDS = re.compile(
    "cc?|cfg|cpp|cs[sv]?|go|h|html|ini|java|js(on|x)|kt|md|php|py|rb|rst?|sh|sql|swift|toml|tsx?"
    "|txt|xml|ya?ml"
)
"""Of files, besides those that the project has. `js` is not here, because of Node.js."""


def builds_on_the_last(text: str) -> bool:
    return bool(_FOLLOWS.search(text[:LONGEST_REQUEST]))


class RequestReader:
    def __init__(self, paths: Iterable[str]) -> None:
        """`paths` are the project's files."""
        self._paths = set(paths)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._folders: set[str] = set()
        for path in self._paths:
            folder, name = posixpath.split(path)
            self._by_name[name].append(path)
            while folder and folder not in self._folders:
                self._folders.add(folder)
                folder = posixpath.dirname(folder)
        self._kinds = {posixpath.splitext(name)[1][1:] for name in self._by_name}

    def read(self, text: str) -> Request:
        """A request that names files is taken to touch those. Raises `UsageError`."""
        if not (text := text.removeprefix("\ufeff")).strip():
            raise UsageError('A request is empty. Say what you want: dus queue add "Add export".')
        if len(text) > LONGEST_REQUEST:
            raise UsageError(
                f"A request is over {LONGEST_REQUEST:,} characters. Put it in a committed file, "
                "and name that."
            )
        named = dict.fromkeys(path for word in _WORD.findall(text) for path in self._named(word))
        return Request(
            text.strip(),
            secrets.token_hex(6),
            follows=builds_on_the_last(text),
            touches=tuple(named) if 0 < len(named) <= _MOST_PATHS else None,
            series=tuple(name for name, words in _SERIES.items() if words.search(text)),
        )

    def _named(self, word: str) -> list[str]:
        word = re.sub(r"(::.*|:\d.*|[.:!?]+)$", "", word[:500]).removeprefix("./")
        folder, name = posixpath.split(path := word.rstrip("/"))
        if "://" in word or not is_sound_pattern(path):
            return []
        if path in self._paths or ("/" in word and path in self._folders):
            return [path]
        found = _FILE_NAME.fullmatch(name)
        is_file = found and (found[1] in self._kinds or _KINDS.fullmatch(found[1]))
        if is_file and (
            known := [p for p in self._by_name.get(name, ()) if p.endswith(f"/{path}")]
        ):
            return sorted(known)
        return [path] if is_file or folder in self._folders or word.endswith("/") else []
