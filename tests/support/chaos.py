"""One run of a fixed plan, disturbed by `kill -9`, and what must hold afterwards.

The plan has a fix round (a), a join (b and c) and a wait (d). Its commands append, so a round that
is repeated on top of its own leftovers gives another tree.
"""

import collections
import contextlib
import os
import random
import re
import time
from dataclasses import dataclass, field

import psutil

from tests.support.model_server import ModelServer, call
from tests.support.story import Story, statuses, track, until

VICTIMS = (
    "all",
    "all",
    "supervisor",
    "actor",
    "actor",
    "fork_server",
    "git",
    "git",
    "job",
    "client",
)
FILES = {"README.md": "A project.\n", "CHANGES.md": "# Changes\n\n- start\n"}
CHECK = 'sleep 0.05; if [ -e a.txt ]; then read word < a.txt; [ "$word" = good ]; fi'
_OWN_GIT_KILLED = re.compile(r"^dus: git \S+ was killed, .* Try again\.$", re.MULTILINE)


@dataclass
class Ending:
    tree: str = ""
    seconds: float = 0.0
    kills: list[str] = field(default_factory=list)
    calls_cut_off: int = 0
    """Model calls that were asked again because their agent died before it had the reply."""


def _plan(with_models):
    def slowly(name, then=""):
        return f"echo one >> {name}.txt && sleep 0.1 && echo two >> {name}.txt {then}"

    fixing = "[ $DUS_ROUND = 0 ] && echo bad > a.txt || echo good > a.txt; " + slowly("a")
    waiting = 'read word < a.txt && echo "$word" >> d.txt && ' + slowly("d")
    return (
        track("a", False if with_models else fixing),
        *(track(name, slowly(name, f"&& echo '- {name}' >> CHANGES.md")) for name in "bc"),
        track("d", False if with_models else waiting, waits_for=["a"]),
    )


def _script(request):
    time.sleep(0.2)  # A model takes its time, so that kills fall inside calls too.
    if request.role == "reviewer":
        return call("submit_review", findings=[])
    if any(result.startswith("Wrote") for result in request.results):
        return "Done."
    name = request.prompts[0].split("rack ", 1)[1].split()[0]
    first_try = name == "a" and len(request.prompts) == 1
    return call("write_file", path=f"{name}.txt", content="bad\n" if first_try else "good\n")


def _kind(process, client):
    words = process.cmdline()
    if process.pid == client:
        return "client"
    if "duscode.supervisor" in words:
        return "supervisor"
    if "duscode.supervisor.fork_server" in words or "duscode.supervisor.host" in words:
        leads = process.pid == os.getsid(process.pid)
        return "actor" if leads else "fork_server"
    return "git" if process.name().startswith("git") else "job"


class _Family:
    """The processes that descend from the commands that this run started, and no others."""

    def __init__(self):
        self._known = set()

    def look(self, client):
        with contextlib.suppress(psutil.Error):
            self._known.add(psutil.Process(client))
        self._known = {process for process in self._known if _lives(process)}
        found = set()
        for process in sorted(self._known, key=lambda process: process.create_time()):
            with contextlib.suppress(psutil.Error):
                found |= set() if process in found else set(process.children(recursive=True))
        self._known |= found
        return sorted(self._known, key=lambda process: process.pid)

    def kill(self, victim, running, chance):
        """Waits for a process of that kind. False if the command ends first."""
        while running.process.poll() is None:
            chosen = []
            for process in reversed(self.look(running.process.pid)):
                with contextlib.suppress(psutil.Error, ProcessLookupError):
                    if victim in ("all", _kind(process, running.process.pid)) and _lives(process):
                        chosen.append(process)
            chance.shuffle(chosen)
            if sum(map(_kill, chosen if victim == "all" else chosen[:1])):
                return True
            time.sleep(0.003)
        return False


def _lives(process):
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _kill(process):
    with contextlib.suppress(psutil.Error):
        if _lives(process):
            process.kill()
            return True
    return False


def run(folder, seed, *, with_models=False, victims=None, cache=None):
    """With no victims the run is calm. Raises `AssertionError` if something does not hold."""
    chance, family, ending = random.Random(seed), _Family(), Ending()
    with Story(folder, files=FILES) as story, ModelServer(_script) as server:
        story.settings(checks={"test": CHECK}, checkSlots=2)
        story.settings(**(server.settings() if with_models else {}))
        story.env |= {"XDG_CACHE_HOME": str(cache)} if cache else {}
        began = time.monotonic()

        def start():
            flags = ["--key", "chaos"]
            return story.start(*_plan(with_models), shared_files=["CHANGES.md"], flags=flags)

        running = start()
        # A moment is a count of events and a pause, so that it falls inside the run at any load.
        for moment, victim in zip(_moments(chance, len(victims or ())), victims or (), strict=True):
            # Until the run has started, the only git and sandbox are the client's own probes.
            _await_events(story, running, max(moment, 2 * (victim in ("git", "job"))))
            time.sleep(chance.uniform(0, 0.15))
            if family.kill(victim, running, chance):
                ending.kills.append(victim)
                if victim in ("all", "client"):
                    running.process.wait()
                    begun = story.events("run.started")
                    running = story.spawn("continue", "--json") if begun else start()
        # A command whose own git is killed says so and ends, and the owner gives it again.
        if "git" in ending.kills and _OWN_GIT_KILLED.search(running.result(None).err):
            running = story.spawn("continue", "--json")
        report = running.result().json
        ending.seconds = time.monotonic() - began
        ending.tree = _verify(story, report)
        ending.calls_cut_off = _repeated_calls(server, ending.kills)
        family.look(running.process.pid)
        story.dus("down")
        until(lambda: not family.look(running.process.pid), "every descendant to end")
    return ending


def _await_events(story, running, count):
    until(lambda: len(story.events()) >= count or running.process.poll() is not None)


def _moments(chance, count):
    return sorted(chance.randrange(16) for _ in range(count))


def _verify(story, report):
    assert statuses(report) == dict.fromkeys("abcd", "merged"), report
    assert all(each["verified"] for each in report["tracks"])
    assert story.merges(report) == [f"Merge {name}: The {name} part" for name in "abcd"]
    rounds = [each["scorecard"]["rework_rounds"] for each in report["tracks"]]
    assert rounds == [1, 0, 0, 0], f"A restart spent a round: {report['tracks']}"
    events = story.events()
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert [e.track for e in events if e.topic == "track.merged"] == list("abcd")
    assert sum(event.topic == "run.started" for event in events) == 1
    assert not story.git("status", "--porcelain", cwd=report["folder"])
    assert len(story.git("worktree", "list").splitlines()) == 2, story.git("worktree", "list")
    return story.git("rev-parse", f"{report['branch']}^{{tree}}")


def _repeated_calls(server, kills):
    """Only a conversation's latest call may be repeated, and once for each kill of its agent."""
    conversations = collections.defaultdict(list)
    for request in server.requests:
        conversations[request.role, request.prompts[0]].append(tuple(request.messages))
    lethal = sum(victim in ("all", "supervisor", "actor") for victim in kills)
    total = 0
    for calls in conversations.values():
        assert calls == sorted(calls, key=len), "A conversation went back to an earlier reply."
        repeats = len(calls) - len(set(calls))
        assert repeats <= lethal, "A call was repeated though its agent was not killed."
        total += repeats
    return total
