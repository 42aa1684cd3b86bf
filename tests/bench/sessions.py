"""Resuming a long session, and recording an edit. `python tests/bench/sessions.py`"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from duscode.actors.drivers.sessions.edits import Edits
from duscode.cli.session import opening
from duscode.protocol.checks import Revision
from duscode.protocol.conversation import Conversation
from duscode.protocol.runs import Run, run_key
from duscode.protocol.sessions import Entry, session_key
from duscode.supervisor.journal import Journal

RESUME = """
from duscode.cli.session import opening
client = opening.resume()
assert client.conversation(60).entries
client.meanwhile(), client.view()
"""


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def grow(client, runs):
    """Five messages for each run, each reply in the forty pieces that it arrived in."""
    places, session, states = client.workspace.places, client.session, {}
    conversation, base = Conversation(places, client.id), Revision("", "")
    for number in range(len(session.runs), runs):
        conversation.add(Entry("owner", f"Request {number}"))
        for kind in ("tool", "diff", "tool", "dus"):
            conversation.add(Entry(kind, "some words " * 20))
        for _ in range(40):
            conversation.add(Entry("dus", "word ", continues=True))
        run = Run(f"run-{number}", "A request", base, base, number, ended=number + 1)
        states[run_key(run.id)] = msgspec.json.encode(run)
        session.runs.append(run.id)
    session.untold = session.runs[-1:]
    journal = Journal(places.journal)
    with journal.transaction():
        journal.save({**states, session_key(client.id): msgspec.json.encode(session)})
    journal.close()


def git(*words):
    subprocess.run(["git", "-c", "user.name=A", "-c", "user.email=a@b.c", *words], check=True)


with tempfile.TemporaryDirectory() as folder:
    os.environ.update(HOME=folder, XDG_STATE_HOME=f"{folder}/state", XDG_CONFIG_HOME=folder)
    os.chdir(tempfile.mkdtemp(dir=folder))
    for number in range(10_000):
        path = Path(f"d{number % 100}", f"{number}.txt")
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"{number}\n")
    git("init", "-q")
    git("add", "-A")
    git("-c", "gc.auto=0", "commit", "-qm", "Files")
    client, took = opening.new(), {}
    for runs in (1, 1000):
        grow(client, runs)
        command = [sys.executable, "-c", RESUME]
        took[runs] = min(seconds(lambda c=command: subprocess.run(c, check=True)) for _ in range(3))
    ratio = took[1000] / took[1]
    print(f"resuming 5,000 messages, cold: {took[1000]:.2f} s, {ratio:.1f}x resuming 5")

    edits = Edits(client.workspace.places, client.session)

    def edit():
        file, text = Path("d0/0.txt"), f"{time.time()}\n".encode()
        with edits.rewriting("run", str(file), file.read_bytes(), text):
            file.write_bytes(text)

    status = min(seconds(lambda: git("status", "-s")) for _ in range(3))
    one = min(seconds(edit) for _ in range(3))
    print(f"recording an edit among 10,000 files: {one:.2f} s, {one / status:.1f}x git status")
