"""Reads from indentation whether an assertion is always reached, and can fail its test."""

import re
from collections.abc import Iterator, Sequence

from duscode.actors.guards.weakening.assertions import Assertion
from duscode.actors.guards.weakening.blocks import Block

ELSE = re.compile(r"\belse\b")
SETS_APART = re.compile(r"\bif\b[^\n]{,80}?(?i:version(?!\()|platform|\bPY\d|GOOS)")
_REACH = 4000
_EXIT = re.compile(
    r"\breturn\b(?: None| Ok\(\(\)\)| (?:done|next|cb|callback|resolve|t(?:est)?\.(?:end"
    r"|pass|done))\(\))?(?=[ \t]*+(?:[;}\n]|\Z))|\bcontinue\b|\breturn (?P<value>false|true|null)\b"
    r"|\b(?:process|sys|os)(?:\.|::)[eE]xit\(0?\)"
)
_JUST_FAILED = re.compile(r"(?:\.(?:Error|Fatal|Skip)\w*\(|\b(?:done|fail|reject)\([^)])[^\n]*\s*$")
_BY_OUTCOME = re.compile(r"if\b(?!.*(?i:version|platform|py|os\b|win|linux|mac))")
_GATE = re.compile(r"#\[cfg\(.*\]\s*+(?:\{\s*+)?$")
_BROAD = r"\b(?:AssertionError|(?:Base)?Exception)\b"
_HANDLER = re.compile(
    rf"^([ \t]*+)(?:except(?: *:|[^:\n]*{_BROAD})|\}}? *catch\b)(.*(?:\n(?:\1[ \t].*)?)*)",
    re.MULTILINE,
)


def headers(block: Block, offset: int) -> Iterator[str]:
    """What encloses `offset` in this block, innermost first: each less indented line above it."""
    source = block.source
    first = max(block.body, offset - _REACH)
    text_above, _, own = source.shape[first:offset].rpartition("\n")
    position, indent = offset - len(own), len(own) - len(own.lstrip())
    if re.match(r"\s*(?:if|else)\b", own):
        yield source.code[position:offset].strip()
    for line in reversed(text_above.split("\n")[bool(first) :]) if indent else ():
        if not indent:
            return
        position -= len(line) + 1
        text = line.lstrip()
        if text and text[0] not in ")]" and len(line) - len(text) < indent:
            indent = len(line) - len(text)
            yield source.code[position : position + len(line)].strip()


def early_exits(block: Block, assertions: Sequence[Assertion]) -> list[int]:
    """Offsets of each bare `return` or `continue` with an assertion, a test or a call after it.

    Each is listed once for every alternative in its condition.
    """
    is_js = block.source.language == "js"
    can_exit = block.kind == "test" or (is_js and block.kind != "function")
    if not (can_exit and (exits := block.find(_EXIT))):
        return []
    later = [assertion.offset for assertion in assertions]
    later += [child.start for child in block.children if child.kind != "function"]
    body = block.source.shape[block.body : block.end].rstrip()
    last_step = block.body + body.rfind("\n" if block.source.language == "python" else "(")
    last = max([0 if is_js else last_step, *later])
    exits = [found for found in exits if found.start() < last]
    return [found.start() for found in exits for _ in range(_ways_out(block, found))]


def _ways_out(block: Block, found: re.Match[str]) -> int:
    """None for an exit just after the test was failed, or one from an inner function."""
    before = block.source.shape[max(found.start() - 200, block.start) : found.start()]
    around = list(headers(block, found.start()))
    inner = r"(?!if\b)" if found["value"] else r"(?:async )?def |(?:.*[:=]|go) func\("
    if _JUST_FAILED.search(before) or any(re.match(inner, line) for line in around):
        return 0
    return 1 + len(re.findall(r""" or |\|\||["'], ["']""", "".join(around[:1])))


def conditions(block: Block, assertion: Assertion, has_alternative: bool) -> int:
    """How many branches and `cfg` gates decide that this assertion is made.

    `has_alternative` says that the test gained assertions, which an `else` may make instead.
    """
    needs_an_if = bool(re.match(r"if |raise|panic|[\w.]*fail\(", assertion.text))
    around = list(headers(block, assertion.offset))[needs_an_if:]
    has_else = has_alternative and "else" in " ".join([*around, _rest(block, assertion)])
    has_else = has_else and not any(_BY_OUTCOME.match(line) for line in around)
    before = block.source.shape[max(assertion.offset - 200, block.body) : assertion.offset]
    branches = [line for line in around if not has_else and re.match(r"if\b|\W*else\b", line)]
    return sum(map(_terms, branches)) + bool(_GATE.search(before))


def _terms(header: str) -> int:
    """How many things must all hold."""
    is_negated = re.search(r"not \(|!\(", header)
    return 1 + len(re.findall(r" or |\|\|" if is_negated else " and |&&", header))


def is_swallowed(block: Block, assertion: Assertion) -> bool:
    """Whether a failure of this assertion is caught and not raised again."""
    around = list(headers(block, assertion.offset))
    if any(re.search(rf"suppress\(.*{_BROAD}", line) for line in around):
        return True
    if not any(re.match(r"try\b", line) for line in around):
        return False
    handler = _HANDLER.search(_rest(block, assertion))
    return bool(handler and not re.search(r"raise|throw|fail|done\(\w|reject|assert", handler[2]))


def _rest(block: Block, assertion: Assertion) -> str:
    return block.source.shape[assertion.offset : min(block.end, assertion.offset + _REACH)]
