"""The fleet, on hosts in network namespaces, which need root.

`python -m tests.bench.fleet` replays a real release on three nodes and on one machine.
"""

import itertools
import os
import statistics
from pathlib import Path

from tests.bench.timing import Row, project, seconds
from tests.support import replays
from tests.support.fleet import Hosts
from tests.support.story import track

WAIT_SECONDS = 3


def timed(story, count, prefix):
    return seconds(lambda: story.run(*(track(f"{prefix}{number}") for number in range(count))))


def one_job(story, prefix):
    """A chain of tracks runs one job at a time: a command, then a check."""
    names = [f"{prefix}{number}" for number in range(12)]
    chain = [track(name, waits_for=names[:place][-1:]) for place, name in enumerate(names)]
    run = story.run(*chain).json["run"]
    landings = [event.time for event in story.events("track.merged") if event.run == run]
    return statistics.median(b - a for a, b in itertools.pairwise(landings)) / 2


def rows(scale):
    """At one size only: each host is a set of processes on this machine."""
    if scale > 1 or os.getuid():
        return
    with project() as story, Hosts(story) as hosts:
        story.settings(checks={"test": f"sleep {WAIT_SECONDS}"}, workers={"maxConcurrent": 4})
        hosts.join("a")
        one = timed(story, 16, "one")
        hosts.join("b", "c", "d")
        four = timed(story, 16, "four")
        yield Row("A plan on four nodes", "command", "16 tracks", four, "one node", one, one / 3)
        story.settings(checks={"test": "true"})
        away = one_job(story, "away")
        story.settings(fleet=None)
        yield Row("A job on a node", "command", "1 job", away, "here", one_job(story, "here"))


def replay(story, hosts):
    """With boltons's whole suite, which the story leaves out to be quick."""
    with_sockets = ["tests/test_socketutils.py", "tests/test_ecoutils.py"]
    newer = replays.begin(story, "boltons==26.1.0", "boltons==26.2.0", without=with_sockets)
    newer = newer.rename(story.root / "newer")
    story.commit({})
    story.settings(checks={"test": "python -m pytest -q tests"})
    hosts.join("a", "b", "c")
    tracks, trees = replays.boltons_tracks(Path("newer")), []
    for where in ("three nodes", "one machine"):
        report = story.run(*tracks).json
        trees.append(story.git("rev-parse", f"{report['head']}^{{tree}}"))
        print(f"{where}: tree {trees[-1]}, {report['tracks'][-1]['checks'][0]['tests_run']} tests")
        story.settings(fleet=None)
    assert trees[0] == trees[1]


if __name__ == "__main__":
    with project() as story, Hosts(story) as hosts:
        replay(story, hosts)
