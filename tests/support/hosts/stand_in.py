"""What the stand-ins share: their state, a real bare repository over HTTP, and real merges."""

import itertools
import os
import re
import subprocess
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote, urlencode

from tests.support.hosts.front import Answer, tagged
from tests.support.hosts.hub import PEOPLE, Hub

LIVE = ("queued", "running", "manual")


@dataclass
class Job:
    id: int
    commit: str
    group: str
    """Its workflow or pipeline. A posted status has none."""
    name: str
    at: str
    state: str = "queued"
    """A word that Dus does not use goes out as it is."""
    log: str = ""
    words: str = ""
    outage: bool = False
    may_fail: bool = False
    attempt: int = 1


@dataclass
class Note:
    id: int
    by: str
    body: str
    at: str
    path: str | None = None
    line: int | None = None
    parent: int | None = None
    verdict: bool | None = None
    resolved: bool = False
    internal: bool = False


@dataclass
class Pull:
    number: int
    branch: str
    base: str
    by: str
    title: str
    at: str
    body: str = ""
    draft: bool = False
    fork: bool = False
    state: str = "open"
    head: str = ""
    merged_by: str | None = None
    commit: str | None = None
    squash: str | None = None
    notes: list = field(default_factory=list)

    def verdicts(self, wanted):
        last = {note.by: note.verdict for note in self.notes if note.verdict is not None}
        return [by for by, verdict in last.items() if verdict is wanted]

    def note(self, number):
        return next((note for note in self.notes if note.id == int(number)), None)


def route(pattern):
    """`METHOD /path`, where `~` stands for the repository's own path."""

    def mark(method):
        method.route = pattern
        return method

    return mark


def person_id(name):
    return PEOPLE.index(name) + 1


