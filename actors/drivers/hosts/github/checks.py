"""GitHub's check runs, workflow runs and statuses, as one list of jobs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from cachetools import LRUCache
from msgspec.structs import replace

from duscode.actors.drivers.hosts.api import Api
from duscode.actors.drivers.hosts.driver import quoted
from duscode.actors.drivers.hosts.github import wire
from duscode.actors.drivers.hosts.replies import seconds
from duscode.protocol.shipping.hosting import Job, JobState, Outage, is_ours

_ACTIONS = "github-actions"
_STATES: dict[str, JobState] = {
    "queued": "queued",
    "requested": "queued",
    "pending": "queued",
    "in_progress": "running",
    "waiting": "manual",
    "action_required": "manual",
    "success": "passed",
    "neutral": "skipped",
    "skipped": "skipped",
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
    "startup_failure": "failed",
    "cancelled": "cancelled",
    "stale": "cancelled",
}
_UNDER_WAY = ("queued", "running", "manual")
_HARMLESS = ("passed", "skipped")


class Checks:
    def __init__(self, api: Api, repo: str, web: str, billing: str) -> None:
        self._api, self._repo, self._web, self._billing = api, repo, web, billing
        self._explained = LRUCache[int, tuple[Outage | None, int]](2000)
        self._posters = LRUCache[int, str](2000)
        self._apps = LRUCache[str, str](2000)

    def jobs(self, commit: str) -> list[Job]:
        api, repo = self._api, self._repo
        runs = api.every_if_shown(
            f"{repo}/actions/runs", wire.WorkflowRun, {"head_sha": commit}, "workflow_runs"
        )
        runs = sorted((run for run in runs if run.head_sha in ("", commit)), key=lambda r: r.id)
        newest = {(r.workflow_id or r.name, r.event, r.head_branch): r for r in runs}.values()
        checks = api.every(f"{repo}/commits/{commit}/check-runs", wire.CheckRun, key="check_runs")
        of_run: dict[int, list[wire.CheckRun]] = defaultdict(list)
        for check in sorted(checks, key=lambda check: check.id):
            of_run[_run_of(check, runs)].append(check)
        loose = {_identity(check): check for check in of_run[0]}.values()
        all_placed = all(check.app.slug != _ACTIONS for check in loose)
        jobs = [job for run in newest for job in self._of_run(run, of_run[run.id], all_placed)]
        return [*jobs, *(self._job(check, None) for check in loose), *self.statuses(commit)]

    def statuses(self, commit: str) -> list[Job]:
        found = self._api.every(
            f"{self._repo}/commits/{commit}/status", wire.Status, key="statuses"
        )
        newest = {each.context.lower(): each for each in sorted(found, key=lambda s: s.id)}
        return [
            Job(
                id=f"status/{status.id}/{name}",
                name=status.context,
                state="running" if status.state == "pending" else _state(status.state),
                words=status.description,
                url=status.target_url,
                ours=is_ours(name),
                app="" if is_ours(name) else self._app_of(status.id, commit),
                created=seconds(status.created_at),
            )
            for name, status in newest.items()
        ]

    def log(self, job: Job) -> Iterator[bytes]:
        kind, _, number = job.id.partition("/")
        if kind == "job":
            yield from self._api.stream(f"{self._repo}/actions/jobs/{number}/logs")
        elif kind == "check":
            output = self._api.get(f"{self._repo}/check-runs/{number}", wire.CheckRun).output
            yield "\n".join(filter(None, (output.title, output.summary, output.text))).encode()

    def rerun(self, jobs: Sequence[Job]) -> bool:
        replies = [
            self._api.write(
                "POST", f"{self._repo}/actions/runs/{run}/rerun-failed-jobs", {}, (403, 404, 409)
            )
            for run in dict.fromkeys(job.run for job in jobs if job.run)
        ]
        return any(reply.ok for reply in replies)

    def no_runner(self, words: str) -> Outage:
        fix = "Start a runner with the labels in the job's `runs-on`, or change those labels."
        return Outage("no_runner", words, fix, f"{self._web}/settings/actions/runners")

    def _app_of(self, status: int, commit: str) -> str:
        """The id of the app that posted it, or nothing where the host does not say."""
        if self._posters.get(status) is None:  # Only the full list of statuses names who did.
            path = f"{self._repo}/commits/{commit}/statuses"
            listed = self._api.every_if_shown(path, wire.Status)
            self._posters[status] = ""
            for each in reversed(listed):
                self._posters[each.id] = each.creator.login
        slug, bot, _ = (self._posters.get(status) or "").partition("[bot]")
        if bot and self._apps.get(slug) is None:
            app = self._api.get_if_shown(f"/apps/{quoted(slug)}", wire.App)
            self._apps[slug] = str(app.id) if app else ""
        return (bot and self._apps.get(slug)) or ""

    def _of_run(
        self, run: wire.WorkflowRun, checks: list[wire.CheckRun], all_placed: bool
    ) -> list[Job]:
        if len({check.name for check in checks}) < len(checks):
            checks = self._last_attempts(run, checks)
        jobs = [self._job(check, run) for check in checks]
        whole = Job(
            id=f"run/{run.id}/{run.run_attempt}",
            name=run.name,
            state=_state(run.conclusion if run.status == "completed" else run.status),
            run=str(run.id),
            words=run.conclusion.replace("_", " "),
            url=run.html_url,
            created=seconds(run.run_started_at),
        )
        # A job that needs another is not listed until that one ends, nor a re-run at once.
        more_to_come = whole.state in _UNDER_WAY and all(j.state not in _UNDER_WAY for j in jobs)
        # A job that cannot be made, as with a bad matrix, fails its run and is never listed.
        hidden = whole.state not in _HARMLESS and all(job.state in _HARMLESS for job in jobs)
        return [*jobs, whole] if all_placed and (more_to_come or hidden or not jobs) else jobs

    def _last_attempts(
        self, run: wire.WorkflowRun, checks: list[wire.CheckRun]
    ) -> list[wire.CheckRun]:
        """One name can stand for two attempts, or for two jobs of one attempt, which both count."""
        attempts = {job.id: job.run_attempt for job in self._listed(run.id)}
        last = {check.name: check.id for check in checks}
        return [
            check
            for check in checks
            if check.id == last[check.name]
            or attempts.get(check.id, 0) == (attempts.get(last[check.name]) or -1)
        ]

    def _listed(self, run: int) -> list[wire.ActionsJob]:
        path = f"{self._repo}/actions/runs/{run}/jobs"
        return self._api.every_if_shown(path, wire.ActionsJob, key="jobs")

    def _job(self, check: wire.CheckRun, run: wire.WorkflowRun | None) -> Job:
        actions = check.app.slug == _ACTIONS
        job = Job(
            id=f"{'job' if actions else 'check'}/{check.id}",
            name=check.name,
            state=_state(check.conclusion if check.status == "completed" else check.status),
            run=str(run.id) if run else "",
            words=check.output.title or check.conclusion,
            url=check.html_url or check.details_url,
            app=str(check.app.id or ""),
            created=seconds(check.started_at),
        )
        if not actions or job.state not in ("failed", "cancelled"):
            return job
        outage, run_id = self._explained.get(check.id) or self._explain(check.id, run)
        lost = bool(outage and outage.kind == "capacity")
        return replace(job, outage=outage, runner_failed=lost, run=str(run_id or ""))

    def _explain(self, check: int, run: wire.WorkflowRun | None) -> tuple[Outage | None, int]:
        """The outage of a job that ran no step, and the job's run."""
        job = next((job for job in self._listed(run.id) if job.id == check), None) if run else None
        job = job or self._api.get_if_shown(f"{self._repo}/actions/jobs/{check}", wire.ActionsJob)
        run_id = run.id if run else job.run_id if job else 0
        if not job or job.steps:
            self._explained[check] = (None, run_id)
            return self._explained[check]
        path = f"{self._repo}/check-runs/{check}/annotations"
        for note in self._api.every_if_shown(path, wire.Annotation):
            if outage := self._outage(note.message):
                self._explained[check] = (outage, run_id)
                return self._explained[check]
        return None, run_id  # The note may come later.

    def _outage(self, words: str) -> Outage | None:
        lower = words.lower()
        if re.search("payments? ha|spending limit|billing|budget", lower):
            fix = "Settle the payment, or raise the Actions budget, then re-run the jobs."
            return Outage("billing", words, fix, self._billing)
        if "not acquired by runner" in lower:
            fix = "GitHub had no machine free. Re-run the jobs."
            return Outage("capacity", words, fix, "https://www.githubstatus.com")
        if "awaiting a runner" in lower:
            return self.no_runner(words)
        if "job was not started" in lower:
            fix = "Do as the message says, then re-run the jobs."
            return Outage("other", words, fix, f"{self._web}/actions")
        return None


def _state(word: str) -> JobState:
    return _STATES.get(word, "unknown")


def _run_of(check: wire.CheckRun, runs: list[wire.WorkflowRun]) -> int:
    """0 where it belongs to none of them."""
    links = f"{check.html_url}/ {check.details_url}/"
    own = (
        r
        for r in runs
        if r.check_suite_id == check.check_suite.id or f"actions/runs/{r.id}/" in links
    )
    return next((run.id for run in own), 0) if check.app.slug == _ACTIONS else 0


def _identity(check: wire.CheckRun) -> tuple[int, int, str]:
    """With its workflow unknown, a job of another suite counts as another job."""
    return check.app.id, check.check_suite.id if check.app.slug == _ACTIONS else 0, check.name
