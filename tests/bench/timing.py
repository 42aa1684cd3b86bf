"""What every benchmark shares: the row that it reports, a stopwatch, and a scratch project."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.story import Story


@dataclass
class Row:
    """One feature through one interface, at one size. Times are in seconds."""

    feature: str
    through: str
    size: str
    seconds: float
    beside: str
    """The floor or the peer, which is timed in the same run."""
    its_seconds: float
    aim: float | None = None
    """The most that it should take."""


def seconds(action, repeats=1):
    """The median."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


@contextlib.contextmanager
def project():
    """A story in an empty home."""
    with tempfile.TemporaryDirectory() as folder, Story(Path(folder)) as story:
        yield story


def command_seconds(story, *words, repeats=5, expect=0):
    def run():
        ran = subprocess.run(words, cwd=story.root, env=story.env, capture_output=True)
        assert ran.returncode == expect, ran

    return seconds(run, repeats)


def python_seconds(story, code=""):
    return command_seconds(story, sys.executable, "-c", code)


def add_files(story, count):
    """Fifty to a folder."""
    stream = ["commit refs/heads/main\ncommitter Owner <owner@example.com> 0 +0000\ndata 0\n"]
    stream.append("from refs/heads/main^0\n")
    for number in range(count):
        folder, place = divmod(number, 50)
        # Unchanged files are never read, and some disks take minutes to free as many blocks.
        text = "" if place else f"value = {number}\n"
        path = f"src/p{folder // 30}/m{folder}/f{number}.py"
        stream.append(f"M 644 inline {path}\ndata {len(text)}\n{text}")
    command = ["git", "fast-import", "--quiet"]
    subprocess.run(command, input="".join(stream), text=True, cwd=story.root, check=True)
    story.git("reset", "-q", "--hard")
