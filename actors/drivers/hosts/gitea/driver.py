"""The `Host` for Gitea and Forgejo."""

import contextlib
from functools import cached_property

from cachetools import LRUCache
from msgspec.structs import replace

from duscode.actors.drivers.hosts.api import Api
from duscode.actors.drivers.hosts.driver import Driver, Found, api_root, quoted, refusal, standing
from duscode.actors.drivers.hosts.gitea import wire
from duscode.actors.drivers.hosts.gitea.checks import Checks
from duscode.actors.drivers.hosts.host import HostError
from duscode.actors.drivers.hosts.remotes import Remote
from duscode.actors.drivers.hosts.replies import seconds
from duscode.protocol.shipping.hosting import (
    Approvals,
    Comment,
    CommentKind,
    MergeMethod,
    MergeOutcome,
    MergeResult,
    PullRequest,
    RequiredCheck,
    Rules,
    StatusState,
    User,
)

_STYLES: dict[MergeMethod, str] = {
    "merge": "merge",
    "squash": "squash",
    "rebase": "rebase",
    "rebase_merge": "rebase-merge",
    "fast_forward": "fast-forward-only",
}
_REFUSALS: dict[str, MergeResult] = {
    "head out of date": "head_moved",
    "push out of date": "base_moved",
    "is behind the base": "behind",
    "try again later": "not_ready",
    "conflict": "conflict",
}
_STATUSES = {"pending": "pending", "passed": "success", "failed": "failure", "error": "error"}
_WORKFLOWS = (".gitea/workflows", ".forgejo/workflows", ".github/workflows")


