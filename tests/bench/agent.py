"""Measures the built-in agent's own overhead, on a scripted model that answers at once.

Run it from the repository's root, on Linux: python -m tests.bench.agent
"""

import contextlib
import itertools
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from tests.support.agents import Studio
from tests.support.model_server import ModelServer, call

PROVIDERS = ("anthropic", "openai", "google")
STEPS = 60
WORKERS = 3
_FORK_SERVER = """
import dataclasses, gc, os, pickle, sys
from duscode.actors.agent.engine import run_agent, warm_up
from duscode.actors.drivers.shell.shell import Shell
import tests.support.agents
warm_up(*sys.argv[1:])
gc.freeze()
print(flush=True)
while batch := pickle.load(sys.stdin.buffer):
    for given, desk in batch:
        if not os.fork():
            with Shell(given.terms, given.copy, given.environment) as shell:
                run_agent(dataclasses.replace(given, shell=shell), desk)
            os._exit(0)
    print(max(os.wait()[1] for _ in batch), flush=True)
"""


class Forks:
    def __init__(self, studio, *providers):
        self.studio = studio
        command = [sys.executable, "-c", _FORK_SERVER, *providers]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.process.stdout.readline()

    def run(self, count, script):
        """Runs agents to their end, and returns when they were asked for."""
        self.studio.server.script = script
        batch = []
        for _ in range(count):
            given = self.studio.assignment(name=os.urandom(4).hex(), taskBudgetUsd=100)
            given.shell.close()
            batch.append((type(given)(**vars(given) | {"shell": None}), self.studio.desk))
        began = time.perf_counter()
        self.send(batch)
        assert self.process.stdout.readline() == b"0\n"
        return began

    def send(self, batch):
        pickle.dump(batch, self.process.stdin)
        self.process.stdin.flush()

    def close(self):
        self.send(None)
        self.process.wait()


def read(step):
    """Another call each time, since the same one again and again is a circle."""
    return call("read_file", path="src/app.py", limit=100 + step)


def first_request_ms(forks, repeats):
    times, arrivals = [], []
    for _ in range(repeats):
        began = forks.run(1, lambda request: arrivals.append(time.perf_counter()) or "Done.")
        times.append(arrivals[-1] - began)
    return statistics.median(times) * 1000


def step_ms(forks):
    """From one request to the next, with a file read between and the server's own time."""
    arrivals = []

    def script(request):
        arrivals.append(time.perf_counter())
        return read(request.step) if request.step < STEPS else "Done."

    forks.run(1, script)
    gaps = [(later - earlier) * 1000 for earlier, later in itertools.pairwise(arrivals)]
    return statistics.median(gaps[:10]), statistics.median(gaps[-10:])


def pss_mb(forks):
    sizes = []

    def measure():
        children = psutil.Process(forks.process.pid).children()
        sizes.extend(child.memory_full_info().pss / 2**20 for child in children)

    together = threading.Barrier(WORKERS, measure, timeout=60)

    def script(request):
        if request.step < 10:
            return read(request.step)
        together.wait()
        return "Done."

    forks.run(WORKERS, script)
    return max(sizes)


def main():
    with tempfile.TemporaryDirectory() as folder, ModelServer(None) as server:
        studio = Studio(Path(folder), server)
        plain = dict(studio.environment)
        for provider in PROVIDERS:
            studio.environment = dict(plain)
            studio.use(provider)
            with contextlib.closing(Forks(studio)) as forks:
                cold = first_request_ms(forks, 1)
            with contextlib.closing(Forks(studio, *PROVIDERS)) as forks:
                with_all = pss_mb(forks)
            with contextlib.closing(Forks(studio, provider)) as forks:
                first, (early, late) = first_request_ms(forks, 5), step_ms(forks)
                print(
                    f"{provider}: first request {first:.0f} ms, {cold / first:.0f}x sooner than "
                    f"with its SDK not loaded; a step {early:.0f} ms at first, {late:.0f} ms at "
                    f"step {STEPS}; {pss_mb(forks):.0f} MB PSS each with {WORKERS} running "
                    f"({with_all:.0f} MB with all SDKs loaded)"
                )


if __name__ == "__main__":
    main()
