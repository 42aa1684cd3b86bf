"""The `Host` for Bitbucket Cloud, whose quota of 1,000 requests an hour shapes every read.

Polls are 23.5 s apart for each pull request, and at least 30 s. A pipeline that halts silently
shows within 30 minutes. A merge takes no expected head, so the branch is read just before it and
checked afterwards.
"""

import contextlib
import json
from functools import cached_property

from cachetools import LRUCache

from duscode.actors.drivers.hosts.api import Api
from duscode.actors.drivers.hosts.bitbucket import wire
from duscode.actors.drivers.hosts.bitbucket.checks import Checks
from duscode.actors.drivers.hosts.bitbucket.rules import DEFAULT_REVIEWERS, as_rules, restrictions
from duscode.actors.drivers.hosts.driver import Driver, Found, api_root, quoted, refusal
from duscode.actors.drivers.hosts.host import Forbidden, NotFound
from duscode.actors.drivers.hosts.remotes import Remote
from duscode.actors.drivers.hosts.replies import seconds
from duscode.protocol.shipping.hosting import (
    Approvals,
    Comment,
    MergeMethod,
    MergeOutcome,
    PullRequest,
    Rules,
    StatusState,
    User,
)
from duscode.protocol.wording import counted

_STRATEGIES: dict[MergeMethod, str] = {
    "merge": "merge_commit",
    "squash": "squash",
    "rebase": "rebase_fast_forward",
    "rebase_merge": "rebase_merge",
    "fast_forward": "fast_forward",
}
_STATUSES = {
    "pending": "INPROGRESS",
    "passed": "SUCCESSFUL",
    "failed": "FAILED",
    "error": "STOPPED",
}
_OPEN = ("OPEN", "DRAFT", "QUEUED")
_COMMENTS_SECONDS = 1800


