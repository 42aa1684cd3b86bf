"""Finds the marks and calls that keep a test from running or from failing."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from duscode.actors.guards.weakening.blocks import Block
from duscode.actors.guards.weakening.control_flow import headers
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.actors.guards.weakening.source import tokens

_SKIPS = {
    "python": r"\bmark\.(?:skip|skipif|xfail|flaky)\b|\b(?:pytest|unittest)\.(?:skip\w*|xfail"
    r"|exit)\b"
    r"|\bimportorskip\(|\.skipTest\(|\braise (?:\w+\.)*SkipTest|(?<![\w.])(?<!def )(?:skip|xfail)\("
    r"|@(?:\w+\.)*(?:\w*(?i:skip|xfail)\w*|expectedFailure|flaky"
    r"|(?:requires?|needs?|only|not|fails)[_A-Z]\w+|\w+(?:_o|O)nly\b)"
    r"|\b__test__ = False|(?<![\w@])(?<!def )skip_(?:if|unless|on)\w*\(",
    "js": r"\b(?:it|test|describe|context|suite|specify|this|t|ctx)(?:\.\w+)?"
    r"\.(?:skip|skipIf|runIf|todo|fixme|failing|fails|retries)\b(?!\s*+[:)])"
    r"|(?<![\w.])x(?:it|test|describe|context)(?= ?[(.])"
    r"|\b(?:it|describe)[A-Z]\w*(?=\(\")|\bpending\(|[{,] *(?:skip"
    r"|todo)(?:: *(?!false)|(?= *[,}]))(?=[^\n]*\} *, *(?:async|function|\(|\w+ =>))",
    "go": r"\b(?<!func )(?:Skip(?:f|Now)?|[sS]kip(?:If|Unless|On|When|Before|After)\w*)\("
    r"|\b[XP](?:It|Describe|Context)\(",
    "rust": r"#\[ignore\b|#!?\[cfg\((?!test\))|#\[cfg_attr\([^\]]{,200}\bignore\b",
}
_PATTERNS = {language: re.compile(skip) for language, skip in _SKIPS.items()}
_BUILD_TAG = re.compile(r"^//(?:go:build| \+build) (.*)", re.MULTILINE)
_CHOSEN = re.compile(r"[\w.]++\)\(")  # As in `(online ? it : it.skip)(name, ...)`.
_NAMED_MARK = re.compile(r"(?:@|^)(\w++)")
_CONDITIONAL = re.compile(
    r"(?i:if|unless)$|(?i:skip_?(?:if|unless|on|when|before|after))|retries|importorskip|cfg|^(?:it|describe)[A-Z]"
    r"|@(?!.*\b(?:skip|xfail|expectedFailure)\b)"
)
_REASON = re.compile(r"""\b(?:reason|msg)\s*=.*|,\s*["'].*""", re.DOTALL)
_LONGEST = 4000


class Skip(NamedTuple):
    text: str
    line: int
    condition: frozenset[str]  # The words that say when it applies; none if it always does.

    @property
    def is_total(self) -> bool:
        return not self.condition and "flaky" not in self.text


def skips_of(block: Block) -> list[Skip]:
    """The skips in this block's own code; those of the blocks around it apply too."""
    source = block.source
    found = (*_marks(block), *_gates(block))
    return [
        Skip(text, source.line(offset), frozenset(tokens(when))) for text, offset, when in found
    ]


def _marks(block: Block) -> Iterator[tuple[str, int, str]]:
    source = block.source
    for found in block.find(_PATTERNS[source.language]):
        start = found.start()
        before = source.shape[max(start - 200, 0) : start].rpartition("\n")[2]
        if not _applies(block, found, before):
            continue
        is_title = source.language == "js" and start < block.body
        end = block.body if is_title else min(source.statement_end(start), start + _LONGEST)
        text = source.code[start:end]
        if _CONDITIONAL.search(found[0]) or re.match(
            r"mark\.xfail\((?!\s*(?:reason|strict|\)))", text
        ):
            yield text, start, _REASON.sub("", text)
        elif "marks" in before:  # On one row of a table.
            yield text, start, "row"
        else:
            header = next(headers(block, start), "")
            yield text, start, header if re.match(r"if\b|el(?:if|se)|except|\}", header) else ""


def _applies(block: Block, found: re.Match[str], before: str) -> bool:
    """False for a skip that is only given a name, or is on something else in the file."""
    if found[0].startswith("#["):
        return found.start() < block.body
    if block.kind in ("file", "group") and found.start() >= block.body:
        named = re.match(r"\s*(?:(?:var|let|const) )?(?!pytestmark|__test__)\w+ = ", before)
        return not named or "importorskip" in found[0]
    return True


def _gates(block: Block) -> Iterator[tuple[str, int, str]]:
    """A build tag, an `if` around the whole test, and a name that the file gives to a skip."""
    source = block.source
    if not block.parent:
        if source.language == "go" and (tag := _BUILD_TAG.search(source.text)):
            yield tag[0], tag.start(), tag[1]
        return
    name = block.body - len(block.name) if source.language == "python" else block.start
    for header in headers(block.parent, name):
        if re.match(r"if\b", header):
            yield header, block.start, header
    if source.language == "js" and _CHOSEN.match(block.head):
        yield source.code[source.shape.rfind("(", 0, block.start) : block.body], block.start, "?"
    for mark in _NAMED_MARK.finditer(block.head) if source.skip_names else ():
        if mark[1] in source.skip_names and not _PATTERNS[source.language].match(mark[0]):
            yield mark[0], block.start, mark[1]


def added(before: Sequence[Skip], after: Sequence[Skip]) -> list[Skip]:
    """The skips that stop a test more often than it was stopped before."""
    if any(skip.is_total for skip in before):
        return []
    pairing = Pairing(before, after).drop_equal(lambda skip: skip.condition)
    pairing.by_likeness(lambda skip: skip.condition, 0.3).by_key(lambda skip: skip.is_total)
    return pairing.new + [now for was, now in pairing.pairs if _is_wider(was, now)]


def _is_wider(was: Skip, now: Skip) -> bool:
    """Rust's `cfg` and Go's build tags say when a test runs; the others, when it does not."""
    gained = now.condition - was.condition
    says_when_it_runs = re.match(r"#!?\[cfg\(|//", now.text)
    if gained & {"True", "true", "ignore"} and len(gained) <= 2:
        return True
    widening = {"all", "&", "not", "!"} if says_when_it_runs else {"or", "|", "in", "any"}
    return was.condition < now.condition and not widening.isdisjoint(now.condition)
