"""A three-way merge of lines, whose conflicts hold each side whole."""

from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
Lines = tuple[str, ...]
"""Each with its line end."""
SAME_LINES = "both sides changed the same or neighbouring lines, and not only by adding"


class Refusal(Exception):
    """Keeping both sides would be wrong. The message says why, in plain words."""


class Sides(NamedTuple, Generic[T]):
    base: T
    ours: T
    theirs: T

    def agreed(self) -> T:
        """The value of the side that changed it. Ours, if both did."""
        return self.theirs if self.ours == self.base else self.ours

    def disagree(self) -> bool:
        return self.base != self.ours != self.theirs != self.base


class Edit(NamedTuple):
    """The base's lines from `start` up to `end` became `lines`."""

    start: int
    end: int
    lines: Lines


Hunk = Sides[Lines]


def hunks_of(base: Lines, ours: Sequence[Edit], theirs: Sequence[Edit]) -> list[Hunk]:
    """The whole file, in order. As in git, edits that overlap or touch share a hunk."""
    hunks: list[Hunk] = []
    done = 0
    for start, end, edits in _touching(ours, theirs):
        hunks.append(_unchanged(base[done:start]))
        hunks.append(Sides(base[start:end], *(_edited(base, start, end, e) for e in edits)))
        done = end
    return [hunk for hunk in (*hunks, _unchanged(base[done:])) if any(hunk)]


def as_one_conflict(file: Sides[Lines]) -> list[Hunk]:
    """The file with a single hunk, from the first line that differs to the last."""
    head = shared_start(*file)
    tail = shared_start(*(lines[head:][::-1] for lines in file))
    middle = Sides(*(lines[head : len(lines) - tail] for lines in file))
    return [_unchanged(file.base[:head]), middle, _unchanged(file.base[len(file.base) - tail :])]


def with_markers(hunks: Sequence[Hunk]) -> str:
    return "".join(
        line for hunk in hunks for line in (_marked(hunk) if hunk.disagree() else hunk.agreed())
    )


def shared_start(*sequences: Sequence[object]) -> int:
    """How many leading items all have in common."""
    rows = enumerate(zip(*sequences, strict=False))
    differing = (index for index, row in rows if any(item != row[0] for item in row))
    return next(differing, min(map(len, sequences)))


def is_subsequence(short: Sequence[str], long: Sequence[str]) -> bool:
    rest = iter(long)
    return all(item in rest for item in short)


def weave(items: Sides[list[str]]) -> list[str]:
    """The base's items with each side's new ones in their places. One that both add comes once."""
    if not all(is_subsequence(items.base, side) for side in items):
        raise Refusal(SAME_LINES)
    ours, theirs = (_gaps(items.base, side) for side in items[1:])
    added = {item for gap in ours for item in gap}
    woven: list[str] = []
    for index, gap in enumerate(theirs):
        woven += ours[index] + [item for item in gap if item not in added]
        woven += items.base[index : index + 1]
    return woven


def _gaps(base: Sequence[str], side: Sequence[str]) -> list[list[str]]:
    """What the side has before each of the base's items, and after the last."""
    gaps: list[list[str]] = [[]]
    for item in side:
        if len(gaps) <= len(base) and item == base[len(gaps) - 1]:
            gaps.append([])
        else:
            gaps[-1].append(item)
    return gaps


def _unchanged(lines: Lines) -> Hunk:
    return Sides(lines, lines, lines)


def _touching(*sides: Sequence[Edit]) -> Iterator[tuple[int, int, list[list[Edit]]]]:
    start = end = -1
    group: list[list[Edit]] = []
    for edit, side in sorted((edit, side) for side, edits in enumerate(sides) for edit in edits):
        if edit.start > end:
            if group:
                yield start, end, group
            start, group = edit.start, [[] for _ in sides]
        group[side].append(edit)
        end = max(end, edit.end)
    if group:
        yield start, end, group


def _edited(base: Lines, start: int, end: int, edits: Sequence[Edit]) -> Lines:
    lines: list[str] = []
    for edit in edits:
        lines += (*base[start : edit.start], *edit.lines)
        start = edit.end
    return (*lines, *base[start:end])


def _marked(hunk: Hunk) -> Lines:
    return (
        f"{'<' * 7} already landed\n",
        *hunk.ours,
        f"{'|' * 7} before both\n",
        *hunk.base,
        f"{'=' * 7}\n",
        *hunk.theirs,
        f"{'>' * 7} this track\n",
    )
