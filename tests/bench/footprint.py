"""Duscode's own memory and CPU while three commands work after a landing.

    python -m tests.bench.footprint

Memory is PSS, so it needs Linux. Commands and their sandboxes are not Duscode's own processes.
"""

import time
from pathlib import Path

import psutil

from tests.bench.timing import project
from tests.support.story import track, until, writing

# Real code that speaks of keys, so that the guard loads what it would for a real change.
_SOURCE = (Path(__file__).parents[2] / "actors/guards/secret_patterns.py").read_text()


def cpu_seconds(process):
    """From the scheduler, whose count is finer than the 10 ms of `cpu_times`."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def at_work(seconds):
    with project() as story:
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
    print("The aims are under 150 MB and under 0.5%.")


if __name__ == "__main__":
    at_work(seconds=10)
