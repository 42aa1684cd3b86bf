"""Finds the tests that are still there after a change, but no longer run in full."""

import re
from collections.abc import Iterator

from duscode.actors.guards.change import quoted
from duscode.actors.guards.weakening import control_flow, skips
from duscode.actors.guards.weakening.blocks import Block
from duscode.actors.guards.weakening.cases import exempted, lost_cases
from duscode.actors.guards.weakening.suites import Suites, finding
from duscode.protocol.findings import GuardFinding

_REACHES_ALL = re.compile(r"autouse ?= ?True|def pytest_\w+|func TestMain")
_OVERRULES = re.compile(
    r"\b(?:skip|xfail|importorskip)\b|deselected|\bitems(?:\[:\]|\.(?:remove|pop|clear))"
    r"|\.(?:outcome|exitstatus) = |pytest_ignore_collect|os\.Exit\(0\)"
)
_DECORATOR = re.compile(r"^\s*+@([\w.]++)", re.MULTILINE)
_ONLY_PREPARES = re.compile(
    r"(?i)paramet|patch|mock|fixture|asyncio|anyio|trio|given|example|settings|freeze|time"
    r"|setup|django_db|filterwarnings|method|gen_test|skip|xfail"  # Skips have a rule of their own.
)
_FOCUS = re.compile(r"\b(?:it|test|describe|context|suite)\.only\b|(?<![\w.])f(?:it|describe)\(\"")


def stopped_tests(suites: Suites) -> Iterator[GuardFinding]:
    yield from _newly_skipped(suites)
    yield from _focused(suites)
    for old, new in suites.running:
        before, after = _exits(suites, old), _exits(suites, new)
        if len(after) - len(before) > max(len(suites.skips(old)) - len(suites.skips(new)), 0):
            yield finding(new, new.source.line(after[-1]), "can now end before its assertions")
        if lost := lost_cases(old, new, suites.mentions.keys()):
            yield finding(new, new.line, f"no longer runs the case {quoted(lost[0])}")
        if item := exempted(old, new):
            yield finding(new, new.line, f"now makes an exception for {quoted(item)}")
        if _overrulings(new) > _overrulings(old):
            yield finding(new, new.line, "can now skip other tests or change their results")
    has_new_tests = {block.path for block in suites.born if block.kind == "test"}
    for block in suites.born:
        if _overrulings(block) and block.path not in has_new_tests:
            yield finding(block, block.line, "can skip other tests or change their results")


def _exits(suites: Suites, block: Block) -> list[int]:
    return control_flow.early_exits(block, suites.assertions(block))


def new_marks(suites: Suites) -> Iterator[GuardFinding]:
    """A project's own decorator can be a skip, or take a test out of the usual run."""
    for old, new in suites.running:
        if new.source.language == "python" and new.kind != "function" and old.name == new.name:
            before, after = (len(_marks(b)) + len(suites.skips(b)) for b in (old, new))
            if after > before and (gained := _marks(new) - _marks(old)):
                mark = quoted(f"@{min(gained)}")
                yield finding(new, new.line, f"gains {mark}, which may keep it from running")


def _marks(block: Block) -> set[str]:
    return {name for name in _DECORATOR.findall(block.head) if not _ONLY_PREPARES.search(name)}


def _newly_skipped(suites: Suites) -> Iterator[GuardFinding]:
    """A skip on a group or a file is reported once, for the first test that it stops."""
    touched = {block for block in suites.after if block.kind in ("test", "function")}
    touched |= {block for block in suites.born if suites.skips(block)}
    for old, new in suites.edited:
        was, now = ([skip.text for skip in suites.skips(block)] for block in (old, new))
        if was != now or (new.kind == "file" and old.source.constants != new.source.constants):
            touched.add(new)
    reported = set()
    for old, new in suites.pairs:
        if new.kind not in ("test", "function") or touched.isdisjoint(new.lineage):
            continue
        around = (block.lineage if block.kind == "test" else [block] for block in (old, new))
        before, after = ([s for block in side for s in suites.skips(block)] for side in around)
        added = skips.added(before, after)
        if added and len(_exits(suites, old)) > len(_exits(suites, new)):
            added = [skip for skip in added if skip.is_total]  # The others replace an exit.
        for skip in added:
            if (new.path, skip.line) not in reported:
                reported.add((new.path, skip.line))
                what = f"is now skipped or allowed to fail, by {quoted(skip.text)}"
                yield finding(new, skip.line, what)
        if _is_left_out(new) and not _is_left_out(old) and suites.mentions[new.full_name[-2]] == 1:
            yield finding(new, new.line, "is now in a class that the runner does not collect")


def _is_left_out(test: Block) -> bool:
    """pytest collects a class with no base only if its name starts with `Test`."""
    group = test.lineage[-2]
    if test.source.language != "python" or test.kind != "test" or group.kind != "group":
        return False
    has_base = re.match(r"\((?!object\)|\))", group.source.shape[group.body : group.body + 9])
    return not (group.name.startswith("Test") or has_base)


def _focused(suites: Suites) -> Iterator[GuardFinding]:
    before, after = (
        [(b, mark) for b in side if b.source.language == "js" for mark in b.find(_FOCUS)]
        for side in (suites.before + suites.gone, suites.after)
    )
    for block, mark in after[len(before) :]:
        line = block.source.line(mark.start())
        yield finding(block, line, "is marked to run alone, which skips the others")


def _overrulings(block: Block) -> int:
    """How often a hook or an automatic fixture decides for tests that are not its own."""
    if block.kind != "function" or not _REACHES_ALL.search(block.head):
        return 0
    return block.count(_OVERRULES)
