"""Keeps both sides' additions to one file, unless that would be wrong."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from duscode.actors.drivers.git import Git
from duscode.actors.merge_train.joins.diffs import compare
from duscode.actors.merge_train.joins.documents import refuse_broken, repeats
from duscode.actors.merge_train.joins.hunks import (
    Hunk,
    Refusal,
    Sides,
    as_one_conflict,
    is_subsequence,
    with_markers,
)
from duscode.actors.merge_train.joins.insertions import MAX_SLIDE, Place, join_hunk
from duscode.actors.merge_train.joins.json_members import join_json
from duscode.actors.merge_train.joins.layout import take_apart
from duscode.actors.merge_train.joins.outline import kind_of

MAX_CHARACTERS = 2_000_000
_LFS_POINTER = "version https://git-lfs."
_JSON_TOKEN = re.compile(r'"(?>(?:[^"\\]|\\.)*)"|[\w.+-]+|[^\s,]')


class Outcome(NamedTuple):
    content: bytes
    """Holds conflict markers if there is a refusal."""
    refusal: str | None = None


def join(git: Git, path: str, contents: Sides[bytes]) -> Outcome:
    """Merges three versions of a text file. The base is empty if both sides created it."""
    file, layout = take_apart(contents)
    hunks = compare(git, file)
    try:
        return Outcome(layout.store(join_hunks(path, hunks)))
    except Refusal as refusal:
        marked = hunks if any(hunk.disagree() for hunk in hunks) else as_one_conflict(file)
        return Outcome(layout.store(with_markers(marked)), str(refusal))


def join_hunks(path: str, hunks: Sequence[Hunk]) -> str:
    """The joined file, from all its hunks. Pure. Raises `Refusal`."""
    texts = Sides(*("".join(line for hunk in hunks for line in hunk[side]) for side in range(3)))
    if max(map(len, texts)) > MAX_CHARACTERS:
        raise Refusal(
            f"both sides changed it, and at over {MAX_CHARACTERS:,} characters it is not joined"
        )
    if any(text.startswith(_LFS_POINTER) for text in texts):
        raise Refusal("both sides changed this file, which is kept in Git LFS")
    if not texts.base and path.endswith(".sql"):
        raise Refusal("both sides created a script of this name, and the first may have run")
    try:
        joined = _by_lines(path, hunks, new_file=not texts.base)
        refuse_broken(path, texts, joined)
    except Refusal:
        if not _is_additive_json(path, texts, hunks):
            raise
        joined = join_json(texts)
    return joined


def _by_lines(path: str, hunks: Sequence[Hunk], *, new_file: bool) -> str:
    kind = kind_of(path)
    lines: list[str] = []
    for hunk in hunks:
        place = Place(kind, lines[-MAX_SLIDE:], new_file)
        lines += join_hunk(place, hunk) if hunk.disagree() else hunk.agreed()
    return "".join(lines)


def _is_additive_json(path: str, texts: Sides[str], hunks: Sequence[Hunk]) -> bool:
    """Whether, commas and line breaks apart, both sides only added wherever they meet."""
    if not path.endswith(".json") or any(repeats(path, text) != set() for text in texts if text):
        return False
    met = ([_JSON_TOKEN.findall("".join(side)) for side in h] for h in hunks if h.disagree())
    return all(is_subsequence(base, side) for base, *sides in met for side in sides)
