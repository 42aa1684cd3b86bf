"""What the sandbox adds to a command, what a silent command costs, and what a copy's packages do.

Run it from the repository's root: `python -m tests.bench.sandbox`.
"""

import functools
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from duscode.actors.drivers.environments.dependencies import forget, prepare
from duscode.actors.drivers.sandbox import ISOLATION
from duscode.actors.drivers.shell.shell import Shell
from duscode.protocol.terms import Recipe
from tests.support.shells import SANDBOX_PROBLEM, Site, write

ROUNDS = 100
IDLE_SECONDS = 30
PACKAGE_FILES = 20_000
KEYS = (".ssh/id", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", ".bashrc", ".gnupg/key")
INSTALL = f"""
import os
for number in range({PACKAGE_FILES}):
    os.makedirs(f"node_modules/p{{number // 10}}", exist_ok=True)
    open(f"node_modules/p{{number // 10}}/{{number}}.js", "w").write("x" * 2000)
"""


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def succeed(shell, site):
    assert shell.run("true", log=site.log, timeout=60).exit_code == 0


def first_command(site, copy):
    with site.shell(copy) as shell:
        return seconds(lambda: succeed(shell, site))


def overhead(site, copy):
    with site.shell(copy) as sandboxed, site.shell(copy, "off") as kept:
        ways = {
            "bare sh -c": lambda: subprocess.run(["/bin/sh", "-c", "true"], check=True),
            "bare bubblewrap": lambda: subprocess.run(["bwrap", *ISOLATION, "true"], check=True),
            "in the sandbox": lambda: succeed(sandboxed, site),
            "open, run, close": lambda: site.run(copy, "true"),
            "under the keeper": lambda: succeed(kept, site),
        }
        ways = {name: functools.partial(seconds, way) for name, way in ways.items()}
        ways["a first command"] = lambda: first_command(site, copy)
        order = list(ways) * ROUNDS
        random.Random(0).shuffle(order)
        times = {name: [] for name in ways}
        for name in order:
            times[name].append(ways[name]() * 1000)
    bare = statistics.median(times["bare sh -c"])
    for name, taken in times.items():
        median = statistics.median(taken)
        print(f"{name:18} {median:5.1f} ms, adds {median - bare:5.1f} ms, {median / bare:4.1f}x")


def idle(site, copy):
    with site.shell(copy) as shell:
        job = shell.start("sleep 600", log=site.log, on_activity=lambda _: None)
        before = time.process_time()
        job.poll(IDLE_SECONDS)
        print(f"a silent command   {(time.process_time() - before) / IDLE_SECONDS:.3%} of a core")


def packages(site):
    terms = site.terms(recipe=Recipe(setup="python3 install.py", setup_detected=True))

    def ready(copy):
        with Shell(terms, copy, site.environment) as shell:
            assert prepare(shell, terms, copy, log=site.log, network=False) is None

    def recycle(copy):
        forget(copy)
        site.git("clean", "-qffdx", cwd=copy.path)
        ready(copy)

    ready(site.copy("w-builder"))
    copy = site.copy("w-next")
    new, recycled = seconds(lambda: ready(copy)), seconds(lambda: recycle(copy))
    print(f"{PACKAGE_FILES:,} package files: a new copy {new:.2f} s, a recycled one", end=" ")
    print(f"{recycled:.2f} s, {new / recycled:.1f}x faster")


if __name__ == "__main__":
    if SANDBOX_PROBLEM:
        sys.exit(SANDBOX_PROBLEM)
    with tempfile.TemporaryDirectory() as folder:
        files = {f"part{number}/file": "" for number in range(20)} | {"install.py": INSTALL}
        site = Site(Path(folder), files)
        write(site.home, dict.fromkeys(KEYS, ""))
        copy = site.copy()
        overhead(site, copy)
        idle(site, copy)
        packages(site)