class Gitea(Driver):
    def __init__(self, remote: Remote, api: Api) -> None:
        super().__init__(remote, api)
        api.root = api_root(remote.site.url, "/api/v1")
        self._with_workflows = LRUCache[str, bool](2000)
        self._just_read: tuple[PullRequest, list[wire.Review]] | None = None
        """Gitea has no conditional requests, so `comments` leaves its reviews for `approvals`."""

    def me(self) -> User:
        return self._api.get("/user", wire.Account).user

    def find_pull_request(self, branch: str, base: str) -> PullRequest | None:
        """Gitea's own look-up can give a closed one, and misreads a base with a slash."""
        own = (p for p in self._listed(base) if str(p.head.repo_id) == self._source.id)
        return next((pull for pull in map(self._pull, own) if pull.branch == branch), None)

    def update_pull_request(self, number: int, body: str) -> None:
        self._api.write("PATCH", f"{self._repo}/pulls/{number}", {"body": self._text(body)})

    def pull_request(self, number: int) -> PullRequest:
        return self._pull(self._api.get(f"{self._repo}/pulls/{number}", wire.Pull))

    def open_pull_requests(self, base: str) -> list[PullRequest]:
        return [self._pull(pull) for pull in self._listed(base)]

    def has_ci_config(self, commit: str) -> bool:
        if (found := self._with_workflows.get(commit)) is None:
            found = self._with_workflows[commit] = self._has_workflows(commit)
        return found and self._api.get(self._repo, wire.Repo).has_actions

    def approvals(self, pull_request: PullRequest) -> Approvals:
        """`official` is Gitea's own word for a review that counts."""
        read, self._just_read = self._just_read, None
        reviews = (
            read[1] if read and read[0] is pull_request else self._reviews(pull_request.number)
        )
        verdicts = [
            (review.user.user, review.state if review.official and not review.dismissed else "")
            for review in reviews
            if review.state in ("APPROVED", "REQUEST_CHANGES")
        ]
        approved, opposed = (
            tuple(user.login for user in standing(verdicts, state))
            for state in ("APPROVED", "REQUEST_CHANGES")
        )
        return Approvals(approved, opposed)

    def comments(self, pull_request: PullRequest) -> list[Comment]:
        number = pull_request.number
        plain = self._api.every(f"{self._repo}/issues/{number}/comments", wire.Note)
        found = [_comment("plain", note) for note in plain]
        inline: list[wire.Note] = []
        self._just_read = (pull_request, reviews := self._reviews(number))
        for review in reviews:
            summary = wire.Note(
                review.id, review.user, review.body, review.html_url, review.submitted_at
            )
            found.append(_comment("review", summary))
            if review.comments_count:
                path = f"{self._repo}/pulls/{number}/reviews/{review.id}/comments"
                inline += self._api.get(path, list[wire.Note])
        resolved = {_place(note) for note in inline if note.resolver}
        for note in sorted(inline, key=lambda note: note.id):
            place = _place(note)
            found.append(
                replace(_comment("inline", note), thread=place, resolved=place in resolved)
            )
        return sorted((each for each in found if each.body.strip()), key=lambda c: c.created)

    def reply(self, number: int, to: Comment, body: str) -> None:
        """There is no call for a reply, but a comment on the same line joins the thread."""
        if to.kind != "inline":
            self.comment(number, body)
            return
        side = "old_position" if to.thread.startswith("old/") else "new_position"
        note = {"path": to.path, side: to.line, "body": self._text(body)}
        review = {"event": "COMMENT", "body": "", "comments": [note]}
        self._api.write("POST", f"{self._repo}/pulls/{number}/reviews", review)

    def comment(self, number: int, body: str, *, replacing: str | None = None) -> str:
        method, path = "POST", f"{number}/comments"
        if replacing:
            method, path = "PATCH", f"comments/{replacing.partition('/')[2]}"
        reply = self._api.write(method, f"{self._repo}/issues/{path}", {"body": self._text(body)})
        return replacing or f"plain/{reply.read(wire.Note).id}"

    def merge_methods(self, branch: str) -> tuple[MergeMethod, ...]:
        repo = self._api.get(self._repo, wire.Repo)
        flags = (
            repo.allow_merge_commits,
            repo.allow_squash_merge,
            repo.allow_rebase,
            repo.allow_rebase_explicit,
            repo.allow_fast_forward_only_merge,
        )
        allowed = (method for method, flag in zip(_STYLES, flags, strict=True) if flag)
        return tuple(sorted(allowed, key=lambda m: _STYLES[m] != repo.default_merge_style))

    def merge(self, number: int, head: str, method: MergeMethod) -> MergeOutcome:
        asked = {"Do": _STYLES[method], "head_commit_id": head}
        reply = self._api.write(
            "POST", f"{self._repo}/pulls/{number}/merge", asked, (405, 409, 422)
        )
        if not reply.ok:
            return refusal(self._api.words(reply) or "The merge has conflicts.", _REFUSALS)
        with contextlib.suppress(HostError):
            return MergeOutcome("merged", commit=self.pull_request(number).merge_commit)
        return MergeOutcome("merged")

    def post_status(self, commit: str, name: str, state: StatusState, description: str) -> None:
        status = {"state": _STATUSES[state], "context": name}
        status["description"] = self._line(description, 255)
        self._api.write("POST", f"{self._repo}/statuses/{commit}", status)

    def poll_seconds(self, pull_requests: int) -> float:
        """Gitea has no quota, but is often a small machine."""
        return max(5, pull_requests)

    @cached_property
    def _repo(self) -> str:
        return f"/repos/{quoted(self.repository().path)}"

    @cached_property
    def _checks(self) -> Checks:
        return Checks(self._api, self._repo, self.repository().url)

    def _find(self, path: str) -> Found:
        repo = self._api.get(f"/repos/{quoted(path)}", wire.Repo)
        found = self._repository(repo.full_name, repo.html_url, repo.default_branch, repo.private)
        return Found(found, str(repo.id), repo.parent.full_name if repo.parent else None)

    def _open(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        owner = "" if self._source is self._target else f"{self.source().path.partition('/')[0]}:"
        title = f"WIP: {title}" if draft else title
        asked = {"head": owner + branch, "base": base, "title": title, "body": body}
        for pause in (0.2, 0.5, 1, 2, 0):  # A push takes a moment to show.
            reply = self._api.write("POST", f"{self._repo}/pulls", asked, (404,) if pause else ())
            if reply.ok:
                break
            self._api.sleep(pause)
        return self._pull(reply.read(wire.Pull))

    def _can_write(self, user: User) -> bool:
        path = f"{self._repo}/collaborators/{quoted(user.login)}/permission"
        if found := self._api.get_if_shown(path, wire.Permission):
            return found.permission in ("write", "admin", "owner")
        # Only admins may ask that. Anyone may ask who can be assigned, which takes write access.
        writers = self._api.get_if_shown(f"{self._repo}/assignees", list[wire.Account]) or []
        return any(writer.user.id == user.id for writer in writers)

    def _rules(self, branch: str) -> Rules:
        found = self._api.get(f"{self._repo}/branches/{quoted(branch)}", wire.Branch)
        if not found.protected:
            return Rules(may_merge=found.user_can_merge)
        name = quoted(found.effective_branch_protection_name or branch).replace("/", "%2F")
        full = self._api.get_if_shown(f"{self._repo}/branch_protections/{name}", wire.Protection)
        contexts = found.status_check_contexts if found.enable_status_check else []
        return Rules(
            protected=True,
            checks=tuple(RequiredCheck(context, glob=True) for context in contexts),
            all_jobs_pass=found.enable_status_check and not contexts,
            approvals=found.required_approvals,
            up_to_date=bool(full and full.block_on_outdated_branch),
            may_merge=found.user_can_merge,
        )

    def _has_workflows(self, commit: str) -> bool:
        for folder in _WORKFLOWS:
            reply = self._api.ask(f"{self._repo}/contents/{folder}", {"ref": commit}, allow=(404,))
            if reply.ok:
                return any(f.name.endswith((".yml", ".yaml")) for f in reply.read(list[wire.Entry]))
        return False

    def _listed(self, base: str) -> list[wire.Pull]:
        pulls = self._api.every(f"{self._repo}/pulls", wire.Pull, {"state": "open"})
        return [pull for pull in pulls if pull.base.ref == base]

    def _reviews(self, number: int) -> list[wire.Review]:
        reviews = self._api.every(f"{self._repo}/pulls/{number}/reviews", wire.Review)
        return sorted((each for each in reviews if each.state != "PENDING"), key=lambda r: r.id)

    def _pull(self, pull: wire.Pull) -> PullRequest:
        return PullRequest(
            number=pull.number,
            url=pull.html_url,
            title=pull.title,
            body=pull.body,
            state="merged" if pull.merged else "open" if pull.state == "open" else "closed",
            draft=pull.draft or pull.title.upper().startswith(("WIP:", "[WIP]")),
            author=pull.user.user,
            branch=pull.head.label or pull.head.ref,
            head=pull.head.sha,
            base_branch=pull.base.ref,
            fork=pull.head.repo_id != pull.base.repo_id,
            fetch_url=self.repository().git_url,
            fetch_ref=f"refs/pull/{pull.number}/head",
            readiness="clear" if pull.mergeable else "unknown",
            merge_commit=pull.merge_commit_sha if pull.merged else None,
            updated=seconds(pull.updated_at),
            activity=str(pull.updated_at),
        )


def _place(note: wire.Note) -> str:
    side = f"new/{note.position}" if note.position else f"old/{note.original_position}"
    return f"{side}/{note.path}"


def _comment(kind: CommentKind, note: wire.Note) -> Comment:
    return Comment(
        id=f"{kind}/{note.id}",
        kind=kind,
        thread=f"{kind}/{note.id}",
        author=note.user.user,
        body=note.body,
        created=seconds(note.created_at) or 0,
        url=note.html_url,
        path=note.path,
        line=note.position or note.original_position or None,
    )
