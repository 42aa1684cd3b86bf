"""The REPL on a 200x50 pseudo-terminal, from a launch or a key to the bytes that show it."""

import multiprocessing
import statistics
import time

from duscode.protocol.bus.client import Client
from duscode.protocol.bus.events import Event
from duscode.protocol.bus.frames import Commit
from duscode.protocol.conversation import Conversation
from duscode.protocol.sessions import Entry
from tests.bench.timing import Row, project, python_seconds
from tests.bench.worked import Sizes, add_knowledge
from tests.support.model_server import ModelServer
from tests.support.screens import ctrl
from tests.support.story import until
from tests.support.terminal import Terminal

REPLY = (
    "Reply {n} has **bold** words and `code`.\n\n- One point\n- Another\n\n```python\nx = {n}\n```"
)
BATCH = 10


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


def flood(places, run, events_a_second, stop):
    client, began, sent = Client(places), time.perf_counter(), 0
    while not stop.is_set():
        texts = (f"Milestone {sent + n}" for n in range(BATCH))
        client.request(Commit(events=[Event(topic="track.worked", run=run, text=t) for t in texts]))
        sent += BATCH
        time.sleep(max(began + sent / events_a_second - time.perf_counter(), 0))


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


def under_flood(story, terminal, events_a_second):
    spawning = multiprocessing.get_context("spawn")
    stop, run = spawning.Event(), story.event("run.started").run
    flooding = spawning.Process(target=flood, args=(story.places, run, events_a_second, stop))
    flooding.start()
    try:
        arrives(terminal, "Milestone")
        return echoes(terminal, 200)
    finally:
        stop.set()
        flooding.join()


def session_rows(story, scale, sizes, floor):
    with Terminal(story, columns=200, rows=50) as terminal:
        arrives(terminal, "Auto mode")
        quiet = statistics.median(echoes(terminal, 100))  # As long as a request takes to write.

        def row(feature, size, keys, shown):
            terminal.type(keys)
            return Row(feature, "REPL", size, arrives(terminal, shown), *floor)

        yield row("A first reply, from an instant model", sizes.of("skills"), "Hi\r", "Answer1")
        story.event("run.ended")
        yield row("A later reply", sizes.of("memories"), "Hi\r", "Answer2")
        until(lambda: len(story.events("run.ended")) == 2)
        last = f"skill{sizes.skills - 1}"
        yield row("Finding a skill", sizes.of("skills"), f"/{last}", "topic")
        terminal.type(ctrl("u"))
        size = f"{100 * scale:,} events a second"
        slowest = under_flood(story, terminal, 100 * scale)[-2]
        feature = "A key's echo, 99th percentile"
        yield Row(feature, "REPL", size, slowest, "the median when quiet", quiet, 0.03)
        terminal.type(ctrl("d"))
        terminal.end()


def rows(scale):
    sizes = Sizes().times(scale)
    with (
        project() as story,
        ModelServer(lambda request: f"Answer{len(request.prompts)}.") as server,
    ):

        def launched(*words):
            return statistics.median(launch(story, *words) for _ in range(5))

        story.settings(mode="auto", **server.settings())
        add_knowledge(story, sizes)
        floor = ("importing prompt-toolkit", python_seconds(story, "import prompt_toolkit"))
        yield Row("Ready to type", "REPL", sizes.of("skills"), launched("Auto mode"), *floor, 0.4)
        yield from session_rows(story, scale, sizes, floor)
        (folder,) = (story.places.state / "sessions").iterdir()
        conversation, count = Conversation(story.places, folder.name), 250 * scale
        for n in range(count):
            conversation.add(Entry("owner", f"Request {n}"))
            conversation.add(Entry("dus", REPLY.format(n=n)))
        took = launched(f"Reply {count - 1}", "--resume", folder.name)
        yield Row("Resuming a session", "REPL", f"{2 * count:,} messages", took, *floor, 1)
