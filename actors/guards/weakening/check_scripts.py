"""Finds changes to the scripts that the checks run, since a track must not edit its own judge."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from duscode.actors.guards.change import FileChange, is_test_path, quoted
from duscode.actors.guards.weakening.reach import Reach
from duscode.actors.guards.weakening.source import Source, growth, language_of

_FAILS = re.compile(
    r"\b(?:assert|raise|throw|check_call|panic)\b|[eE]xit\((?!0?\))|\bcheck=True|exitCode = |Fatal"
)
_PASSES = re.compile(r"[eE]xit\(0?\)")
_JUDGES = re.compile(r"check|test|verif|valid|lint|(^|[/_.-])ci($|[/_.-])", re.IGNORECASE)
"""A check may also run the product itself, which is the track's to change."""
_NO_LOGIC = re.compile(r"$|#|//|(echo|printf) [^|&;]*$|print\(")


def weakened_script(change: FileChange, reach: Reach) -> Iterator[tuple[int, str]]:
    if change.old and reach.runs_file(change.old_path) and (what := _weakening(change)):
        yield 1, f"A check runs this script, and {what}."


def _weakening(change: FileChange) -> str | None:
    path = change.old_path
    if language := language_of(path):
        old, new = (Source(text, language).shape for text in (change.old, change.new))
        if growth(_FAILS, old, new) < 0 or growth(_PASSES, old, new) > 0 or not change.new:
            return "it now has fewer ways to fail"
        if is_test_path(posixpath.basename(path)):
            return None  # The rules for tests can tell better.
    lost = next(iter(_logic(change.old) - _logic(change.new)), None)
    return f"it no longer has {quoted(lost)}" if lost and _JUDGES.search(path) else None


def _logic(text: str) -> Counter[str]:
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return Counter(line for line in lines if not _NO_LOGIC.match(line))
