"""A real supervisor with toy actors, and no project."""

import contextlib
import os
import sys
from pathlib import Path

from duscode.protocol.bus.children import ChildSpec, Spawn
from duscode.protocol.bus.client import Client, SupervisorGone
from duscode.protocol.bus.frames import Boot, Commit
from duscode.protocol.bus.history import History
from duscode.protocol.bus.launching import supervisor_log
from duscode.protocol.places import Places
from duscode.supervisor.leftovers import end_leftovers
from tests.support.story import until
from tests.support.toy_actors import Do

TOYS = "tests.support.toy_actors"


def toy(name, **keys):
    return ChildSpec(name, keys.pop("actor", f"{TOYS}:Toy"), **keys)


class Bus:
    def __init__(self, folder, **boot):
        self.folder = folder
        self.places = Places(*(str(folder / name) for name in ("root", "git", *"sdcf")))
        environment = {b"PYTHONPATH": os.fsencode(Path(__file__).parents[2])}
        inbox = toy("inbox", set_aside=True)
        self.boot = Boot(
            self.places, (inbox,), {"plain": (TOYS,)}, "inbox", sys.executable, environment, **boot
        )
        self.client = Client(self.places)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        with contextlib.suppress(SupervisorGone):
            self.client.shut_down()
        end_leftovers(self.places)

    def start(self):
        self.pid = self.client.start(self.boot).pid

    def spawn(self, name, **keys):
        self.client.request(Commit(orders=[Spawn(toy(name, **keys))]))

    def do(self, name, what, word=""):
        return self.client.tell(name, Do(what, str(word)))

    def process(self, name):
        return next((p for p in self.client.ping().processes if p.name == name), None)

    def state(self, name, state):
        """Wait until that actor is in this state."""
        return until(lambda: (p := self.process(name)) and p.state == state and p, state)

    def events(self, topic=""):
        with contextlib.closing(History(self.places.journal)) as history:
            return [e for e in history.events(0, 10**6) if e.topic.startswith(topic)]

    def texts(self, topic, count=0):
        """Waits for at least `count` of them."""
        until(lambda: len(self.events(topic)) >= count, f"{count} of {topic}")
        return [event.text for event in self.events(topic)]

    def log(self):
        return supervisor_log(self.places).read_text()
