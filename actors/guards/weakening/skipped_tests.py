"""Finds the tests that are still there after a change, but that the runner now passes over."""

import re
from collections import defaultdict
from collections.abc import Iterator

from duscode.actors.guards.change import quoted
from duscode.actors.guards.weakening import skips
from duscode.actors.guards.weakening.blocks import Block
from duscode.actors.guards.weakening.suites import Suites, finding
from duscode.protocol.findings import GuardFinding

_SETS_UP = re.compile(r"(?i)(?:async)?set_?up(?:_?(?:class|method|module|function|suite|test))?")
_FOCUS = re.compile(r"\b(?:it|test|describe|context|suite)\.only\b|(?<![\w.])f(?:it|describe)\(\"")
_DOES_NOTHING = re.compile(r'[^:]*+:\s*+(?:"_*+"\s*+)?(?:pass|\.\.\.|raise .*+|(?=.*skip).*+)?\s*+')


def skipped_tests(suites: Suites) -> Iterator[GuardFinding]:
    for rule in (_newly_skipped, _focused, _skipped_from_outside, _shadowed):
        yield from rule(suites)


def _newly_skipped(suites: Suites) -> Iterator[GuardFinding]:
    """A skip on a group or a file is reported once, for the first test that it stops."""
    touched = {block for block in suites.after if block.kind in ("test", "function")}
    touched |= {block for block in suites.born if suites.skips(block)}
    for old, new in (pair for pair in suites.edited if pair[1] not in touched):
        was, now = ([skip.text for skip in suites.skips(block)] for block in (old, new))
        if was != now or (new.kind in ("file", "group") and _gates(old) != _gates(new)):
            touched.add(new)
    reported = set()
    for old, new in suites.pairs:
        if touched.isdisjoint(new.lineage) or not _runs_by_itself(new):
            continue
        after = suites.skips_over(new)
        added = skips.added(suites.skips_over(old), after) if after else []
        if added and len(suites.exits(old)) > len(suites.exits(new)):
            added = [skip for skip in added if skip.is_total]  # The others replace an exit.
        for skip in added:
            if (new.path, skip.line) not in reported:
                reported.add((new.path, skip.line))
                yield _skipped(new, skip)
        if _is_left_out(new) and not _is_left_out(old) and suites.mentions[new.full_name[-2]] == 1:
            yield finding(new, new.line, "is now in a class that the runner does not collect")


def _skipped(block: Block, skip: skips.Skip) -> GuardFinding:
    return finding(block, skip.line, f"is now skipped or allowed to fail, by {quoted(skip.text)}")


def _gates(block: Block) -> object:
    """What a skip inside this block may depend on."""
    return block.source.constants, re.findall(r"\bif\b.*", block.own_code)


def _runs_by_itself(block: Block) -> bool:
    """A class or a file with no test of its own does too, since it may inherit or import some."""
    if block.kind in ("group", "file") and block.source.language == "python":
        return all(child.kind == "function" for child in block.children)
    return block.kind in ("test", "function")


def _is_left_out(test: Block) -> bool:
    """pytest collects a class with no base only if its name starts with `Test`."""
    group = test.parent or test
    if test.source.language != "python" or test.kind != "test" or group.kind != "group":
        return False
    has_base = re.match(r"\((?!object\)|\))", group.source.shape[group.body : group.body + 9])
    return not (group.name.startswith("Test") or has_base)


def _focused(suites: Suites) -> Iterator[GuardFinding]:
    before, after = (
        [(b, mark) for b in side if b.source.language == "js" for mark in b.find(_FOCUS)]
        for side in (suites.before, suites.after)
    )
    for block, mark in after[len(before) :]:
        line = block.source.line(mark.start())
        yield finding(block, line, "is marked to run alone, which skips the others")


def _skipped_from_outside(suites: Suites) -> Iterator[GuardFinding]:
    """A class that was there gains a set-up that skips, or a skipped copy of an inherited test."""
    kept = {new for _, new in suites.pairs}
    lost = {skip.condition for block in suites.before for skip in suites.skips(block)}
    for block in (block for block in suites.born if block.parent in kept):
        sets_up, group = _SETS_UP.fullmatch(block.name), block.lineage[-2]
        body = block.source.shape[block.body : block.end]
        in_class = (block.source.language, block.kind, group.kind) == ("python", "test", "group")
        is_idle = in_class and _DOES_NOTHING.fullmatch(body)
        applies = sets_up or is_idle or (in_class and f".{block.name}(" in body)
        if applies and (new := [s for s in suites.skips(block) if s.condition not in lost]):
            yield _skipped(block, new[0])
        elif sets_up and (mark := re.search(r"@.{,200}require.*", block.head)):
            yield finding(block, block.line, f"may be skipped by {quoted(mark[0])}")
        elif is_idle and not suites.skips(block):
            yield finding(block, block.line, "does nothing, and may replace an inherited test")


def _shadowed(suites: Suites) -> Iterator[GuardFinding]:
    """Of two Python tests with one name only the last runs, unless an `if` chooses between them."""
    born = set(suites.born)
    for parent in dict.fromkeys(b.parent for b in suites.born if b.source.language == "python"):
        by_name = defaultdict(list)
        for test in (b for b in parent.children if b.kind == "test") if parent else ():
            by_name[test.name].append(test)
        for tests in by_name.values():
            joins_an_old_one = {test in born for test in tests} == {True, False}
            if joins_an_old_one and not any(map(suites.skips, tests)):
                yield finding(tests[-1], tests[-1].line, "is now defined twice, so only one runs")
