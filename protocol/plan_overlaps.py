"""Finds the tracks of a plan that run in parallel and may change the same file.

A set of tracks is an integer with one bit for each, so that a pattern is looked at once however
many tracks name it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from duscode.protocol.plan import TrackPlan
from duscode.protocol.scope import Scope, fixed_start, may_overlap, normalise

MAX_COMPARISONS = 2_000_000


def overlap_problems(order: Sequence[TrackPlan], shared_files: Iterable[str]) -> Iterator[str]:
    """`order` is the landing order."""
    is_shared, beside = cache(Scope(shared_files).covers), _earlier_and_parallel(order)
    owners: dict[str, int] = defaultdict(int)
    rivals: dict[str, int] = defaultdict(int)
    for place, track in enumerate(order):
        for pattern in map(normalise, track.files):
            owners[pattern] |= 1 << place
            rivals[pattern] |= beside[place]
    for count, (first, second) in enumerate(_neighbours(owners)):
        if count == MAX_COMPARISONS:
            yield "Too many patterns have a wildcard near their start. Begin each with its folder."
            return
        for ours, theirs in dict.fromkeys([(first, second), (second, first)]):
            parallel = rivals[ours] & owners[theirs]
            if parallel and may_overlap(ours, theirs) and not any(map(is_shared, (ours, theirs))):
                earlier = parallel.bit_length() - 1
                places = range(earlier + 1, len(order))
                later = next(at for at in places if owners[ours] >> at & beside[at] >> earlier & 1)
                yield (
                    f"Tracks `{order[earlier].name}` ({theirs}) and `{order[later].name}` ({ours}) "
                    "overlap: they run in parallel and may change the same file. Make one wait for "
                    "the other, narrow their `files`, or list the file in `shared_files`."
                )


def _earlier_and_parallel(order: Sequence[TrackPlan]) -> list[int]:
    """For each track, those before it that it neither waits for nor takes turns with."""
    in_turn = sum(track.one_at_a_time << place for place, track in enumerate(order))
    needs: dict[str, int] = {}
    found = []
    for place, track in enumerate(order):
        needs[track.name] = 1 << place
        for name in track.waits_for:
            needs[track.name] |= needs[name]
        found.append(((1 << place) - 1) & ~needs[track.name] & ~(in_turn * track.one_at_a_time))
    return found


def _neighbours(patterns: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each pattern with itself, and with those whose fixed start its own begins with."""
    wider: list[str] = []
    for pattern in sorted(patterns, key=fixed_start):
        while wider and not fixed_start(pattern).startswith(fixed_start(wider[-1])):
            wider.pop()
        wider.append(pattern)
        yield from ((other, pattern) for other in wider)
