"""Reads from indentation whether an assertion is always reached, and can fail its test."""

import re
from collections.abc import Iterator, Sequence

from duscode.actors.guards.weakening.assertions import Assertion
from duscode.actors.guards.weakening.blocks import Block

_REACH = 4000
_EXIT = re.compile(
    r"\breturn\b(?: None| Ok\(\(\)\)| (?:done|next|cb|callback|resolve|t\.(?:end"
    r"|pass))\(\))?(?=[ \t]*+(?:[;}\n]|\Z))|\bcontinue\b|(?<=  )return (?:false|true"
    r"|null)(?=;\s*+[^\s}])|\b(?:process|sys|os)(?:\.|::)[eE]xit\(0?\)"
)
_JUST_FAILED = re.compile(r"(?:\.(?:Error|Fatal|Skip)\w*\(|\b(?:done|fail|reject)\([^)])[^\n]*\s*$")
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
    """Offsets of each bare `return` or `continue` with an assertion, a test or a call after it."""
    is_js = block.source.language == "js"
    if block.kind == "function" or (block.kind != "test" and not is_js):
        return []
    later = [assertion.offset for assertion in assertions]
    later += [child.start for child in block.children if child.kind != "function"]
    last = max([0 if is_js else block.source.shape.rfind("(", block.body, block.end), *later])
    exits = (found.start() for found in block.find(_EXIT))
    return [offset for offset in exits if offset < last and not _is_harmless(block, offset)]


def _is_harmless(block: Block, offset: int) -> bool:
    """An exit just after the test was failed, or one from an inner function."""
    before = block.source.shape[max(offset - 200, block.start) : offset]
    inner = (re.match(r"(?:async )?def |.*[:=] func\(", line) for line in headers(block, offset))
    return bool(_JUST_FAILED.search(before)) or any(inner)


def conditions(block: Block, assertion: Assertion, has_alternative: bool) -> int:
    """How many branches and `cfg` gates decide that this assertion is made.

    `has_alternative` says that the test gained assertions, which an `else` may make instead.
    """
    needs_an_if = bool(re.match(r"if |raise|panic|[\w.]*fail\(", assertion.text))
    around = list(headers(block, assertion.offset))[needs_an_if:]
    has_else = has_alternative and "else" in " ".join([*around, _rest(block, assertion)])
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
