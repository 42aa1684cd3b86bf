"""What Duscode itself costs while three commands work after a landing, and with a million events.

    python tests/bench/footprint.py

Memory is PSS, so it needs Linux. Commands and their sandboxes are not Duscode's own processes.
"""

import argparse
import contextlib
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.support.story import Story, track, until, writing

# Real code that speaks of keys, so that the guard loads what it would for a real change.
_SOURCE = (Path(__file__).parents[2] / "actors/guards/secret_patterns.py").read_text()
_EVENT = '{"seq":%d,"time":%f,"topic":"track.merged","source":"runner","text":"A track landed"}'


def cpu_seconds(process):
    """From the scheduler, whose count is finer than the 10 ms of `cpu_times`."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def at_work(folder, seconds):
    with Story(folder) as story:
        story.settings(checks={"test": "true"})
        commands = [track(name, f"{story.note('began', name)}; sleep 1000") for name in "abc"]
        running = story.start(track("first", writing({"first.txt": _SOURCE})), *commands)
        story.event("track.merged")
        until(lambda: len(story.notes("began")) == 3)
        named = {}

        def is_settled():
            listed = story.dus("ps", "--json").json
            named.update({p["name"]: psutil.Process(p["pid"]) for p in listed if p["pid"]})
            before = sum(map(cpu_seconds, named.values()))
            time.sleep(1)
            return sum(map(cpu_seconds, named.values())) - before < 0.02

        until(is_settled, "the start to be over")
        named["dus run"] = psutil.Process(running.process.pid)
        peak = sum(p.memory_full_info().pss for p in named.values() if p.is_running()) / 1e6
        guards = [process for name, process in named.items() if name.startswith("guard")]
        until(lambda: not any(guard.is_running() for guard in guards), "the guard to end")
        named = {name: process for name, process in named.items() if process.is_running()}
        before = {name: cpu_seconds(process) for name, process in named.items()}
        time.sleep(seconds)
        rows = {
            name: (p.memory_full_info().pss / 1e6, (cpu_seconds(p) - before[name]) / seconds * 100)
            for name, p in named.items()
        }
    rows["all"] = tuple(map(sum, zip(*rows.values(), strict=True)))
    for name, (megabytes, percent) in rows.items():
        print(f"{name.partition('/')[0]:20}{megabytes:7.1f} MB{percent:7.3f}% of a core")
    print(f"Just after the landing, with the secret scanner still loaded: {peak:.1f} MB.")
    print("The aims are under 150 MB and under 0.5%.\n")


def with_history(folder, rounds):
    with Story(folder / "few") as few, Story(folder / "many") as many:
        for story in (few, many):
            story.run(track("a"))
            story.dus("down")
        with contextlib.closing(sqlite3.connect(many.places.journal)) as journal, journal:
            first, now = many.events()[-1].seq + 1, time.time()
            rows = ((n, now, (_EVENT % (n, now)).encode()) for n in range(first, first + 10**6))
            journal.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)
        samples = {}
        for _ in range(rounds):
            for story in random.sample([few, many], 2):
                for word in ("up", "status", "down"):
                    began = time.perf_counter()
                    keys = {"cwd": story.root, "env": story.env, "capture_output": True}
                    subprocess.run([story.program, word], check=True, **keys)
                    samples.setdefault((word, story), []).append(time.perf_counter() - began)
        for word in ("up", "status"):
            for pick in (statistics.median, min):
                short, long = (pick(samples[word, story]) * 1000 for story in (few, many))
                times = f"{short:.0f} ms, and {long:.0f} ms with a million events"
                print(f"dus {word} ({pick.__name__}): {times}: {long / short:.2f}x")
        print("The aim is 1.5x or less.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="for which CPU use is counted")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        at_work(Path(folder, "work"), options.seconds)
        if options.rounds:
            with_history(Path(folder), options.rounds)
    print(f"Load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
