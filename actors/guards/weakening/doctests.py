"""Finds examples in documentation that ran as tests, and now run or assert less."""

import re
from collections.abc import Iterator, Sequence

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.documents import line_of
from duscode.actors.guards.weakening.limits import wider_limit
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.actors.guards.weakening.source import growth
from duscode.protocol.findings import GuardFinding

_EXAMPLE = re.compile(r"//[/!] ?```|>>> ")
_NOT_RUN = re.compile(
    r"(?://[/!] ?|doc = .)```.{,40}\b(?:no_run|ignore)\b"
    r"|doctest: *\+(?:SKIP|IGNORE)|//[/!] # .{,80}\bcfg\b"
)
_COMPARES = re.compile(r"(?://[/!] {1,40}(?=let |assert)|>>> )(.{,200} [<>]=? .{,200})")
_ASSERTION = re.compile(r"//[/!][ #]{,40}(?:\w++::)?assert\w*+[!(]")


def weakened_doctests(changes: Sequence[FileChange]) -> Iterator[GuardFinding]:
    documented = [c for c in changes if c.old and c.path.endswith((".rs", ".py", ".rst", ".md"))]
    for change in documented:
        stopped = growth(_NOT_RUN, change.old, change.new)
        if stopped > 0 and stopped > growth(_EXAMPLE, change.old, change.new):
            numbers = (number for number, line in change.added_lines() if _NOT_RUN.search(line))
            message = "An example that ran as a test is no longer run."
            yield GuardFinding("weakened_check", change.path, next(numbers, 1), message)
        lines = Pairing(*(_COMPARES.findall(text) for text in (change.old, change.new)))
        for was, now in lines.drop_equal(str).by_key(lambda line: re.sub(r"\d", "", line)).pairs:
            if wider_limit(was, now):
                message = f"An example that runs as a test has a wider limit: {quoted(now)}."
                yield GuardFinding("weakened_check", change.path, line_of(change.new, now), message)
    gains = {c.path: growth(_ASSERTION, c.old, c.new) for c in changes if c.path.endswith(".rs")}
    if sum(gains.values()) < 0:
        message = "The examples that run as tests now have fewer assertions."
        yield GuardFinding("weakened_check", min(gains, key=gains.__getitem__), 1, message)
