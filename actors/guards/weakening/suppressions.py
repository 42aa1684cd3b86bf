"""Finds marks in source files that switch a check off, and check scripts that fail less."""

import re
from collections import Counter
from collections.abc import Iterator

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.documents import line_of
from duscode.actors.guards.weakening.reach import Reach
from duscode.actors.guards.weakening.source import Source, language_of
from duscode.protocol.findings import GuardFinding

_WHOLE_FILE = re.compile(
    r"\n((?:# ?(?:(?:ruff|flake8): ?noqa|pylint: (?:skip-file|disable)|type: ignore(?=\n)"
    r"|mypy: (?:ignore-errors|disable-error-code|allow-))"
    r"|// ?@ts-nocheck|/\* ?(?:eslint-disable(?!-)|istanbul ignore file)).*)"
)
_CRATE_ATTRIBUTE = re.compile(r"#!\[")
_LINT_LEVEL = re.compile(r"\b(allow|warn|deny|forbid)\(([^()]*+)\)")
_MARK = re.compile(
    r"\s*(?:#\s*(?:noqa|nosec|type: ?ignore|pyright: ?ignore|pylint: ?disable|pragma: no cover)"
    r"|/[/*]\s*(?:eslint-disable|@ts-(?:ignore|expect-error)|nolint|(?:istanbul|c8|v8) ignore)"
    r"|(?<!# )#\[(?:cfg_attr\(.{,80}, )?allow\().*"
)
_MARK_WORDS = ("noqa", "nosec", "ignore", "disable", "no cover", "@ts-", "nolint", "allow(")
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
    marks = [_WHOLE_FILE.findall("\n" + text) for text in (change.old, change.new)]
    before, after = (_words(" ".join(side)) for side in marks)
    if len(after) > len(before):
        mark = next(mark for mark in marks[1] if _words(mark) - before)
        yield line_of(change.new, mark), f"{quoted(mark)} turns a check off for the whole file."
    if change.path.endswith(".rs") and "#![" in change.old + change.new:
        yield from _crate_lints(change)
    if only_marks := _marks_alone(change):
        number, line = only_marks
        yield number, f"{quoted(line)} silences a check on code that did not change."


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w[\w-]*(?:::\w+)?", text))


def _crate_lints(change: FileChange) -> Iterator[tuple[int, str]]:
    """By count, since lints are often renamed."""
    (old_allowed, old_denied), (allowed, denied) = _lints(change.old), _lints(change.new)
    if len(allowed) > len(old_allowed):
        lint = min(allowed - old_allowed)
        yield line_of(change.new, lint), f"The lint {quoted(lint)} is now allowed throughout."
    if len(denied) < len(old_denied):
        yield 1, f"The lint {quoted(min(old_denied - denied))} is no longer enforced."


def _lints(text: str) -> tuple[set[str], set[str]]:
    """The lints that a Rust file allows, and those that it enforces."""
    source, allowed, denied = Source(text, "rust"), set[str](), set[str]()
    for found in _CRATE_ATTRIBUTE.finditer(source.shape):
        end = source.closing(found.end() - 1)
        for level, names in _LINT_LEVEL.findall(source.shape, found.end(), end):
            (allowed if level == "allow" else denied).update(
                _words(re.sub(r'reason = "_*"', "", names))
            )
    return allowed, denied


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
