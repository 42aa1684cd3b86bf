"""How quickly the REPL starts, echoes and resumes, and what it costs while idle.

    python tests/bench/repl.py

Times run from the launch or the key to the bytes that show it, on a pseudo-terminal. Linux only.
"""

import argparse
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[2]))

from duscode.protocol.bus.client import Client
from duscode.protocol.bus.events import Event
from duscode.protocol.bus.frames import Commit
from duscode.protocol.conversation import Conversation
from duscode.protocol.sessions import Entry
from tests.bench.footprint import cpu_seconds
from tests.support.model_server import ModelServer
from tests.support.screens import ctrl
from tests.support.story import Story
from tests.support.terminal import Terminal

REPLY = (
    "Reply {n} has **bold** words and `code`.\n\n- One point\n- Another\n\n```python\nx = {n}\n```"
)
EVENTS_A_SECOND, BATCH = 1000, 10


def arrives(terminal, text):
    """Seconds until it has been written."""
    began, seen = time.perf_counter(), b""
    while text.encode() not in seen:
        seen = seen[-200:] + terminal.read(1)
        assert time.perf_counter() - began < 120, terminal.text[-2000:]
    terminal.raw = b""
    return time.perf_counter() - began


def launch(story, text, *words):
    """With no supervisor running."""
    story.dus("down")
    began = time.perf_counter()
    with Terminal(story, *words, columns=200, rows=50) as terminal:
        arrives(terminal, text)
        seconds = time.perf_counter() - began
        terminal.type(ctrl("d"))
        terminal.end()
    return seconds


def flood(places, run, sent, stop):
    client, began = Client(places), time.perf_counter()
    while not stop.is_set():
        texts = (f"Milestone {sent.value + n}" for n in range(BATCH))
        client.request(Commit(events=[Event(topic="track.worked", run=run, text=t) for t in texts]))
        sent.value += BATCH
        time.sleep(max(began + sent.value / EVENTS_A_SECOND - time.perf_counter(), 0))


def echoes(terminal, count):
    seconds = []
    for key in "QZXY" * (count // 4):
        pause = time.perf_counter() + 0.047
        while time.perf_counter() < pause:
            terminal.read(0.005)
        # A frame that is redrawn whole repeats the line, so each key is alone on it.
        terminal.type(ctrl("u") + key)
        seconds.append(arrives(terminal, key))
    terminal.type(ctrl("u"))
    return sorted(seconds)


def under_flood(story, terminal, count):
    forks = multiprocessing.get_context("spawn")
    sent, stop = forks.Value("i"), forks.Event()
    run = story.event("run.started").run
    flooding = forks.Process(target=flood, args=(story.places, run, sent, stop))
    flooding.start()
    try:
        arrives(terminal, "Milestone")
        began, before = time.perf_counter(), sent.value
        seconds = echoes(terminal, count)
        rate = (sent.value - before) / (time.perf_counter() - began)
    finally:
        stop.set()
        flooding.join()
    return seconds, rate


def spread(seconds):
    median, most = statistics.median(seconds), seconds[int(len(seconds) * 0.99) - 1]
    return f"median {median * 1000:.1f} ms, 99th percentile {most * 1000:.1f} ms"


def main(story, options):
    def timed(act):
        return statistics.median(act() for _ in range(options.launches))

    def bare():
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import prompt_toolkit"], env=story.env, check=True)
        return time.perf_counter() - began

    launch(story, "Ask mode")  # Python writes its bytecode once.
    ready, floor = timed(lambda: launch(story, "Ask mode")), timed(bare)
    print(
        f"Ready: {ready:.2f} s, {ready / floor:.1f} times the import of prompt-toolkit (aim: 0.4 s)"
    )
    with Terminal(story, columns=200, rows=50) as terminal:
        arrives(terminal, "Ask mode")
        terminal.type("Hello\r")
        story.event("run.ended")
        print(f"Echo, quiet: {spread(echoes(terminal, options.keys))}")
        process = psutil.Process(terminal.process.pid)
        time.sleep(2)
        before = cpu_seconds(process)
        time.sleep(options.idle)
        share = (cpu_seconds(process) - before) / options.idle
        print(f"Idle: {share:.3%} of a core over {options.idle} s (aim: 0.5%)")
        seconds, rate = under_flood(story, terminal, options.keys)
        print(f"Echo, {rate:.0f} events a second: {spread(seconds)} (aim: 30 ms)")
        terminal.type(ctrl("d"))
        terminal.end()
    (folder,) = (story.places.state / "sessions").iterdir()
    conversation = Conversation(story.places, folder.name)
    for n in range(2500):
        conversation.add(Entry("owner", f"Request {n}"))
        conversation.add(Entry("dus", REPLY.format(n=n)))
    resumed = timed(lambda: launch(story, "Reply 2499", "--resume", folder.name))
    print(f"Resumed, 5,000 messages: {resumed:.2f} s, {resumed / ready:.1f} times ready (aim: 1 s)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launches", type=int, default=9)
    parser.add_argument("--keys", type=int, default=200)
    parser.add_argument("--idle", type=int, default=40, metavar="SECONDS")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Story(Path(scratch)) as story,
        ModelServer(lambda request: "Hello.") as server,
    ):
        story.settings(**server.settings())
        main(story, parser.parse_args())
