"""Drives the real `dus`, with real processes and git, from an empty environment and a scratch home.

    def test_a_track_lands(story):
        story.settings(checks={"test": "test -f a.txt"})
        report = story.run(track("a")).json
        assert statuses(report) == {"a": "merged"}

To act in the middle of a run, put `story.gate("x")` in a command, `story.start(...)` it, wait with
`story.reached("x")` and let it go on with `story.open("x")`.
"""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from duscode.protocol.bus.client import Client, SupervisorGone
from duscode.protocol.bus.history import History
from duscode.protocol.places import Places
from tests.support.shells import SANDBOX_PROBLEM, write

DUS = str(Path(sys.executable).with_name("dus"))
PATIENCE_SECONDS = 120


def track(name, command=None, **keys):
    """By default it writes NAME.txt. `command=False` leaves the work to an agent."""
    command = f"echo {name} > {name}.txt" if command is None else command
    engine = {"command": command} if command else {}
    return {"name": name, "builds": f"The {name} part", "files": [f"{name}.txt"], **engine, **keys}


def by_round(*commands):
    cases = " ".join(f"{number}) {command};;" for number, command in enumerate(commands))
    return f"case $DUS_ROUND in {cases} esac"


def writing(files):
    """Shell words that write these files."""
    quoted = ((shlex.quote(name), shlex.quote(text)) for name, text in files.items())
    return " && ".join(f'mkdir -p "$(dirname {n})" && printf %s {t} > {n}' for n, t in quoted)


def statuses(report):
    return {each["name"]: each["status"] for each in report["tracks"]}


def row(report, name):
    return next(each for each in report["tracks"] if each["name"] == name)


def problems(report, name):
    return [problem["summary"] for problem in row(report, name)["scorecard"]["problems"]]


