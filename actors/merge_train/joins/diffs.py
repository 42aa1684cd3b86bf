"""Asks git which lines each side changed. The only part of a join that is not pure."""

import re

from duscode.actors.drivers.git import Git
from duscode.actors.merge_train.joins.hunks import Edit, Hunk, Lines, Sides, hunks_of
from duscode.actors.merge_train.joins.layout import Layout

# The alignment that git's own merge uses, whatever the owner's settings say.
_DIFF = (
    *("diff", "--histogram", "--no-indent-heuristic", "--text", "--unified=1"),
    *("--no-color", "--no-ext-diff", "--no-textconv"),
)
_RANGE = re.compile(rb"@@ -(\d+)(?:,\d+)? \+(\d+)")


def compare(git: Git, file: Sides[Lines]) -> list[Hunk]:
    base, ours, theirs = (git.write_blob(Layout().store("".join(lines))) for lines in file)
    return hunks_of(
        file.base,
        _edits(git.run(*_DIFF, base, ours).out, file.ours),
        _edits(git.run(*_DIFF, base, theirs).out, file.theirs),
    )


def _edits(patch: bytes, lines: Lines) -> list[Edit]:
    edits = []
    for section in re.split(rb"\n(?=@@ )", patch)[1:]:
        found = _RANGE.match(section)
        assert found
        old, new = (max(int(number) - 1, 0) for number in found.groups())
        signs = b"".join(row[:1] or b" " for row in section.split(b"\n")[1:])
        for run in re.findall(rb" +|[-+]+", signs):
            kept, removed, added = (run.count(sign) for sign in (b" ", b"-", b"+"))
            if not kept:
                edits.append(Edit(old, old + removed, lines[new : new + added]))
            old, new = old + kept + removed, new + kept + added
    return edits
