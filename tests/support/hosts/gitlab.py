"""A stand-in for GitLab. A posted status joins the newest pipeline, and can unlock a merge."""

import re

from tests.support.hosts.front import Answer
from tests.support.hosts.stand_in import LIVE, StandIn, person_id, route

_WORDS = {"queued": "pending", "passed": "success", "cancelled": "canceled"}
_REQUEST = r"~/merge_requests/(\d+)"


class GitLab(StandIn):
    kind = "gitlab"
    path = "group/sub/project"
    ci_file = ".gitlab-ci.yml"
    prefix, repo = "/api/v4", "/projects/(?:1|group%2Fsub%2Fproject)"

    def __init__(self, story):
        super().__init__(story)
        self.project = {"merge_method": "merge", "squash_option": "default_off"}
        """Fields of the project, such as `merge_trains_enabled`."""
        self.may_merge = True
        self.quick_actions = []
        """Those that the owner's texts have set off."""
        self.children = {}
        """By a job's `group`, the group whose pipeline triggers it."""
        self.head_pipeline = None
        """What every merge request shows, whichever commit that is for."""

    def protect(self, checks=(), approvals=0, up_to_date=False):
        super().protect(checks, approvals, up_to_date)
        self.project["merge_method"] = "rebase_merge" if up_to_date else "merge"

    def pull_ref(self, pull):
        return f"refs/merge-requests/{pull.number}/head"

    @route("GET /user")
    def _me(self, request):
        return _user("owner")

    @route("GET ~")
    def _project(self, request):
        return {
            "id": 1,
            "path_with_namespace": self.path,
            "web_url": f"{self.url}/{self.path}",
            "default_branch": "main",
            "visibility": "private",
            "only_allow_merge_if_pipeline_succeeds": bool(self.required),
        } | self.project

    @route("GET ~/repository/branches/([^/]+)")
    def _branch(self, request, name):
        return {"name": name, "protected": self.protected}

    @route("GET ~/repository/files/([^/]+)")
    def _file(self, request, name):
        return {"file_path": name} if self.has_file(request.query["ref"]) else _no(404, "Not found")

    @route(r"GET ~/repository/commits/(\w+)")
    def _commit(self, request, commit):
        return {"id": commit, "parent_ids": self.git("log", "-1", "--format=%P", commit).split()}

    @route(r"GET ~/members/all/(\d+)")
    def _member(self, request, number):
        return {"access_level": {"1": 50, "2": 30}.get(number, 20)}

    # Merge requests

    @route("GET ~/merge_requests")
    def _list_requests(self, request):
        pulls = (pull for pull in self.all_pulls.values() if pull.state == "open")
        own = (p for p in pulls if request.query.get("source_branch", p.branch) == p.branch)
        return self.listed(request, [self._shown(pull) for pull in own])

    @route("POST ~/merge_requests")
    def _open_request(self, request):
        asked = request.json
        if self.open_from(asked["source_branch"]):
            return _no(409, ["Another open merge request already exists for this source branch"])
        ends, title = (asked["source_branch"], asked["target_branch"]), asked["title"]
        rest = {"body": self._obeyed(asked["description"]), "draft": title.startswith("Draft:")}
        return Answer(201, self._shown(self.add_pull(*ends, "owner", title, **rest)))

    @route(f"GET {_REQUEST}")
    def _get_request(self, request, number):
        if not (pull := self.all_pulls.get(int(number))):
            return _no(404, "404 Not found")
        more = {"detailed_merge_status": self._readiness(pull), "head_pipeline": self.head_pipeline}
        return self._shown(pull) | more | {"user": {"can_merge": self.may_merge}}

    @route(f"PUT {_REQUEST}")
    def _edit_request(self, request, number):
        pull, asked = self.all_pulls[int(number)], request.json
        pull.body, pull.title = self._obeyed(asked["description"]), asked.get("title", pull.title)
        return self._shown(pull)

    @route(f"PUT {_REQUEST}/merge")
    def _merge(self, request, number):
        """A plain call skips the merge train."""
        pull = self.all_pulls[int(number)]
        if not self.may_merge:
            return _no(401, "401 Unauthorized")
        if self._readiness(pull) != "mergeable":
            return _no(405, "405 Method Not Allowed")
        if request.json["sha"] != pull.head:
            return _no(409, f"SHA does not match HEAD of source branch: {pull.head}")
        linear = self.project["merge_method"] == "ff"
        methods = ("fast_forward", "squash") if linear else ("merge", "merge_over_squash")
        self.land(pull, methods[request.json["squash"]])
        return self._shown(pull)

    # Reviews

    @route(f"GET {_REQUEST}/approvals")
    def _approvals(self, request, number):
        people = self.all_pulls[int(number)].verdicts(True)
        return {"approved": bool(people), "approved_by": [{"user": _user(by)} for by in people]}

    @route(f"GET {_REQUEST}/approval_state")
    def _approval_state(self, request, number):
        rule = {"approvals_required": self.approvals}
        rule["approved"] = self.approved(self.all_pulls[int(number)])
        return {"rules": [rule]} if self.approvals else _no(404, "404 Not found")

    @route(f"GET {_REQUEST}/reviewers")
    def _reviewers(self, request, number):
        people = self.all_pulls[int(number)].verdicts(False)
        return [{"user": _user(by), "state": "requested_changes"} for by in people]

    @route(f"GET {_REQUEST}/discussions")
    def _discussions(self, request, number):
        threads = {}
        for note in self.all_pulls[int(number)].notes:
            first = {"id": f"d{note.id}", "individual_note": not note.path, "notes": []}
            threads.setdefault(note.parent or note.id, first)["notes"].append(_note(note))
        return self.listed(request, list(threads.values()))

    @route(rf"POST {_REQUEST}/discussions/d(\d+)/notes")
    def _reply(self, request, number, to):
        first, body = self.all_pulls[int(number)].note(to), self._obeyed(request.json["body"])
        where = {"path": first.path, "line": first.line, "parent": first.id}
        where["internal"] = first.internal
        return Answer(201, _note(self.add_note(number, "owner", body, **where)))

    @route(f"POST {_REQUEST}/notes")
    def _comment(self, request, number):
        return Answer(
            201, _note(self.add_note(number, "owner", self._obeyed(request.json["body"])))
        )

    @route(rf"PUT {_REQUEST}/notes/(\d+)")
    def _edit_comment(self, request, number, which):
        note = self.all_pulls[int(number)].note(which)
        note.body = self._obeyed(request.json["body"])
        return _note(note)

    # CI

    @route("GET ~/pipelines")
    def _list_pipelines(self, request):
        return self.listed(request, self._pipelines(request.query["sha"])[::-1])

    @route(r"GET ~/pipelines/(\d+)")
    def _get_pipeline(self, request, run):
        return self._pipeline(*self.run_numbered(run))

    @route(r"GET ~/pipelines/(\d+)/jobs")
    def _jobs(self, request, run):
        return self.listed(request, [self._job(j) for j in self.newest(*self.run_numbered(run))])

    @route(r"GET ~/pipelines/(\d+)/bridges")
    def _bridges(self, request, run):
        commit, group = self.run_numbered(run)
        return [
            {"id": 10**6 + self.runs[commit, child], "name": child, "status": "success"}
            | {"downstream_pipeline": self._pipeline(commit, child)}
            for child, parent in self.children.items()
            if parent == group and (commit, child) in self.runs
        ]

    @route(r"GET ~/jobs/(\d+)/trace")
    def _trace(self, request, number):
        return Answer(200, self.job_numbered(number).log.encode(), {"content-type": "text/plain"})

    @route(r"POST ~/jobs/(\d+)/retry")
    def _retry(self, request, number):
        job = self.job_numbered(number)
        return Answer(201, self._job(self.job(job.commit, job.name, "queued", group=job.group)))

    @route(r"GET ~/repository/commits/(\w+)/statuses")
    def _statuses(self, request, commit):
        joined = [pipeline["id"] for pipeline in self._pipelines(commit)]
        statuses = [
            {"id": job.id, "name": job.name, "status": _WORDS.get(job.state, job.state)}
            | {"pipeline_id": self.runs.get((commit, job.group), joined[-1])}
            | {"description": job.words, "allow_failure": job.may_fail, "created_at": job.at}
            for job in self.newest(commit)
        ]
        return self.listed(request, statuses)

    @route(r"POST ~/statuses/(\w+)")
    def _post_status(self, request, commit):
        name, state, words = (request.json[key] for key in ("name", "state", "description"))
        if len(words) > 255:
            return _no(400, {"description": ["is too long (maximum is 255 characters)"]})
        if state == "running" and (name, state) in [(j.name, j.state) for j in self.newest(commit)]:
            return _no(400, "Cannot transition status via :run from :running")
        self.status(commit, name, "passed" if state == "success" else state).words = words
        return Answer(201, {"name": name, "status": state})

    def _groups(self, commit):
        return [group for at, group in self.runs if at == commit and group not in self.children]

    def _pipelines(self, commit):
        groups = self._groups(commit) or [""] * bool(self.newest(commit, ""))
        return [self._pipeline(commit, group) for group in groups]

    def _pipeline(self, commit, group):
        joined = self.newest(commit, "") if self._groups(commit)[-1:] == [group] else []
        states = [job.state for job in self.newest(commit, group) + joined if not job.may_fail]
        state = next((each for each in ("running", *LIVE, "failed") if each in states), "passed")
        return {
            "id": self.runs.get((commit, group), 1),
            "project_id": 1,
            "sha": commit,
            "ref": group,
            "source": "push" if group else "external",
            "status": _WORDS.get(state, state),
        }

    def _job(self, job):
        reason = job.words or ("ci_quota_exceeded" if job.outage else "script_failure")
        return {
            "id": job.id,
            "name": job.name,
            "status": _WORDS.get(job.state, job.state),
            "allow_failure": job.may_fail,
            "failure_reason": reason if job.state == "failed" else None,
            "created_at": job.at,
            "started_at": None if job.outage or job.state == "queued" else job.at,
            "web_url": f"{self.url}/{self.path}/-/jobs/{job.id}",
        }

    def _shown(self, pull):
        linear = self.project["merge_method"] == "ff"
        squash = pull.commit if linear and pull.commit != pull.head else pull.squash
        return {
            "id": 9000 + pull.number,
            "iid": pull.number,
            "state": "opened" if pull.state == "open" else pull.state,
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "source_project_id": 2 if pull.fork else 1,
            "target_project_id": 1,
            "sha": pull.head,
            "web_url": f"{self.url}/{self.path}/-/merge_requests/{pull.number}",
            "title": pull.title,
            "description": pull.body or None,
            "draft": pull.draft,
            "author": _user(pull.by),
            "merge_commit_sha": None if linear else pull.commit,
            "squash_commit_sha": squash,
            "merge_user": pull.merged_by and _user(pull.merged_by),
            "updated_at": pull.at,
        }

    def _readiness(self, pull):
        if pull.state != "open":
            return "not_open"
        status = [None, *(each["status"] for each in self._pipelines(pull.head))][-1]
        blockers = {
            "checking": self.still_checking,
            "draft_status": pull.draft,
            "conflict": not self.merged_tree(pull),
            "ci_still_running": self.required and status in ("pending", "running"),
            "ci_must_pass": self.required and status != "success",
            "not_approved": not self.approved(pull),
            "need_rebase": self.project["merge_method"] != "merge" and self.is_behind(pull),
        }
        return next((word for word, holds in blockers.items() if holds), "mergeable")

    def _obeyed(self, text):
        self.quick_actions += re.findall(r"^/(\w+)(?: |$)", text.replace("\r", ""), re.MULTILINE)
        return text


def _no(status, message):
    return Answer(status, {"message": message})


def _user(name):
    return {"id": person_id(name), "username": name}


def _note(note):
    return {
        "id": note.id,
        "author": _user(note.by),
        "body": note.body or "reviewed this merge request",
        "system": note.verdict is not None,
        "created_at": note.at,
        "position": note.path and {"new_path": note.path, "new_line": note.line},
        "resolvable": bool(note.path),
        "resolved": note.resolved,
        "internal": note.internal,
    }
