"""GitLab's pipelines, their children and posted statuses, as one list of jobs."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from duscode.actors.drivers.hosts.api import Api
from duscode.actors.drivers.hosts.gitlab import wire
from duscode.actors.drivers.hosts.replies import seconds
from duscode.protocol.shipping.hosting import Job, JobState, Outage, is_ours

_STATES: dict[str, JobState] = {
    "created": "queued",
    "waiting_for_resource": "queued",
    "waiting_for_callback": "running",
    "preparing": "queued",
    "pending": "queued",
    "scheduled": "running",
    "running": "running",
    "canceling": "running",
    "manual": "manual",
    "success": "passed",
    "failed": "failed",
    "canceled": "cancelled",
    "skipped": "skipped",
}
_UNDER_WAY = ("queued", "running")
_RUNNERS_FAULT = (
    "runner_system_failure",
    "runner_interrupted",
    "runner_external_dependency_failure",
    "scheduler_failure",
)
_DEEPEST_CHILD = 2


class Checks:
    """Those of one project, whose path in the API is `project`."""

    def __init__(self, api: Api, project: str, web: str) -> None:
        self._api, self._project, self._web = api, project, web

    def jobs(self, commit: str) -> list[Job]:
        api, project = self._api, self._project
        listed = api.every(f"{project}/pipelines", wire.Pipeline, {"sha": commit})
        own = (p for p in listed if p.sha in ("", commit) and p.source != "external")
        hosted = sorted(own, key=lambda pipeline: pipeline.id)
        newest = {(pipeline.source, pipeline.ref): pipeline for pipeline in hosted}.values()
        # This lists the jobs too. It is read first, so that each of them is known below.
        statuses = api.every(f"{project}/repository/commits/{commit}/statuses", wire.Job)
        seen: set[int | tuple[int, str]] = set()
        of_pipeline = [(pipeline, self._of_pipeline(pipeline, seen, 0)) for pipeline in newest]
        superseded = {pipeline.id for pipeline in hosted} - {pipeline.id for pipeline in newest}
        posted = {
            status.name: status
            for status in sorted(statuses, key=lambda status: status.id)
            if not seen & {status.id, (status.pipeline_id, status.name)}
            and (is_ours(status.name) or status.pipeline_id not in superseded)
        }.values()
        jobs = [_posted(status) for status in posted]
        for pipeline, found in of_pipeline:
            joined = [_posted(s) for s in posted if s.pipeline_id in (0, pipeline.id)]
            jobs += [*found, *self._unexplained(pipeline, found, joined)]
        return jobs

    def log(self, job: Job) -> Iterator[bytes]:
        kind, _, path = job.id.partition(":")
        if kind == "job":
            yield from self._api.stream(f"{path}/trace")
        elif kind == "pipeline":
            yield job.words.encode()

    def rerun(self, jobs: Sequence[Job]) -> bool:
        paths = (job.id.partition(":")[2] for job in jobs if job.run)
        replies = [self._api.write("POST", f"{path}/retry", {}, (400, 403, 404)) for path in paths]
        return any(reply.ok for reply in replies)

    def no_runner(self, words: str) -> Outage:
        fix = "Start a runner with the job's tags, or turn on the instance's runners."
        return Outage("no_runner", words, fix, f"{self._web}/-/settings/ci_cd")

    def _of_pipeline(
        self, pipeline: wire.Pipeline, seen: set[int | tuple[int, str]], depth: int
    ) -> list[Job]:
        path = f"{self._project}/pipelines/{pipeline.id}"
        listed = self._api.every(f"{path}/jobs", wire.Job)
        bridges = self._api.every_if_shown(f"{path}/bridges", wire.Job)
        every = sorted([*listed, *bridges], key=lambda job: job.id)
        seen.update(key for job in every for key in (job.id, (pipeline.id, job.name)))
        jobs = []
        for job in {job.name: job for job in every}.values():
            jobs.append(self._job(job, pipeline))
            # A trigger job passes as soon as its pipeline exists.
            if child := job.downstream_pipeline:
                near = child.project_id in (0, pipeline.project_id) and depth < _DEEPEST_CHILD
                below = self._of_pipeline(child, seen, depth + 1) if near else []
                below = below or [replace(self._whole(child), name=job.name, run="")]
                jobs += [replace(j, may_fail=j.may_fail or job.allow_failure) for j in below]
        return jobs

    def _unexplained(self, pipeline: wire.Pipeline, own: list[Job], joined: list[Job]) -> list[Job]:
        """The pipeline itself, where its jobs do not account for its state."""
        whole, states = self._whole(pipeline), {job.state for job in (*own, *joined)}
        if whole.state in _UNDER_WAY:
            return [] if states & {*_UNDER_WAY} else [whole]
        if whole.state in ("failed", "cancelled", "unknown") and whole.state not in states:
            path = f"{self._project}/pipelines/{pipeline.id}"
            return [self._whole(self._api.get_if_shown(path, wire.Pipeline) or pipeline)]
        return [] if own or joined else [whole]

    def _whole(self, pipeline: wire.Pipeline) -> Job:
        return Job(
            id=f"pipeline:{self._project}/pipelines/{pipeline.id}",
            name="pipeline",
            state=_STATES.get(pipeline.status, "unknown"),
            run=str(pipeline.id),
            words=pipeline.yaml_errors or pipeline.status,
            url=pipeline.web_url,
            created=seconds(pipeline.created_at),
        )

    def _job(self, job: wire.Job, pipeline: wire.Pipeline) -> Job:
        state = _STATES.get(job.status, "unknown")
        if job.status == "created" and pipeline.status in ("manual", "running"):
            state = _STATES[pipeline.status]  # It waits for an earlier stage, and for no runner.
        return Job(
            id=f"job:{self._project}/jobs/{job.id}",
            name=job.name,
            state=state,
            run=str(pipeline.id),
            words=job.failure_reason.replace("_", " "),
            url=job.web_url,
            ours=is_ours(job.name),
            may_fail=job.allow_failure,
            created=seconds(job.created_at),
            outage=self._outage(job) if state == "failed" else None,
            runner_failed=job.failure_reason in _RUNNERS_FAULT,
        )

    def _outage(self, job: wire.Job) -> Outage | None:
        reason = job.failure_reason
        if reason == "ci_quota_exceeded":
            fix = "Buy compute minutes, or add a runner of your own, then retry the jobs."
            return Outage("billing", reason, fix, f"{self._api.site.url}/-/profile/usage_quotas")
        stuck = reason == "stuck_or_timeout_failure" and not job.started_at
        if stuck or reason == "no_matching_runner" or reason.startswith("stuck_pending_"):
            return self.no_runner(reason)
        if reason in ("builds_disabled", "user_blocked"):
            fix = "Turn CI/CD on for the project and this account, then retry the jobs."
            return Outage("disabled", reason, fix, f"{self._web}/edit")
        return None


def _posted(status: wire.Job) -> Job:
    return Job(
        id=f"status:{status.id}",
        name=status.name,
        state="running" if status.status == "pending" else _STATES.get(status.status, "unknown"),
        words=status.description,
        url=status.target_url,
        ours=is_ours(status.name),
        may_fail=status.allow_failure,
        created=seconds(status.created_at),
    )
