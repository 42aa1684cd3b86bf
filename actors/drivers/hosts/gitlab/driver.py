"""The `Host` for GitLab."""

import re
from functools import cached_property
from urllib.parse import quote

from duscode.actors.drivers.hosts.api import Api
from duscode.actors.drivers.hosts.driver import Driver, Found, api_root, read_merge, refusal
from duscode.actors.drivers.hosts.gitlab import wire
from duscode.actors.drivers.hosts.gitlab.checks import Checks
from duscode.actors.drivers.hosts.host import HostError
from duscode.actors.drivers.hosts.remotes import Remote
from duscode.actors.drivers.hosts.replies import seconds
from duscode.protocol.shipping.hosting import (
    Approvals,
    Comment,
    Job,
    MergeMethod,
    MergeOutcome,
    MergeResult,
    PullRequest,
    Readiness,
    Rules,
    StatusState,
    User,
)

_WAITING = ("", "unchecked", "checking", "preparing", "approvals_syncing", "ci_still_running")
_READINESS: dict[str, Readiness] = {
    "mergeable": "clear",
    "conflict": "conflict",
    "need_rebase": "behind",
    **dict.fromkeys(_WAITING, "unknown"),
}
_AFTER_A_REFUSAL: dict[Readiness, MergeResult] = {
    "unknown": "not_ready",
    "conflict": "conflict",
    "behind": "behind",
}
_STATUSES = {"pending": "running", "passed": "success", "failed": "failed", "error": "failed"}
_QUICK_ACTION = re.compile(r"^([ \t]*)/(?=\w+(\s|$))", re.MULTILINE)
_WRITERS = ("30", "40", "50", "60")


