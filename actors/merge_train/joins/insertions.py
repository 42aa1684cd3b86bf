"""Joins one hunk: decides what the sides share, and in which order the rest goes."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from duscode.actors.merge_train.joins.hunks import (
    SAME_LINES,
    Hunk,
    Lines,
    Refusal,
    Sides,
    shared_start,
)
from duscode.actors.merge_train.joins.lists import join_list
from duscode.actors.merge_train.joins.outline import (
    BODY,
    Kind,
    Line,
    is_import,
    is_paragraph,
    outermost,
    outline,
)
from duscode.actors.merge_train.joins.rules import refuse_rivals

MAX_SLIDE = 8
_BULLET = re.compile(r"[-*+] ")
_NO_COMMA = "both sides added to one list, and a comma would be missing between them"


class Place(NamedTuple):
    kind: Kind
    before: Sequence[str]
    """The last `MAX_SLIDE` lines above the hunk."""
    new_file: bool
    """The file was empty or missing, so both sides may have given it the same header."""
    may_be_rivals: bool
    """Both sides created the file, and each may have meant its text as the whole of it."""

    @property
    def in_list(self) -> bool:
        return _ends_in(outline(Kind.CODE, self.before), r"[,\[]")


def join_hunk(place: Place, hunk: Hunk) -> Lines:
    """Raises `Refusal` unless both sides only added, and keeping both is right."""
    has_lists = place.kind in (Kind.CODE, Kind.SECTIONS)
    if has_lists and (joined := join_list(hunk, in_list=place.in_list)):
        return joined
    if "".join(hunk.base).strip():
        return _after_a_new_comma(place, hunk)
    ours, theirs = hunk.ours, hunk.theirs
    if not _filled(ours) or not _filled(theirs) or _filled(ours) == _filled(theirs):
        return max(ours, theirs, key=lambda side: (len(_filled(side)), len(side)))
    if head := _shared_opening(place, ours, theirs):
        return _under_one_opening(place, ours, theirs, head)
    if place.kind is Kind.CODE and any(map(_imports, (ours, theirs))):
        return _imports_first(place, ours, theirs)
    return _in_order(place, ours, theirs)


def _after_a_new_comma(place: Place, hunk: Hunk) -> Lines:
    """Joins additions after a list's last entry, which each side had to give a comma."""
    kept = (*hunk.base[:-1], _with_comma(hunk.base[-1]))
    ours, theirs = (side[len(kept) :] for side in hunk[1:])
    if not ours or not theirs or any(side[: len(kept)] != kept for side in hunk[1:]):
        raise Refusal(SAME_LINES)
    if re.search(r"\s(#|//)", ours[-1]) or not ours[-1].strip():
        raise Refusal(_NO_COMMA)
    ours = (*ours[:-1], _with_comma(ours[-1]))
    refuse_rivals(place.kind, outline(place.kind, ours), outline(place.kind, theirs))
    return kept + ours + theirs


def _with_comma(line: str) -> str:
    text = line.rstrip()
    return text.removesuffix(",") + "," + line[len(text) :]


def _shared_opening(place: Place, ours: Lines, theirs: Lines) -> int:
    """How many lines open both sides and belong there once: a title, a table, a file's header."""
    size = shared_start(ours, theirs)
    if place.kind is Kind.CODE:
        return _header(ours[:size]) if place.new_file else 0
    opening = outline(place.kind, ours[:size])
    if place.new_file or not opening:
        return size if opening else 0
    if place.kind is Kind.SECTIONS:
        table = next(index for index, line in enumerate(ours, 1) if line.strip())
        return table if opening[0].depth == 0 and opening[0].names else 0
    # One numbered release or decision with two texts needs someone's judgement.
    headings = all(line.depth < BODY and not re.search(r"\d", line.text) for line in opening)
    rests = [outline(place.kind, side[size:]) for side in (ours, theirs)]
    return size if place.kind is Kind.PROSE and headings and all(map(_is_log, rests)) else 0


def _header(lines: Lines) -> int:
    """Ends at a blank line before the first definition, so that none is shared in part."""
    header = list(takewhile(lambda line: not _begins_definition(line), lines))
    ends = (
        i
        for i, (line, after) in enumerate(pairwise(header), 1)
        if line.strip() and not after.strip()
    )
    return max(ends, default=0)


def _begins_definition(text: str) -> bool:
    return not is_import(text) and any(
        x.names or x.is_annotation for x in outline(Kind.CODE, [text])
    )


