"""Counts what a pass over 50 unchanged pull requests costs on each host, while its CI cannot run.

It drives the real `dus`. Each pull request has its own commit, and the check notes that it ran.
Run: python -m tests.bench.local_ci [PULL_REQUESTS] [HOST...]
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.support.hosts.hosted import KINDS, hosted
from tests.support.story import Story

LATER_PASSES = 3


def timed_pass(story, hub):
    hub.requests.clear()
    checks, began = len(story.notes("checks")), time.monotonic()
    story.dus("local-ci", "run")
    seconds, writes = time.monotonic() - began, hub.count("^(POST|PUT|PATCH)")
    return hub.count(), writes, len(story.notes("checks")) - checks, seconds


def measure(kind, pulls):
    with tempfile.TemporaryDirectory() as folder, Story(Path(folder)) as story:
        settings = {"enabled": True, "pullRequests": True, "everySeconds": 3600}
        story.settings(checks={"test": story.note("checks", "ran")}, localCi=settings)
        with hosted(kind, story) as hub:
            hub.add_ci(test="true")
            hub.outage("main")
            for number in range(pulls):
                hub.push(f"p{number}", {f"{number}.txt": "x"})
                hub.open_pull(f"p{number}")
                hub.outage(f"p{number}")
            first = timed_pass(story, hub)
            later = [timed_pass(story, hub) for _ in range(LATER_PASSES)]
    worst = tuple(map(max, zip(*later, strict=True)))
    for name, (requests, writes, checks, seconds) in (("first", first), ("unchanged", worst)):
        print(f"{kind:10} {name:10} {requests:8} {writes:6} {checks:6} {seconds:8.2f}", flush=True)


if __name__ == "__main__":
    print(f"{'host':10} {'pass':10} requests writes checks  seconds")
    for each in sys.argv[2:] or KINDS:
        measure(each, int(sys.argv[1]) if sys.argv[1:] else 50)
