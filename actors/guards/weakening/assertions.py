"""Reads a test's assertions, and says when one asks less than another."""

import enum
import re
from collections.abc import Iterator
from typing import NamedTuple

from duscode.actors.guards.weakening.blocks import Block
from duscode.actors.guards.weakening.source import tokens


class Strength(enum.IntEnum):
    NONE = 0  # It cannot fail.
    EXISTS = 1  # The value is there, is true, or has a type.
    PARTIAL = 2  # It holds a part, or lies in a range.
    EXACT = 3


class Assertion(NamedTuple):
    text: str
    offset: int
    key: str  # Equal for two spellings that only a formatter tells apart.
    words: frozenset[str]  # What it is about, without the words of the assertion library.
    strength: Strength | None  # None for a function of the project's own.
    parts: int


_CALLS = r"(?:\w+\.)*+_?(?:assert|check|verify|expect)(?:_\w+|[A-Z]\w*)\("
_STARTS = {
    "python": r"(?<![\w.])(?:assert\b|(?:\w+\.)*(?:raises|warns|deprecated_call|fail)\("
    rf"|raise AssertionError|(?<!def ){_CALLS}|(?:\w+\.)++\w*match_lines\w*\()",
    "js": r"(?<![\w.$])(?:expect(?:\.soft)?\(|assert(?:\.\w+)*\(|should[.(]"
    r"|t\.(?!test|end|plan|log|skip|todo|teardown|comment|mock|context)\w+\("
    rf"|(?<!function ){_CALLS})|\.expect\(|\.should\b",
    "go": r"(?<![\w.])(?:[tbf]b?\.(?:Error|Fatal|Fail)\w*\(|(?:assert|require|is|qt)\.\w+\("
    rf"|Expect\(|(?<!func ){_CALLS})",
    "rust": r"\b(?:\w*assert\w*(?:::\w+)?!?|panic!)\(|#\[should_panic"
    r"|\.(?:unwrap|expect)_err\("
    r"|\.(?:success|failure|stdout\w*|stderr\w*)\(",
}
_PATTERNS = {language: re.compile(start) for language, start in _STARTS.items()}
_STRENGTHS = (
    (
        Strength.NONE,
        r"^assert\W*(?:ok\W*|True\W+)?(?:[Tt]rue|1)\W*$|(?:\bor|\|\|) [Tt]rue\b"
        r"|^expect\((true|1)\)\.\w+\(\1?\)|^assert (\w+) == \2$",
    ),
    (
        Strength.EXISTS,
        r"is not None\s*$|^assert (?:isinstance|hasattr|callable)\(|IsNotNone|IsInstance|NotNil"
        r"|NotEmpty|toBe(?:Defined|Truthy|Falsy|InstanceOf)|not\.toBe(?:Null|Undefined)"
        r"|\.exist\b|\.is_(?:ok|some|err)\(\)\s*\)$|expect\.any(?:thing)?\(\)\)$",
    ),
    (
        Strength.PARTIAL,
        r"\bapprox\(|isclose|allclose|Almost|CloseTo|InDelta|InEpsilon"
        r"|\bor\b|\|\||Containing\b|\bANY\b",
    ),
    (
        Strength.EXACT,
        r"==|\bis (?!not)|(?<![Nn]ot)(?<!not\.)(?<!not\.to)"
        r"(?:Equals?|\bequal|eql|_eq\b|_equal|toBe\(|toBeNull|Snapshot)"
        r"|assertIs(?:None)?\(|^t\.is\(|_with\(|CalledWith|CalledTimes|called_once",
    ),
    (
        Strength.PARTIAL,
        r"\bin\b|[<>]|!=|\bis not\b|(?i:contain|include|match|regex|starts_?with|ends_?with"
        r"|prefix|suffix"
        r"|greater|less|subset|length|property|not\.?(?:to)?(?:equal|be)|_ne\b)|In\(",
    ),
    (
        Strength.EXISTS,
        r"^assert (?:not )?[\w.]+(?:\(.*\)|\[.*\])?$|assert(?:True|False)"
        r"|^assert(?:\.ok|!)?\(|\bok\b"
        r"|assert_called\(|toHaveBeenCalled\(",
    ),
)
_LIBRARY_WORD = re.compile(
    r"assert\w*|expect|should|require|self|pytest|t|to(?:[A-Z]\w*)?|be|have|is|in|not|and|or"
    r"|with|as"
    r"|if|nil|None|[Tt]rue|[Ff]alse|\w*[Ee]qual|eql|ok|Errorf?|Fatalf?|raises|approx|isinstance|len"
)
_RAISES = re.compile(r"(?i:raises|warns|throw|rejects|should_panic)")
_BROAD = re.compile(r"\(\s*(?:Base)?(?:Exception|Error|Warning)\s*[,)]")
_TOLERANCE = re.compile(
    r"\b(rel|abs|[ar]tol|\w+_tol|delta|epsilon|places|decimal)\s*=\s*([\d.e-]+)"
)
_BOUND = re.compile(
    r"(?:([<>])=?|(Less|Greater)\w*\((?:[^,()]*,)?)\s*(-?\d[\d_]*\.?\d*(?:e-?\d+)?)"
)
_LONGEST = 4000


