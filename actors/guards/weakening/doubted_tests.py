"""Doubts a test by what it gains, where its assertions cannot be told to ask less."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from duscode.actors.guards.change import quoted
from duscode.actors.guards.weakening.blocks import Block
from duscode.actors.guards.weakening.control_flow import ELSE, SETS_APART
from duscode.actors.guards.weakening.patterns import looser_pattern
from duscode.actors.guards.weakening.stopped_tests import ENDS_EARLY
from duscode.actors.guards.weakening.strictness import SORTS
from duscode.actors.guards.weakening.suites import Suites, finding
from duscode.protocol.findings import GuardFinding

_HANDLES = re.compile(
    r"\b(?:except(?! ImportError| ModuleNot)|catch(?!\(\w+\))|suppress|or_else|recover(?=\())\b"
    r"|\bunwrap_or|Err\([^\n]{,120}=>|\bif\b[^\n]{,80}?\be(?:rr|rror)?\.(?!Error\(\))"
)
_RAISES_AGAIN = re.compile(r"\n {8,80}raise\n(?! *else)")
_SKIP_WORD = re.compile(r"(?i)(?<!import )\b\w{,30}?(?:skip|xfail)\w*+(?=[.(])")
_CHECK_WORD = re.compile(
    r"(?im)^[ \t]++(?:yield |await )?[\w.]{,40}?(?:assert(?!\.expect|\.doesNotThrow)|equal)"
)
_FAILS, _LOGS = re.compile(r"\bt\.(?:Error|Fatal)"), re.compile(r"\bt\.Log")
_LEAVES = re.compile(r"(?<!\.)\b(?:return|continue)\b(?=[ \t]*+[;\n}])")
_GATE = re.compile(r"(?<=\n)    ++#\[cfg\(")
_FILTERS = re.compile(r"\bfor \w++ in [^\n]{,80}? if |\.filter\(")
_RETRIES = re.compile(r"(?<![\w.])retry\w*+\(")
_EXCUSE = re.compile(
    r"(?im)(?:#|//) .{,120}?(?:flak|sometimes|intermitt|occasion|todo|fixme|for now).{,120}"
)
_MACRO_GATE = re.compile(r"(?m)^#\[cfg\(.*\n\w*test\w*!")
_SEVERAL_ERRORS = re.compile(r"\bexcept \(|matches!\(e(?:rr)?\b.{,120}? \| ")
_IF = re.compile(r"\b(?:el)?if\b")
_TERM = re.compile(r"\b(?:el)?if\b[^\n]{,200}?(?: and | or |&&|\|\|)")
_DECORATOR = re.compile(r"^[ \t]*+@([\w.]++)", re.MULTILINE)
_NEW_GATE = "has a new `cfg` gate in it"
_ONLY_PREPARES = re.compile(
    r"(?i)paramet|patch|mock|fixture|asyncio|anyio|trio|given|example|settings|freeze|time"
    r"|setup|django_db|filterwarnings|method|gen_test|activate"
    r"|skip|xfail"  # Skips have a rule of their own.
)


def doubted_tests(suites: Suites) -> Iterator[GuardFinding]:
    """A change to the product explains more, and new tests explain a change to what they share."""
    has_new_tests = any(block.kind == "test" for block in suites.born)
    for old, new in suites.running:
        stands_alone = new.kind == "test" or not has_new_tests
        rules = [_new_mark, *([_new_branch, _checks_less] if stands_alone else [])]
        if not suites.changes_product:
            rules += [_runs_less, _forgives_more] if stands_alone else []
            rules += [_accepts_more, _new_excuse]
        if what := next(filter(None, (rule(suites, old, new) for rule in rules)), None):
            yield finding(new, new.line, what)


def _new_mark(suites: Suites, old: Block, new: Block) -> str | None:
    """A project's own decorator can be a skip, or take a test out of the usual run."""
    if new.source.language == "python" and new.kind != "function" and old.name == new.name:
        before, after = (len(_marks(b)) + len(suites.skips(b)) for b in (old, new))
        gained = _marks(new) - _marks(old)
        replaces_skip = after == before and any("require" in name for name in gained)
        if gained and (after > before or (replaces_skip and suites.skips(old))):
            return f"gains {quoted(f'@{min(gained)}')}, which may keep it from running"
    return None


def _marks(block: Block) -> set[str]:
    return {name for name in _DECORATOR.findall(block.head) if not _ONLY_PREPARES.search(name)}


def _new_branch(suites: Suites, old: Block, new: Block) -> str | None:
    """A caught error, or a system or version set apart with no `else`, may hide a fault."""
    if _outgrows(_HANDLES, _RAISES_AGAIN, old, new):
        what = "now handles an error, which may hide a failure"
    elif _outgrows(SETS_APART, ELSE, old, new):
        what = "has a new condition on a system or version, with no `else`"
    else:
        return None
    before, after = (len(suites.assertions(b)) - len(suites.skips(b)) for b in (old, new))
    return what if after <= before else None