def _is_log(lines: Sequence[Line]) -> bool:
    first = next((line for line in lines if line.depth >= BODY), None)
    return bool(first and _BULLET.match(first.text))


def _under_one_opening(place: Place, ours: Lines, theirs: Lines, head: int) -> Lines:
    opening, ours, theirs = ours[:head], ours[head:], theirs[head:]
    closing = ours[::-1][: shared_start(ours[::-1], theirs[::-1])]
    closing = tuple(takewhile(lambda line: not line.strip() or "]: " in line, closing))[::-1]
    rest = Sides((), *(side[: len(side) - len(closing)] for side in (ours, theirs)))
    return opening + join_hunk(place._replace(before=()), rest) + closing


def _imports(side: Lines) -> Lines:
    """The imports that a side begins with."""
    start = list(takewhile(lambda line: is_import(line) or not line.strip(), side))
    return side[: max((index for index, line in enumerate(start, 1) if line.strip()), default=0)]


def _imports_first(place: Place, ours: Lines, theirs: Lines) -> Lines:
    first, second = _imports(ours), _imports(theirs)
    ours, theirs = ours[len(first) :], theirs[len(second) :]
    if any(_continues_a_block(side) for side, own in ((ours, first), (theirs, second)) if not own):
        return _in_order(place, first + ours, second + theirs)
    known = set(_filled(first))
    second = second[shared_start(first, second) :]
    second = tuple(line for line in second if line.rstrip() not in known)
    imports = _in_order(place._replace(may_be_rivals=False), first, second)
    return imports + join_hunk(place._replace(before=()), Sides((), ours, theirs))


def _continues_a_block(side: Lines) -> bool:
    return _filled(side)[0][0].isspace()


def _in_order(place: Place, ours: Lines, theirs: Lines) -> Lines:
    """Ours first, unless theirs carries on the block above and ours opens another."""
    first, second = _whole_blocks(place, ours, theirs)
    if not first or not second:
        return ours + theirs
    if place.may_be_rivals and not all(_is_part(place.kind, side) for side in (first, second)):
        raise Refusal("both sides created this file, with different contents")
    if not _can_follow(first, second):
        if not _can_follow(second, first):
            raise Refusal("both sides add to one block and then open another")
        ours, theirs, first, second = theirs, ours, second, first
    refuse_rivals(place.kind, first, second)
    listed = (place.in_list or _ends_in(second, ",")) and first[0].depth == second[0].depth
    code = not all(line.is_comment for line in first) and place.kind is Kind.CODE
    if code and listed and not _ends_in(first, ","):
        raise Refusal(_NO_COMMA)
    return ours + theirs


def _ends_in(lines: Sequence[Line], mark: str) -> bool:
    """Comments apart."""
    last = next((line.text for line in reversed(lines) if not line.is_comment), None)
    return last is not None and bool(re.search(rf"{mark}\s*(#.*|//.*)?$", last[-200:]))


def _is_part(kind: Kind, side: Sequence[Line]) -> bool:
    """Whether this is one of many like parts of a file, and not a whole text or script."""
    if kind is not Kind.CODE:
        return kind is not Kind.PROSE or not is_paragraph(side[0])
    first = next((line for line in side if not line.is_comment), None)
    return bool(first and (first.names or first.is_annotation))


def _can_follow(first: Sequence[Line], second: Sequence[Line]) -> bool:
    """Whether `second` would stay out of the blocks that `first` opens."""
    return second[0].depth <= outermost(first)[0].depth


def _whole_blocks(place: Place, ours: Lines, theirs: Lines) -> tuple[list[Line], list[Line]]:
    """Both outlines, slid up where the diff cut the new blocks in the middle.

    New blocks that begin like the one below them (`{`, a decorator) show as their own rest, then
    that beginning. The joined text is the same either way.
    """
    limit = shared_start(place.before[::-1], ours[::-1], theirs[::-1])
    views = [
        (outline(place.kind, _slid(ours, by)), outline(place.kind, _slid(theirs, by)))
        for by in range(limit + 1)
    ]
    return next((view for view in views if all(map(_is_whole, view))), views[0])


def _slid(side: Lines, by: int) -> Lines:
    return side[len(side) - by :] + side[: len(side) - by]


def _is_whole(side: Sequence[Line]) -> bool:
    top = outermost(side)
    return not side or (side[0].depth == top[0].depth and not top[-1].is_annotation)


def _filled(lines: Lines) -> list[str]:
    return [line.rstrip() for line in lines if line.strip()]
