"""Finds the rows that a table-driven test has lost, or is now excused from."""

import re
from collections.abc import Iterator, Set

from duscode.actors.guards.weakening.blocks import Block
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.actors.guards.weakening.source import NAME, Source, tokens

_TABLE = re.compile(
    r'parametrize\(\s*+(?:"_*+"|[(\[][^()\[\]]*+[)\]])\s*+,\s*+[\[(]|\.each\(\s*+\['
    r"|(?:\[\]|map\[string\])(?:struct ?\{(?>(?:[^{}]|\{[^{}]*+\})*)\}|\w*(?:[tT]est|[cC]ase)\w*)\{"
    r"|\bfor [\w, ()]{1,80} (?:in|of) &?\[|\b\w*(?:[cC]ases|tests) = \[(?!\])"
)
_LIST = re.compile(
    _TABLE.pattern
    + r"|\bfor [\w, ()]{1,80} in \(|\b[A-Z_]*(?:TESTS|CASES) = [\[({]|:?= \[\][\w.*]++\{"
)
_EXEMPT = re.compile(
    r"\b(?=\w++(?::| [:+]?= ))(?=\w{,40}?(?i:skip|ignore|exclude|xfail|known|broken|failing"
    r"|failures|disabled|needs_|blacklist))\w++(?:: [^=\n]{1,60})? [:+]?= [\w.&\[\] ]{,30}?"
    r"(?:\((?=[\[{]))?[\[({](?!\]\w)"
)
_SIGN = re.compile(r"[(\[{,]")


def lost_case(old: Block, new: Block, words_after: Set[str], changes_product: bool) -> str | None:
    """A row that is gone from a table that became shorter, and was not moved elsewhere.

    While the product stays the same, any list is taken for a table.
    """
    table = _TABLE if changes_product else _LIST
    after = dict.fromkeys(_rows(new, table))
    if not after or len(after) >= len(before := dict.fromkeys(_rows(old, table))):
        return None
    pairing = Pairing(before, after).drop_equal(lambda row: tuple(tokens(row)))
    pairing.by_likeness(lambda row: set(tokens(row)), 0.5)
    if not pairing.new and not pairing.pairs and old.count(table) == new.count(table):
        return next((row for row in pairing.old if not _is_elsewhere(row, new)), None)
    return next((r for r in pairing.old if not set(NAME.findall(r)) <= words_after), None)


def exempted(old: Block, new: Block) -> str | None:
    """An item that a list such as `KNOWN_FAILURES` has gained."""
    after = _rows(new, _EXEMPT)
    if after and 0 < len(before := _rows(old, _EXEMPT)) < len(after):
        return min(set(after).difference(before), default=None)
    return None


def _is_elsewhere(row: str, block: Block) -> bool:
    return len(row) > 12 and row in block.source.code


def _rows(block: Block, opening: re.Pattern[str]) -> list[str]:
    tables = block.find(opening)
    return [row for table in tables for row in _items(block.source, table.end() - 1) if row]


def _items(source: Source, opening: int) -> Iterator[str]:
    start = position = opening + 1
    end = source.closing(opening) - 1
    while found := _SIGN.search(source.shape, position, end):
        position = found.end() if found[0] == "," else source.closing(found.start())
        if found[0] == ",":
            yield source.code[start : found.start()].strip()
            start = position
    yield source.code[start:end].strip()