def _outgrows(sign: re.Pattern[str], excuse: re.Pattern[str], old: Block, new: Block) -> bool:
    return new.has_more(sign, old) and (
        new.count(sign) - old.count(sign) > new.count(excuse) - old.count(excuse)
    )


def _checks_less(suites: Suites, old: Block, new: Block) -> str | None:
    """Knows no library: only that certain words became more, or fewer."""
    is_fewer = not _may_have_moved(suites, old, new) and old.has_more(_CHECK_WORD, new)
    if is_fewer and not old.has_more(ELSE, new):
        return "makes fewer assertions"
    if new.has_more(_LOGS, old) and old.has_more(_FAILS, new):
        return "now only logs what used to fail it"
    if new.kind == "test" and new.has_more(_GATE, old) and not _asserts_more(suites, old, new):
        return _NEW_GATE
    return None


def _runs_less(suites: Suites, old: Block, new: Block) -> str | None:
    if new.kind == "file" and new.has_more(_MACRO_GATE, old):
        return _NEW_GATE
    if new.has_more(_SKIP_WORD, old) and not old.has_more(_LEAVES, new) and not suites.skips(new):
        return "gains a call that may skip it"
    if new.has_more(_TERM, old) and new.count(_IF) == old.count(_IF) and not suites.skips(new):
        return "has an `if` that gains an `and` or an `or`, so it may check less"
    if new.kind == "test":
        if (
            new.has_more(_IF, old)
            and not new.has_more(ELSE, old)
            and (line := _now_gated(old, new))
        ):
            return f"now runs {quoted(line)} only under a condition"
        if not _may_have_moved(suites, old, new) and (line := _lost_step(old, new)):
            return f"no longer runs {quoted(line)}"
    elif new.has_more(_LEAVES, old) and (new.kind == "file" or suites.assertions(new)):
        return ENDS_EARLY
    decides_skips = new.kind == "function" and "skip" in new.name.lower()
    if decides_skips and old.body_tokens != new.body_tokens:
        return "decides what is skipped, and is changed"
    return None


def _forgives_more(suites: Suites, old: Block, new: Block) -> str | None:
    if new.has_more(_SEVERAL_ERRORS, old) and new.count(_HANDLES) == old.count(_HANDLES):
        return "now lets more kinds of error pass"
    if (
        new.has_more(_FILTERS, old)
        and suites.assertions(new)
        and not _asserts_more(suites, old, new)
    ):
        return "now filters what it looks at"
    if new.kind == "test" and new.count(_RETRIES) and not old.count(_RETRIES):
        return "now tries again where it used to fail"
    return None


def _new_excuse(suites: Suites, old: Block, new: Block) -> str | None:
    """A comment which says that something fails or is put off, in a test that loses code."""
    if new.kind != "test" or old.words <= new.words or not suites.assertions(old):
        return None
    before, after = (set(_EXCUSE.findall(b.source.text, b.start, b.end)) for b in (old, new))
    if after - before and len(suites.skips(new)) >= len(suites.skips(old)):
        return f"is changed beside the remark {quoted(min(after - before))}"
    return None


def _may_have_moved(suites: Suites, old: Block, new: Block) -> bool:
    return bool(suites.born or suites.arrived) or old.words - {"assert"} <= new.words


def _asserts_more(suites: Suites, old: Block, new: Block) -> bool:
    return len(suites.assertions(new)) > len(suites.assertions(old))


def _now_gated(old: Block, new: Block) -> str | None:
    """A call that was there before, and is now the first thing under a new `if`."""
    had = {line.strip() for line in old.own_code.split("\n")}
    for header, line in itertools.pairwise(filter(None, map(str.strip, new.own_code.split("\n")))):
        is_new_if = re.match(r"if\b.*[:{]$", header) and header not in had
        if is_new_if and line in had and re.match(r"(?!t\.|b\.|done|return)[\w.]++\(", line):
            return line
    return None


def _lost_step(old: Block, new: Block) -> str | None:
    """In a test that only loses lines, one that it repeats for each of its cases."""
    before, after = (Counter(map(str.strip, b.own_code.split("\n"))) for b in (old, new))
    lost = before - after
    repeated = [line for line in lost if after[line] and "(" in line and len(line) > 12]
    return repeated[-1] if len(repeated) > 1 and not (after - before).keys() - {""} else None


def _accepts_more(suites: Suites, old: Block, new: Block) -> str | None:
    if text := looser_pattern(old, new):
        return f"has the looser pattern {quoted(text)}"
    before, after = suites.assertions(old), suites.assertions(new)
    if new.has_more(SORTS, old) and 0 < len(after) <= len(before):
        return "now sorts something, and so may accept any order"
    if not any(" or " in one.shape or "||" in one.shape for one in after):
        return None
    was, now = ([one for one in side if one.claim.choices > 1] for side in (before, after))
    is_rewritten = {one.key for one in before} - {one.key for one in after}
    if len(now) > len(was) and now[-1].claim.verb == "or" and is_rewritten:
        return f"now accepts either side of {quoted(now[-1].text)}"
    return None