def until(condition, what="the condition"):
    """The condition's first true value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.02)
    return value


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Started:
    """A `dus` command in the background."""

    def __init__(self, story, words, env, cwd):
        self._story = story
        self.out_file, self._err = (
            story.folder / f"{time.time_ns()}.{end}" for end in ("out", "err")
        )
        with self.out_file.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                list(map(str, words)),
                cwd=cwd or story.root,
                env={**story.env, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def out(self):
        return self.out_file.read_text(errors="replace")

    def result(self, expect=0):
        """Wait for its end. `expect=None` takes any exit code."""
        # `wait` with a timeout polls, and so notices the end up to 50 ms late.
        waiter = threading.Thread(target=self.process.wait, daemon=True)
        waiter.start()
        waiter.join(PATIENCE_SECONDS * 2)
        result = Result(self.process.poll(), self.out, self._err.read_text(errors="replace"))
        told = f"exit {result.code}\n{result.err}\n{result.out[-3000:]}\n{self._story.kernel_log()}"
        assert result.code == expect or (expect is None and result.code is not None), told
        assert "internal error" not in result.err, told
        return result


class Story:
    def __init__(self, folder, name="project", files=None):
        self.folder = folder.resolve()
        self.home, self.root, self.shared = (self.folder / n for n in ("home", name, "shared"))
        self.program = DUS
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.env = {"HOME": str(self.home), "PATH": path, "LANG": "C.UTF-8"}
        self._started = []
        self._settings = {}
        for each in (self.root, self.shared):
            each.mkdir(parents=True)
        write(self.home, {".gitconfig": "[user]\nname = Owner\nemail = owner@example.com\n"})
        # Other tests load the machine, which must not lower the number of workers here.
        self.settings(load={"maxPerCore": 1000})
        self.settings(sandbox=False if SANDBOX_PROBLEM else {"write": [str(self.shared)]})
        self.settings(engine="built-in")  # Whatever agents this machine has installed.
        self.git("init", "-q", "-b", "main")
        self.commit(files or {"README.md": "A project.\n"})

    def __enter__(self):
        return self

    def __exit__(self, failed, *_):
        for started in self._started:
            started.process.kill()
            started.process.wait()
        if (self.root / ".git").exists():
            self._take_down()
        until(lambda: not self.processes(), "every process to end")

    def _take_down(self):
        """Asks the supervisor directly. Only what a dead one left needs the whole command."""
        try:
            with contextlib.closing(Client(self.places)) as client:
                client.shut_down()
        except SupervisorGone:
            if self.places.runtime.exists() or self.processes():
                self.dus("down", expect=None)

    @property
    def places(self):
        parts = (".local/state", ".local/share", ".cache", ".config")
        folders = (str(self.home / part / "duscode") for part in parts)
        return Places(str(self.root), str(self.root / ".git"), *folders)

    def git(self, *words, cwd=None):
        command = ["git", *map(str, words)]
        return subprocess.check_output(
            command, cwd=cwd or self.root, env=self.env, text=True
        ).strip()

    def commit(self, files, message="Change"):
        write(self.root, files)
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--allow-empty")
        return self.git("rev-parse", "HEAD")

    def settings(self, **keys):
        """Set top-level keys in the user's file. None takes one out."""
        self._settings = {k: v for k, v in (self._settings | keys).items() if v is not None}
        write(self.home, {".config/duscode/config.json": json.dumps(self._settings)})

    def plan(self, *tracks, **keys):
        path = self.folder / "plan.json"
        path.write_text(json.dumps({"title": "Plan", "tracks": tracks, **keys}))
        return path

    def spawn(self, *words, env=None, cwd=None):
        self._started.append(Started(self, (self.program, *words), env, cwd))
        return self._started[-1]

    def dus(self, *words, expect=0, env=None, cwd=None):
        return self.spawn(*words, env=env, cwd=cwd).result(expect)

    def shell(self, script, expect=0, env=None, cwd=None):
        """Run it with bash, which finds `dus` on its PATH."""
        self._started.append(Started(self, ("bash", "-c", script), env, cwd))
        return self._started[-1].result(expect)

    def start(self, *tracks, flags=(), env=None, **keys):
        plan = self.plan(*tracks, **keys)
        return self.spawn("run", "--plan", plan, "--mode", "auto", "--json", *flags, env=env)

    def run(self, *tracks, expect=0, **keys):
        return self.start(*tracks, **keys).result(expect)

    def answer(self, kind, choice, *text, expect=0):
        """Answer the one open card, which is of this kind, and follow the run on."""
        (card,) = self.dus("cards", "--json").json
        assert card["kind"] == kind, card
        self.dus("answer", card["id"], choice, *text)
        return self.dus("continue", "--json", expect=expect).json

    def gate(self, name):
        """Shell words that wait here until the test opens the gate."""
        at = shlex.quote(str(self.shared / name))
        return f"touch {at}.reached; while [ ! -e {at}.open ]; do sleep 0.02; done"

    def reached(self, name):
        until((self.shared / f"{name}.reached").exists, f"a command to reach `{name}`")

    def open(self, name):
        (self.shared / f"{name}.open").touch()

    def note(self, name, words):
        """Shell words that append a line to a file that `notes` reads."""
        return f'echo "{words}" >> {shlex.quote(str(self.shared / name))}'

    def notes(self, name):
        path = self.shared / name
        return path.read_text().splitlines() if path.exists() else []

    def events(self, topic=""):
        with contextlib.closing(History(self.places.journal)) as history:
            return [e for e in history.events(0, 10**6) if e.topic.startswith(topic)]

    def event(self, topic, track=None):
        """Wait for the first event with this topic."""
        return until(lambda: [e for e in self.events(topic) if track in (None, e.track)], topic)[0]

    def merges(self, report):
        """The subjects of what landed on the session's branch, oldest first."""
        span = f"{report['base']}..{report['branch']}"
        return self.git("log", "--first-parent", "--reverse", "--format=%s", span).splitlines()

    def show(self, report, path):
        return self.git("show", f"{report['branch']}:{path}")

    def processes(self):
        """All that live and name this story's folder, or work inside it."""
        found = []
        for process in psutil.process_iter(["cmdline", "cwd", "status"]):
            facts = " ".join([*(process.info["cmdline"] or ()), process.info["cwd"] or "", ""])
            named = f"{self.folder}/" in facts and process.pid != os.getpid()
            if named and process.info["status"] != psutil.STATUS_ZOMBIE:
                found.append(process)
        return found

    def kill_everything(self):
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        until(lambda: not self.processes(), "every process to end")

    def kernel_log(self):
        log = self.places.state / "supervisor.log"
        return log.read_text(errors="replace")[-6000:] if log.exists() else ""
