"""Keeps both sides' additions to one file, unless that would be wrong."""

from typing import NamedTuple

from duscode.actors.drivers.git import Git
from duscode.actors.merge_train.joins.diffs import compare
from duscode.actors.merge_train.joins.hunks import Sides, is_subsequence, with_markers
from duscode.actors.merge_train.joins.layout import take_apart


class Outcome(NamedTuple):
    content: bytes
    """Holds conflict markers if there is a refusal."""
    refusal: str | None = None


def join(git: Git, path: str, contents: Sides[bytes]) -> Outcome:
    file, layout = take_apart(contents)
    hunks = compare(git, file)
    lines: list[str] = []
    for hunk in hunks:
        if not hunk.disagree():
            lines += hunk.agreed()
        elif hunk.base or is_subsequence(*sorted(hunk[1:], key=len)):
            return Outcome(layout.store(with_markers(hunks)), "both sides changed the same lines")
        else:
            lines += hunk.ours + hunk.theirs
    return Outcome(layout.store("".join(lines)))
