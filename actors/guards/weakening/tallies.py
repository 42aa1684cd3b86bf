"""Doubts a test file by its words alone, in any language and with any runner."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.blocks import is_among_tests
from duscode.actors.guards.weakening.source import growth, language_of
from duscode.protocol.findings import GuardFinding

_SKIPS = re.compile(
    r"(?<![\w.-])skip(?:If|On)\w++:|: \[fail\b"
    r"|(?<![\w.-])skip\b(?=[:=](?! *(?:false|0))| ?[,}]|\n| [\"'])"
    r"|(?<![\w.])requires?_(?![A-Z])\w++\("
)
_ASSERTS = re.compile(r"(?m)^[ \t]*+(?:assert|refute|expect|s\.[A-Z]\w++\()")
_OPENS_TEST = re.compile(r"(?m)^[ \t]*+(?:(?:async )?def test|func Test|#\[test|(?:it|test)\b)")
_NO_CODE = re.compile(r"(?m)^[ \t]*+(?:#(?!\[)|//|import |from |use ).*")
_PROSE = (".md", ".rst", ".txt", ".snap", ".lock")


def tallied(changes: Sequence[FileChange]) -> Iterator[GuardFinding]:
    """Over the whole change, so that what only moves to another file counts for nothing."""
    tests = [c for c in changes if is_among_tests(c.path) and not c.path.endswith(_PROSE)]
    lines = ((c.path, *line) for c in tests if c.old and c.new for line in c.added_lines())
    skips = [one for one in lines if _SKIPS.search(f"{one[2][:500]}\n")]
    gains = _growth(_SKIPS, tests if skips else ())
    if gains.total() > 0 and _growth(_OPENS_TEST, tests).total() <= 0:
        for path, number, line in skips:
            if gains.pop(path, 0) > 0:
                message = f"A test may now be skipped, by {quoted(line)}."
                yield GuardFinding("weakened_check", path, number, message)
    unread = [c for c in tests if not language_of(c.path) or re.search(r"(?<!_test)\.go$", c.path)]
    if (gains := _growth(_ASSERTS, unread)).total() < 0:
        path = min(gains, key=gains.__getitem__)
        yield GuardFinding("weakened_check", path, 1, "This file now makes fewer assertions.")


def _growth(sign: re.Pattern[str], changes: Sequence[FileChange]) -> Counter[str]:
    code = ((c.path, _NO_CODE.sub("", c.old), _NO_CODE.sub("", c.new)) for c in changes)
    return Counter({path: growth(sign, old, new) for path, old, new in code})
