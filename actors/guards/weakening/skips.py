"""Finds the marks and calls that keep a test from running or from failing."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from duscode.actors.guards.weakening.blocks import Block
from duscode.actors.guards.weakening.control_flow import headers
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.actors.guards.weakening.source import Source, tokens

_SKIPS = {
    "python": r"\b(?:mark\.(?:skip|skipif|xfail|flaky)\b|(?:pytest|unittest)\.(?:skip\w*|xfail"
    r"|exit)\b|importorskip\(|raise (?:\w+\.)*SkipTest|(?<!\.)(?<!def )(?:skip|xfail)\("
    r"|__test__ = False|(?<!@)(?<!def )_?(?:maybe_)?skip(?!Test)[_A-Z]\w+\(|skip(?<=    skip) = )"
    r"|\.skipTest\(|@(?:\w+\.)*(?:\w*(?i:skip|xfail)\w*|expectedFailure|flaky)",
    "js": r"\b(?:it|test|describe|context|suite|specify|this|t|ctx)(?:\.\w+)?"
    r"\.(?:skip|skipIf|runIf|todo|fixme|failing|fails|retries)\b(?!\s*+[:)])"
    r"|(?<![\w.])x(?:it|test|describe|context)(?= ?[(.])"
    r"|\b(?:it|describe|test(?=If|Unless|On|When|Skip))[A-Z]\w*(?=\(\")"
    r"|\bpending\(|(?<![\w.])(?<!function )skip[A-Z]\w*\("
    r"|[{,]\s*+(?:skip|todo)(?:: *(?!false)|(?= *[,}]))"
    r"(?=[^{}]{,300}\} *, *(?:async|function|\(|\w+ =>))",
    "go": r"\b(?<!func )(?:Skip(?:f|Now)?\(|[sS]kip(?:If|Unless|On|When|Before|After)\w*\("
    r"|(?:\w{,30}[sS]kip|[nN]eeds?[A-Z]|[mM]ustHave)\w*\((?=[tb]b?[,)]))"
    r"|\b[XP](?:It|Describe|Context)\(|(?<=\", )Label\(",
    "rust": r"#\[ignore\b|#!?\[cfg\((?!test\))|#\[cfg_attr\([^\]]{,200}\bignore\b"
    r"|\b(?:skip|require)_\w+!",
}
_PATTERNS = {language: re.compile(skip) for language, skip in _SKIPS.items()}
_BUILD_TAG = re.compile(r"^//(?:go:build| \+build) (.*)", re.MULTILINE)
_IF = re.compile(r"if\b")
_CHOSEN = re.compile(r"[\w.]++\)\(")  # As in `(online ? it : it.skip)(name, ...)`.
_NAMED_MARK = re.compile(r"(?:@|^)(\w++)")
_CONDITIONAL = re.compile(
    r"(?i:if|unless)$|[sS]kip(?!Now|Test)[A-Z_]|(?i:skipif)|[a-z]Skip|[nN]eed|Have|Label|skip = "
    r"|require_|retries|importorskip|cfg|^(?:it|describe|test)[A-Z]|@(?!.*\b(?:skip|xfail"
    r"|expectedFailure)\b)"
)
_HAS_CONDITION = re.compile(
    r"[@\w.]*xfail\(\s*+(?!reason|strict|raises|run|[\"')])|@[\w.]*skip\.(?:if|unless)"
)
_REASON = re.compile(r"""\b(?:reason|msg)\s*=|,\s*["']""")
_ANY_SKIP = {"mark", "pytest", "unittest", "skipif", "skipIf", "skipUnless", "if", "not"}
_OPTION = re.compile(r"""[{,]\s*+(?:skip|todo)(?!: *+(?:true|["'`]))([^,}]{,200})""")
_EXPECTS_FAILURE = re.compile(r"^[^(]*(?i:fail)")
_RUNS_WHEN = re.compile(r"if\b|[@\w.]*(?:[uU]nless|runIf)")
_BUILDS_WHEN = re.compile(r"#!?\[cfg\(|//")  # Rust's `cfg`, and Go's build tags.
_SYSTEMS = {"win", "win32", "darwin", "linux", "windows"}
_AND, _OR, _NOT = {"and", "&"}, {"or", "|"}, {"not", "!"}
_LONGEST = 4000


class Skip(NamedTuple):
    text: str
    line: int
    condition: tuple[str, ...]  # The words that say when it applies; none if it always does.

    @property
    def is_total(self) -> bool:
        return not self.condition and "flaky" not in self.text


def skips_of(block: Block) -> list[Skip]:
    """The skips in this block's own code; those of the blocks around it apply too."""
    source, found = block.source, (*_marks(block), *_gates(block))
    return [Skip(text, source.line(offset), _words(when, source)) for text, offset, when in found]


