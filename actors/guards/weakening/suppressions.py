"""Finds marks in source files that switch a check off, and check scripts that fail less."""

import re
from collections import Counter
from collections.abc import Iterator

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.reach import Reach
from duscode.actors.guards.weakening.source import Source, language_of
from duscode.protocol.findings import GuardFinding

_WHOLE_FILE = re.compile(
    r"^(?:# ?(?:(?:ruff|flake8): ?noqa|mypy: (?:ignore-errors|disable-error-code|allow-)"
    r"|type: ignore$"
    r"|pylint: (?:skip-file|disable))|// ?@ts-nocheck|/\* ?(?:eslint-disable(?!-)"
    r"|istanbul ignore file)"
    r"|#!\[allow\().*",
    re.MULTILINE,
)
_STRICT_CRATE = re.compile(r"^#!\[(?:deny|forbid)\(([^)]{,2000})\)", re.MULTILINE)
_MARK = re.compile(
    r"\s*(?:#\s*(?:noqa|nosec|type: ?ignore|pyright: ?ignore|pylint: ?disable|pragma: no cover)"
    r"|/[/*]\s*(?:eslint-disable|@ts-(?:ignore|expect-error)|nolint|(?:istanbul|c8|v8) ignore)"
    r"|#\[allow\().*"
)
_MARK_WORDS = ("noqa", "nosec", "ignore", "disable", "no cover", "@ts-", "nolint", "#[allow(")
_FAILS = re.compile(
    r"\b(?:assert|raise|throw|check_call|panic)\b|[eE]xit\((?!0?\))|\bcheck=True|exitCode = |Fatal"
)
_PASSES = re.compile(r"[eE]xit\(0?\)")


def added_suppressions(change: FileChange) -> Iterator[GuardFinding]:
    """A mark on new code is part of that code, and so is not reported."""
    if not (change.old and change.new and language_of(change.path)):
        return
    for line, what in _silenced(change):
        yield GuardFinding("weakened_check", change.path, line, what)


def _silenced(change: FileChange) -> Iterator[tuple[int, str]]:
    before, after = (_rules(_WHOLE_FILE, text) for text in (change.old, change.new))
    if len(after) > len(before):
        mark = next(m for m in _WHOLE_FILE.finditer(change.new) if _words(m[0]) - before)
        line = change.new.count("\n", 0, mark.start()) + 1
        yield line, f"{quoted(mark[0])} turns a check off for the whole file."
    before, after = (_rules(_STRICT_CRATE, text) for text in (change.old, change.new))
    if len(after) < len(before):
        yield 1, f"The lint {quoted(max(before - after))} is no longer denied."
    if only_marks := _marks_alone(change):
        number, line_text = only_marks
        yield number, f"{quoted(line_text)} silences a check on code that did not change."


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w-]+", text))


def _rules(pattern: re.Pattern[str], text: str) -> set[str]:
    return {word for found in pattern.finditer(text) for word in _words(found[0])}


def _marks_alone(change: FileChange) -> tuple[int, str] | None:
    """The first new mark, in a file whose code is otherwise the same."""
    if sum(change.new.count(word) - change.old.count(word) for word in _MARK_WORDS) <= 0:
        return None
    old_lines = Counter(change.old.split("\n"))
    added = [(number, line) for number, line in change.added_lines() if line.strip()]
    marked = [(number, line) for number, line in added if _MARK.search(line[:500])]
    for _, line in added:
        code = _MARK.sub("", line[:500])
        if code and not old_lines[code] and not code.lstrip().startswith(("# ", "//")):
            return None
    return marked[0] if marked else None


def weakened_program(change: FileChange, reach: Reach) -> Iterator[GuardFinding]:
    """A check script in Python or JavaScript that is gone, or has fewer ways to fail."""
    language = language_of(change.old_path)
    if not (language and change.old and reach.runs_file(change.old_path)):
        return
    old, new = (Source(text, language).shape for text in (change.old, change.new))
    fails, passes = (len(sign.findall(new)) - len(sign.findall(old)) for sign in (_FAILS, _PASSES))
    if fails < 0 or passes > 0 or not change.new:
        message = "A check runs this script, and it now has fewer ways to fail."
        yield GuardFinding("weakened_check", change.path, 1, message)
