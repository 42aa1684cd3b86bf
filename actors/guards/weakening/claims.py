"""Reads an assertion of any library as a relation between a subject and an expectation."""

import enum
import functools
import re
from typing import NamedTuple

from duscode.actors.guards.weakening.source import outline


class Relation(enum.IntEnum):
    NONE = 0  # It cannot fail.
    EXISTS = 1  # The value is there, or is true.
    KIND = 2  # It has a type.
    PARTIAL = 3  # It holds a part, lies in a range, or is one of several.
    EXACT = 4


class Claim(NamedTuple):
    relation: Relation | None  # None for an expected error, or a function of the project's own.
    verb: str  # The relation in its library's words: "called once with", "not in".
    operands: tuple[str, ...]  # Libraries disagree on whether the subject comes first.
    choices: int = 1  # How many alternatives it accepts.


_FILLER = re.compile(
    r"\b(?:assert|expect|should|require|self|pytest|s?t|s|suite|to|have|been|resolves)\b"
)
_TRUTH = re.compile(r"(?:debug )?(?:be |is )?(?:not )?(?:ok|true|false|truthy|falsy|)")
_VERBS = {
    r"raises|warns|throw|rejects|panic": None,
    r"snapshot|^is none$": Relation.EXACT,
    r"^(?:is |be )?(?:not (?:be )?(?:nil|null|none|undefined)|(?:not )?(?:empty|exists?)|defined"
    r"|ok|some|err|(?:no |if )?error|called|hasattr|callable)$": Relation.EXISTS,
    r"instance|type(?: ?of)?$|^be an?$": Relation.KIND,
    r"[<>]|!=|contain|includ|match|regex|(?:start|end)s ?with|close|\b(?:not(?! called)|ne|in"
    r"|almost|search|test|prefix|suffix|greater|less|above|below|least|most|within|subset|like"
    r"|one|any|members|count equal|numerically)\b": Relation.PARTIAL,
    r"==|\b(?:equals?|eql?|is|same|identical|null|none|nil|undefined|len|length|called|property)\b"
    r"|^be$": Relation.EXACT,
}
_OR, _AND = re.compile(r" or |\|\|(?<=[\w)\]\"] \|\|)"), re.compile(" and |&&")
_COMMA, _BAR = re.compile(","), re.compile(r" \| ")
_COMPARISON = re.compile(r"[=!]==?| [<>]=? | (?:not in|in|is not|is|instanceof) ")
_STATEMENT = re.compile(r"(?:assert\b(?![.!(])|if (?:.*; )?)(.*)")
_BRACKETED = re.compile(r"(?:not |!)?\(_*\)")
_WILDCARD = re.compile(r"\bapprox\(|\bANY\b|Containing\(|\.[aA]ny(?:thing)?\b")
_ONE_OF = re.compile(r"(?<!not )\b(?:in|one of|contain|raises|warns)$|instance|s ?with")
_DEEPEST = 8


def claim_of(code: str) -> Claim:
    """`code` is on one line, and its strings hold only letters, digits and `_`."""
    if code.startswith("assert (") and _is_tuple(code.removeprefix("assert ")):
        return Claim(Relation.NONE, "", ())
    if statement := _STATEMENT.match(code):
        return _expression(statement[1], 0)
    subject, _, chain = code.partition(".should") if ".should." in code else ("", "", code)
    chain = re.sub(r"\)\.((?:Not)?To(?:Not)?|Should(?:Not)?)\(", r").\1.", chain)  # Gomega's.
    names = re.sub(r"^[\w.]*\.(?=assert_)| as .*|\(_*\)", " ", outline(chain))
    verb, operands = _verb(names), [*filter(None, [subject]), *_arguments(chain)]
    operands = [operand for operand in operands if operand not in ("t", "done")]
    if operands and _TRUTH.fullmatch(verb) and not code.startswith("."):
        return _expression(operands[0], 0)
    return _related(verb, operands, 0)


