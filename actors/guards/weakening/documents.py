"""Flattens a settings file of any common format into keys and values."""

import configparser
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from duscode.actors.guards.weakening.source import Source, language_of
from duscode.protocol.documents import load_toml

MOST_SETTINGS = 200_000
_DEEPEST = 40
_INI = re.compile(r"\.(?:ini|cfg)$|(?:^|/)\.?(?:flake8|coveragerc|pylintrc|codespellrc)$")
_PIECE = re.compile(r'("_*"|[\w$.%-]+)(\s*(?::|\+?=(?![=>])|\.(?:append|extend)))?|[{}\[\]\n,]')


class Setting(NamedTuple):
    """A list gives one setting for each item. A mapping in a list has its index as a key: "#0"."""

    keys: tuple[str, ...]
    value: str


@functools.lru_cache(32)  # Several rules read the same file.
def settings_of(path: str, text: str) -> Sequence[Setting]:
    """A file that cannot be parsed has no settings, so whatever it demanded counts as lost."""
    if path.endswith((".yml", ".yaml")):
        reader = _yaml(text)
    elif path.endswith(".toml"):
        reader = _toml(text)
    elif _INI.search(path):
        reader = _ini(text)
    else:
        reader = _literals(Source(text, language_of(path) or "js"))
    try:
        return tuple(itertools.islice(reader, MOST_SETTINGS))
    except (ValueError, RecursionError, configparser.Error):
        return ()


def values_under(settings: Iterable[Setting], key: str) -> set[str]:
    """What stands under `key`, unless a stray dash has made that key part of a list."""
    return {
        value
        for keys, value in settings
        if key in keys and not (key == "allow_failures" and keys[keys.index(key) - 1][:1] == "#")
    }


def line_of(text: str, *pieces: str) -> int:
    """The line reached by looking for each piece after the one before."""
    position = 0
    for piece in pieces:
        position = max(text.find(piece.partition("\n")[0], position), position)
    return text.count("\n", 0, position) + 1


def _toml(text: str) -> Iterator[Setting]:
    yield from _flat((), load_toml(text))


def _flat(keys: tuple[str, ...], node: object) -> Iterator[Setting]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _flat((*keys, key), value)
    elif isinstance(node, list):
        for index, item in enumerate(node):
            yield from _flat((*keys, f"#{index}") if isinstance(item, dict | list) else keys, item)
    else:
        yield Setting(keys, str(node).lower() if isinstance(node, bool) else str(node))


def _ini(text: str) -> Iterator[Setting]:
    parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#",))
    parser.read_string(re.sub(r"[ \t]{80,}", " ", text))  # It is quadratic in a run of blanks.
    for section in parser.sections():
        for key, value in parser.items(section):
            yield Setting((section, key), value.strip())


def _yaml(text: str) -> Iterator[Setting]:
    """Reads events, not objects: nothing is constructed, and aliases cannot fill the memory."""
    import yaml

    found: list[Setting] = []
    anchors: dict[str, tuple[int, int, int]] = {}
    frames = [_Frame((), False, None, 0)]
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            frame, anchor = frames[-1], getattr(event, "anchor", None)
            if isinstance(event, yaml.CollectionEndEvent):
                anchors[frame.anchor or ""] = (len(frame.keys), frame.first, len(found))
                frames.pop()
            elif isinstance(event, yaml.CollectionStartEvent):
                is_map = isinstance(event, yaml.MappingStartEvent)
                keys = frame.place(is_map) if frames[1:] else ()
                frames.append(_Frame(keys, is_map, anchor, len(found)))
            elif isinstance(event, yaml.ScalarEvent) and frame.is_map and frame.key is None:
                frame.key = event.value
            elif isinstance(event, yaml.ScalarEvent):
                found.append(Setting(frame.place(False), event.value))
                anchors[anchor or ""] = (len(found[-1].keys), len(found) - 1, len(found))
            elif isinstance(event, yaml.AliasEvent):
                depth, first, last = anchors.get(anchor or "", (0, 0, 0))
                keys = frame.place(any(len(s.keys) > depth for s in found[first : first + 1]))
                found += [Setting(keys + s.keys[depth:], s.value) for s in found[first:last]]
            if len(frames) > _DEEPEST or len(found) > MOST_SETTINGS:
                return
    except yaml.YAMLError:
        return
    yield from found


class _Frame:
    """A mapping or a list that is being read."""

    def __init__(self, keys: tuple[str, ...], is_map: bool, anchor: str | None, first: int) -> None:
        self.keys, self.is_map, self.anchor, self.first = keys, is_map, anchor, first
        self.key: str | None = None
        self._count = itertools.count()

    def place(self, for_mapping: bool) -> tuple[str, ...]:
        """The keys of the next value."""
        key, self.key = self.key, None
        if self.is_map:
            return self.keys if key in ("<<", None) else (*self.keys, str(key))
        return (*self.keys, f"#{next(self._count)}") if for_mapping else self.keys


def _literals(source: Source) -> Iterator[Setting]:
    """JSON, with or without comments, and the literal values in a JavaScript or Python file."""
    frames = [_Frame((), True, None, 0)]
    for found in _PIECE.finditer(source.shape):
        frame = frames[-1]
        if found[1]:
            text = source.code[found.start(1) : found.end(1)]
            if text[0] in "\"'`":
                text = re.sub(r"\\(.)", lambda x: "\n" if x[1] == "n" else x[1], text[1:-1])
            else:
                text = re.sub(r"\.(?:append|extend)$", "", text)
            if found[2] or found[1].endswith((".append", ".extend")):
                frame.key = text
            elif frame.key is not None or not frame.is_map:
                yield Setting(frame.place(False), text)
        elif found[0] in "{[":
            if len(frames) > _DEEPEST:
                raise ValueError("nested too deeply")
            frames.append(_Frame(frame.place(found[0] == "{"), found[0] == "{", None, 0))
        elif found[0] in "}]" and frames[1:]:
            frames.pop()
        elif found[0] == ",":
            frame.key = None
