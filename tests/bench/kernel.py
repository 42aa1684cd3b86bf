"""The kernel beside Thespian and raw pyzmq, in one run, with journal and acknowledgements on.

    pip install -e '.[bench]'
    python tests/bench/kernel.py

It moves itself into a network namespace with only loopback (Linux; needs `unshare` and `ip`), since
Thespian listens on the network. Each figure is timed inside one actor that talks to an echo actor.
Thespian has no restart of its own: its parent makes a new child when told of the old one's exit.
"""

import argparse
import collections
import contextlib
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))

ROUND_TRIPS, STARTS = 50, 3
ONE_WAY = 900
"""In one burst. Thespian holds back and then drops what an actor sends past about 950."""
NAMES = ("duscode", "multiprocTCPBase", "multiprocQueueBase", "pyzmq")
TARGETS = {"round_trips": 1, "one_way": 1 / 5, "spawn": 1.5, "restart": 1.5}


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


@contextlib.contextmanager
def pyzmq(folder):
    """Two sockets and no broker, journal or codec."""
    import zmq

    address = f"ipc://{folder}/raw"
    if not (echo := os.fork()):
        line = zmq.Context().socket(zmq.PAIR)
        line.connect(address)
        while True:
            if line.recv() == b"answer":
                line.send(b"answer")
    line = zmq.Context().socket(zmq.PAIR)
    line.bind(address)

    def timed(what, count=""):
        if what not in ("round_trips", "one_way"):
            return None
        began = time.perf_counter()
        for _ in range(count - 1 if what == "one_way" else 0):
            line.send(b"silence")
        for _ in range(1 if what == "one_way" else count):
            line.send(b"answer")
            line.recv()
        return time.perf_counter() - began

    try:
        yield timed
    finally:
        os.kill(echo, signal.SIGKILL)


def serve(name):
    """One contestant: a round for each line of input. Its figures go to a pipe of their own."""
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["THESPLOG_FILE"] = f"{folder}/thespian.log"
        ours = {"duscode": duscode, "pyzmq": pyzmq}.get(name)
        with ours(Path(folder)) if ours else thespian(name) as timed:
            for number, line in enumerate(sys.stdin):
                what, _, count = line.strip().partition(" ")
                seconds = timed(what, int(count) if count else f"echo/{number}")
                print((seconds or 0) / int(count or 1), file=out, flush=True)


def measure(rounds):
    """Every step goes to each contestant in turn, so that all meet the same load."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    contestants = {
        name: subprocess.Popen([sys.executable, __file__, "--serve", name], **pipes)
        for name in NAMES
    }
    steps = ["spawn", "restart", "remove"] * STARTS
    steps += ["spawn", *[f"round_trips {ROUND_TRIPS}"] * 10, *[f"one_way {ONE_WAY}"] * 2, "remove"]
    samples = collections.defaultdict(list)
    for number in range(rounds + 1):
        for step in steps:
            for name, process in contestants.items():
                # The queue transport takes two seconds to notice a death.
                if (name, step) == ("multiprocQueueBase", "restart"):
                    continue
                print(step, file=process.stdin, flush=True)
                seconds = float(process.stdout.readline())
                if seconds and number:  # The first round warms up.
                    samples[step.split()[0], name].append(seconds)
                assert seconds or step == "remove" or name == "pyzmq", f"{name} lost a {step}."
                time.sleep(0.02)
    for process in contestants.values():
        process.communicate()
    return samples


def report(samples):
    print(f"{'µs: median (best)':18}", *(f"{name:>20}" for name in NAMES), "  ours / Thespian's")
    for what, most in TARGETS.items():
        found = {name: samples[what, name] for name in NAMES if samples[what, name]}
        cells = {
            name: f"{statistics.median(each) * 1e6:.1f} ({min(each) * 1e6:.1f})"
            for name, each in found.items()
        }
        peers = [each for name, each in found.items() if name.startswith("multiproc")]
        median, best = (
            pick(found["duscode"]) / min(map(pick, peers)) for pick in (statistics.median, min)
        )
        verdict = f"  {median:.2f} ({best:.2f}); the aim is {most:g} or less"
        print(f"{what:18}", *(f"{cells.get(name, '-'):>20}" for name in NAMES), verdict)
    print(f"Load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--serve", choices=NAMES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        if os.environ.get("BENCH_ALONE"):
            sys.exit("The new network namespace has more than loopback, so Thespian is not run.")
        inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.argv]
        flags = ["--net"] + ["--map-root-user"] * bool(os.getuid())
        os.execvpe("unshare", ["unshare", *flags, *inside], os.environ | {"BENCH_ALONE": "1"})
    os.environ["THESPIAN_BASE_IPADDR"] = "127.0.0.1"
    if options.serve:
        serve(options.serve)
    else:
        report(measure(options.rounds))


if __name__ == "__main__":
    main()