class GitLab(Driver):
    def __init__(self, remote: Remote, api: Api) -> None:
        super().__init__(remote, api)
        api.root = api_root(remote.site.url, "/api/v4")

    def me(self) -> User:
        return self._api.get("/user", wire.Account).user

    def find_pull_request(self, branch: str, base: str) -> PullRequest | None:
        own = (m for m in self._listed(base, source_branch=branch) if m.source_branch == branch)
        return next(
            (self._pull(m) for m in own if str(m.source_project_id) == self._source.id), None
        )

    def update_pull_request(self, number: int, body: str) -> None:
        self._api.write("PUT", self._request(number), {"description": self._text(body)})

    def pull_request(self, number: int) -> PullRequest:
        return self._pull(self._api.get(self._request(number), wire.MergeRequest))

    def open_pull_requests(self, base: str) -> list[PullRequest]:
        return [self._pull(request) for request in self._listed(base)]

    def jobs(self, commit: str, pull_request: PullRequest | None = None) -> list[Job]:
        jobs = self._checks.jobs(commit)
        if self._source is not self._target:  # A fork runs its own pipelines.
            source = self.source()
            jobs += Checks(self._api, _project(source.path), source.url).jobs(commit)
        if pull_request and (trial := pull_request.trial_merge):
            found = self._api.get_if_shown(f"{self._repo}/repository/commits/{trial}", wire.Commit)
            if found and commit in found.parent_ids:  # Or else it is that of the head before.
                jobs += self._checks.jobs(trial)
        return jobs

    def has_ci_config(self, commit: str) -> bool:
        project = self._api.get(self._repo, wire.Project)
        file = project.ci_config_path or ".gitlab-ci.yml"
        path = f"{self._repo}/repository/files/{quote(file, safe='')}"
        elsewhere = "@" in file or ":" in file
        return project.jobs_enabled and (
            elsewhere or self._api.ask(path, {"ref": commit}, (404,)).ok
        )

    def approvals(self, pull_request: PullRequest) -> Approvals:
        """GitLab's own `approved` is false wherever approvals are optional and none was given."""
        api, path = self._api, self._request(pull_request.number)
        given = api.get_if_shown(f"{path}/approvals", wire.Approvals) or wire.Approvals()
        reviewers = api.every_if_shown(f"{path}/reviewers", wire.Reviewer)
        against = [each for each in reviewers if each.state == "requested_changes"]
        approved, opposed = (
            tuple(each.user.username for each in people if self.can_write(each.user.user))
            for people in (given.approved_by, against)
        )
        if given.approvals_left is not None:
            return Approvals(approved, opposed, not given.approvals_left)
        state = api.get_if_shown(f"{path}/approval_state", wire.ApprovalState)
        return Approvals(approved, opposed, all(r.approved for r in state.rules) if state else None)

    def comments(self, pull_request: PullRequest) -> list[Comment]:
        path = f"{self._request(pull_request.number)}/discussions"
        found = [
            _comment(note, discussion, pull_request.url)
            for discussion in self._api.every(path, wire.Discussion)
            for note in discussion.notes
            if note.body.strip() and not note.system
        ]
        return sorted(found, key=lambda comment: comment.created)

    def reply(self, number: int, to: Comment, body: str) -> None:
        """A reply to a lone comment would make it an open thread, which can block the merge."""
        if to.thread == to.id:
            self.comment(number, body)
            return
        path = f"{self._request(number)}/discussions/{quote(to.thread, safe='')}/notes"
        self._api.write("POST", path, {"body": self._text(body)})

    def comment(self, number: int, body: str, *, replacing: str | None = None) -> str:
        method, path = ("PUT", f"notes/{replacing}") if replacing else ("POST", "notes")
        reply = self._api.write(
            method, f"{self._request(number)}/{path}", {"body": self._text(body)}
        )
        return str(reply.read(wire.Note).id)

    def merge_methods(self, branch: str) -> tuple[MergeMethod, ...]:
        project = self._api.get(self._repo, wire.Project)
        whole: MergeMethod = "fast_forward" if project.merge_method == "ff" else "merge"
        options: dict[str, tuple[MergeMethod, ...]] = {
            "never": (whole,),
            "always": ("squash",),
            "default_on": ("squash", whole),
        }
        return options.get(project.squash_option, (whole, "squash"))

    def merge(self, number: int, head: str, method: MergeMethod) -> MergeOutcome:
        """It never sends `auto_merge`, which merges at once where there is no pipeline yet."""
        path, asked = f"{self._request(number)}/merge", {"sha": head, "squash": method == "squash"}
        reply = self._api.write("PUT", path, asked, (400, 401, 405, 406, 409, 422))
        if reply.ok:
            done = _merged(self._pull(read_merge(reply, wire.MergeRequest)))
            return done or self._await_merge(lambda: _merged(self.pull_request(number)))
        words = self._api.words(reply)
        if reply.status == 409:
            return MergeOutcome("head_moved", words)
        # This read also tells an expired token from the 401 that means "may not merge".
        pull = self.pull_request(number)
        if reply.status in (400, 401) or "merge train" in words or not pull.readiness_words:
            return refusal(words, {})
        result = _AFTER_A_REFUSAL.get(pull.readiness, "refused")
        if reply.status == 405 and pull.readiness == "clear":  # Its check ended in between.
            result = "not_ready"
        return MergeOutcome(result, f"{words} ({pull.readiness_words})")

    def post_status(self, commit: str, name: str, state: StatusState, description: str) -> None:
        status = {"state": _STATUSES[state], "name": name}
        status["description"] = self._line(description, 255)
        for pause in (0.5, 1, 2):
            reply = self._api.write("POST", f"{self._repo}/statuses/{commit}", status, (400, 409))
            if reply.ok or "cannot transition" in reply.words.lower():  # It has that state already.
                return
            if reply.status == 400:
                break
            self._api.sleep(pause)  # Another update was under way, and this one was not made.
        raise HostError(f"{self.name} refused the status {name} ({self._api.words(reply)}).")

    def poll_seconds(self, pull_requests: int) -> float:
        """Half of 2,000 requests a minute leaves 16 for each merge request."""
        return max(10, pull_requests)

    @cached_property
    def _repo(self) -> str:
        return _project(self.repository().path)

    @cached_property
    def _checks(self) -> Checks:
        return Checks(self._api, self._repo, self.repository().url)

    def _request(self, number: int) -> str:
        return f"{self._repo}/merge_requests/{number}"

    def _text(self, body: str) -> str:
        """GitLab would obey a line such as `/merge`, in the owner's name."""
        return _QUICK_ACTION.sub(r"\1\\/", super()._text(body.replace("\r", "")))

    def _find(self, path: str) -> Found:
        project = self._api.get(_project(path), wire.Project)
        private, parent = project.visibility != "public", project.forked_from_project
        path = project.path_with_namespace
        found = self._repository(path, project.web_url, project.default_branch, private)
        return Found(found, str(project.id), parent.path_with_namespace if parent else None)

    def _open(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        asked = {
            "source_branch": branch,
            "target_branch": base,
            "target_project_id": int(self._target.id),
            "title": f"Draft: {title}" if draft else title,
            "description": body,
        }
        reply = self._api.write("POST", f"{_project(self.source().path)}/merge_requests", asked)
        return self._pull(reply.read(wire.MergeRequest))

    def _can_write(self, user: User) -> bool:
        member = self._api.get_if_shown(f"{self._repo}/members/all/{user.id}", wire.Member)
        return bool(member and str(member.access_level) in _WRITERS)

    def _rules(self, branch: str) -> Rules:
        """Most are the project's. Each merge request has its own approval rules."""
        project = self._api.get(self._repo, wire.Project)
        path = f"{self._repo}/repository/branches/{quote(branch, safe='')}"
        needs_pipeline = project.only_allow_merge_if_pipeline_succeeds
        hidden = f"{self.name} hides the project's merge settings. Use the token of a member."
        return Rules(
            unknown=hidden if needs_pipeline is None else None,
            protected=self._api.get(path, wire.Branch).protected or bool(needs_pipeline),
            all_jobs_pass=bool(needs_pipeline),
            resolved_threads=project.only_allow_merge_if_all_discussions_are_resolved,
            up_to_date=project.merge_method != "merge",
            merge_queue=project.merge_trains_enabled not in (False, "false", ""),
            others=("status checks",)
            if project.only_allow_merge_if_all_status_checks_passed
            else (),
        )

    def _listed(self, base: str, **filters: str) -> list[wire.MergeRequest]:
        query = {"state": "opened", "target_branch": base, **filters}
        found = self._api.every(f"{self._repo}/merge_requests", wire.MergeRequest, query)
        return [each for each in found if (each.state, each.target_branch) == ("opened", base)]

    def _pull(self, request: wire.MergeRequest) -> PullRequest:
        merged, pipeline = request.state == "merged", request.head_pipeline
        words = request.detailed_merge_status
        if words == "mergeable" and not request.user.can_merge:
            words = "your login may not merge into this branch"
        result = request.merge_commit_sha or request.squash_commit_sha or request.sha
        ref = pipeline.ref.removeprefix(f"refs/merge-requests/{request.iid}") if pipeline else ""
        return PullRequest(
            number=request.iid,
            url=request.web_url,
            title=request.title,
            body=request.description,
            state="merged" if merged else "closed" if request.state == "closed" else "open",
            draft=request.draft or request.work_in_progress,
            author=request.author.user,
            branch=request.source_branch,
            head=request.sha,
            base_branch=request.target_branch,
            fork=str(request.source_project_id) != self._target.id,
            fetch_url=self.repository().git_url,
            fetch_ref=f"refs/merge-requests/{request.iid}/head",
            readiness="conflict" if request.has_conflicts else _READINESS.get(words, "blocked"),
            readiness_words=words.replace("_", " "),
            queued=ref == "/train" and request.merge_when_pipeline_succeeds and not merged,
            trial_merge=pipeline.sha if pipeline and ref == "/merge" else None,
            merge_commit=result if merged else None,
            squash_commit=request.squash_commit_sha if merged else None,
            updated=seconds(request.updated_at),
            activity=str(request.updated_at),
        )


def _project(path: str) -> str:
    return f"/projects/{quote(path, safe='')}"


def _merged(pull: PullRequest) -> MergeOutcome | None:
    return MergeOutcome("merged", commit=pull.merge_commit) if pull.state == "merged" else None


def _comment(note: wire.Note, discussion: wire.Discussion, url: str) -> Comment:
    place = discussion.notes[0].position
    path = place.new_path or place.old_path
    # Only a reply in its own thread stays as hidden as an internal note is.
    alone = discussion.individual_note and not note.internal
    return Comment(
        id=str(note.id),
        kind="inline" if path else "plain",
        thread=str(note.id) if alone else discussion.id,
        author=note.author.user,
        body=note.body,
        created=seconds(note.created_at) or 0,
        url=f"{url}#note_{note.id}",
        path=path,
        line=place.new_line or place.old_line,
        resolved=note.resolved if note.resolvable else None,
    )
