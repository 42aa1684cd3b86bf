"""The kernel beside Thespian, in one run, with journal and acknowledgements on.

Prints, as JSON, our median and that of the better of Thespian's two transports. It needs the
`bench` extra.

It moves itself into a network namespace with only loopback (Linux; needs `unshare` and `ip`), since
Thespian listens on the network. Each figure is timed inside one actor that talks to an echo actor.
Thespian has no restart of its own: its parent makes a new child when told of the old one's exit.
"""

import collections
import contextlib
import json
import math
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS, STARTS = 3, 3
NAMES = ("duscode", "multiprocTCPBase", "multiprocQueueBase")
AGAIN = (sys.executable, "-m", "tests.bench.beside_thespian")


@contextlib.contextmanager
def duscode(folder):
    from duscode.protocol.bus.monitor import Monitor
    from tests.support.bus import TOYS, Bus

    with Bus(folder) as bus, Monitor(bus.places) as monitor:
        bus.spawn("timer", actor=f"{TOYS}:Timer")

        def timed(what, word=""):
            bus.do("timer", what, word)
            return float(next(event for event in monitor if event.topic == what).text)

        yield timed


@contextlib.contextmanager
def thespian(base):
    from thespian.actors import Actor, ActorExitRequest, ActorSystem, ChildActorExited

    global Echo, Timer

    class Echo(Actor):
        def receiveMessage(self, message, sender):
            if isinstance(message, tuple) and message[1]:
                self.send(sender, (message[0], os.getpid()))

    class Timer(Actor):
        def receiveMessage(self, message, sender):
            if isinstance(message, list):
                self.what, self.asker, self.began = message[0], sender, time.perf_counter()
                getattr(self, f"do_{self.what}")(message[1])
            elif isinstance(message, ChildActorExited):
                if self.echo is not None and message.childAddress == self.echo:  # It comes twice.
                    self.echo = None
                    self.do_spawn("") if self.what == "restart" else self.send(self.asker, 0.0)
            elif isinstance(message, tuple) and message[0]:
                self.send(self.echo, (message[0] - 1, True))
            elif isinstance(message, tuple):
                self.pid = message[1]
                self.send(self.asker, time.perf_counter() - self.began)

        def do_spawn(self, _):
            self.echo = self.createActor(Echo)
            self.do_round_trips(1)

        def do_round_trips(self, count):
            self.send(self.echo, (count - 1, True))

        def do_one_way(self, count):
            for number in range(1, count):
                self.send(self.echo, (number, False))
            self.do_round_trips(1)

        def do_restart(self, _):
            os.kill(self.pid, signal.SIGKILL)

        def do_remove(self, _):
            self.send(self.echo, ActorExitRequest())

    system = ActorSystem(base)
    try:
        timer = system.createActor(Timer)
        yield lambda what, word="": system.ask(timer, [what, word], 10)
    finally:
        system.shutdown()


def serve(name):
    """One contestant: a round for each line of input. Its figures go to a pipe of their own."""
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["THESPLOG_FILE"] = f"{folder}/thespian.log"
        with duscode(Path(folder)) if name == "duscode" else thespian(name) as timed:
            for number, line in enumerate(sys.stdin):
                what, _, count = line.strip().partition(" ")
                seconds = timed(what, int(count) if count else f"echo/{number}")
                print(seconds or 0, file=out, flush=True)


def measure(round_trips, one_way):
    """Every step goes to each contestant in turn, so that all meet the same load.

    Thespian holds back, and then drops, what an actor sends past about 950 in one burst.
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    contestants = {name: subprocess.Popen([*AGAIN, name], **pipes) for name in NAMES}
    steps = ["spawn", "restart", "remove"] * STARTS
    steps += ["spawn", *[f"round_trips {round_trips}"] * 5, *[f"one_way {one_way}"] * 2, "remove"]
    samples = collections.defaultdict(list)
    for number in range(ROUNDS + 1):
        for step in steps:
            for name, process in contestants.items():
                # The queue transport takes two seconds to notice a death.
                if (name, step) == ("multiprocQueueBase", "restart"):
                    continue
                print(step, file=process.stdin, flush=True)
                seconds = float(process.stdout.readline())
                if seconds and number:  # The first round warms up.
                    samples[step.split()[0], name].append(seconds)
                assert seconds or step == "remove", f"{name} lost a {step}."
                time.sleep(0.02)
    for process in contestants.values():
        process.communicate()
    return samples


def medians(samples):
    found = {key: statistics.median(each) for key, each in samples.items()}
    theirs = {what: [found.get((what, name), math.inf) for name in NAMES[1:]] for what, _ in found}
    return {what: (found[what, "duscode"], min(times)) for what, times in theirs.items()}


def main(*words):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        if os.environ.get("BENCH_ALONE"):
            sys.exit("The new network namespace has more than loopback, so Thespian is not run.")
        inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", *AGAIN, *words]
        flags = ["--net"] + ["--map-root-user"] * bool(os.getuid())
        os.execvpe("unshare", ["unshare", *flags, *inside], os.environ | {"BENCH_ALONE": "1"})
    os.environ["THESPIAN_BASE_IPADDR"] = "127.0.0.1"
    if words[0] in NAMES:
        serve(words[0])
    else:
        print(json.dumps(medians(measure(*words))))


if __name__ == "__main__":
    main(*sys.argv[1:])
