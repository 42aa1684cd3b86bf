"""The built-in agent's own time, on a scripted model that answers at once."""

import contextlib
import http.client
import itertools
import json
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from tests.bench.timing import Row, seconds
from tests.support.agents import Studio
from tests.support.model_server import ModelServer, call

PROVIDERS = ("anthropic", "openai", "google")
PATHS = {
    "anthropic": "/v1/messages",
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "google": "/v1beta/models/any:generateContent",
}
_FORK_SERVER = """
import dataclasses, gc, os, pickle, sys
from duscode.actors.agent.built_in.warm_up import warm_up
from duscode.actors.agent.engine import run_agent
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


def first_request(forks, repeats):
    times, arrivals = [], []
    for _ in range(repeats):
        began = forks.run(1, lambda request: arrivals.append(time.perf_counter()) or "Done.")
        times.append(arrivals[-1] - began)
    return statistics.median(times)


def last_steps(forks, steps):
    """From one request to the next, with a file read between; and that request sent bare."""
    arrivals, server = [], forks.studio.server

    def script(request):
        arrivals.append(time.perf_counter())
        return read(request.step) if request.step < steps else "Done."

    forks.run(1, script)
    took = statistics.median(
        later - earlier for earlier, later in itertools.pairwise(arrivals[-6:])
    )
    last = server.requests[-1]
    with contextlib.closing(http.client.HTTPConnection(urlsplit(server.url).netloc)) as connection:

        def send():
            connection.request("POST", PATHS[last.wire], json.dumps(last.body))
            connection.getresponse().read()

        return took, seconds(send, 5)


def rows(scale):
    with tempfile.TemporaryDirectory() as folder, ModelServer(None) as server:
        studio, steps = Studio(Path(folder), server), 6 * scale
        plain = dict(studio.environment)
        for provider in PROVIDERS:
            studio.environment = dict(plain)
            studio.use(provider)
            with contextlib.closing(Forks(studio, provider)) as forks:
                warm, (step, bare) = first_request(forks, 5), last_steps(forks, steps)
            yield Row(f"A step, {provider}", "agent", f"step {steps}", step, "bare HTTP", bare)
            if scale == 1:
                with contextlib.closing(Forks(studio)) as forks:
                    cold = ("with no SDK preloaded", first_request(forks, 1))
                yield Row(f"Start to first request, {provider}", "agent", "1 agent", warm, *cold)
