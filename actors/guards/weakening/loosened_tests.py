"""Finds the tests that still run after a change, but assert less."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from duscode.actors.guards.change import quoted
from duscode.actors.guards.weakening.assertions import Assertion
from duscode.actors.guards.weakening.blocks import Block
from duscode.actors.guards.weakening.claims import Relation
from duscode.actors.guards.weakening.control_flow import (
    ELSE,
    SETS_APART,
    conditions,
    headers,
    is_swallowed,
)
from duscode.actors.guards.weakening.limits import wider_allowance
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.actors.guards.weakening.source import WORD
from duscode.actors.guards.weakening.strictness import SORTS, asks_less, may_ask_less, sees_less
from duscode.actors.guards.weakening.suites import Suites, finding
from duscode.protocol.findings import GuardFinding

_IF = re.compile(r"\b(?:if|and|or)\b|&&|\|\||#\[cfg\(")
_CATCH = re.compile(r"\b(?:except|catch|suppress|Exception|AssertionError)\b")
_DROPS_ERROR = re.compile(r"""\.on(?:ce)?\(['"]error['"], (?:noop|[\w ()=>]{,30}\{\s*+\})""")
_TURNS_OFF = re.compile(
    r"(?:required|strict|check(?:_\w++)?)=False|suppress_\w++="
    r"|(?:allow|ignore|expect)_\w{,20}(?:err|warn|fail)\w*=True"
)
_TOLERATES = (
    (re.compile(r"""(?:filterwarnings|simplefilter)\(\s*+r?["']ignore"""), "now ignores a warning"),
    (_DROPS_ERROR, "now ignores an error"),
    (re.compile(r"should_panic|catch_unwind"), "is now expected to panic"),
    (re.compile(r"\btest_\w++ = None|\bdel \w*[tT]est\w*+\n"), "now takes a test out"),
    (_TURNS_OFF, "now turns one of its checks off"),
)
_SANITY = re.compile("NoError|ifError|NotNil|not None|isinstance")
_ERROR_KIND = re.compile(r"((?i:raises|warns|throw)\w*) \w+(?: \. \w+)*")
_COLLECTED = re.compile(r"^(?:set|list|sorted|tuple)\((.*)\)$")
_NO_ERROR = re.compile(r"if err == nil|[\w.()]*(?:NoError|Nil|ifError)\((?:t, )?err\)")
_CALL = re.compile(r"\b(?!Fatal|Err|NoErr|Nil|ifErr|if\b)(\w++)\(")
_USED = re.compile(r"\b(\w++)[(,)]")
_PROMISE = re.compile(r"\.(?:rejects|resolves)\b")
_TAKES_TEST = re.compile(r"\w\(t, ")  # In Go, a function that is handed `t` can fail the test.
_COVERED = 0.6


def loosened_tests(suites: Suites) -> Iterator[GuardFinding]:
    for old, new in suites.running:
        yield from _loosened(suites, old, new)
        if name := wider_allowance(old.own_code, new.own_code):
            yield finding(new, new.line, f"allows a larger {quoted(name)}")
        for sign, what in _TOLERATES:
            if (count := _count(sign, new)) and count > _count(sign, old):
                yield finding(new, new.line, what)


def _count(sign: re.Pattern[str], block: Block) -> int:
    """Matches that start outside strings, and may go on into one."""
    code, shape, count = block.source.code, block.source.shape, 0
    for start, end in block.own_spans:
        for found in sign.finditer(code, start, end):
            count += code[found.start()] == shape[found.start()]
    return count


def _loosened(suites: Suites, old: Block, new: Block) -> Iterator[GuardFinding]:
    pairing = Pairing(suites.assertions(old), suites.assertions(new)).by_key(lambda a: a.key)
    # A call that asserts by itself needs no `assert` before it.
    wrapped = {f"assert {now.key}" for _, now in pairing.pairs}
    pairing.old = [a for a in pairing.old if not (a.key in suites.arrived or a.key in wrapped)]
    for was, now in _moved(suites, old, new, pairing.old):
        if asks_less(was, now):
            yield finding(new, new.line, f"asks less: {_became(was, now)}")
    pairing.by_likeness(lambda a: a.words, 0.3).by_likeness(lambda a: a.names, 0.4)
    pairing.by_key(lambda a: _ERROR_KIND.sub(r"\1", a.key))
    rest = pairing.old + pairing.new if len(pairing.old) == len(pairing.new) == 1 else ()
    if [one.relation for one in rest] == [Relation.EXACT, Relation.PARTIAL]:
        pairing.by_key(lambda _: None)  # However unlike, the one has taken the other's place.
    more_ifs, more_catches = new.has_more(_IF, old), new.has_more(_CATCH, old)
    grew = any(assertion.relation != Relation.NONE for assertion in pairing.new)
    for was, now in pairing.pairs:
        if was.text != now.text and _is_looser(suites, was, now, pairing.new):
            what = f"asks less: {_became(was, now)}"
        elif _is_left_pending(new, now) and not _is_left_pending(old, was):
            what = f"no longer waits for {quoted(now.text)}"
        elif more_catches and is_swallowed(new, now) and not is_swallowed(old, was):
            what = f"now ignores a failure of {quoted(now.text)}"
        elif more_ifs and conditions(new, now, grew) > conditions(old, was, grew):
            what = f"now checks {quoted(now.text)} only under a condition"
        elif may_ask_less(was, now, suites.changes_product):
            what = f"may ask less: {_became(was, now)}"
        else:
            continue
        yield finding(new, new.source.line(now.offset), what)
    if lost := _uncovered(suites, old, new, pairing):
        yield finding(new, new.line, f"no longer checks {quoted(lost.text)}")


def _became(was: Assertion, now: Assertion) -> str:
    return f"{quoted(was.text)} became {quoted(now.text)}"


def _is_left_pending(block: Block, assertion: Assertion) -> bool:
    """Whether it is about a promise, and stands alone with no `await` or `return` before it."""
    if not _PROMISE.search(assertion.shape):
        return False
    before = block.source.shape[max(assertion.offset - 200, 0) : assertion.offset]
    return not before.rstrip().endswith(("await", "return", "yield", "=>", "=", ",", "(", "["))


def _moved(
    suites: Suites, old: Block, new: Block, gone: Sequence[Assertion]
) -> list[tuple[Assertion, Assertion]]:
    """Each assertion that is gone, with its like in a new function that the test now calls."""
    if not (gone and suites.new_functions):
        return []
    called = _gains(_USED, old, new)
    functions = (suites.new_functions[name] for name in called if name in suites.new_functions)
    there = [assertion for function in functions for assertion in suites.assertions(function)]
    return Pairing(gone, there).by_likeness(lambda a: a.words, 0.3).pairs


def _is_looser(suites: Suites, was: Assertion, now: Assertion, added: Sequence[Assertion]) -> bool:
    """Not if it was split, with a part that is as strong as it was."""
    parts = [other for other in added[:20] if other.words & was.words]
    if any(part.relation is None or part.relation >= (was.relation or 0) for part in parts):
        return False
    return asks_less(was, now) or (not suites.changes_product and sees_less(was, now))


def _uncovered(
    suites: Suites, old: Block, new: Block, pairing: Pairing[Assertion]
) -> Assertion | None:
    """An assertion that is gone, where no other one, and no call, has taken over its work."""
    if not pairing.old:
        return None
    added = [assertion for assertion in pairing.new if assertion.relation != Relation.NONE]
    fresh = added + [now for was, now in pairing.pairs if was.key != now.key]
    exact = (a.claim.operands for a in fresh[:20] if a.relation == Relation.EXACT)
    wholes = {_COLLECTED.sub(r"\1", one) for each in exact for one in each if one[0].isalpha()}
    lost = [a for a in _missed(pairing.old, old, new) if not _is_part(a, wholes)]
    gained = sum(a.parts for a in added) + sum(now.parts - was.parts for was, now in pairing.pairs)
    if len(lost) <= max(gained, 0) or any(a.is_own_function for a in added):
        return None
    if any(name in suites.asserting_functions for name in _gains(_USED, old, new)):
        return None
    if not (fresh or _gains(_TAKES_TEST, old, new)) or _gains(SORTS, old, new):
        return lost[0]
    said = (new.words - _gains(WORD, new, old).keys()).union(*(one.words for one in fresh))
    return next((a for a in lost if len(a.words & said) < _COVERED * len(a.words)), None)


def _gains(sign: re.Pattern[str], old: Block, new: Block) -> Counter[str]:
    return Counter(sign.findall(new.own_code)) - Counter(sign.findall(old.own_code))


def _is_part(assertion: Assertion, wholes: set[str]) -> bool:
    """Whether it is about a value, or a part of one, that is now compared whole."""
    about = re.compile(r"^len\(|(?:\.keys\(\))?\)$|(?:\[[^\]]*\]|\.\w+)$")
    operands = set(assertion.claim.operands)
    subjects = {about.sub("", one) for one in operands}
    subjects = subjects - operands if assertion.relation == Relation.EXACT else subjects | operands
    return not wholes.isdisjoint(subjects)


def _missed(gone: Sequence[Assertion], old: Block, new: Block) -> Iterator[Assertion]:
    """Not one that could not fail, nor one that went with its branch, its call or its subject."""
    lost_else = old.has_more(ELSE, new) and old.count(SETS_APART)
    lost_call = _gains(_CALL, new, old)
    for one in gone:
        is_sanity = one.relation in (Relation.EXISTS, Relation.KIND) and _SANITY.search(one.text)
        subject = one.names.difference(re.findall(r"\.(\w+)", one.shape))
        if one.relation == Relation.NONE or (is_sanity and not subject <= new.words):
            continue
        if lost_call and _NO_ERROR.fullmatch(one.shape.strip()):
            continue
        if not (lost_else and re.match(r"if|\W*el", next(headers(old, one.offset), ""))):
            yield one
