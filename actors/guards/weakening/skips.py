"""Finds what keeps a test from running, or its assertions from failing it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from duscode.actors.guards.weakening.assertions import Assertion
from duscode.actors.guards.weakening.blocks import Block
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.actors.guards.weakening.source import Source, tokens


class Skip(NamedTuple):
    text: str
    line: int
    condition: frozenset[str]  # The words that say when it applies; none if it always does.


_SKIPS = {
    "python": r"\bmark\.(?:skip|skipif|xfail|flaky)\b|\b(?:pytest|unittest)\.(?:skip\w*|xfail"
    r"|exit)\b"
    r"|\bimportorskip\(|\.skipTest\(|\braise (?:\w+\.)*SkipTest|(?<![\w.])(?<!def )(?:skip|xfail)\("
    r"|@(?:\w+\.)*(?:\w*(?i:skip|xfail)\w*|expectedFailure|flaky"
    r"|(?:requires?|needs|only)_\w+|\w+_only\b)"
    r"|\b__test__ = False",
    "js": r"\b(?:it|test|describe|context|suite|specify|this|t|ctx)(?:\.\w+)?"
    r"\.(?:skip|skipIf|runIf|todo|fixme|failing|fails)\b|(?<![\w.])x(?:it|test|describe|context)\b"
    r"|\bpending\(|[{,] *(?:skip|todo): *(?!false)(?=[^\n]*\} *, *(?:async|function|\(|\w+ =>))",
    "go": r"\.Skip(?:f|Now)?\(",
    "rust": r"#\[ignore\b|#!?\[cfg\((?!test\))|#\[cfg_attr\([^\]]{,200}\bignore\b",
}
_PATTERNS = {language: re.compile(skip) for language, skip in _SKIPS.items()}
_BUILD_TAG = re.compile(r"^//(?:go:build| \+build) (.*)", re.MULTILINE)
_FOCUS = re.compile(r"\b(?:it|test|describe|context|suite)\.only\b|(?<![\w.])f(?:it|describe)\(\"")
_EXIT = re.compile(
    r"\breturn\b(?: None| Ok\(\(\)\)| done\(\))?(?=[ \t]*(?:[;}\n]|\Z))|\bcontinue\b"
)
_CONDITIONAL = re.compile(
    r"(?i:if|unless)\b|importorskip|cfg|@(?!.*\b(?:skip|xfail|expectedFailure)\b)"
)
_REASON = re.compile(r"""\b(?:reason|msg)\s*=.*|,\s*["'].*""", re.DOTALL)
_REACH = 4000


def skips_of(block: Block) -> list[Skip]:
    """The skips in this block's own code; those of the blocks around it apply too."""
    source, skips = block.source, []
    for found in block.find(_PATTERNS[source.language]):
        if not _applies(block, found):
            continue
        end = min(source.statement_end(found.start()), found.start() + _REACH)
        is_head = source.language == "js" and found.start() < block.body
        text = source.code[found.start() : block.body if is_head else end]
        if _CONDITIONAL.search(found[0]) or re.match(r"mark\.xfail\(\s*(?!reason|strict|\))", text):
            condition = _REASON.sub("", text)
        else:
            condition = next(headers(source, block.start, found.start()), "")
            condition = condition if re.match(r"if\b|elif|else|except|\}", condition) else ""
        skips.append(Skip(text, source.line(found.start()), frozenset(tokens(condition))))
    if block.kind == "file" and source.language == "go":
        for found in _BUILD_TAG.finditer(source.text):
            return [*skips, Skip(found[0], source.line(found.start()), frozenset(tokens(found[1])))]
    return skips


def _applies(block: Block, found: re.Match[str]) -> bool:
    """False for a skip that is only given a name, or is on something else in the file."""
    shape = block.source.shape
    before = shape[max(found.start() - 200, 0) : found.start()].rpartition("\n")[2]
    if found[0].startswith("#["):
        return found.start() < block.body
    if block.kind in ("file", "group") and found.start() >= block.body:
        named = re.match(r"\s*(?:(?:var|let|const) )?(?!pytestmark)\w+ = ", before)
        return not named or "importorskip" in found[0]
    return True


def focus_marks(block: Block) -> list[re.Match[str]]:
    return list(block.find(_FOCUS)) if block.source.language == "js" else []


