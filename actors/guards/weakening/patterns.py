"""Finds a pattern that now matches more, wherever it stands in a test."""

import re

from duscode.actors.guards.weakening.blocks import Block
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.actors.guards.weakening.source import STRING, words_of

_WILDCARD = re.compile(r"(?<!\\)(?:[.\]sdw][*+]|\)\?|\|(?=[^()]*\)))")
_GLOB = re.compile(r"\*")
_RANGE = re.compile("a-z|A-Z|0-9")
_COUNT = re.compile(r"[\]dw.]\{\d+,?\d*\}")


def looser_pattern(old: Block, new: Block) -> str | None:
    """A string that takes the place of one like it, with more wildcards or fewer counts."""
    strings = _strings(new)
    pairing = Pairing(_strings(old) if strings else (), strings).drop_equal(str)
    pairing.by_likeness(words_of, 0.5)
    return next((now for was, now in pairing.pairs if _freedom(now) > _freedom(was)), None)


def _strings(block: Block) -> list[str]:
    return [block.source.code[at.start() : at.end()][:400] for at in block.find(STRING)]


def _freedom(text: str) -> int:
    if "\n" in text:
        return 0
    wildcards = _GLOB if text[1:2] == "*" else _WILDCARD
    ranges = len(_RANGE.findall(text))
    return len(wildcards.findall(text)) + ranges - len(_COUNT.findall(text))