def _is_tuple(code: str) -> bool:
    inside = code[1:-1] if _BRACKETED.fullmatch(outline(code)) else ""
    return len(_split(inside, _COMMA)) > 1 and " for " not in inside


def _expression(code: str, depth: int) -> Claim:
    code = code.strip()
    top = outline(code)
    if depth < _DEEPEST and _BRACKETED.fullmatch(top) and " for " not in code:
        return _expression(code[top.index("(") + 1 : -1], depth + 1)
    if depth < _DEEPEST and _OR.search(top) and (parts := _split(code, _OR))[1:]:
        return Claim(Relation.PARTIAL, "or", tuple(parts), len(parts))
    if depth < _DEEPEST and _AND.search(top) and (parts := _split(code, _AND))[1:]:
        claims = (_expression(part, depth + 1) for part in parts)
        return max(claims, key=lambda claim: claim.relation or 0)
    if sign := _COMPARISON.search(top):
        verb = "not " * code.startswith("not ") + sign[0].strip()
        return _related(verb, _split(code, _COMPARISON), depth)
    if call := re.search(r"(\w+)!?\(_*\)$", top):
        receiver = re.sub(r"^(?:not |!)|\.$", "", code[: call.start()])
        operands = [*filter(None, [receiver]), *_arguments(code[call.start() :])]
        claim = _related(_verb(call[1]), operands, _DEEPEST)
        is_predicate = claim.verb.startswith("is ") and claim.verb != "is none"
        if claim.relation and not is_predicate and claim.verb not in ("any", "len"):
            return claim
    return Claim(Relation.EXISTS, "", (code,))


def _related(verb: str, operands: list[str], depth: int) -> Claim:
    relation = _relation(verb)
    if relation and depth < _DEEPEST and not re.search("called|[<>]", verb):
        operands = operands[:2] + [extra for extra in operands[2:] if extra[:1] != '"']
        rest = [operand for operand in operands[:2] if operand.lower() not in ("true", "false")]
        if len(rest) == 1 < len(operands) and (inner := _expression(rest[0], depth + 1)).verb:
            return inner
    if relation == Relation.PARTIAL and {"None", "nil", "null"} & set(operands):
        relation = Relation.EXISTS
    if relation == Relation.PARTIAL and verb == "is not":
        relation = Relation.EXACT
    if relation == Relation.EXACT and any(map(_WILDCARD.search, operands)):
        relation = Relation.PARTIAL
    if relation == Relation.EXACT and any(one.startswith("typeof ") for one in operands):
        relation = Relation.KIND
    return Claim(relation, verb, tuple(operands), _choices(verb, operands))


def _choices(verb: str, operands: list[str]) -> int:
    if verb == "matches":
        return max([1, *(len(_split(one, _BAR)) for one in operands)])
    if not _ONE_OF.search(verb):
        return 1
    lists = (one[1:-1] for one in operands if re.fullmatch(r"[(\[{]_*.", outline(one)))
    return max([1, *(len(_split(one, _COMMA)) for one in lists)])


@functools.lru_cache(256)
def _relation(verb: str) -> Relation | None:
    return next((one for sign, one in _VERBS.items() if re.search(sign, verb)), None)


@functools.lru_cache(256)
def _verb(names: str) -> str:
    words = " ".join(re.findall(r"[A-Z]?[a-z]+", names)).lower()
    return " ".join(_FILLER.sub("", words).split())


def _split(code: str, separator: re.Pattern[str]) -> list[str]:
    """At each separator that stands in no brackets."""
    parts, start = [], 0
    for found in separator.finditer(outline(code)):
        parts.append(code[start : found.start()].strip())
        start = found.end()
    return list(filter(None, [*parts, code[start:].strip()]))


def _arguments(chain: str) -> list[str]:
    calls = re.finditer(r"\((_*)\)", outline(chain))
    return [one for call in calls for one in _split(chain[call.start(1) : call.end(1)], _COMMA)]