def early_exits(block: Block, assertions: Sequence[Assertion]) -> list[int]:
    """Offsets of each bare `return` or `continue` with an assertion or a test after it."""
    later = [a.offset for a in assertions] + [
        c.start for c in block.children if c.kind != "function"
    ]
    last = max(
        later, default=block.end if block.kind == "test" and block.source.language != "js" else 0
    )
    return [
        found.start()
        for found in block.find(_EXIT)
        if found.start() < last and not _is_error_path(block, found.start())
    ]


def _is_error_path(block: Block, offset: int) -> bool:
    """An exit from an inner Python or Go function, or one just after the test was failed."""
    before = block.source.shape[max(offset - 200, block.start) : offset]
    if re.search(r"(?:\.(?:Error|Fatal|Skip)\w*|done|fail|reject)\([^\n]*\s*$", before):
        return True
    around = list(headers(block.source, block.body, offset))
    return any(re.match(r"(?:async )?def |class ", line) or ": func(" in line for line in around)


def headers(source: Source, start: int, offset: int) -> Iterator[str]:
    """What encloses `offset`, innermost first: its own line, then each less indented one."""
    first = max(start, offset - _REACH)
    lines = source.shape[first:offset].split("\n")
    position = offset - len(lines[-1])
    indent = len(lines[-1]) - len(lines[-1].lstrip())
    if re.match(r"\s*(?:if|else)\b", lines[-1]):
        yield source.code[position:offset].strip()
    for line in reversed(lines[1:-1]):
        position -= len(line) + 1
        text = line.lstrip()
        if text and text[0] not in ")]" and len(line) - len(text) < indent:
            indent = len(line) - len(text)
            yield source.code[position : position + len(line)].strip()


def is_conditional(block: Block, assertion: Assertion) -> bool:
    """Whether an `if` with no `else` decides that this assertion is made."""
    around = list(headers(block.source, block.body, assertion.offset))
    own = assertion.text.startswith(("if ", "raise", "panic")) or "fail(" in assertion.text[:20]
    has_else = re.search(
        r"\belse\b",
        block.source.shape[assertion.offset : assertion.offset + _REACH][
            : block.end - assertion.offset
        ],
    )
    return not has_else and any(re.match(r"if\b", line) for line in around[own:])


def is_swallowed(block: Block, assertion: Assertion) -> bool:
    """Whether a failure of this assertion is caught and not raised again."""
    around = list(headers(block.source, block.body, assertion.offset))
    if any(re.search(r"suppress\(.*\b(?:AssertionError|(?:Base)?Exception)\b", h) for h in around):
        return True
    if not any(re.match(r"try\b", line) for line in around):
        return False
    rest = block.source.shape[assertion.offset : min(block.end, assertion.offset + _REACH)]
    handler = re.search(
        r"^([ \t]*)(?:except(?: *:|[^:\n]*\b(?:AssertionError|(?:Base)?Exception)\b)|\}? *catch\b)"
        r"(.*(?:\n(?:\1[ \t].*)?)*)",
        rest,
        re.MULTILINE,
    )
    return bool(
        handler and not re.search(r"raise|throw|fail|done\(\w|reject|assert|expect", handler[2])
    )


def added(before: Sequence[Skip], after: Sequence[Skip]) -> list[Skip]:
    """The skips that stop a test more often than it was stopped before."""
    if any(
        not skip.condition and "marks" not in skip.text and "param" not in skip.text
        for skip in before
    ) and len(after) <= len(before):
        return []
    pairing = Pairing(before, after).drop_equal(lambda skip: skip.condition)
    pairing.by_likeness(lambda skip: skip.condition, 0.3).by_key(lambda skip: bool(skip.condition))
    return pairing.new + [now for was, now in pairing.pairs if _is_wider(was, now)]


def _is_wider(was: Skip, now: Skip) -> bool:
    """Rust's `cfg` and Go's build tags say when a test runs; the others, when it does not."""
    gained = now.condition - was.condition
    wider = {"all", "&"} if re.match(r"#!?\[cfg\(|//", now.text) else {"or", "|", "True", "true"}
    return bool(gained & wider) and (was.condition <= now.condition or len(gained) == 1)
