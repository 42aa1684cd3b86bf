"""Reads a test's assertions."""

import functools
import re
from collections.abc import Iterator

from duscode.actors.guards.weakening.blocks import Block
from duscode.actors.guards.weakening.claims import Claim, Relation, claim_of
from duscode.actors.guards.weakening.source import STRING, outline, tokens


class Assertion:
    def __init__(self, code: str, shape: str, offset: int) -> None:
        self.text, self.offset, self._code, self._shape = code.strip(), offset, code, shape
        pieces = [token for token in tokens(code) if token not in "()\\"]
        self.key = " ".join(pieces)  # Equal for two spellings that only a formatter tells apart.
        self.words = frozenset(filter(_is_subject, pieces))
        self.shape = _as_expectation(STRING.sub('""', shape))  # With every string emptied.
        self.parts = 1 + len(_PART.findall(self.shape))  # How many things it asks for.

    @property
    def names(self) -> frozenset[str]:
        """Those of its words that are names in the code."""
        return self.words.intersection(re.findall(r"\b[A-Za-z]\w*", self.shape))

    @functools.cached_property
    def claim(self) -> Claim:
        if _CANNOT_FAIL.search(self.shape):
            return Claim(Relation.NONE, "", ())
        plain = _IN_STRING.sub(
            lambda at: re.sub(r"\W", "_", self._code[at.start() : at.end()]), self._shape
        )
        return claim_of(_as_expectation(plain))

    @property
    def relation(self) -> Relation | None:
        return self.claim.relation

    @property
    def is_own_function(self) -> bool:
        """Such a call may stand for any number of assertions."""
        expects_error = re.match(r"\.|panic|raise|.*(?:raises|warns)\(", self.text)
        return self.relation is None and not expects_error


_CALLS = r"(?>(?:\w+\.)*)_?(?:[aA]ssert|check|verify|expect)(?:_\w*|[A-Z]\w*)(?:<[^\n(]{1,200}>)?\("
_OWN_TEST = r"(?:(?<=  )|(?<=\t))(?:self\.)?_?(?:test|check|run_?[tT]est)(?:[_A-Z]\w*)?\("
_STARTS = {
    "python": r"(?<![\w.])(?:assert\b|(?:\w+\.)*(?:raises|warns|deprecated_call|fail|eq_|ok_)\("
    r"|(?<=with )(?:\w+\.)*(?:[eE]xpect\w*|warning|\w*_(?:raises|warns))\("
    rf"|raise AssertionError|(?<!def ){_CALLS}|(?>(?:\w+\.)+)(?:\w*match_lines\w*|addTests?)\()",
    "js": r"(?<![\w.$])(?:expect(?:\.soft|\.error|\.type)?\("
    r"|(?:assert(?!\.expect)|refute)(?:\.\w+)*\("
    r"|should[.(]|(?:deep|strict|not)Equal\(|equal\("
    r"|s?t\.(?!test|end|plan"
    r"|log|skip|todo|tear[dD]own|comment|mock|context|before|after|timeout)(?:assert\.)?\w+\("
    r"|test\.(?:equals?|same|ok|\w+Equal|throws)\("
    rf"|(?<!function ){_CALLS})|\.expect\(|\.should\b",
    "go": r"(?<![\w.])(?:[tbf]b?\.(?:Error|Fatal|Fail)\w*\(|\w++\.(?:t\.Fatal|FailNow)\w*\("
    r"|(?:assert|require|is|qt)\.\w+\(|c\.(?:Assert|Check)\(|require_\w+\("
    r"|(?:s|suite)\.(?:Require\(\)\.\w+|(?:Not|No)?(?:Equal|Nil|Error|Empty)\w*|True|False|Len)\("
    rf"|Expect\(|Eventually\(|(?<!func ){_CALLS})",
    "rust": r"\b(?<!fn )(?:(?=\w*assert)\w++(?:::\w+)?!?|panic!|unreachable!)\(|#\[should_panic"
    r"|\.(?:unwrap|expect)_err\(|\.(?:success|failure|stdout\w*|stderr\w*)\(",
}
_PATTERNS = {
    language: re.compile(f"{start}|{_OWN_TEST}" if language != "js" else start)
    for language, start in _STARTS.items()
}
_CANNOT_FAIL = re.compile(
    r"^assert\W*(?:ok\W*|True\W+)?(?:[Tt]rue|1)\W*$|(?:\bor|\|\|) [Tt]rue\b"
    r"|^expect\((true|1)\)\.\w+\(\1?\)|^assert (\w+) == \2$|^t\.pass\("
    r"|^(?:assert\.doesNotThrow|t\.notThrows)\("
)
_LIBRARY_WORD = re.compile(
    r"assert\w*|expect|should|require|self|pytest|t|to(?:[A-Z]\w*)?|be|have|is|in|not|and|or"
    r"|with|as"
    r"|if|nil|None|[Tt]rue|[Ff]alse|\w*[Ee]qual|eql|ok|Errorf?|Fatalf?|raises|approx|isinstance|len"
)
# Expecting an error asks for a failure, for its type, and perhaps for its message.
_PART = re.compile(r"\band\b|&&|\b(?:raises|warns)\(|\bmatch=")
_CALLBACK = re.compile(r"(?:function ?\([\w, ]*\)|=>) ?\{")
_IN_STRING = re.compile(r'(?<=")_++')
_LONGEST = 4000


def assertions_of(block: Block) -> Iterator[Assertion]:
    """One that only repeats the line above it is left out."""
    source, last = block.source, (0, "")
    for found in block.find(_PATTERNS[source.language]):
        start, end = found.start(), source.statement_end(found.start())
        if found[0] in ("panic!(", "unreachable!(") and block.kind != "test":
            continue
        if found[0] in (".expect(", ".unwrap_err(") or found[0].endswith("panic!("):
            end = source.closing(found.end() - 1)
            if callback := _CALLBACK.search(source.shape, start, min(end, start + 200)):
                end = callback.start()  # The assertions in it count by themselves.
        elif found[0] == ".should":
            start = source.shape.rfind("\n", max(start - 200, 0), start) + 1 or start
        elif source.language == "go" and re.match(r"(?:t|tb|b)\.|.*\.(?:Fatal|FailNow)", found[0]):
            start, end = _go_condition(source.shape, start) or (start, end)
        end = min(end, start + _LONGEST)
        if found[0] == "assert" and "," in source.shape[start:end]:  # Its message is left out.
            end = start + len(outline(source.shape[start:end]).partition(",")[0])
        text = source.code[start:end]
        if text != last[1] or source.shape[last[0] : start].strip(" \t\n;"):
            yield Assertion(text, source.shape[start:end], found.start())
        last = end, text


@functools.lru_cache(1024)
def _is_subject(token: str) -> bool:
    """Whether it says what an assertion is about, and is no word of the assertion library."""
    return token[0].isalnum() and not _LIBRARY_WORD.fullmatch(token)


def _go_condition(shape: str, call: int) -> tuple[int, int] | None:
    """In Go, what is asserted is the `if` above the call that fails the test."""
    start = shape.rfind("if ", max(call - 400, 0), call)
    end = shape.rfind("{", max(start, 0), call)
    return (start, end) if 0 <= start < end and "}" not in shape[end:call] else None


def _as_expectation(code: str) -> str:
    """On one line, with Go's condition for failing turned into the one for passing."""
    code = " ".join(code.split())
    if not code.startswith("if "):
        return code
    opposite = {"!=": "==", "==": "!=", "&&": "||", "||": "&&"}
    return re.sub(r"!=|==|&&|\|\|", lambda sign: opposite[sign[0]], code)
