"""Runs the weakened-check rules on files that are given as text."""

from duscode.actors.guards.change import FileChange
from duscode.actors.guards.weakening import weakened_checks


def findings(before, after, checks=None):
    changes = [
        FileChange(path, before.get(path, ""), after.get(path, ""), path)
        for path in {**before, **after}
        if before.get(path) != after.get(path)
    ]
    return weakened_checks(
        changes, checks or {}, lambda paths: {p: before[p] for p in paths if p in before}
    )


def said(path, text, old, new, checks=None):
    """The messages for one file in which `old` is replaced by `new`."""
    assert old in text
    found = findings({path: text}, {path: text.replace(old, new, 1)}, checks)
    return " ".join(finding.message for finding in found)