def assertions_of(block: Block) -> Iterator[Assertion]:
    source = block.source
    for found in block.find(_PATTERNS[source.language]):
        start, end = found.start(), source.statement_end(found.start())
        if found[0] in (".expect(", ".unwrap_err(") or found[0].endswith("panic!("):
            end = source.closing(found.end() - 1)
        elif found[0] == ".should":
            start = source.shape.rfind("\n", max(start - 200, 0), start) + 1 or start
        elif found[0].startswith(("t.", "tb.", "b.")) and source.language == "go":
            start, end = _go_condition(source.shape, start) or (start, end)
        end = min(end, start + _LONGEST)
        if found[0] == "assert":
            end = start + _without_message(source.shape[start:end])
        shape = " ".join(source.shape[start:end].split())
        if source.language == "go" and shape.startswith("if "):
            shape = _as_expectation(shape)
        yield _assertion(source.code[start:end].strip(), found.start(), shape)


def _assertion(text: str, offset: int, shape: str) -> Assertion:
    pieces = [token for token in tokens(text) if token not in "()\\"]
    words = {word for word in pieces if word[0].isalnum() and not _LIBRARY_WORD.fullmatch(word)}
    plain = re.sub(r"\bfor\b.{,80}?\bin\b|=>|->|::<", " ", shape)
    strength = next((level for level, sign in _STRENGTHS if re.search(sign, plain)), None)
    parts = 1 + len(re.findall(r"\band\b|&&", shape))
    return Assertion(text, offset, " ".join(pieces), frozenset(words), strength, parts)


def _without_message(shape: str) -> int:
    depth = 0
    for found in re.finditer(r"[(\[{)\]},]", shape):
        if found[0] == "," and not depth:
            return found.start()
        depth += (found[0] in "([{") - (found[0] in ")]}")
    return len(shape)


def _go_condition(shape: str, call: int) -> tuple[int, int] | None:
    """In Go, what is asserted is the `if` above the call that fails the test."""
    start = shape.rfind("if ", max(call - 400, 0), call)
    end = shape.rfind("{", max(start, 0), call)
    return (start, end) if 0 <= start < end and "}" not in shape[end:call] else None


def _as_expectation(condition: str) -> str:
    """The condition for failing, turned into the one for passing."""
    opposite = {"!=": "==", "==": "!=", "&&": "||", "||": "&&", "== nil": "is not None"}
    return re.sub(r"== nil$|!=|==|&&|\|\|", lambda found: opposite[found[0]], condition)


def asks_less(old: Assertion, new: Assertion) -> bool:
    """Whether `new`, which takes the place of `old`, lets more results pass."""
    if new.strength == Strength.NONE:
        return old.strength != Strength.NONE
    if _RAISES.search(old.text[:60]) and _RAISES.search(new.text[:60]):
        broader = _BROAD.search(new.text) and not _BROAD.search(old.text)
        more_kinds = "((" in new.text and "((" not in old.text and old.words < new.words
        return bool(broader or more_kinds or _lost_its_message(old, new))
    if old.strength is None or new.strength is None:
        return False
    if new.strength != old.strength:
        return new.strength < old.strength and not _is_same_question(old, new)
    return _wider_tolerance(old, new) or _wider_bound(old, new) or _more_alternatives(old, new)


def _lost_its_message(old: Assertion, new: Assertion) -> bool:
    had = re.search(r"match\s*=|Regex|expected\s*=|[tT]hrow\w*\([^)]|, /", old.text)
    return (
        bool(had) and new.words - {"Raises"} < old.words and not re.search(r"match\s*=", new.text)
    )


def _is_same_question(old: Assertion, new: Assertion) -> bool:
    """`x == True` and `x`, or `len(x) == 0` and `not x`, differ only in style."""
    about_truth = re.search(
        r"\b(?:[Tt]rue|[Ff]alse)\b|(?:len\(|length).*\b0\b|-1\b|== (?:\[\]|\{\})", old.text
    )
    has_own_test = new.strength == Strength.EXISTS and re.search(r"\w\([^)]", new.text[12:])
    return bool(about_truth and new.words) or bool(has_own_test and old.words <= new.words)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return 0.0


def _wider_tolerance(old: Assertion, new: Assertion) -> bool:
    before = {"rel": "1e-6", "abs": "1e-6", "places": "7"} | dict(_TOLERANCE.findall(old.text))
    for name, value in _TOLERANCE.findall(new.text):
        change = _number(value) - _number(before.get(name, "1e-6"))
        if change < 0 if name in ("places", "decimal") else change > 0:
            return True
    digits = [re.search(r"CloseTo\([^,]*, (\d+)", one.text) for one in (old, new)]
    return "CloseTo" in old.text and (int(digits[1][1]) if digits[1] else 2) < (
        int(digits[0][1]) if digits[0] else 2
    )


def _wider_bound(old: Assertion, new: Assertion) -> bool:
    if _BOUND.sub("", old.text).split() != _BOUND.sub("", new.text).split():
        return False
    for was, now in zip(_BOUND.finditer(old.text), _BOUND.finditer(new.text), strict=False):
        is_ceiling = (was[1] == "<" or was[2] == "Less") != old.text.startswith("if ")
        change = _number(now[3]) - _number(was[3])
        if was.group(1, 2) == now.group(1, 2) and (change > 0 if is_ceiling else change < 0):
            return True
    return False


def _more_alternatives(old: Assertion, new: Assertion) -> bool:
    either = " & & " if old.text.startswith("if ") else " | | "
    gained_or = any(new.key.count(sign) > old.key.count(sign) for sign in (" or ", either))
    longer_list = re.search(r"(?<!not) in [({\[]", old.text) and old.words < new.words
    return (gained_or and old.words <= new.words) or bool(
        longer_list and new.key.startswith(old.key[:-2])
    )
