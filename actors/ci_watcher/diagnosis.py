"""Reads the logs of failed jobs, beside those of the same jobs on the default branch."""

from collections.abc import Callable

from duscode.actors.ci_watcher.triage import triage
from duscode.actors.drivers.hosts.host import Host
from duscode.actors.drivers.hosts.trimming import excerpt_of
from duscode.protocol.shipping.hosting import Job, without_event
from duscode.protocol.shipping.steps import Diagnose, Diagnosed, Diagnosis

_MOST_LOGS = 8
"""A matrix fails in many jobs for one reason."""


def diagnose(host: Host, step: Diagnose, mask: Callable[[str], str]) -> Diagnosed:
    failing = (job for job in host.jobs(step.base) if job.state == "failed" and not job.outage)
    on_default = {without_event(job.name): job for job in failing if not job.ours}
    found = [
        _diagnosis(host, job, on_default.get(without_event(job.name)), mask)
        for job in step.jobs[:_MOST_LOGS]
    ]
    rest = (Diagnosis(job, found[0].kind, "its log was not read") for job in step.jobs[_MOST_LOGS:])
    return Diagnosed((*found, *rest))


def _diagnosis(host: Host, job: Job, twin: Job | None, mask: Callable[[str], str]) -> Diagnosis:
    if job.state != "failed":
        why = "it was cancelled" if job.state == "cancelled" else "Dus does not know its result"
        return Diagnosis(job, "environment", f"{why} ({job.words})" if job.words else why)
    excerpt = excerpt_of(host, job, mask)
    if job.runner_failed:
        return Diagnosis(job, "environment", "the host blames its own machine", excerpt)
    sorted_ = triage(excerpt, excerpt_of(host, twin, mask) if twin else None)
    return Diagnosis(job, sorted_.kind, sorted_.reason, excerpt or job.words)
