"""Reads a test's assertions, and how much each one asks."""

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
    shape: str  # Its text with every string emptied.
    offset: int
    key: str  # Equal for two spellings that only a formatter tells apart.
    words: frozenset[str]  # What it is about, without the words of the assertion library.
    names: frozenset[str]  # Those of its words that are names in the code.
    strength: Strength | None  # None for a function of the project's own.
    parts: int  # How many things it asks for.

    @property
    def is_own_function(self) -> bool:
        """Such a call may stand for any number of assertions."""
        return self.strength is None and not re.match(
            r"\.|panic|raise|.*(?:raises|warns)\(", self.text
        )


_CALLS = r"(?:\w+\.)*+_?(?:[aA]ssert|check|verify|expect)(?:_\w+|[A-Z]\w*)\("
_OWN_TEST = r"(?:(?<=  )|(?<=\t))(?:self\.)?_?(?:test|check|run_?[tT]est)(?:[_A-Z]\w*)?\("
_STARTS = {
    "python": r"(?<![\w.])(?:assert\b|(?:\w+\.)*(?:raises|warns|deprecated_call|fail)\("
    rf"|raise AssertionError|(?<!def ){_CALLS}|(?:\w+\.)++(?:\w*match_lines\w*|addTests?)\()",
    "js": r"(?<![\w.$])(?:expect(?:\.soft)?\(|assert(?:\.\w+)*\(|should[.(]"
    r"|t\.(?!test|end|plan|log|skip|todo|tear[dD]own|comment|mock|context|before|after|timeout)"
    r"(?:assert\.)?\w+\("
    rf"|(?<!function ){_CALLS})|\.expect\(|\.should\b",
    "go": r"(?<![\w.])(?:[tbf]b?\.(?:Error|Fatal|Fail)\w*\(|(?:assert|require|is|qt)\.\w+\("
    r"|(?:s|suite)\.(?:Require\(\)\.\w+|(?:Not|No)?(?:Equal|Nil|Error|Empty)\w*|True|False|Len)\("
    rf"|Expect\(|Eventually\(|(?<!func ){_CALLS})",
    "rust": r"\b(?:\w*assert\w*(?:::\w+)?!?|panic!)\(|#\[should_panic"
    r"|\.(?:unwrap|expect)_err\("
    r"|\.(?:success|failure|stdout\w*|stderr\w*)\(",
}
_PATTERNS = {
    language: re.compile(f"{start}|{_OWN_TEST}" if language != "js" else start)
    for language, start in _STARTS.items()
}
_STRENGTHS = (
    (
        Strength.NONE,
        r"^assert\W*(?:ok\W*|True\W+)?(?:[Tt]rue|1)\W*$|(?:\bor|\|\|) [Tt]rue\b"
        r"|^expect\((true|1)\)\.\w+\(\1?\)|^assert (\w+) == \2$|^t\.pass\(",
    ),
    (
        Strength.EXISTS,
        r"is not None\s*$|^assert (?:isinstance|hasattr|callable)\(|IsNotNone|IsInstance|NotNil"
        r"|NoError|ifError|\(typeof "
        r"|NotEmpty|toBe(?:Defined|Truthy|Falsy|InstanceOf)|not\.toBe(?:Null|Undefined)"
        r"|\.exist\b|\.is_(?:ok|some|err)\(\)\s*\)$|expect\.any(?:thing)?\(\)\)$",
    ),
    (
        Strength.PARTIAL,
        r"\bapprox\(|isclose|allclose|Almost|CloseTo|InDelta|InEpsilon"
        r"|\bor\b|\|\||Containing\b|Numerically|SatisfyAny|\bANY\b",
    ),
    (
        Strength.EXACT,
        r"==|\bis (?!not)|(?<![Nn]ot)(?<!not\.)(?<!not\.to)"
        r"(?:Equals?|\bequal|eql|_eq\b|_equal|toBe\(|toBeNull|Snapshot)"
        r"|assertIs(?:None)?\(|^t\.(?:is|same|strictSame)\(|_with\(|[cC]alled(?:With|Times|_?[oO]nce)"
        r"|(?<!not)(?<!not\.to)\.be\.(?:null|undefined)\b",
    ),
    (
        Strength.PARTIAL,
        r"\bin\b|[<>]|!=|\bis not\b|(?i:contain|include|match|regex|starts_?with|ends_?with"
        r"|prefix|suffix"
        r"|greater|less|subset|length|property|not\.?(?:to)?(?:equal|be)|_ne\b)|In\(|_in\(",
    ),
    (
        Strength.EXISTS,
        r"^assert (?:not )?[\w.]+(?:\(.*\)|\[.*\])?$|assert(?:True|False)"
        r"|^assert(?:\.ok|!)?\(|\bok\b"
        r"|assert_called\(|toHaveBeenCalled\(",
    ),
)
_SIGNS = [(level, re.compile(sign)) for level, sign in _STRENGTHS]
_LIBRARY_WORD = re.compile(
    r"assert\w*|expect|should|require|self|pytest|t|to(?:[A-Z]\w*)?|be|have|is|in|not|and|or"
    r"|with|as"
    r"|if|nil|None|[Tt]rue|[Ff]alse|\w*[Ee]qual|eql|ok|Errorf?|Fatalf?|raises|approx|isinstance|len"
)
# Expecting an error asks for a failure, for its type, and perhaps for its message.
_PART = re.compile(r"\band\b|&&|\b(?:raises|warns)\(|\bmatch=")
_LONGEST = 4000


def assertions_of(block: Block) -> Iterator[Assertion]:
    source = block.source
    for found in block.find(_PATTERNS[source.language]):
        start, end = found.start(), source.statement_end(found.start())
        if found[0] == "panic!(" and block.kind != "test":
            continue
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
    strength = next((level for level, sign in _SIGNS if sign.search(plain)), None)
    parts = 1 + len(_PART.findall(shape))
    names = words.intersection(re.findall(r"\b[A-Za-z]\w*", shape))
    key = " ".join(pieces)
    bare = re.sub('"_*"', '""', shape)
    return Assertion(text, bare, offset, key, frozenset(words), frozenset(names), strength, parts)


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
