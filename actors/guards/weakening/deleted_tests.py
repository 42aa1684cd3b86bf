"""Finds the tests that a change removes with nothing in their place."""

import re
from collections import defaultdict
from collections.abc import Iterator

from duscode.actors.guards.change import quoted
from duscode.actors.guards.weakening.blocks import Block
from duscode.actors.guards.weakening.suites import Suites
from duscode.protocol.findings import GuardFinding
from duscode.protocol.wording import listed

_FOLDED = 0.9
_VARIABLE = re.compile(r"(?m)^[ \t]*+(?:(const|let|var) )?(\w++) :?= ")


def deleted_tests(suites: Suites) -> Iterator[GuardFinding]:
    """One finding for each file. A test that was always skipped is no loss."""
    gone = [test for test in suites.gone if _was_run(suites, test) and not suites.is_off(test)]
    if not gone:
        return
    heirs, by_file = _Heirs(suites, {test.path for test in gone}), defaultdict(list)
    for test in gone:
        if not heirs.carry_on(test):
            by_file[test.path].append(test)
    for path, tests in by_file.items():
        names = listed([quoted(test.name, 200) for test in tests], 3)
        subject = f"The tests {names} are" if tests[1:] else f"The test {names} is"
        message = f"{subject} deleted or no longer run, with no like test added."
        yield GuardFinding("weakened_check", suites.renamed[path], tests[0].line, message)


def _was_run(suites: Suites, block: Block) -> bool:
    """A test, a script that asserts at its top level, or an uncalled method that asserts."""
    is_python = block.source.language == "python"
    if block.kind == "test":  # One that calls `super()` leaves the inherited test behind.
        return not (is_python and f").{block.name}(" in block.own_code)
    is_method = is_python and block.kind == "function" and block.lineage[-2].kind == "group"
    is_public = is_method and not block.name.startswith(("assert", "_", "check"))
    is_uncalled = is_public and block.source.names[block.name] == 1
    return (block.kind == "file" or is_uncalled) and bool(suites.assertions(block))


class _Heirs:
    """The test code that may have taken over a removed test's work."""

    def __init__(self, suites: Suites, paths: set[str]) -> None:
        self._suites = suites
        kept = (new for old, new in suites.pairs if old.path in paths and new.kind == "test")
        self._twins = {(test.full_name[:-1], test.body_tokens) for test in kept}
        self._functions = {b.body_tokens: b.name for b in suites.born if b.kind == "function"}
        born = [block for block in suites.born if block.kind == "test"]
        grown = [new for old, new in suites.edited if new.kind == "test" and _grew(old, new)]
        self._words = set().union(*(test.words for test in born + grown))

    def carry_on(self, test: Block) -> bool:
        """Whether it repeated another test, or became a step or a table row of one."""
        if (test.full_name[:-1], test.body_tokens) in self._twins:
            return True
        function = self._functions.get(test.body_tokens)
        if function and self._suites.mentions[function] < 2:
            return False  # It only lost its mark or its prefix, and nothing calls it.
        assertions = self._suites.assertions(test)
        if assertions and all(one.key in self._suites.arrived for one in assertions):
            return True
        words = test.words.difference(*_VARIABLE.findall(test.own_code))
        return bool(self._words) and len(words & self._words) >= _FOLDED * len(words)


def _grew(old: Block, new: Block) -> bool:
    return len(new.own_code.split()) > len(old.own_code.split())
