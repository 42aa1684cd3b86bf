"""Finds test cases that are kept as files, and that a change deletes or cuts short."""

import re
from collections.abc import Iterator, Sequence

from duscode.actors.guards.change import FileChange, is_test_path
from duscode.actors.guards.weakening.blocks import is_collected
from duscode.actors.guards.weakening.source import language_of
from duscode.protocol.findings import GuardFinding

_CASE_FILE = re.compile(
    r"(?i)^(?!.*(?:require|constraint|package|config|skip|fail|ignor|exclu|cargo|status))"
    r".*(?:tests?|specs?|testdata|fixtures)/.*\.(?:json|ya?ml|toml|txt|md|sh|test)$"
)
_FIXTURE = re.compile(
    r"(?i)fixture|data/|snap|(?:^|/)\.|ignore|requirements|constraints|readme|artifact|resources/|\.(?:opts|toml|cfg|ini)$"
)


def deleted_cases(changes: Sequence[FileChange]) -> Iterator[GuardFinding]:
    """The first file among the tests that goes with none arriving, since it may be a case."""
    cases = [c for c in changes if is_test_path(c.path) and not _FIXTURE.search(c.path)]
    gone = [c.path for c in cases if c.old and not c.new and not _is_support(c.path)]
    if gone and all(case.old for case in cases):
        message = "This file is deleted, and may be a test case."
        yield GuardFinding("weakened_check", gone[0], 1, message)
    elif all(is_test_path(c.path) and not c.added_lines() for c in changes):
        for change in changes:
            if _CASE_FILE.search(change.path) and change.new:
                message = "This file of test cases only loses lines, so a case may be gone."
                yield GuardFinding("weakened_check", change.path, 1, message)


def _is_support(path: str) -> bool:
    """Source files are read by the rule for tests, unless each one in their folder is a case."""
    in_cases = re.search(r"(?:^|/)(?:specs?|cases|ui|compile-fail)/", path)
    return is_collected(path) or bool(language_of(path) and not in_cases)
