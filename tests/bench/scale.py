"""Duscode's own time as plans and repositories grow. Commands and checks do next to nothing.

python -m tests.bench.scale [tracks] [files]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.story import Story, track

FILES, FILES_A_FOLDER = 50_000, 50
LARGE_PLAN, WARM_UP = 18, 6
"""By the time that the first six tracks have landed, the copies exist."""


def plan(count):
    return [track(f"t{number}") for number in range(count)]


def plan_seconds(count):
    """The whole command, and the run alone, without the start of the supervisor."""
    with tempfile.TemporaryDirectory() as folder, Story(Path(folder)) as story:
        story.settings(checks={"test": "true"})
        began = time.monotonic()
        story.run(*plan(count))
        whole = time.monotonic() - began
        return whole, story.event("run.ended").time - story.event("run.started").time


def many_tracks():
    few = [statistics.median(each) for each in zip(*map(plan_seconds, [10] * 3), strict=True)]
    for what, ten, hundred in zip(("`dus run`", "The run"), few, plan_seconds(100), strict=True):
        print(f"{what}: 10 tracks {ten:.2f} s, 100 tracks {hundred:.2f} s; {hundred / ten:.1f}x")


def add_files(story):
    stream = ["commit refs/heads/main\ncommitter Owner <owner@example.com> 0 +0000\ndata 0\n"]
    stream.append("from refs/heads/main^0\n")
    for number in range(FILES):
        folder, place = divmod(number, FILES_A_FOLDER)
        # Unchanged files are never read, and some disks take minutes to free as many blocks.
        text = "" if place else f"value = {number}\n"
        path = f"src/p{folder // 30}/m{folder}/f{number}.py"
        stream.append(f"M 644 inline {path}\ndata {len(text)}\n{text}")
    command = ["git", "fast-import", "--quiet"]
    subprocess.run(command, input="".join(stream), text=True, cwd=story.root, check=True)
    story.git("reset", "-q", "--hard")


def seconds_a_track(story, at_once):
    """Each track waits for an earlier one, so that none is done before the clock starts."""
    tracks = plan(LARGE_PLAN)
    for earlier, later in zip(tracks, tracks[at_once:], strict=False):
        later["waits_for"] = [earlier["name"]]
    run = story.run(*tracks).json["run"]
    times = [event.time for event in story.events("track.merged") if event.run == run]
    return (times[-1] - times[WARM_UP - 1]) / (LARGE_PLAN - WARM_UP)


def many_files():
    with tempfile.TemporaryDirectory() as folder, Story(Path(folder)) as story:
        add_files(story)
        story.settings(checks={"test": "true"})
        for at_once in (1, 3):
            seconds, load = seconds_a_track(story, at_once), os.getloadavg()[0]
            print(f"{FILES} files, {at_once} at once: {seconds:.2f} s a track (load {load:.1f})")


if __name__ == "__main__":
    for name, measure in {"tracks": many_tracks, "files": many_files}.items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
            measure()
