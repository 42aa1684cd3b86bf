"""Actors beside Thespian's, and a monitor beside reading the journal directly."""

import contextlib
import json
import sqlite3
import subprocess
import sys

from duscode.protocol.bus.client import Client
from duscode.protocol.bus.events import Event
from duscode.protocol.bus.frames import Commit
from duscode.protocol.bus.monitor import Monitor
from tests.bench.timing import Row, project, seconds
from tests.bench.worked import add_events

FEATURES = {
    "round_trips": ("A round trip", 50, 1),
    "one_way": ("A burst, one way", 90, 1 / 5),
    "spawn": ("Spawn to first answer", 1, 1.5),
    "restart": ("`kill -9` to next answer", 1, 1.5),
}
"""Each with its usual count, and its aim as a share of Thespian's time."""


def rows(scale):
    counts = [str(FEATURES[what][1] * scale) for what in ("round_trips", "one_way")]
    command = [sys.executable, "-m", "tests.bench.beside_thespian", *counts]
    for what, (ours, theirs) in json.loads(subprocess.check_output(command)).items():
        feature, count, share = FEATURES[what]
        size = f"{count * scale} messages" if count > 1 else "1 actor"
        if count > 1 or scale == 1:
            yield Row(feature, "bus", size, ours, "Thespian", theirs, theirs * share)
    yield from monitors(10_000 * scale)


def monitors(count):
    with project() as story:
        story.dus("up")
        story.dus("down")
        add_events(story, count)
        story.dus("up")
        places, size = story.places, f"{count:,} events"
        with Monitor(places, since=0) as monitor, contextlib.closing(Client(places)) as client:
            floor = seconds(lambda: read_directly(places.journal))
            took = seconds(lambda: sum(1 for _ in monitor.past()))
            yield Row("A monitor catches up", "bus", size, took, "SQLite and `json`", floor)
            events, commit = iter(monitor), Commit(events=[Event(topic="base.passed", text="")])
            took = seconds(lambda: (client.request(commit), next(events)), 101)
            floor = seconds(client.ping, 101)
            yield Row("An event reaches a monitor", "bus", size, took, "a ping", floor)


def read_directly(path):
    with contextlib.closing(sqlite3.connect(path)) as journal:
        for (body,) in journal.execute("SELECT body FROM events"):
            json.loads(body)
