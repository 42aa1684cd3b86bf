"""What the sandbox adds to a command, and what it takes to give a copy its packages."""

import random
import statistics
import subprocess
import tempfile
from pathlib import Path

from duscode.actors.drivers.environments.dependencies import forget, prepare
from duscode.actors.drivers.shell.shell import Shell
from duscode.protocol.terms import Recipe
from tests.bench.timing import Row, seconds
from tests.support.shells import SANDBOX_PROBLEM, Site, write

ROUNDS = 100
KEYS = (".ssh/id", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", ".bashrc", ".gnupg/key")
INSTALL = """
import os
for number in range({count}):
    os.makedirs(f"node_modules/p{{number // 10}}", exist_ok=True)
    open(f"node_modules/p{{number // 10}}/{{number}}.js", "w").write("x" * 2000)
"""


def succeed(shell, site):
    assert shell.run("true", log=site.log, timeout=60).exit_code == 0


def overhead(site, size):
    """The ways take turns, so that all meet the same load."""
    copy = site.copy()
    with site.shell(copy) as sandboxed, site.shell(copy, "off") as kept:
        ways = {
            "bare": lambda: subprocess.run(["/bin/sh", "-c", "true"], check=True),
            "A command in the sandbox": lambda: succeed(sandboxed, site),
            "A command with no sandbox": lambda: succeed(kept, site),
        }
        order, times = list(ways) * ROUNDS, {name: [] for name in ways}
        random.Random(0).shuffle(order)
        for name in order:
            times[name].append(seconds(ways[name]))
    bare = statistics.median(times.pop("bare"))
    for (name, taken), aim in zip(times.items(), (bare + 0.015, None), strict=True):
        yield Row(name, "agent", size, statistics.median(taken), "`sh -c true`", bare, aim)


def packages(site, size):
    terms = site.terms(recipe=Recipe(setup="python3 install.py", setup_detected=True))

    def ready(copy):
        with Shell(terms, copy, site.environment) as shell:
            assert prepare(shell, terms, copy, log=site.log, network=False) is None

    def recycle(copy):
        forget(copy)
        site.git("clean", "-qffdx", cwd=copy.path)
        ready(copy)

    first, copy = site.copy("w-builder"), site.copy("w-next")
    floor = ("installing them", seconds(lambda: ready(first)))
    yield Row("Packages for a new copy", "agent", size, seconds(lambda: ready(copy)), *floor)
    yield Row("Packages for a used copy", "agent", size, seconds(lambda: recycle(copy)), *floor)


def rows(scale):
    assert not SANDBOX_PROBLEM, SANDBOX_PROBLEM
    folders, package_files = 20 * scale, 2_000 * scale
    with tempfile.TemporaryDirectory() as folder:
        files = {f"part{number}/file": "" for number in range(folders)}
        site = Site(Path(folder), files | {"install.py": INSTALL.format(count=package_files)})
        write(site.home, dict.fromkeys(KEYS, ""))
        yield from overhead(site, f"{folders} folders")
        yield from packages(site, f"{package_files:,} files")
