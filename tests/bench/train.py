"""Times the merge train, from eight ready tracks to the last landing: four slots against one.

    python -m tests.bench.train

The first track is held until the others are ready. Its quick check stands in for its own, so the
train checks all eight candidates.
"""

import os
import sys
import tempfile
from pathlib import Path

from tests.support.story import Story, track

TRACKS, SLOTS, CHECK_SECONDS = 8, 4, 2
_SPIN = f"import time\nwhile time.process_time() < {CHECK_SECONDS}: pass"
CHECKS = {"waits": f"sleep {CHECK_SECONDS}", "computes": f"{sys.executable} -c '{_SPIN}'"}


def landing_seconds(check, slots):
    with tempfile.TemporaryDirectory() as folder, Story(Path(folder)) as story:
        story.settings(checks={"test": check}, quickChecks={"quick": "true"}, checkSlots=slots)
        others = [f"t{number}" for number in range(1, TRACKS)]
        first = track("t0", f"{story.gate('t0')}; echo > t0.txt")
        running = story.start(first, *map(track, others))
        story.event("base.passed")
        for name in others:
            story.event("track.ready", name)
        story.open("t0")
        assert all(each["verified"] for each in running.result().json["tracks"])
        return story.events("track.merged")[-1].time - story.events("track.ready")[-1].time


def main():
    cores = os.cpu_count()
    print(f"{cores} cores, load {os.getloadavg()[0]:.1f}")
    for kind, check in CHECKS.items():
        serial, parallel = landing_seconds(check, 1), landing_seconds(check, SLOTS)
        floor = TRACKS * CHECK_SECONDS / (SLOTS if kind == "waits" else min(SLOTS, cores))
        print(
            f"A {CHECK_SECONDS} s check that {kind}: {serial:.2f} s on one slot, {parallel:.2f} s "
            f"on {SLOTS}; {serial / parallel:.2f}x faster, {parallel / floor:.2f}x the "
            f"{floor:.0f} s floor (load {os.getloadavg()[0]:.1f})"
        )


if __name__ == "__main__":
    main()
