"""A stand-in for Bitbucket Cloud without Premium: it merges any head, whatever the rules say.

The jobs of one `group` are the steps of one pipeline.
"""

import re

from tests.support.hosts.front import Answer
from tests.support.hosts.stand_in import LIVE, StandIn, route

_RESULTS = {"passed": "SUCCESSFUL", "failed": "FAILED", "cancelled": "STOPPED"}
_STATES = {"open": "OPEN", "merged": "MERGED", "closed": "DECLINED"}
_METHODS = {"merge_commit": "merge", "rebase_fast_forward": "rebase"}
_REQUEST = r"~/pullrequests/(\d+)"


class Bitbucket(StandIn):
    kind = "bitbucket"
    token = "owner@example.com:made-up-token-of-the-owner"
    ci_file = "bitbucket-pipelines.yml"
    prefix, repo = r"/2\.0", "/repositories/(?:owner|stranger)/project"

    def __init__(self, story):
        super().__init__(story)
        self.restrictions = []
        """Beside those of `protect`, as Bitbucket lists them."""
        self.merges_later = False
        self.open_tasks = 0

    def check(self, name):
        return "pipeline (default)" if name in self.commands else name

    @route("GET /user")
    def _me(self, request):
        return _user("owner")

    @route("GET ~")
    def _repository(self, request):
        more = {"is_private": False, "mainbranch": {"name": "main"}}
        return _repo("owner") | more | {"links": {"html": {"href": f"{self.url}/{self.path}"}}}

    @route("GET /workspaces/owner/permissions/repositories/project")
    def _permissions(self, request):
        rights = {"owner": "admin", "reviewer": "write"}
        found = [{"user": _user(name), "permission": right} for name, right in rights.items()]
        return self._values(request, found) if self.admin else _no(403, "Forbidden")

    @route("GET ~/refs/branches/(.+)")
    def _branch(self, request, name):
        fork = self.fork if "/stranger/" in request.path else None
        tip = self.git("rev-parse", name, cwd=fork) if fork else self.tips[name]
        strategies = ["merge_commit", "squash", "fast_forward", "rebase_fast_forward"]
        return {"name": name, "target": {"hash": tip}, "merge_strategies": strategies}

    @route(r"GET ~/commit/(\w+)")
    def _commit(self, request, short):
        return {"hash": self.git("rev-parse", short)}

    @route(r"GET ~/src/(\w+)/bitbucket-pipelines.yml")
    def _config(self, request, commit):
        return Answer(200, b"pipelines:\n") if self.has_file(commit) else _no(404, "No such file")

    @route("GET ~/branch-restrictions")
    def _restrictions(self, request):
        values = {
            "push": self.protected,
            "require_passing_builds_to_merge": len(self.required),
            "require_approvals_to_merge": self.approvals,
            "require_commits_behind": self.up_to_date,
        }
        found = [
            {"kind": kind, "branch_match_kind": "glob", "pattern": "ma*", "value": int(value)}
            for kind, value in values.items()
            if value
        ]
        return self._values(request, found + self.restrictions) if self.admin else _no(403, "No")

    @route("GET ~/effective-branching-model")
    def _model(self, request):
        return {"development": {"name": "main"}, "branch_types": []}

    # Pull requests

    @route("GET ~/pullrequests")
    def _list_pulls(self, request):
        named = re.search(r'source\.branch\.name="(.*?)"', request.query["q"])
        pulls = self.open_from(named[1]) if named else self.all_pulls.values()
        return self._values(request, [self._shown(pull) for pull in pulls if pull.state == "open"])

    @route("POST ~/pullrequests")
    def _open_pull(self, request):
        asked = request.json
        ends = [asked[end]["branch"]["name"] for end in ("source", "destination")]
        rest = {"body": asked["description"], "draft": asked["draft"]}
        found = self.open_from(ends[0]) or [self.add_pull(*ends, "owner", asked["title"], **rest)]
        return Answer(201, self._shown(found[0]))

    @route(f"GET {_REQUEST}")
    def _get_pull(self, request, number):
        if not (pull := self.all_pulls.get(int(number))):
            return _no(404, "Not found")
        people = [
            {"user": _user(by), "role": "PARTICIPANT", "approved": verdict, "state": word}
            for verdict, word in ((True, "approved"), (False, "changes_requested"))
            for by in pull.verdicts(verdict)
        ]
        return self._shown(pull) | {"participants": people}

    @route(f"PUT {_REQUEST}")
    def _edit_pull(self, request, number):
        pull = self.all_pulls[int(number)]
        pull.body, pull.title = request.json["description"], request.json["title"]
        return self._shown(pull)

    @route(f"POST {_REQUEST}/merge")
    def _merge(self, request, number):
        pull, strategy = self.all_pulls[int(number)], request.json["merge_strategy"]
        if pull.state != "open":
            return _no(400, "This pull request is already closed.")
        if not self.merged_tree(pull):
            return _no(400, "You can't merge until you resolve all merge conflicts.")
        if strategy == "fast_forward" and self.is_behind(pull):
            return _no(400, "Unable to fast forward due to changes in the destination branch.")
        self.land(pull, _METHODS.get(strategy, strategy))
        task = {"location": f"{self.url}{request.path}/task-status/7"}
        return Answer(202, headers=task) if self.merges_later else self._shown(pull)

    @route(f"GET {_REQUEST}/merge/task-status/7")
    def _task(self, request, number):
        return {"task_status": "SUCCESS" if self.count("task-status") else "PENDING"}

    @route(f"GET {_REQUEST}/comments")
    def _comments(self, request, number):
        notes = self.all_pulls[int(number)].notes
        return self._values(request, [_note(note) for note in notes if note.verdict is None])

    @route(f"POST {_REQUEST}/comments")
    def _comment(self, request, number):
        body, parent = request.json["content"]["raw"], request.json.get("parent", {}).get("id")
        return Answer(201, _note(self.add_note(number, "owner", body, parent=parent)))

    @route(rf"PUT {_REQUEST}/comments/(\d+)")
    def _edit_comment(self, request, number, which):
        note = self.all_pulls[int(number)].note(which)
        note.body = request.json["content"]["raw"]
        return _note(note)

    # CI

    @route("GET ~/pipelines")
    def _list_pipelines(self, request):
        commit = request.query["target.commit.hash"]
        return self._values(
            request, [self._pipeline(*key) for key in self.runs if key[0] == commit]
        )

    @route(r"GET ~/pipelines/%7B(\d+)%7D")
    def _get_pipeline(self, request, run):
        return self._pipeline(*self.run_numbered(run))

    @route("POST ~/pipelines")
    def _start_pipeline(self, request):
        target = request.json["target"]
        key = (target["commit"]["hash"], target["ref_name"])
        self.runs[key] = next(self._ids)
        for job in self.newest(*key):
            self.job(job.commit, job.name, "queued", group=job.group)
        return Answer(201, self._pipeline(*key))

    @route(r"GET ~/pipelines/%7B(\d+)%7D/steps")
    def _steps(self, request, run):
        jobs = self.newest(*self.run_numbered(run))
        return self._values(
            request, [{"uuid": f"{{{j.id}}}", "state": _state(j.state)} for j in jobs]
        )

    @route(r"GET ~/pipelines/[^/]+/steps/%7B(\d+)%7D/log")
    def _log(self, request, number):
        elsewhere = self.url.replace("127.0.0.1", "localhost")
        return Answer(307, headers={"location": f"{elsewhere}/storage/{number}"})

    @route(r"GET ~/commit/(\w+)/statuses")
    def _statuses(self, request, commit):
        statuses = [
            {"key": job.name, "description": job.words, "updated_on": job.at}
            | {"state": "INPROGRESS" if job.state in LIVE else _RESULTS.get(job.state, job.state)}
            for job in self.newest(commit, "")
        ]
        statuses += [
            {"key": f"pipeline-{run}", "url": f"{self.url}/{self.path}/pipelines/results/{run}"}
            | {"state": _RESULTS.get(self._overall(*key), "INPROGRESS")}
            for key, run in self.runs.items()
            if key[0] == commit
        ]
        return self._values(request, statuses)

    @route(r"POST ~/commit/(\w+)/statuses/build")
    def _post_status(self, request, commit):
        asked = request.json
        if len(asked["key"]) > 40 or not asked.get("url"):
            return _no(400, "Bad request")
        state = {word: state for state, word in _RESULTS.items()}.get(asked["state"], "running")
        self.status(commit, asked["key"], state).words = asked["description"]
        return Answer(201, asked)

    def _values(self, request, items):
        page, link = self.page(request, items, "pagelen", 10, 50)
        return {"values": page} | ({"next": link} if link else {})

    def _overall(self, commit, group):
        states = ["halted" if job.outage else job.state for job in self.newest(commit, group)]
        worst = ("halted", "running", *LIVE, "failed", *(s for s in states if s != "passed"))
        return next((state for state in worst if state in states), "passed")

    def _pipeline(self, commit, group):
        run = self.runs[commit, group]
        target = {"type": "pipeline_ref_target", "ref_name": group}
        return {
            "uuid": f"{{{run}}}",
            "build_number": run,
            "state": _state(self._overall(commit, group)),
            "target": target | {"commit": {"type": "commit", "hash": commit}},
            "created_on": self.newest(commit, group)[0].at,
        }

    def _shown(self, pull):
        source = {"branch": {"name": pull.branch}, "commit": {"hash": pull.head[:12]}}
        return {
            "id": pull.number,
            "state": _STATES[pull.state],
            "title": pull.title,
            "summary": {"raw": pull.body},
            "draft": pull.draft,
            "author": _user(pull.by),
            "links": {"html": {"href": f"{self.url}/{self.path}/pull-requests/{pull.number}"}},
            "source": source | {"repository": _repo("stranger" if pull.fork else "owner")},
            "destination": {"branch": {"name": pull.base}, "repository": _repo("owner")},
            "merge_commit": pull.commit and {"hash": pull.commit[:12]},
            "closed_by": pull.merged_by and _user(pull.merged_by),
            "comment_count": sum(note.verdict is None for note in pull.notes),
            "task_count": self.open_tasks,
            "updated_on": pull.at,
        }


def _no(status, message):
    return Answer(status, {"type": "error", "error": {"message": message}})


def _user(name):
    return {"type": "user", "uuid": f"{{{name}}}", "display_name": name}


def _repo(owner):
    return {"type": "repository", "uuid": f"{{of-{owner}}}", "full_name": f"{owner}/project"}


def _state(state):
    stages = {"running": "RUNNING", "manual": "PAUSED", "halted": "HALTED"}
    if state in stages:
        return {"name": "IN_PROGRESS", "stage": {"name": stages[state]}}
    ended = {"name": "COMPLETED", "result": {"name": _RESULTS.get(state, state)}}
    return {"name": "PENDING"} if state == "queued" else ended


def _note(note):
    return {
        "id": note.id,
        "user": _user(note.by),
        "content": {"raw": note.body},
        "created_on": note.at,
        "inline": note.path and {"path": note.path, "to": note.line},
        "parent": note.parent and {"id": note.parent},
        "resolution": {"type": "comment_resolution"} if note.resolved else None,
    }
