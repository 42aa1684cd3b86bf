"""A project that has been worked in, for the benchmarks of what shows that work."""

import contextlib
import sqlite3
import time
from typing import NamedTuple

from tests.bench.timing import project
from tests.support.shells import write
from tests.support.story import track

_EVENT = '{"seq":%d,"time":%f,"topic":"base.passed","source":"runner","text":"The base passes"}'


class Sizes(NamedTuple):
    tracks: int = 10
    log_lines: int = 20_000
    diff_lines: int = 2_000
    events: int = 10_000
    skills: int = 50
    memories: int = 100

    def times(self, scale):
        return Sizes(*(size * scale for size in self))

    def of(self, name):
        return f"{getattr(self, name):,} {name.replace('_', ' ')}"


@contextlib.contextmanager
def worked_project(sizes):
    """One run has ended. Its track `big` has the long log and the long diff."""
    with project() as story:
        story.settings(mode="auto", checks={"test": "true"})
        log = f"seq -f 'line %g of a long and rather ordinary build log' {sizes.log_lines}"
        big = track("big", f"{log}; seq {sizes.diff_lines} > big.txt")
        story.run_id = story.run(big, *(track(f"t{n}") for n in range(1, sizes.tracks))).json["run"]
        story.dus("down")
        add_events(story, sizes.events)
        add_knowledge(story, sizes)
        yield story


def add_events(story, count):
    with contextlib.closing(sqlite3.connect(story.places.journal)) as journal, journal:
        first, now = story.events()[-1].seq + 1, time.time()
        rows = ((n, now, (_EVENT % (n, now)).encode()) for n in range(first, first + count))
        journal.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)


def add_knowledge(story, sizes):
    """Skills of 8 KB, and memories with no index, which is the slower case."""
    files = {}
    for n in range(sizes.skills):
        about = " ".join(f"topic{(n * 7 + step) % 3000}" for step in range(25))
        files[f"skills/skill{n}/SKILL.md"] = _page(f"skill{n}", about, "A step.\n" * 1000)
    for n in range(sizes.memories):
        about = f"Service {n} needs its own database"
        files[f"memory/m{n}.md"] = _page(f"m{n}", about, "A detail.\n" * 50)
    write(story.root / ".duscode", files)


def _page(name, description, body):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}"
