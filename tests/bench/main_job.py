"""Times a plan from launch, in an empty home, beside its floor; and the quick commands.

Six tracks of 2 s, three at once, with a 0.1 s check on two slots. The floor is two waves of
workers and three checks: 4.3 s. Run: python -m tests.bench.main_job [ROUNDS]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.story import Story, track

FLOOR_SECONDS = 4.3


def timed(story, *words):
    began = time.time()
    subprocess.run(words, cwd=story.root, env=story.env, capture_output=True, check=True)
    return time.time() - began


def one_round():
    with tempfile.TemporaryDirectory() as folder, Story(Path(folder)) as story:
        story.settings(checks={"test": "sleep 0.1"}, checkSlots=2)
        started = story.note("started", "$(date +%s.%N)")
        plan = story.plan(*(track(n, f"{started}; sleep 2; echo > {n}.txt") for n in "abcdef"))
        began = time.time()
        times = {"whole run": timed(story, story.program, "run", "--plan", plan, "--mode", "auto")}
        times["last landing"] = story.events("track.merged")[-1].time - began
        times["first worker"] = min(map(float, story.notes("started"))) - began
        times["python, bare"] = timed(story, sys.executable, "-c", "")
        for word in ("--version", "--help", "status", "report"):
            times[f"dus {word}"] = timed(story, story.program, word)
        return times


def main(rounds=5):
    results = [one_round() for _ in range(int(rounds))]
    print(f"{len(results)} rounds, load {os.getloadavg()[0]:.1f}; median, best")
    for name in results[0]:
        times = [result[name] for result in results]
        median = statistics.median(times)
        ratio = f"  {median / FLOOR_SECONDS:.2f}x the floor" if name[0] in "wl" else ""
        print(f"{name:15} {median:6.3f} s {min(times):6.3f} s{ratio}")


if __name__ == "__main__":
    main(*sys.argv[1:])
