"""Gitea's statuses as jobs. Its Actions report as statuses too."""

import re
from collections.abc import Iterator, Sequence

from duscode.actors.drivers.hosts.api import Api
from duscode.actors.drivers.hosts.gitea import wire
from duscode.actors.drivers.hosts.replies import seconds
from duscode.protocol.shipping.hosting import Job, JobState, Outage, is_ours

_ACTIONS_LINK = re.compile(r"/actions/runs/(\d{1,18})/jobs/\d{1,18}$")
_MOST_DRIFT = 50
_STATES: dict[str, JobState] = {
    "pending": "running",
    "success": "passed",
    "failure": "failed",
    "error": "failed",
    "warning": "skipped",
    "skipped": "skipped",
}
_BY_WORDS: dict[tuple[JobState, str], JobState] = {
    ("running", "Waiting to run"): "queued",
    ("running", "Blocked by required conditions"): "queued",
    ("failed", "Has been cancelled"): "cancelled",
    ("passed", "Has been skipped"): "skipped",
}
"""What Actions say in a status that has no state for it."""


class Checks:
    def __init__(self, api: Api, repo: str, web: str) -> None:
        self._api, self._repo, self._web = api, repo, web

    def jobs(self, commit: str) -> list[Job]:
        # The total that comes with the combined status covers one page only.
        found = self._api.every(
            f"{self._repo}/commits/{commit}/status", wire.Status, key="statuses"
        )
        newest = {status.context: status for status in sorted(found, key=lambda s: s.id)}
        return [self._job(commit, status) for status in newest.values()]

    def log(self, job: Job) -> Iterator[bytes]:
        if not (link := _ACTIONS_LINK.search(job.url)):
            return
        found = self._in_its_run(job, link[0])
        if not found:  # The job's web page offers the log of a public repository.
            web = f"{self._api.site.url}{self._repo.removeprefix('/repos')}{link[0]}/logs"
            pieces = self._api.stream(web)
            first = next(pieces, b"")
            if first and not first.lstrip().startswith(b"<"):  # Or else it is the sign-in page.
                yield first
                yield from pieces
                return
        if found := found or self._near_its_task(job, link[0]):
            yield from self._api.stream(f"{self._repo}/actions/jobs/{found.id}/logs")

    def rerun(self, jobs: Sequence[Job]) -> bool:
        """Gitea 1.25 has no such call."""
        runs = filter(None, map(self._run, {job.run: job for job in jobs if job.run}.values()))
        paths = [f"{self._repo}/actions/runs/{run}/rerun-failed-jobs" for run in runs]
        replies = [self._api.write("POST", path, {}, (400, 403, 404, 405)) for path in paths]
        return any(reply.ok for reply in replies)

    def no_runner(self, words: str) -> Outage:
        fix = "Register and start a runner with the label in the job's `runs-on`."
        return Outage("no_runner", words, fix, f"{self._web}/settings/actions/runners")

    def _job(self, commit: str, status: wire.Status) -> Job:
        link, state = _ACTIONS_LINK.search(status.target_url), _STATES.get(status.status, "unknown")
        relative = status.target_url.startswith("/")
        site = self._api.site
        return Job(
            id=f"{commit}/{status.id}",
            name=status.context,
            state=_BY_WORDS.get((state, status.description), state) if link else state,
            run=link[1] if link else "",
            words=status.description,
            url=(f"{site.url.partition(':')[0]}://{site.address}" if relative else "")
            + status.target_url,
            ours=is_ours(status.context),
            created=seconds(status.created_at),
        )

    def _in_its_run(self, job: Job, link: str) -> wire.ActionsJob | None:
        run = self._run(job)
        path = f"{self._repo}/actions/runs/{run}/jobs"
        if not (run and (reply := self._api.ask(path, allow=(403, 404))).ok):
            return None
        if reply.body.lstrip().startswith(b"["):  # Forgejo's list has no links, only an order.
            listed = reply.read(list[wire.ActionsJob])
            return dict(enumerate(listed)).get(int(link.rpartition("/")[2]))
        listed = self._api.every(path, wire.ActionsJob, key="jobs")
        return next((each for each in listed if each.html_url.endswith(link)), None)

    def _near_its_task(self, job: Job, link: str) -> wire.ActionsJob | None:
        """A writer may read a job but list only tasks, whose ids run close to those of jobs."""
        path = f"{self._repo}/actions"
        reply = self._api.ask(f"{path}/tasks", {"limit": 50}, allow=(403, 404))
        tasks = reply.read(list[wire.Run], "workflow_runs") if reply.ok else []
        if not (task := next((t.id for t in tasks if t.run_number == int(job.run)), 0)):
            return None
        near = range(max(task - _MOST_DRIFT, 1), task + _MOST_DRIFT)
        for number in sorted(near, key=lambda number: abs(number - task)):
            found = self._api.get_if_shown(f"{path}/jobs/{number}", wire.ActionsJob)
            if found and found.html_url.endswith(link):
                return found
        return None

    def _run(self, job: Job) -> int | None:
        """The id of the job's run. A link holds its number, and only an owner can look that up."""
        path, commit = f"{self._repo}/actions/runs", job.id.partition("/")[0]
        runs = self._api.every_if_shown(path, wire.Run, {"head_sha": commit}, "workflow_runs")
        if numbered := [run.id for run in runs if run.number == int(job.run)]:
            return numbered[0]
        same = self._api.get_if_shown(f"{path}/{job.run}", wire.Run)
        return None if same and same.commit not in ("", commit) else int(job.run)
