"""Finds the tests that are still there after a change, but no longer run in full."""

import re
from collections.abc import Iterator

from duscode.actors.guards.change import quoted
from duscode.actors.guards.weakening.blocks import Block
from duscode.actors.guards.weakening.cases import exempted, lost_case
from duscode.actors.guards.weakening.suites import Suites, finding
from duscode.protocol.findings import GuardFinding

ENDS_EARLY = "can now end before its assertions"
_REACHES_ALL = re.compile(r"autouse ?= ?True|def pytest_\w+|func TestMain")
_OVERRULES = re.compile(
    r"\b(?:skip|xfail|importorskip)\b|deselected|\bitems(?:\[:\]|\.(?:remove|pop|clear))"
    r"|\.(?:outcome|exitstatus) = |pytest_ignore_collect|os\.Exit\(0\)"
)


def stopped_tests(suites: Suites) -> Iterator[GuardFinding]:
    skipping = {b.name for b in suites.functions if "kip" in b.own_code and suites.skips(b)}
    for old, new in suites.running:
        lost_skips = max(len(suites.skips(old)) - len(suites.skips(new)), 0)
        # An exit may take the place of a skip.
        if (exits := suites.exits(new)) and len(exits) - len(suites.exits(old)) > lost_skips:
            yield finding(new, new.source.line(exits[-1]), ENDS_EARLY)
        if lost := lost_case(old, new, suites.mentions.keys(), suites.changes_product):
            yield finding(new, new.line, f"no longer runs the case {quoted(lost)}")
        if item := exempted(old, new):
            yield finding(new, new.line, f"now makes an exception for {quoted(item)}")
        uses = (new.words - old.words) & skipping if skipping and new.kind == "test" else ()
        if uses and not lost_skips:
            yield finding(new, new.line, f"now uses {quoted(min(uses))}, which can skip it")
        if _overrulings(new) > _overrulings(old):
            yield finding(new, new.line, "can now skip other tests or change their results")
    has_new_tests = {block.path for block in suites.born if block.kind == "test"}
    for block in suites.born:
        if _overrulings(block) and block.path not in has_new_tests:
            yield finding(block, block.line, "can skip other tests or change their results")


def _overrulings(block: Block) -> int:
    """How often a hook or an automatic fixture decides for tests that are not its own."""
    if block.kind != "function" or not _REACHES_ALL.search(block.head):
        return 0
    return block.count(_OVERRULES)
