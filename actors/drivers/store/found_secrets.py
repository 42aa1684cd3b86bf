"""The secrets that the guards have found in a project, so that every process can mask them.

No value is stored: only its first two letters, its length and its digest, for the owner alone.
"""

import contextlib
import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from duscode.actors.guards.masking import Masker
from duscode.actors.guards.secret_patterns import Span, held_keys
from duscode.protocol.environment import keys_in
from duscode.protocol.places import Places

_Fingerprint = tuple[str, int, str]


def masker_for(places: Places, environment: Mapping[str, str]) -> Masker:
    """For the environment's keys, and for whatever is found in the project, now or later."""
    return Masker(keys_in(environment).values(), FoundSecrets(places).spans)


class FoundSecrets:
    def __init__(self, places: Places) -> None:
        self._path = places.state / "found-secrets-1.jsonl"
        self._size = 0
        self._digests: dict[str, dict[int, set[str]]] = {}
        self._starts = _any_of(())

    def add(self, values: Iterable[str]) -> None:
        """On a full disk nothing is added, and the finding still stops its commit."""
        new = [value for value in held_keys(values) if not self._holds(value)]
        lines = (
            msgspec.json.encode((v[:2], len(v), _digest(v))) for v in new if v[:2].isprintable()
        )
        if text := b"\n".join(lines):
            with contextlib.suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(0o600)
                with self._path.open("ab", buffering=0) as file:
                    file.write(b"\n" + text)

    def spans(self, text: str) -> Iterator[Span]:
        if not (digests := self._latest()):
            return
        for found in self._starts.finditer(text):
            at = found.start()
            for length, known in digests.get(text[at : at + 2], {}).items():
                if at + length <= len(text) and _digest(text[at : at + length]) in known:
                    yield Span(at, at + length, "secret that was found before")

    def _holds(self, value: str) -> bool:
        return _digest(value) in self._latest().get(value[:2], {}).get(len(value), ())

    def _latest(self) -> dict[str, dict[int, set[str]]]:
        with contextlib.suppress(OSError):
            if self._path.stat().st_size != self._size:
                content, digests = self._path.read_bytes(), dict[str, dict[int, set[str]]]()
                for start, length, digest in _fingerprints(content):
                    digests.setdefault(start, {}).setdefault(length, set()).add(digest)
                self._starts, self._digests, self._size = _any_of(digests), digests, len(content)
        return self._digests


def _any_of(pairs: Iterable[str]) -> re.Pattern[str]:
    """Matches the first letter of each pair, so that pairs may overlap."""
    by_first = itertools.groupby(sorted(pairs), key=lambda pair: pair[0])
    seconds = {first: "".join(pair[1] for pair in group) for first, group in by_first}
    return re.compile("|".join(f"{re.escape(a)}(?=[{re.escape(b)}])" for a, b in seconds.items()))


def _fingerprints(content: bytes) -> Iterator[_Fingerprint]:
    for line in content.splitlines():
        with contextlib.suppress(ValueError):  # A crash may have cut it short.
            if len((each := msgspec.json.decode(line, type=_Fingerprint))[0]) == 2:
                yield each


def _digest(value: str) -> str:
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()
