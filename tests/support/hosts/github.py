"""A stand-in for GitHub, at the paths of GitHub Enterprise. Like GitHub, it lets admins bypass."""

from tests.support.hosts.front import Answer
from tests.support.hosts.stand_in import LIVE, StandIn, person_id, route

BILLING = (
    "The job was not started because recent account payments have failed or your spending limit "
    "needs to be increased."
)
_UPGRADE = "Upgrade to GitHub Pro or make this repository public to enable this feature."
_UNDER_WAY = {"queued": "queued", "running": "in_progress", "manual": "waiting"}
_WORDS = {"passed": "success", "failed": "failure"}
_STATUSES = _WORDS | {"running": "pending"}
_PULL = r"~/pulls/(\d+)"
ACTIONS_APP, DEPLOYER_APP = 15368, 8329


class GitHub(StandIn):
    kind = "github"
    ci_file = ".github/workflows/ci.yml"
    prefix, repo = "/api(?:/v3)?", "/repos/owner/project"

    def __init__(self, story):
        super().__init__(story)
        self.ruled = {"main"}
        """The branches that its protection and rulesets cover."""
        self.rulesets = []
        """Rules as GitHub lists them, such as `{"type": "merge_queue"}`."""
        self.free_plan = False
        self.has_graphql = self.has_merge_async = True
        self.classic_queue = self.resolved_threads = False
        self.methods = ["merge", "squash", "rebase"]
        self._merges = {}

    def require_by_ruleset(self, *checks):
        terms = {"required_status_checks": [{"context": name} for name in checks]}
        terms["strict_required_status_checks_policy"] = False
        self.rulesets.append({"type": "required_status_checks", "parameters": terms})

    @route("GET /user")
    def _me(self, request):
        return _user("owner")

    @route("GET ~")
    def _repository(self, request):
        return {
            "id": 1,
            "full_name": self.path,
            "html_url": f"{self.url}/{self.path}",
            "default_branch": "main",
            "private": True,
            "owner": _user("owner"),
            "permissions": {"admin": self.admin, "push": True, "pull": True},
            "allow_merge_commit": "merge" in self.methods,
            "allow_squash_merge": "squash" in self.methods,
            "allow_rebase_merge": "rebase" in self.methods,
        }

    @route("GET ~/collaborators/([^/]+)/permission")
    def _permission(self, request, name):
        return {"permission": {"owner": "admin", "reviewer": "write"}.get(name, "read")}

    @route("GET ~/contents/.github/workflows")
    def _workflows(self, request):
        found = self.has_file(request.query["ref"])
        return [{"name": "ci.yml", "type": "file"}] if found else _no(404, "Not Found")

    # Rules

    @route("GET ~/branches/([^/]+)")
    def _branch(self, request, name):
        summary = {"enabled": self.protected, "required_status_checks": {"contexts": self.required}}
        protected = name in self.ruled and (self.protected or bool(self.rulesets))
        return {"name": name, "protected": protected, "protection": summary}

    @route("GET ~/branches/([^/]+)/protection")
    def _protection(self, request, name):
        if self.free_plan:
            return _no(403, _UPGRADE)
        if not (self.admin and self.protected):
            return _no(404, "Branch not protected" if self.admin else "Not Found")
        return {
            "required_status_checks": {"strict": self.up_to_date, "contexts": self.required},
            "required_pull_request_reviews": {"required_approving_review_count": self.approvals},
            "required_conversation_resolution": {"enabled": self.resolved_threads},
            "enforce_admins": {"enabled": False},
        }

    @route("GET ~/rules/branches/(.+)")
    def _rules(self, request, name):
        rules = self.rulesets if name in self.ruled else []
        return _no(403, _UPGRADE) if self.free_plan else self.listed(request, rules)

    @route("POST /graphql")
    def _graphql(self, request):
        if not self.has_graphql:
            return _no(404, "Not Found")
        query, pull = (
            request.json["query"],
            self.all_pulls.get(request.json["variables"].get("number")),
        )
        if "refUpdateRule" in query:
            rule = {
                "requiredApprovingReviewCount": self.approvals,
                "requiredStatusCheckContexts": self.required,
                "requiresConversationResolution": self.resolved_threads,
            }
            found = {"ref": {"refUpdateRule": rule if self.protected else None}}
        elif "mergeQueue" in query:
            found = {"mergeQueue": {"id": "MQ"} if self.classic_queue else None}
        elif "reviewDecision" in query:
            decision = "APPROVED" if self.approved(pull) else "REVIEW_REQUIRED"
            found = {"pullRequest": {"reviewDecision": decision if self.approvals else None}}
        else:
            threads = [
                {"isResolved": n.resolved, "comments": {"nodes": [{"fullDatabaseId": str(n.id)}]}}
                for n in _threads(pull)
            ]
            found = {"pullRequest": {"reviewThreads": {"nodes": threads}}}
        return {"data": {"repository": found}}

    # Pull requests

    @route("GET ~/pulls")
    def _list_pulls(self, request):
        owner, _, branch = request.query.get("head", "").partition(":")
        pulls = [
            self._shown(pull)
            for pull in self.all_pulls.values()
            if (pull.state, pull.base) == ("open", request.query.get("base", pull.base))
            and (not branch or (branch, owner != "owner") == (pull.branch, pull.fork))
        ]
        return self.listed(request, pulls)

    @route("POST ~/pulls")
    def _open_pull(self, request):
        asked = request.json
        if self.open_from(asked["head"]) or asked["head"] not in self.tips:
            return _no(422, "Validation Failed")
        rest = {"body": asked["body"], "draft": asked["draft"]}
        pull = self.add_pull(asked["head"], asked["base"], "owner", asked["title"], **rest)
        return Answer(201, self._shown(pull))

    @route(f"GET {_PULL}")
    def _get_pull(self, request, number):
        if not (pull := self.all_pulls.get(int(number))):
            return _no(404, "Not Found")
        state = "unknown" if self.still_checking or pull.state != "open" else self._readiness(pull)
        return self._shown(pull) | {
            "mergeable": None if state == "unknown" else state != "dirty",
            "mergeable_state": state,
            "merged": pull.state == "merged",
            "merged_by": pull.merged_by and _user(pull.merged_by),
        }

    @route(f"PATCH {_PULL}")
    def _edit_pull(self, request, number):
        pull = self.all_pulls[int(number)]
        pull.body, pull.title = request.json["body"], request.json.get("title", pull.title)
        return self._shown(pull)

    @route(f"PUT {_PULL}/merge")
    def _merge(self, request, number):
        return self._try_merge(self.all_pulls[int(number)], request.json, self.admin)

    @route(f"PUT {_PULL}/merge-async")
    def _merge_async(self, request, number):
        if not self.has_merge_async:
            return _no(404, "Not Found")
        asked, uuid = request.json, f"merge-{len(self._merges)}"
        done = self._try_merge(self.all_pulls[int(number)], asked, asked.get("bypass_rules"))
        details = {key: done.body[key] for key in ("message", "sha") if key in done.body}
        status = "merged" if done.status == 200 else "failed"
        self._merges[uuid] = {"status": status, "details": details}
        return Answer(202, {"status": "pending", "details": {"message": "Accepted", "uuid": uuid}})

    @route(f"GET {_PULL}/merge-async/(.+)")
    def _merge_result(self, request, number, uuid):
        return self._merges[uuid]

    # Reviews

    @route(f"GET {_PULL}/reviews")
    def _reviews(self, request, number):
        reviews = [
            {"id": n.id, "user": _user(n.by), "body": n.body, "submitted_at": n.at}
            | {"state": "APPROVED" if n.verdict else "CHANGES_REQUESTED"}
            for n in self.all_pulls[int(number)].notes
            if n.verdict is not None
        ]
        return self.listed(request, reviews)

    @route(r"GET ~/(pulls|issues)/(\d+)/comments")
    def _comments(self, request, where, number):
        notes = (note for note in self.all_pulls[int(number)].notes if note.verdict is None)
        return self.listed(request, [_note(n) for n in notes if bool(n.path) == (where == "pulls")])

    @route(r"POST ~/issues/(\d+)/comments")
    def _comment(self, request, number):
        return Answer(201, _note(self.add_note(number, "owner", request.json["body"])))

    @route(r"PATCH ~/issues/comments/(\d+)")
    def _edit_comment(self, request, number):
        note = next(filter(None, (pull.note(number) for pull in self.all_pulls.values())))
        note.body = request.json["body"]
        return _note(note)

    @route(rf"POST {_PULL}/comments/(\d+)/replies")
    def _reply(self, request, number, to):
        first = self.all_pulls[int(number)].note(to)
        if first.parent or not first.path:
            return _no(404, "Not Found")
        where = {"path": first.path, "line": first.line, "parent": first.id}
        return Answer(201, _note(self.add_note(number, "owner", request.json["body"], **where)))

    # CI

    @route(r"GET ~/commits/(\w+)/check-runs")
    def _check_runs(self, request, commit):
        """Superseded attempts are listed too."""
        checks = [
            {"id": job.id, "name": job.name, "started_at": job.at, **_progress(job.state)}
            | {"app": {"id": ACTIONS_APP, "slug": "github-actions"}}
            | {"check_suite": {"id": self.runs[commit, job.group]}}
            | {"html_url": f"{self.url}/{self.path}/runs/{job.id}"}
            for job in reversed(self.jobs)
            if job.commit == commit and job.group
        ]
        return self.listed(request, checks, "check_runs")

    @route("GET ~/actions/runs")
    def _workflow_runs(self, request):
        runs = []
        if request.query.get("event") == "merge_group":
            queued = {"id": 1, "head_branch": "gh-readonly-queue/main/pr-1-0"}
            return self.listed(request, [queued] * self.classic_queue, "workflow_runs")
        for (commit, group), run in self.runs.items():
            if commit == request.query["head_sha"]:
                states = [job.state for job in self.newest(commit, group)]
                state = next((s for s in (*LIVE, "failed") if s in states), "passed")
                known = {"id": run, "check_suite_id": run, "name": group, "head_sha": commit}
                runs.append(known | {"event": "push", **_progress(state)})
        return self.listed(request, runs, "workflow_runs")

    @route(r"GET ~/actions/runs/(\d+)/jobs")
    def _run_jobs(self, request, run):
        jobs = [
            {"id": job.id, "run_id": int(run), "run_attempt": job.attempt, "name": job.name}
            | {"steps": [] if job.outage else [{"name": "Run", "number": 1}]}
            for job in self.newest(*self.run_numbered(run))
        ]
        return self.listed(request, jobs, "jobs")

    @route(r"GET ~/check-runs/(\d+)/annotations")
    def _annotations(self, request, number):
        job = self.job_numbered(number)
        return [{"message": job.words or BILLING if job.outage else job.log}]

    @route(r"GET ~/actions/jobs/(\d+)/logs")
    def _log(self, request, number):
        if self.job_numbered(number).outage:
            return _no(404, "Not Found")
        elsewhere = self.url.replace("127.0.0.1", "localhost")
        return Answer(302, headers={"location": f"{elsewhere}/storage/{number}"})

    @route(r"POST ~/actions/runs/(\d+)/rerun-failed-jobs")
    def _rerun(self, request, run):
        jobs = self.newest(*self.run_numbered(run))
        if any(job.state in LIVE for job in jobs):
            return _no(403, "This workflow is already running")
        for job in jobs:
            if job.state != "passed":
                self.job(job.commit, job.name, "queued", group=job.group)
        return Answer(201, {})

    @route(r"GET ~/commits/(\w+)/status")
    def _statuses(self, request, commit):
        statuses = [
            {"id": job.id, "context": job.name, "description": job.words, "created_at": job.at}
            | {"state": _STATUSES.get(job.state, job.state)}
            for job in self.newest(commit, "")
        ]
        return self.listed(request, statuses, "statuses")

    @route(r"GET ~/commits/(\w+)/statuses")
    def _posters(self, request, commit):
        """An app named `deployer` posts the statuses named `deploy`."""
        statuses = [
            {"id": job.id, "context": job.name, "state": _STATUSES.get(job.state, job.state)}
            | {"creator": {"login": "deployer[bot]" if job.name == "deploy" else "deployer"}}
            for job in self.newest(commit, "")
        ]
        return self.listed(request, statuses)

    @route("GET /apps/deployer")
    def _app(self, request):
        return {"id": DEPLOYER_APP, "slug": "deployer"}

    @route(r"POST ~/statuses/(\w+)")
    def _post_status(self, request, commit):
        asked = request.json
        if len(words := asked["description"]) > 140 or any(ord(c) > 0xFFFF for c in words):
            return _no(422, "Validation Failed")
        state = {word: state for state, word in _STATUSES.items()}.get(asked["state"], "error")
        self.status(commit, asked["context"], state).words = words
        return Answer(201, {"state": asked["state"]})

    def _shown(self, pull):
        own = {"id": 1, "full_name": self.path}
        source = {"id": 2, "full_name": "stranger/project"} if pull.fork else own
        return {
            "number": pull.number,
            "state": "open" if pull.state == "open" else "closed",
            "html_url": f"{self.url}/{self.path}/pull/{pull.number}",
            "title": pull.title,
            "body": pull.body or None,
            "draft": pull.draft,
            "user": _user(pull.by),
            "head": {"ref": pull.branch, "sha": pull.head, "repo": source},
            "base": {"ref": pull.base, "sha": "0" * 40, "repo": own},
            "merge_commit_sha": pull.commit,
            "merged_at": pull.at if pull.commit else None,
            "updated_at": pull.at,
        }

    def _readiness(self, pull):
        if not self.merged_tree(pull):
            return "dirty"
        if pull.draft:
            return "draft"
        if self.up_to_date and self.is_behind(pull):
            return "behind"
        terms = (rule.get("parameters", {}) for rule in self.rulesets)
        named = [c["context"] for each in terms for c in each.get("required_status_checks", ())]
        jobs = self.newest(pull.head)
        states = [{j.state for j in jobs if j.name == n} for n in (*self.required, *named)]
        passing = all(found and found <= {"passed", "skipped"} for found in states)
        talking = self.resolved_threads and not all(note.resolved for note in _threads(pull))
        return "clean" if passing and self.approved(pull) and not talking else "blocked"

    def _try_merge(self, pull, asked, bypass):
        if pull.state != "open" or (readiness := self._readiness(pull)) in ("dirty", "draft"):
            return _no(405, "Pull Request is not mergeable")
        if asked["sha"] != pull.head:
            return _no(409, "Head branch was modified. Review and try the merge again.")
        if asked["merge_method"] not in self.methods:
            return _no(405, "Such merges are not allowed on this repository.")
        if not bypass and (self.classic_queue or {"type": "merge_queue"} in self.rulesets):
            return _no(405, "Changes must be made through the merge queue")
        if not bypass and readiness != "clean":
            return _no(405, "Repository rule violations found")
        self.land(pull, asked["merge_method"])
        return Answer(200, {"sha": pull.commit, "merged": True, "message": "Merged"})


def _no(status, message):
    return Answer(status, {"message": message})


def _user(name):
    return {"id": person_id(name), "login": name, "type": "User"}


def _threads(pull):
    return [note for note in pull.notes if note.path and not note.parent]


def _note(note):
    shown = {"id": note.id, "user": _user(note.by), "body": note.body, "created_at": note.at}
    inline = {"path": note.path, "line": note.line, "in_reply_to_id": note.parent}
    return shown | {key: value for key, value in inline.items() if value}


def _progress(state):
    if state in _UNDER_WAY:
        return {"status": _UNDER_WAY[state], "conclusion": None}
    return {"status": "completed", "conclusion": _WORDS.get(state, state)}
