"""What a test can make any host do. `tests.support.hosts.hosted` has an example.

The people are `owner` (an admin, whose token Dus has), `reviewer` (may write) and `stranger`.
A `ref` is a branch on the host, or a commit. A `pattern` is searched for in `METHOD /path?query`.
"""

import os
import subprocess
import threading
import time
from abc import ABC, abstractmethod

from duscode.actors.drivers.git import Git
from duscode.actors.drivers.hosts.opening import open_host
from duscode.protocol.settings_files import load_settings
from tests.support.hosts.front import Answer, Front
from tests.support.shells import write

PEOPLE = ("owner", "reviewer", "stranger")
TOKEN_VARIABLE = "FORGE_TOKEN"
MERGE = r"^(PUT|POST) .*/merge(-async)?$"


class Hub(ABC):
    kind: str
    path: str
    """Such as `owner/project`."""
    bare: str
    """The folder of the host's own repository."""
    token: str
    ci_file: str

    def __init__(self, story):
        self.story = story
        self.clock = time.time
        """Set it to the test's own clock."""
        self.sleep = time.sleep
        self.requests = []
        """Those to the API, each with its `answer`."""
        self.expired = False
        """The API and git reject the token."""
        self.rejects_pushes = False
        self.commands = {}
        self._lock = threading.RLock()
        self._faults, self._hooks, self._opened = [], [], []
        self._limited_until = 0
        self._front = Front(self._answer)
        self.url = f"http://127.0.0.1:{self._front.port}"

    # Setting up

    def connect(self):
        """Make this the story's `origin`, with its main branch, settings and token."""
        story, entry = self.story, {"kind": self.kind, "url": self.url, "tokenEnv": TOKEN_VARIABLE}
        story.settings(hosts={self.url.partition("//")[2]: entry})
        story.env[TOKEN_VARIABLE] = self.token
        login = f"!f() {{ echo username=owner; echo password=${{{TOKEN_VARIABLE}#*:}}; }}; f"
        story.git("config", "--global", f"credential.{self.url}.helper", login)
        story.git("remote", "add", "origin", f"{self.url}/{self.path}.git")
        story.git("push", "-qu", "origin", "main")

    def open(self):
        """Dus's driver for this host, on this host's clock."""
        places = self.story.places
        times = {"clock": lambda: self.clock(), "sleep": lambda seconds: self.sleep(seconds)}
        settings = load_settings(places).settings
        self._opened.append(open_host(Git(places.git_dir), settings, self.story.env, **times))
        return self._opened[-1]

    def use_tls(self, context):
        """Before `connect`: serve https with this `ssl.SSLContext`."""
        self._front.stop()
        self._front = Front(self._answer, context)
        self.url = f"https://127.0.0.1:{self._front.port}"

    def close(self):
        for host in self._opened:
            host.close()
        self._front.stop()
        assert not self._front.crashes, self._front.crashes[0]

    @abstractmethod
    def protect(self, checks=(), approvals=0, up_to_date=False):
        """Protect main. GitLab and Bitbucket know no names, and require that CI passes."""

    # Git

    def git(self, *words, cwd=None, by="Reviewer"):
        """By default in the host's own repository."""
        who = {f"GIT_{role}_NAME": by for role in ("AUTHOR", "COMMITTER")}
        env = who | {"PATH": os.environ["PATH"], "EMAIL": "reviewer@example.com"}
        where = ["-C", str(cwd)] if cwd else ["--git-dir", self.bare]
        return subprocess.check_output(["git", *where, *words], env=env, text=True).strip()

    def tip(self, ref="main"):
        return ref if len(ref) == 40 else self.git("rev-parse", f"refs/heads/{ref}")

    def push(self, branch, files, message="Change something else", *, fork=False):
        """Someone else commits these files. A new branch starts from main. Returns the commit."""
        exists = not fork and self.git("branch", "--list", branch)
        folder = self._checkout(branch if exists else "main")
        write(folder, files)
        self.git("add", "-A", cwd=folder)
        self.git("commit", "-qm", message, "--allow-empty", cwd=folder)
        self.git("push", "-q", self._direct_url(fork), f"HEAD:refs/heads/{branch}", cwd=folder)
        self._pushed()
        return self.git("rev-parse", "HEAD", cwd=folder)

    # CI

    def add_ci(self, **commands):
        """Commit and push a CI config on the story's branch. Every push then queues these jobs."""
        self.commands = commands
        self.story.commit({self.ci_file: self._ci_config()}, "Add CI")
        self.story.git("push", "-q", "origin", "HEAD")

    def check(self, name):
        """What the host calls this job of `add_ci`."""
        return name

    @abstractmethod
    def job(self, ref, name, state, log=""):
        """Make a job `queued`, `running`, `passed` or `failed`. After its end, a new attempt."""

    @abstractmethod
    def status(self, ref, name, state):
        """An outside service posts `running`, `passed` or `failed`."""

    @abstractmethod
    def outage(self, ref, name="test"):
        """The job cannot start: out of minutes, or on Gitea, queued with no runner."""

    def run_jobs(self, ref):
        """Run the commands of `add_ci` on this commit, and end its jobs. Returns their states."""
        commit, states = self.tip(ref), {}
        for name, command in self.commands.items():
            ran = subprocess.run(
                ["sh", "-ec", f"exec 2>&1\n{command}"],
                cwd=self._checkout(commit),
                env={"PATH": self.story.env["PATH"], "CI": "true"},
                capture_output=True,
                text=True,
            )
            states[name] = "failed" if ran.returncode else "passed"
            self.job(commit, name, states[name], f"$ {command}\n{ran.stdout}")
        return states

    # Pull requests

    @abstractmethod
    def open_pull(self, branch, *, fork=False, draft=False):
        """From the reviewer, or from the stranger's fork after `push(fork=True)`. Its number."""

    @abstractmethod
    def comment(self, number, body, by="reviewer", path=None, line=1): ...

    @abstractmethod
    def review(self, number, approve=True, by="reviewer"):
        """Approve, or ask for changes."""

    @abstractmethod
    def merge(self, number, method="merge"):
        """The reviewer merges it on the host."""

    @abstractmethod
    def close_pull(self, number): ...

    @abstractmethod
    def pulls(self):
        """By number: `open`, `merged` or `closed`."""

    @abstractmethod
    def said(self, number):
        """The text of each comment and reply that the owner's login wrote."""

    # Faults and counts

    def fail(self, pattern, status=500, body=b"", *, after=False, times=1, headers=None):
        """Give this answer. With `after`, the host has done what was asked."""
        self._faults += [(pattern, Answer(status, body, headers or {}), after)] * times

    def fail_after_merge(self):
        self.fail(MERGE, after=True)

    def before(self, pattern, action):
        """Do this once, just before such a request is answered."""
        self._hooks.append((pattern, action))

    def rate_limit(self, seconds):
        self._limited_until = self.clock() + seconds

    def down(self):
        self._front.stop()

    def up(self):
        self._front.start()

    def count(self, pattern=""):
        return sum(request.matches(pattern) for request in self.requests)

    @property
    def quota_used(self):
        """Only GitHub gives an unchanged answer for free."""
        free = (304,) if self.kind == "github" else ()
        return sum(request.answer.status not in free for request in self.requests)

    @abstractmethod
    def _serve(self, request): ...

    @abstractmethod
    def _direct_url(self, fork=False):
        """Where others push, past the faults."""

    @abstractmethod
    def _ci_config(self): ...

    def _pushed(self):
        return

    def _checkout(self, ref):
        folder = self.story.folder / "elsewhere"
        if not folder.exists():
            self.git("init", "-q", str(folder), cwd=self.story.folder)
        self.git("fetch", "-q", self._direct_url(), ref, cwd=folder)
        self.git("checkout", "-qf", "--detach", "FETCH_HEAD", cwd=folder)
        self.git("clean", "-qfdx", cwd=folder)
        return folder

    def _answer(self, request):
        with self._lock:
            if hook := _take(self._hooks, request):
                hook[1]()
            request.answer = self._refusal(request) or self._faulty(request)
            if not request.is_git:
                self.requests.append(request)
            return request.answer

    def _refusal(self, request):
        if self.expired:
            return Answer(401, {"message": "Bad credentials"}, {"www-authenticate": "Basic"})
        if self.rejects_pushes and request.matches("git-receive-pack"):
            return Answer(403, b"You may not push here.\n", {"content-type": "text/plain"})
        if not request.is_git and (left := self._limited_until - self.clock()) > 0:
            return Answer(429, b"Retry later\n", {"retry-after": round(left)})
        return None

    def _faulty(self, request):
        if not (fault := _take(self._faults, request)):
            return self._serve(request)
        if fault[2]:
            self._serve(request)
        return fault[1]


def _take(entries, request):
    found = next((entry for entry in entries if request.matches(entry[0])), None)
    if found:
        entries.remove(found)
    return found
