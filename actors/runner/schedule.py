"""Which tracks may start, and which may land, given where all of them stand."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field

from duscode.protocol.runs import Track

UNDER_WAY = ("working", "checking", "reviewing", "ready")
_OVER = ("merged", "dropped", "kept")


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


def schedule(tracks: Mapping[str, Track], held: Container[str] = ()) -> Schedule:
    """A track keeps its place until it is over or needs the owner. `tracks` are in order.

    `held` are those that wait their turn in the queue. They, and the parked, step aside.
    This runs for every message, so a track that waits for no other costs no call.
    """
    left = [track for track in tracks.values() if track.phase not in _OVER]
    result = Schedule(unfinished=len(left))
    alone = next((t for t in left if t.plan.one_at_a_time and t.phase in UNDER_WAY), None)
    out_of_order: set[str] = set()
    at_the_front = True
    for track in left:
        plan, phase = track.plan, track.phase
        if phase == "working" and (track.engine != "lead" or track.request):
            result.working += 1
        awaited = _awaited(track, tracks, alone) if plan.waits_for or plan.one_at_a_time else None
        if awaited and (dropped := [other.name for other in awaited if other.phase == "dropped"]):
            result.orphaned.append((track, dropped[0]))
        needs_owner = phase == "parked" or track.asking
        aside = needs_owner or track.awaits_reports or track.parking or plan.name in held
        if aside or (awaited and _held(track, awaited, out_of_order)):
            out_of_order.add(plan.name)
            continue
        if plan.one_at_a_time:
            alone = alone or track
        if phase == "waiting" and not awaited:
            result.startable.append(track)
        if track.ad_hoc and phase != "ready":
            continue
        at_the_front = at_the_front and phase == "ready"
        if at_the_front:
            result.lineup.append(track)
    return result


def _awaited(track: Track, tracks: Mapping[str, Track], alone: Track | None) -> list[Track]:
    """`alone` is the one-at-a-time track whose turn it is."""
    awaited = [tracks[name] for name in track.plan.waits_for if tracks[name].phase != "merged"]
    if alone and track.plan.one_at_a_time and track.phase == "waiting":
        awaited.append(alone)
    return awaited


def _held(track: Track, awaited: list[Track], out_of_order: set[str]) -> bool:
    """One that waits for a track behind it gives up its place, or neither could ever land."""
    return any(
        other.phase == "dropped" or other.name in out_of_order or other.place > track.place
        for other in awaited
    )
