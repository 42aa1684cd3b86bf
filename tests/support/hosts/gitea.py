"""A repository of its own on the real Gitea. A job that `add_ci` did not name is a bare status."""

import itertools

import yaml

from tests.support.hosts.front import Answer
from tests.support.hosts.gitea_server import Runner, gitea_server
from tests.support.hosts.hub import Hub
from tests.support.story import until

_NUMBERS = itertools.count(1)
_STATES = {"queued": "pending", "running": "pending", "passed": "success", "failed": "failure"}
_OF_ONE_HOP = ("host", "content-length", "transfer-encoding", "connection", "accept-encoding")


class Gitea(Hub):
    kind = "gitea"
    ci_file = ".gitea/workflows/ci.yml"

    def __init__(self, story):
        self.server = server = gitea_server()
        super().__init__(story)
        self._name = f"project{next(_NUMBERS)}"
        self.path, self.token = f"owner/{self._name}", server.tokens["owner"]
        self.bare = str(server.folder / "repositories" / f"{self.path}.git")
        self._runners, self._forked = {}, False
        server.call("POST", "/user/repos", {"name": self._name, "default_branch": "main"})
        self.call("PUT", "/collaborators/reviewer", {"permission": "write"})

    def call(self, method, path, body=None, **how):
        """Gitea's API for this repository, past the faults and the counts."""
        return self.server.call(method, f"/repos/{self.path}{path}", body, **how)

    def connect(self):
        super().connect()
        until(lambda: not self.call("GET", "")["empty"], "Gitea to see the first push")

    def protect(self, checks=(), approvals=0, up_to_date=False):
        rule = {
            "rule_name": "main",
            "enable_push": True,
            "enable_status_check": bool(checks),
            "status_check_contexts": list(checks),
            "required_approvals": approvals,
            "block_on_rejected_reviews": True,
            "block_on_outdated_branch": up_to_date,
        }
        self.call("POST", "/branch_protections", rule)

    def check(self, name):
        return f"ci / {name} (push)" if name in self.commands else name

    def job(self, ref, name, state, log=""):
        commit = self.tip(ref)
        if name not in self.commands:
            assert not log, "On Gitea, only a job of `add_ci` has a log."
            self.status(commit, name, state)
            return
        if state != "queued":
            if name not in self._runners:
                self._runners[name] = Runner(self.server, f"/repos/{self.path}", name)
            self._runners[name].start(commit)
        if state in ("passed", "failed"):
            self._runners[name].finish(commit, state == "passed", log)
        until(lambda: self._states(commit).get(self.check(name)) == _STATES[state], "the status")

    def status(self, ref, name, state):
        status = {"context": name, "state": _STATES.get(state, state)}
        self.call("POST", f"/statuses/{self.tip(ref)}", status, by="reviewer")

    def outage(self, ref, name="test"):
        assert name in self.commands, "On Gitea, only a job of `add_ci` waits for a runner."
        self.job(ref, name, "queued")

    def open_pull(self, branch, *, fork=False, draft=False):
        title, by = "WIP: " * draft + f"Add {branch}", "stranger" if fork else "reviewer"
        asked = {"head": "stranger:" * fork + branch, "base": "main", "title": title}
        return until(lambda: self.call("POST", "/pulls", asked, by=by, allow=(404,)))["number"]

    def comment(self, number, body, by="reviewer", path=None, line=1):
        if not path:
            self.call("POST", f"/issues/{number}/comments", {"body": body}, by=by)
            return
        notes = [{"path": path, "new_position": line, "body": body}]
        review = {"event": "COMMENT", "comments": notes}
        self.call("POST", f"/pulls/{number}/reviews", review, by=by)

    def review(self, number, approve=True, by="reviewer"):
        review = {"event": "APPROVED"} if approve else {"event": "REQUEST_CHANGES", "body": "No."}
        self.call("POST", f"/pulls/{number}/reviews", review, by=by)

    def merge(self, number, method="merge"):
        path, asked = f"/pulls/{number}/merge", {"Do": method}
        until(lambda: self.call("POST", path, asked, by="reviewer", allow=(405,)), "the merge")

    def close_pull(self, number):
        self.call("PATCH", f"/pulls/{number}", {"state": "closed"})

    def pulls(self):
        found = self.call("GET", "/pulls?state=all&limit=50")
        return {pull["number"]: "merged" if pull["merged"] else pull["state"] for pull in found}

    def said(self, number):
        notes = self.call("GET", f"/issues/{number}/comments")
        for review in self.call("GET", f"/pulls/{number}/reviews?limit=50"):
            notes += self.call("GET", f"/pulls/{number}/reviews/{review['id']}/comments")
        own = (note for note in notes if note["user"]["login"] == "owner")
        return [note["body"] for note in sorted(own, key=lambda note: note["id"])]

    def _states(self, commit):
        found = self.call("GET", f"/commits/{commit}/status?limit=50")["statuses"] or []
        return {status["context"]: status["status"] for status in found}

    def _ci_config(self):
        jobs = {n: {"runs-on": n, "steps": [{"run": run}]} for n, run in self.commands.items()}
        return "name: ci\non: [push]\n" + yaml.safe_dump({"jobs": jobs})

    def _direct_url(self, fork=False):
        by, path = ("stranger", f"stranger/{self._name}") if fork else ("reviewer", self.path)
        if fork and not self._forked:
            self._forked = self.call("POST", "/forks", {}, by=by)
        return f"{self.server.url}/{path}.git".replace("//", f"//{by}:{self.server.tokens[by]}@")

    def _serve(self, request):
        headers = {k: v for k, v in request.headers.items() if k not in _OF_ONE_HOP}
        got = self.server.client.request(
            request.method, request.target, headers=headers, content=request.content
        )
        dropped = (*_OF_ONE_HOP, "content-encoding", "date")
        kept = {name: value for name, value in got.headers.items() if name not in dropped}
        return Answer(got.status_code, got.content, kept)
