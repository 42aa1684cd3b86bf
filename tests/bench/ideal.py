"""The ideal schedule of a plan: its measured jobs, on its slots, with no time between them."""

import heapq
import itertools
from dataclasses import dataclass, field


@dataclass(eq=False)
class Job:
    seconds: float = 0.0
    after: list["Job"] = field(default_factory=list)
    pool: str | None = None
    """The kind of slot that it holds while it runs."""


def makespan(jobs, slots):
    """When the last job ends, if each starts as soon as it can. Earlier ones get slots first.

    Times are in tenths of a second. Otherwise a millisecond would give a later track the slot, and
    the tracks behind the earlier one would wait a whole check.
    """
    waiting, running, done, free = list(jobs), [], set(), dict(slots)
    now, tie = 0.0, itertools.count()
    while waiting or running:
        for job in list(waiting):
            if done.issuperset(job.after) and free.get(job.pool, 1):
                waiting.remove(job)
                heapq.heappush(running, (round(now + job.seconds, 1), next(tie), job))
                if job.pool:
                    free[job.pool] -= 1
        now, _, ended = heapq.heappop(running)
        done.add(ended)
        if ended.pool:
            free[ended.pool] += 1
    return now


@dataclass
class Measured:
    """What one track's jobs took."""

    name: str
    work: float
    review: float = 0.0
    waits_for: tuple[str, ...] = ()
    is_checked_again: bool = True
    """It landed on a tree other than the one that it was checked on."""


def ideal_seconds(tracks, check, *, workers, checks, planning=0.0):
    """The base is checked beside the first workers. Candidates are checked once lined up."""
    planned = Job(planning)
    jobs, landings, lined_up, landed = [planned, Job(check, [], "check")], {}, planned, planned
    for track in tracks:
        work = Job(track.work, [planned, *map(landings.get, track.waits_for)], "worker")
        checked = Job(check, [work], "check")
        reviewed = Job(track.review, [checked])
        lined_up = Job(0, [reviewed, lined_up])
        candidate = (
            Job(check, [lined_up], "check") if track.is_checked_again else Job(0, [lined_up])
        )
        landed = landings[track.name] = Job(0, [candidate, landed])
        jobs += [work, checked, reviewed, lined_up, candidate, landed]
    return makespan(jobs, {"worker": workers, "check": checks})