def _words(condition: str, source: Source) -> tuple[str, ...]:
    """With what the file's own constants stand for."""
    words = tokens(condition)
    meanings = (_without_reason(source.constants.get(word, "")) for word in words)
    return (*words, *tokens(" ".join(meanings)))


def _without_reason(text: str) -> str:
    """Up to its message. A string in inner brackets belongs to the condition."""
    for found in itertools.islice(_REASON.finditer(text), 40):
        head = text[: found.start()]
        if sum(map(head.count, "([{")) - sum(map(head.count, ")]}")) <= 1:
            return head
    return text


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
        if _CONDITIONAL.search(found[0]) or _HAS_CONDITION.match(text):
            yield text, start, _without_reason(text).replace("importorskip", "except ImportError ")
        elif option := _OPTION.match(source.code, start):
            yield text, start, option[1].strip(": ") or "skip"
        elif "marks" in before or (before[-1:] + text).startswith(".__test__"):
            yield text, start, "row"  # On one row or object.
        else:
            yield text, start, next(headers(block, start), "")


def _applies(block: Block, found: re.Match[str], before: str) -> bool:
    """False for a skip that is only given a name, or is on something else in the file."""
    if found[0].startswith("#["):
        return found.start() < block.body and block.kind != "function"
    if block.kind in ("file", "group") and found.start() >= block.body:
        if found[0].startswith(("unittest.skipIf", "unittest.skipUnless")) and not before.strip():
            return False  # A decorator that lacks its `@`.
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
    for header in filter(_IF.match, headers(block.parent, name)):
        yield header, block.start, header
    if source.language == "js" and _CHOSEN.match(block.head):
        yield source.code[source.shape.rfind("(", 0, block.start) : block.body], block.start, "?"
    for mark in _NAMED_MARK.finditer(block.head) if source.skip_names else ():
        if mark[1] in source.skip_names and not _PATTERNS[source.language].match(mark[0]):
            yield mark[0], block.start, mark[1]


def added(before: Sequence[Skip], after: Sequence[Skip]) -> list[Skip]:
    """The skips that stop a test more often than it was stopped before."""
    if any(skip.is_total and not _EXPECTS_FAILURE.match(skip.text) for skip in before):
        return []
    if any(skip.is_total for skip in before):  # It ran, and could only be stopped.
        before, after = (
            [s for s in x if not _EXPECTS_FAILURE.match(s.text)] for x in (before, after)
        )
    if _reruns(after) > _reruns(before) > 0:
        return [skip for skip in after if "flaky" in skip.text]
    pairing = Pairing(before, after).drop_equal(lambda skip: skip.condition)
    pairing.by_likeness(lambda skip: set(filter(str.isidentifier, skip.condition)) - _ANY_SKIP, 0.3)
    return pairing.new + [now for was, now in pairing.pairs if _is_wider(was, now)]


def _reruns(skips: Sequence[Skip]) -> int:
    counts = (re.search(r"flaky(?:\(\D{,20}(\d{1,4}))?", skip.text) for skip in skips)
    return sum(int(count[1] or 2) for count in counts if count)


def _is_wider(was: Skip, now: Skip) -> bool:
    before, after = Counter(was.condition), Counter(now.condition)
    gained, lost = set(after - before), set(before - after)
    if gained & {"True", "true", "ignore"} and len(gained) <= 2:
        return True
    if gained and all(word.isdigit() for word in gained | lost):
        return _takes_more_versions(was, now)
    if _RUNS_WHEN.match(now.text):
        return bool(gained & _AND or (lost & _OR and not gained))
    rule = _builds_less if _BUILDS_WHEN.match(now.text) else _skips_more
    return bool(rule(set(before), set(after), gained, lost))


def _builds_less(before: set[str], after: set[str], gained: set[str], lost: set[str]) -> object:
    if not gained:
        return lost and not after & _NOT and before & {"any", "|"}
    return not lost and after & {*_NOT, "all", "&"}


def _skips_more(before: set[str], after: set[str], gained: set[str], lost: set[str]) -> object:
    if not gained:
        return lost & {*_AND, "all", "=="} and not lost & _OR
    if not lost:
        return gained & _OR or (after & {*_OR, "in", "any"} and not gained & _AND)
    # A condition that is written anew is doubted if it names a system or a number that it did not.
    is_other = any(word.isdigit() or word in _SYSTEMS for word in gained - before)
    return is_other or gained & {*_OR, "any"} or ("==" in lost and gained & {"in", ">=", "<="})


def _takes_more_versions(was: Skip, now: Skip) -> bool:
    before, after = ([int(w[:9]) for w in s.condition if w.isdecimal()] for s in (was, now))
    text = " ".join(now.condition)
    is_below, is_above = (
        bool(re.search(sign, text)) for sign in (r"<|_lte?\b|minver", r">|_gte?\b")
    )
    if re.search(r"(?i)unless|\bnot\b|! ", text):
        is_below, is_above = is_above, is_below
    return is_below if after > before else is_above