class Bitbucket(Driver):
    guards_head = False
    body_limit = 32_000

    def __init__(self, remote: Remote, api: Api) -> None:
        super().__init__(remote, api)
        public = remote.site.address == "bitbucket.org"
        api.root = api_root("https://api.bitbucket.org" if public else remote.site.url, "/2.0")
        self._full = LRUCache[str, str](2000)
        self._comments = LRUCache[tuple[int, str], tuple[float, list[Comment]]](200)

    def me(self) -> User:
        return self._api.get("/user", wire.Account).user

    def find_pull_request(self, branch: str, base: str) -> PullRequest | None:
        pulls = self._listed(base, f"source.branch.name={json.dumps(branch, ensure_ascii=False)}")
        own = (p for p in pulls if p.source.branch.name == branch and _is_from(p, self._source))
        return next(map(self._pull, own), None)

    def update_pull_request(self, number: int, body: str) -> None:
        """An edit needs the title, and drops the reviewers that it leaves out."""
        pull = self._read(number)
        kept = {"type": "pullrequest", "title": pull.title}
        reviewers = {"reviewers": [{"type": "user", "uuid": each.uuid} for each in pull.reviewers]}
        asked = {**kept, **reviewers, "description": self._text(body)}
        self._api.write("PUT", self._request(number), asked)

    def pull_request(self, number: int) -> PullRequest:
        return self._pull(self._read(number))

    def open_pull_requests(self, base: str) -> list[PullRequest]:
        """Each head that is new to this driver costs one more request."""
        return [self._pull(pull) for pull in self._listed(base)]

    def has_ci_config(self, commit: str) -> bool:
        path = f"{self._repo}/src/{commit}/bitbucket-pipelines.yml"
        return self._api.ask(path, allow=(404,)).ok

    def approvals(self, pull_request: PullRequest) -> Approvals:
        """Anyone can approve on a public repository, and so can the author."""
        pull, private = self._read(pull_request.number), self.repository().private
        people = [
            each
            for each in pull.participants
            if (each.approved or each.state) and each.user.uuid != pull.author.uuid
            if private or each.role == "REVIEWER" or self.can_write(each.user.user)
        ]
        approved = [each.user for each in people if each.approved or each.state == "approved"]
        opposed = (each.user.user.login for each in people if each.state == "changes_requested")
        enough = (
            self._by_default_reviewers(approved, pull_request.base_branch) if approved else None
        )
        return Approvals(tuple(each.user.login for each in approved), tuple(opposed), enough)

    def comments(self, pull_request: PullRequest) -> list[Comment]:
        """They are read again when the stamp changes, or while a thread could be reopened."""
        key, now = (pull_request.number, pull_request.activity), self._api.clock()
        if pull_request.activity.endswith("/0"):
            return []
        held = self._comments.get(key)
        if held and now - held[0] < _COMMENTS_SECONDS and not any(c.resolved for c in held[1]):
            return list(held[1])
        path = f"{self._request(pull_request.number)}/comments"
        found = _threaded(self._api.every(path, wire.Note, key="values"))
        if not pull_request.activity.endswith("/None"):
            self._comments[key] = (now, list(found))
        return found

    def reply(self, number: int, to: Comment, body: str) -> None:
        asked = self._note(body) | {"parent": {"type": "pullrequest_comment", "id": int(to.id)}}
        self._comments.clear()
        self._api.write("POST", f"{self._request(number)}/comments", asked)

    def comment(self, number: int, body: str, *, replacing: str | None = None) -> str:
        method, path = ("PUT", f"comments/{replacing}") if replacing else ("POST", "comments")
        self._comments.clear()
        reply = self._api.write(method, f"{self._request(number)}/{path}", self._note(body))
        return str(reply.read(wire.Note).id)

    def merge_methods(self, branch: str) -> tuple[MergeMethod, ...]:
        found = self._branch(self._repo, branch)
        allowed = (method for method, name in _STRATEGIES.items() if name in found.merge_strategies)
        return tuple(sorted(allowed, key=lambda m: _STRATEGIES[m] != found.default_merge_strategy))

    def merge(self, number: int, head: str, method: MergeMethod) -> MergeOutcome:
        """Bitbucket takes no expected head, so the branch is read in the request before."""
        if self._checks.have_changed(head):
            return MergeOutcome("not_ready", "Its builds have changed.")
        source = self._read(number).source
        repo = _repository(source.repository.full_name or self.repository().path)
        if self._branch(repo, source.branch.name).target.hash != head:
            return MergeOutcome("head_moved", "The branch has a newer commit.")
        path = f"{self._request(number)}/merge"
        asked = {"type": "pullrequest", "merge_strategy": _STRATEGIES[method]}
        reply = self._api.write("POST", path, asked, (400, 409))
        if not reply.ok:
            words = self._api.words(reply)
            moved = reply.status == 409 and "conflict" not in words.lower()
            return (
                MergeOutcome("base_moved", words)
                if moved
                else refusal(words, {"conflict": "conflict"})
            )
        # Only the task's id is taken, so that the link cannot lead to another origin.
        task = reply.headers.get("location", "").partition("/task-status/")[2].strip("/")
        return self._await_merge(
            lambda: self._merged(number, task and f"{path}/task-status/{task}")
        )

    def post_status(self, commit: str, name: str, state: StatusState, description: str) -> None:
        status = {"type": "build", "key": name[:40], "name": name, "state": _STATUSES[state]}
        status |= {"description": self._line(description, 255), "url": self.repository().url}
        self._api.write("POST", f"{self._repo}/commit/{commit}/statuses/build", status)

    def poll_seconds(self, pull_requests: int) -> float:
        """Two requests for each pull request, and a third every fourth time, make 345 an hour."""
        return max(30, 23.5 * pull_requests)

    @cached_property
    def _repo(self) -> str:
        return _repository(self.repository().path)

    @cached_property
    def _checks(self) -> Checks:
        return Checks(self._api, self._repo, self.repository().url)

    def _request(self, number: int) -> str:
        return f"{self._repo}/pullrequests/{number}"

    def _read(self, number: int) -> wire.Pull:
        return self._api.get(self._request(number), wire.Pull)

    def _branch(self, repo: str, name: str) -> wire.Branch:
        return self._api.get(f"{repo}/refs/branches/{quoted(name)}", wire.Branch)

    def _note(self, body: str) -> dict[str, object]:
        return {"type": "pullrequest_comment", "content": {"raw": self._text(body)}}

    def _find(self, path: str) -> Found:
        repo = self._api.get(_repository(path), wire.Repo)
        path, web = repo.full_name or path, repo.links.html.href
        found = self._repository(path, web, repo.mainbranch.name, repo.is_private)
        return Found(found, repo.uuid, repo.parent.full_name if repo.parent else None)

    def _open(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        repository = {"type": "repository", "full_name": self.source().path}
        asked = {
            "type": "pullrequest",
            "title": title,
            "description": body,
            "draft": draft,
            "source": {"branch": {"name": branch}, "repository": repository},
            "destination": {"branch": {"name": base}},
        }
        reply = self._api.write("POST", f"{self._repo}/pullrequests", asked)
        return self._pull(reply.read(wire.Pull))

    def _can_write(self, user: User) -> bool:
        """Only an admin may ask about others."""
        api, full_name = self._api, self.repository().path
        workspace, _, name = quoted(full_name).partition("/")
        path = f"/workspaces/{workspace}/permissions/repositories/{name}"
        query = {"q": f"user.uuid={json.dumps(user.id)}"}
        listed = api.every_if_shown(path, wire.Permission, query, "values")
        found = [each for each in listed if each.user.uuid == user.id]
        if not found and user.id == self.me().id:
            path = f"/user/workspaces/{workspace}/permissions/repositories"
            query = {"q": f"repository.full_name={json.dumps(full_name)}"}
            listed = api.every_if_shown(path, wire.Permission, query, "values")
            found = [each for each in listed if each.repository.full_name == full_name]
        return any(each.permission in ("write", "admin") for each in found)

    def _rules(self, branch: str) -> Rules:
        try:
            return as_rules(restrictions(self._api, self._repo, branch))
        except Forbidden:
            fix = "Use an admin's token that may read them, or merge on the host."
            return Rules(unknown=f"{self.name} shows branch restrictions only to admins. {fix}")

    def _by_default_reviewers(self, approved: list[wire.Account], base: str) -> bool | None:
        with contextlib.suppress(Forbidden, NotFound):
            if needed := restrictions(self._api, self._repo, base).get(DEFAULT_REVIEWERS):
                path = f"{self._repo}/effective-default-reviewers"
                named = {p.user.uuid for p in self._api.every(path, wire.Participant, key="values")}
                return sum(each.uuid in named for each in approved) >= needed
        return None

    def _merged(self, number: int, task: str) -> MergeOutcome | None:
        if task:
            reply = self._api.ask(task, allow=(400, 409))
            if not reply.ok:
                return refusal(self._api.words(reply), {"conflict": "conflict"})
            if reply.read(wire.MergeTask).task_status == "PENDING":
                return None
        if (pull := self.pull_request(number)).state == "merged":
            return MergeOutcome("merged", commit=pull.merge_commit)
        return MergeOutcome("queued") if pull.queued else None

    def _listed(self, base: str, *terms: str) -> list[wire.Pull]:
        into = f"destination.branch.name={json.dumps(base, ensure_ascii=False)}"
        query = {"q": " AND ".join((*terms, into, 'state="OPEN"'))}
        pulls = self._api.every(f"{self._repo}/pullrequests", wire.Pull, query, "values")
        return [p for p in pulls if p.state in _OPEN and p.destination.branch.name == base]

    def _full_id(self, path: str, short: str, branch: str) -> str:
        """A pull request names its commits by 12 characters. They stay so where it is gone."""
        if len(short) >= 40 or not short:
            return short
        if known := self._full.get(short):
            return known
        api, repo = self._api, _repository(path)
        commit = api.get_if_shown(f"{repo}/commit/{quoted(short)}", wire.Commit)
        if not commit:
            tip = api.get_if_shown(f"{repo}/refs/branches/{quoted(branch)}", wire.Branch)
            commit = tip.target if tip else wire.Commit()
        if not commit.hash.startswith(short):
            return short
        self._full[short] = commit.hash
        return commit.hash

    def _pull(self, pull: wire.Pull) -> PullRequest:
        merged, target, source = pull.state == "MERGED", self.repository().path, pull.source
        origin, base = source.repository.full_name or target, pull.destination.branch.name
        return PullRequest(
            number=pull.id,
            url=pull.links.html.href,
            title=pull.title,
            body=pull.description or pull.summary.raw,
            state="merged" if merged else "open" if pull.state in _OPEN else "closed",
            draft=pull.draft or pull.state == "DRAFT",
            author=pull.author.user,
            branch=source.branch.name,
            head=self._full_id(origin, source.commit.hash, source.branch.name),
            base_branch=base,
            fork=not _is_from(pull, self._target),
            fetch_url=self._remote.git_url_of(origin),
            fetch_ref=f"refs/heads/{source.branch.name}",
            readiness="blocked" if pull.task_count else "unknown",
            readiness_words=counted(pull.task_count, "open task") if pull.task_count else "",
            queued=pull.queued or pull.state == "QUEUED",
            merge_commit=self._full_id(target, pull.merge_commit.hash, base) or None,
            updated=seconds(pull.updated_on),
            activity=f"{pull.updated_on}/{pull.comment_count}",
        )


def _repository(path: str) -> str:
    return f"/repositories/{quoted(path)}"


def _is_from(pull: wire.Pull, found: Found) -> bool:
    repo = pull.source.repository
    if repo.uuid and found.id:
        return repo.uuid == found.id
    return repo.full_name.lower() == found.repository.path.lower()


def _threaded(notes: list[wire.Note]) -> list[Comment]:
    firsts: dict[int, wire.Note] = {}
    found = []
    for note in sorted(notes, key=lambda note: note.id):
        first = firsts[note.id] = firsts.get(note.parent.id, note) if note.parent else note
        if note.deleted or note.pending or not note.content.raw.strip():
            continue
        place, resolved = first.inline, first.resolution is not None
        comment = Comment(
            id=str(note.id),
            kind="inline" if place else "plain",
            thread=str(first.id),
            author=note.user.user,
            body=note.content.raw,
            created=seconds(note.created_on) or 0,
            url=note.links.html.href,
            path=place.path if place else None,
            line=place.new or place.old if place else None,
            resolved=resolved if place or resolved else None,
        )
        found.append(comment)
    return found
