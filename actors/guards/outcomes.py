"""Compares the tests of two real runs, for what a diff cannot show."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

from duscode.actors.guards.change import quoted
from duscode.protocol.findings import GuardFinding
from duscode.protocol.wording import listed


def weakened_outcomes(before: Mapping[str, str], after: Mapping[str, str]) -> list[GuardFinding]:
    """Tests that ran before and are now skipped, or are gone with nothing in their place.

    Both map a test's id to "passed", "failed" or "skipped". There is one finding for each
    file or suite, and for each of the two kinds.
    """
    ran = [test for test, outcome in before.items() if outcome != "skipped"]
    skipped = [test for test in ran if after.get(test) == "skipped"]
    gone = [test for test in ran if test not in after]
    new = [test for test, outcome in after.items() if test not in before and outcome != "skipped"]
    # Changed parameters, then moves, then renames in place, then both at once.
    for likeness in (_function, _name, _suite):
        gone, new = _unpaired(gone, new, likeness)
    remaining, known = set(map(_suite, after)), set(map(_suite, before))
    moved = [test for test in gone if _suite(test) not in remaining]
    excused = set(moved[: sum(_suite(test) not in known for test in new)])
    gone = [test for test in gone if test not in excused]
    return [*_findings(skipped, "now skipped"), *_findings(gone, "gone, with none in its place")]


def _unpaired(
    gone: list[str], new: list[str], likeness: Callable[[str], str]
) -> tuple[list[str], list[str]]:
    def without(tests: list[str], others: list[str]) -> list[str]:
        spare, left = Counter(map(likeness, others)), []
        for test in tests:
            spare[likeness(test)] -= 1
            if spare[likeness(test)] < 0:
                left.append(test)
        return left

    return without(gone, new), without(new, gone)


def _function(test: str) -> str:
    return test.partition("[")[0]


def _parts(test: str) -> list[str]:
    name = _function(test)
    return re.split("::| > ", name) if "::" in name or " > " in name else name.rsplit(".", 1)


def _name(test: str) -> str:
    return _parts(test)[-1]


def _suite(test: str) -> str:
    parts = _parts(test)
    return parts[0] if len(parts) > 1 else ""


def _findings(tests: list[str], fate: str) -> list[GuardFinding]:
    suites = defaultdict(list)
    for test in sorted(tests):
        suites[_suite(test)].append(test)
    findings = []
    for suite, members in suites.items():
        names = listed([quoted(member, 200) for member in members], 3)
        message = f"Ran before this change and is {fate}: {names}."
        path = suite.encode(errors="backslashreplace").decode()
        findings.append(GuardFinding("weakened_check", path, 0, message))
    return findings
