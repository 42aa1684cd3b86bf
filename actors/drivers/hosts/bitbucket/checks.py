"""Bitbucket's pipelines and build statuses. A pipeline is one job, as its rules count builds."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cachetools import LRUCache

from duscode.actors.drivers.hosts.api import Api
from duscode.actors.drivers.hosts.bitbucket import wire
from duscode.actors.drivers.hosts.driver import quoted
from duscode.actors.drivers.hosts.replies import seconds
from duscode.protocol.shipping.hosting import Job, JobState, Outage, is_ours

_STATES: dict[str, JobState] = {
    "PARSING": "queued",
    "PENDING": "queued",
    "HALTED": "queued",
    "IN_PROGRESS": "running",
    "INPROGRESS": "running",
    "RUNNING": "running",
    "PAUSED": "manual",
    "SUCCESSFUL": "passed",
    "FAILED": "failed",
    "ERROR": "failed",
    "STOPPED": "cancelled",
    "EXPIRED": "cancelled",
}
_PIPELINE_LINK = re.compile(r"/pipelines/(?:home#!/)?results/(\d+)")
_UNWATCHED_SECONDS = 1800


class _Held(NamedTuple):
    until: float
    statuses: list[wire.Status]
    jobs: list[Job]


class Checks:
    def __init__(self, api: Api, repo: str, web: str) -> None:
        self._api, self._repo, self._web = api, repo, web
        self._held = LRUCache[str, _Held](2000)

    def jobs(self, commit: str) -> list[Job]:
        """To save quota, pipelines are not read while their own statuses stay as they were."""
        api, now = self._api, self._api.clock()
        statuses = api.every(f"{self._repo}/commit/{commit}/statuses", wire.Status, key="values")
        held = self._held.get(commit)
        if held and held.statuses == statuses and now < held.until:
            return list(held.jobs)
        query = {"target.commit.hash": commit, "sort": "-created_on"}
        listed = api.every_if_shown(f"{self._repo}/pipelines", wire.Pipeline, query, "values")
        own = (each for each in listed if commit.startswith(each.target.commit.hash))
        pipelines = sorted(own, key=lambda pipeline: pipeline.build_number)
        newest = {(each.target.ref_name, each.target.selector): each for each in pipelines}.values()
        posted = {s.key: s for s in sorted(statuses, key=lambda status: status.updated_on)}.values()
        # A pipeline's own status is the first to link to it. Its steps may post more that do.
        mirrors = {_pipeline_of(s): s for s in sorted(posted, key=_created, reverse=True)}
        mirrors = {n: mirrors[n] for each in pipelines if (n := each.build_number) in mirrors}
        pairs = [(each, mirrors.get(each.build_number)) for each in newest]
        jobs = [self._job(*pair) for pair in pairs]
        told = [mirror and _STATES.get(mirror.state) for _, mirror in pairs]
        agreed = bool(jobs) and told == [job.state for job in jobs]
        jobs += [_posted(status) for status in posted if status not in mirrors.values()]
        self._held[commit] = _Held(now + _UNWATCHED_SECONDS * agreed, statuses, list(jobs))
        return jobs

    def have_changed(self, commit: str) -> bool:
        """Whether the hosted jobs are no longer what `jobs` last gave."""
        if not (held := self._held.get(commit)):
            return False
        self._held[commit] = held._replace(until=0)
        before, now = (
            {(job.id, job.state) for job in jobs if not job.ours}
            for jobs in (held.jobs, self.jobs(commit))
        )
        return before != now

    def log(self, job: Job) -> Iterator[bytes]:
        """That of each step that failed."""
        if not job.run:
            return
        path = f"{self._repo}/pipelines/{quoted(job.run)}/steps"
        for step in self._api.every_if_shown(path, wire.Step, key="values"):
            if step.state.result.name not in ("SUCCESSFUL", "NOT_RUN"):
                yield from self._api.stream(f"{path}/{quoted(step.uuid)}/log")
                yield f"\n{step.state.result.error.message}\n".encode()

    def rerun(self, jobs: Sequence[Job]) -> bool:
        """There is no such call, so a new pipeline starts on the same target."""
        path, started = f"{self._repo}/pipelines", False
        for run in dict.fromkeys(job.run for job in jobs if job.run):
            target = self._api.get(f"{path}/{quoted(run)}", dict[str, object]).get("target")
            asked = {"type": "pipeline", "target": target}
            started |= self._api.write("POST", path, asked, (400, 403, 404)).ok
        self._held.clear()
        return started

    def no_runner(self, words: str) -> Outage:
        fix = "Check the workspace's build minutes, and that any runner of your own is online."
        return Outage("no_runner", words, fix, f"{self._web}/pipelines")

    def _job(self, pipeline: wire.Pipeline, mirror: wire.Status | None) -> Job:
        state, selector = pipeline.state, pipeline.target.selector
        word = state.result.name if state.name == "COMPLETED" else state.stage.name or state.name
        if word == "PAUSED" and mirror and mirror.state == "SUCCESSFUL":
            word = mirror.state  # It stands before a manual step, and the host counts a pass.
        error = state.result.error
        return Job(
            id=f"pipeline/{pipeline.uuid}",
            name=f"pipeline ({' '.join(filter(None, (selector.type, selector.pattern)))})",
            state=_STATES.get(word, "unknown"),
            run=pipeline.uuid,
            words=error.message or word.lower(),
            url=f"{self._web}/pipelines/results/{pipeline.build_number}",
            created=seconds(pipeline.created_on),
            outage=self._outage(word, error) if word in ("HALTED", "ERROR") else None,
        )

    def _outage(self, word: str, error: wire.Error) -> Outage | None:
        """An error can also be a bad config, which is a failure. Its keys are not documented."""
        said, words = f"{error.key} {error.message}".lower(), error.message or error.key or word
        if word == "HALTED" or re.search("build.minutes|out.of.minutes|quota|billing", said):
            fix = "Check the workspace's build minutes and its plan, then run the pipeline again."
            plans = f"{self._web.rpartition('/')[0]}/workspace/settings/plans"
            return Outage("billing", words, fix, plans)
        return self.no_runner(words) if re.search(r"\bno\b.*\brunners?\b", said) else None


def _pipeline_of(status: wire.Status) -> int | None:
    found = _PIPELINE_LINK.search(status.url)
    return int(found[1]) if found and not is_ours(status.key) else None


def _created(status: wire.Status) -> float:
    return seconds(status.created_on) or 0


def _posted(status: wire.Status) -> Job:
    ours = is_ours(status.key)
    return Job(
        id=f"status/{status.key}/{status.updated_on}",
        name=status.key if ours else status.name or status.key,
        state=_STATES.get(status.state, "unknown"),
        words=status.description,
        url=status.url,
        ours=ours,
        created=seconds(status.created_on),
    )
