"""Which tracks may start, and which may land, given where all of them stand."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from duscode.protocol.runs import Track

_UNDER_WAY = ("working", "checking", "reviewing", "ready")


@dataclass
class Schedule:
    startable: list[Track] = field(default_factory=list)
    """They wait only for a worker slot."""
    lineup: list[Track] = field(default_factory=list)
    """The ready tracks at the front of the order."""
    orphaned: list[tuple[Track, str]] = field(default_factory=list)
    """Each waits for that dropped track."""
    working: int = 0
    unfinished: int = 0


def schedule(tracks: Mapping[str, Track]) -> Schedule:
    """A track keeps its place until it is over or needs the owner. `tracks` are in order."""
    result = Schedule()
    left = [track for track in tracks.values() if not track.is_over]
    result.unfinished = len(left)
    alone = next((t for t in left if t.plan.one_at_a_time and t.phase in _UNDER_WAY), None)
    out_of_order: set[str] = set()
    at_the_front = True
    for track in left:
        result.working += track.phase == "working"
        awaited = [tracks[name] for name in track.plan.waits_for if tracks[name].phase != "merged"]
        if dropped := next((other for other in awaited if other.phase == "dropped"), None):
            result.orphaned.append((track, dropped.name))
        if track.plan.one_at_a_time and track.phase == "waiting" and alone:
            awaited.append(alone)
        if dropped or _has_left(track, awaited, out_of_order):
            out_of_order.add(track.name)
            continue
        if track.plan.one_at_a_time:
            alone = alone or track
        if track.phase == "waiting" and not awaited:
            result.startable.append(track)
        at_the_front = at_the_front and track.phase == "ready"
        if at_the_front:
            result.lineup.append(track)
    return result


def _has_left(track: Track, awaited: list[Track], out_of_order: set[str]) -> bool:
    """One that waits for a track behind it gives up its place, or neither could ever land."""
    held = any(other.name in out_of_order or other.place > track.place for other in awaited)
    return held or track.phase == "parked" or track.asking is not None
