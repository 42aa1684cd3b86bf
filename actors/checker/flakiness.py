"""What a second run on the same tree shows about a check that failed."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from duscode.actors.drivers.git import Git
from duscode.actors.drivers.toolchains.reports import name_and_file
from duscode.protocol.checks import CheckOutcome

_MODULE = re.compile(r"(?:^|[.:])(\w+)\.[A-Z_]\w*\.\w+(?: |$)")


def better_of(first: CheckOutcome, second: CheckOutcome, tests: Mapping[str, str]) -> CheckOutcome:
    """The run that counts, with what failed only in the other named as flaky.

    It is always one whole run. Were the two pieced together, a suite that fails in another test
    each time would pass. `tests` holds the second run's outcomes.
    """
    if not (second.passed or second.by_test):
        return second
    once, again = set(first.failed_tests), set(second.failed_tests)
    if first.by_test and once < again:
        return replace(first, flaky=tuple(sorted(again - once)))
    if any(tests.get(test) == "skipped" for test in once - again):
        return first  # Skipping on the second run is no pass.
    unnamed = () if first.by_test else (first.name,)
    return replace(second, flaky=tuple(sorted(once - again)) or unnamed)


def is_new(git: Git, test: str, before: str, after: str) -> bool:
    """Whether the change between these two trees brought the test."""
    file, name = name_and_file(test)
    if not name or "\0" in test:
        return False
    module = _MODULE.search(test)
    where = [f":(literal){file}"] if file else [f":(glob)**/{module[1]}.py"] if module else []
    if where and (now := _mentions(git, name, after, where)):
        return now > _mentions(git, name, before, where)
    # With no file to go by, one more mention may be a changelog's.
    return bool(_mentions(git, name, after, [])) and not _mentions(git, name, before, [])


def _mentions(git: Git, name: str, tree: str, where: list[str]) -> int:
    command = ("grep", "-howIF", "-e", name, tree, "--", *where)
    return git.run(*command, allow=(0, 1), env={"GIT_LITERAL_PATHSPECS": "0"}).out.count(b"\n")