class StandIn(Hub):
    path = "owner/project"
    token = "made-up-token-of-the-owner"
    prefix: str
    repo: str
    """What `~` matches."""

    def __init__(self, story):
        super().__init__(story)
        self.admin = True
        """Whether the owner's login is one."""
        self.protected, self.required, self.approvals, self.up_to_date = False, [], 0, False
        self.still_checking = False
        """The host never gets to say whether a pull request can be merged."""
        self.all_pulls, self.jobs, self.tips, self.runs = {}, [], {}, {}
        self._ids, self._conflicts = itertools.count(101), {}
        self._polls = {}
        self._root = story.folder / "host"
        self.bare, self.fork = str(self._root / f"{self.path}.git"), None
        self.git("init", "-q", "--bare", "--template=", "-b", "main", self.bare, cwd=story.folder)
        marked = (getattr(type(self), name) for name in dir(type(self)))
        self._routes = [
            (re.compile(each.route.replace("~", self.repo).replace(" ", f" {self.prefix}")), each)
            for each in marked
            if hasattr(each, "route")
        ]

    def tip(self, ref="main"):
        return ref if len(ref) == 40 else self.tips[ref]

    def protect(self, checks=(), approvals=0, up_to_date=False):
        self.protected, self.required = True, list(checks)
        self.approvals, self.up_to_date = approvals, up_to_date

    def job(self, ref, name, state, log="", *, group="ci", may_fail=False):
        """Jobs of another `group` are in another workflow or pipeline."""
        with self._lock:
            commit = self.tip(ref)
            job = next((j for j in self.newest(commit, group) if j.name == name), None)
            if not job or job.state not in LIVE:
                attempt = job.attempt + 1 if job else 1
                job = Job(next(self._ids), commit, group, name, self.now(), attempt=attempt)
                self.jobs.append(job)
            job.state, job.log, job.may_fail = state, log, may_fail
            if group:
                self.runs.setdefault((commit, group), next(self._ids))
            return job

    def status(self, ref, name, state):
        return self.job(ref, name, state, group="")

    def outage(self, ref, name="test"):
        with self._lock:
            self.job(ref, name, "failed").outage = True

    def open_pull(self, branch, *, fork=False, draft=False):
        by = "stranger" if fork else "reviewer"
        return self.add_pull(branch, "main", by, f"Add {branch}", draft=draft, fork=fork).number

    def comment(self, number, body, by="reviewer", path=None, line=1):
        return self.add_note(number, by, body, path=path, line=line if path else None)

    def review(self, number, approve=True, by="reviewer"):
        self.add_note(number, by, "", verdict=approve)

    def merge(self, number, method="merge"):
        with self._lock:
            self.land(self.all_pulls[number], method, "reviewer")

    def close_pull(self, number):
        self.all_pulls[number].state, self.all_pulls[number].at = "closed", self.now()

    def pulls(self):
        return {number: pull.state for number, pull in self.all_pulls.items()}

    def said(self, number):
        return [note.body for note in self.all_pulls[number].notes if note.by == "owner"]

    # For each host's routes

    def now(self):
        return datetime.fromtimestamp(self.clock(), UTC).isoformat().replace("+00:00", "Z")

    def newest(self, commit, group=None):
        own = (job for job in self.jobs if job.commit == commit and group in (None, job.group))
        return list({(job.group, job.name): job for job in own}.values())

    def job_numbered(self, number):
        return next(job for job in self.jobs if job.id == int(number))

    def run_numbered(self, number):
        return next(key for key, run in self.runs.items() if run == int(number))

    def open_from(self, branch):
        pulls = self.all_pulls.values()
        return [pull for pull in pulls if (pull.branch, pull.state) == (branch, "open")]

    def add_pull(self, branch, base, by, title, **rest):
        with self._lock:
            pull = Pull(len(self.all_pulls) + 1, branch, base, by, title, self.now(), **rest)
            self.all_pulls[pull.number] = pull
            self._follow(pull)
            return pull

    def add_note(self, number, by, body, **rest):
        with self._lock:
            pull = self.all_pulls[int(number)]
            pull.at = self.now()
            pull.notes.append(Note(next(self._ids), by, body, pull.at, **rest))
            return pull.notes[-1]

    def approved(self, pull):
        return len([by for by in pull.verdicts(True) if by != "stranger"]) >= self.approvals

    def merged_tree(self, pull):
        """None for a conflict."""
        if (pair := (self.tips[pull.base], pull.head)) not in self._conflicts:
            try:
                self._conflicts[pair] = self.git("merge-tree", "--write-tree", *pair)
            except subprocess.CalledProcessError:
                self._conflicts[pair] = None
        return self._conflicts[pair]

    def is_behind(self, pull):
        return self.git("merge-base", self.tips[pull.base], pull.head) != self.tips[pull.base]

    def land(self, pull, method, by="owner"):
        base, tree = self.tips[pull.base], self.merged_tree(pull)

        def commit(*parents):
            words = (word for parent in parents for word in ("-p", parent))
            return self.git("commit-tree", tree, *words, "-m", pull.title)

        if method == "rebase":
            folder = self._checkout(pull.head)
            self.git("fetch", "-q", self.bare, base, cwd=folder)
            self.git("rebase", "-q", "--force-rebase", base, cwd=folder, by="Host")
            self.git("fetch", "-q", str(folder), "HEAD")
            pull.commit = self.git("rev-parse", "FETCH_HEAD")
        elif method == "merge_over_squash":
            pull.squash = commit(base)
            pull.commit = commit(base, pull.squash)
        elif method == "fast_forward":
            pull.commit = pull.head
        else:
            pull.commit = commit(base) if method == "squash" else commit(base, pull.head)
        self.git("update-ref", f"refs/heads/{pull.base}", pull.commit, base)
        pull.state, pull.merged_by, pull.at = "merged", by, self.now()
        self._pushed()

    def page(self, request, items, size_name="per_page", usual=30, most=100):
        """This page's items, and the link to the next."""
        size = min(int(request.query.get(size_name, usual)), most)
        number = int(request.query.get("page", 1))
        link = f"{self.url}{request.path}?{urlencode(request.query | {'page': number + 1})}"
        return items[(number - 1) * size : number * size], len(items) > number * size and link

    def listed(self, request, items, key=None):
        page, link = self.page(request, items)
        body = {"total_count": len(items), key: page} if key else page
        return Answer(200, body, {"link": f'<{link}>; rel="next"'} if link else {})

    def has_file(self, ref):
        return bool(self.git("ls-tree", ref, self.ci_file))

    def pull_ref(self, pull):
        return f"refs/pull/{pull.number}/head"

    def _ci_config(self):
        return "# The stand-in knows the jobs.\n"

    def _direct_url(self, fork=False):
        if fork and not self.fork:
            self.fork = str(self._root / "stranger/project.git")
            self.git("clone", "-q", "--bare", self.bare, self.fork, cwd=self._root)
        return self.fork if fork else self.bare

    def _pushed(self):
        with self._lock:
            refs = self.git(
                "for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads"
            )
            before, self.tips = self.tips, dict(line.split() for line in refs.splitlines())
            for commit in sorted({*self.tips.values()} - {*before.values()}):
                for name in self.commands if self.commands and self.has_file(commit) else ():
                    self.job(commit, name, "queued")
            for pull in self.all_pulls.values():
                if pull.state == "open":
                    self._follow(pull)

    def _follow(self, pull):
        if pull.fork:
            self.git("fetch", "-q", self.fork, pull.branch)
        head = self.git("rev-parse", "FETCH_HEAD") if pull.fork else self.tips[pull.branch]
        if head != pull.head:
            pull.head, pull.at = head, self.now()
            self.git("update-ref", self.pull_ref(pull), head)

    def _serve(self, request):
        if found := re.fullmatch(r"/storage/(\d+)", request.path):
            return Answer(200, self.job_numbered(found[1]).log.encode())
        if request.token != self.token.rpartition(":")[2]:
            return Answer(401, {"message": "Bad credentials"}, {"www-authenticate": "Basic"})
        if request.is_git:
            return self._serve_git(request)
        for pattern, method in self._routes:
            if found := pattern.fullmatch(f"{request.method} {request.path}"):
                answer = method(self, request, *map(unquote, found.groups()))
                return tagged(
                    request, answer if isinstance(answer, Answer) else Answer(200, answer)
                )
        return Answer(404, {"message": "Not Found"})

    def _serve_git(self, request):
        """A poll of refs that have not moved gets the answer that it got before."""
        if request.matches("git-receive-pack") or not request.path.startswith(f"/{self.path}.git/"):
            return self._ask_git(request)
        bare = Path(self.bare)
        files = [bare / "HEAD", *bare.glob("packed-refs"), *sorted(bare.glob("refs/**/*"))]
        refs = tuple((file, file.read_bytes()) for file in files if file.is_file())
        key = (request.target, request.headers.get("git-protocol"), request.content, refs)
        if key not in self._polls:
            self._polls[key] = self._ask_git(request)
        return self._polls[key]

    def _ask_git(self, request):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self._root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
            "REMOTE_USER": "owner",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": urlencode(request.query),
            "CONTENT_TYPE": request.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        }
        out = subprocess.run(
            ["git", "http-backend"], env=env, input=request.content, capture_output=True
        ).stdout
        head, _, body = out.partition(b"\r\n\r\n")
        headers = dict(line.lower().split(": ", 1) for line in head.decode().splitlines())
        if request.matches("POST .*git-receive-pack"):
            self._pushed()
        return Answer(int(headers.pop("status", "200")[:3]), body, headers)
