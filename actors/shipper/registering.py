"""How long more jobs may yet appear on a head. No host says that it has shown them all.

The base, the head before and the branch's rules say which jobs to expect. Where they all have
reported, there is next to no wait. Only where the record says nothing does time have to tell.
"""

from duscode.protocol.shipping.hosting import Job, hosted_jobs, is_ours, without_event
from duscode.protocol.shipping.shipment import CiRecord, Shipment
from duscode.protocol.shipping.steps import Sight

EXPECTING_POLLS = 10
LONGEST_SETTLING_SECONDS = 30
_SHORTEST_SETTLING_SECONDS = 5
_SETTLING_POLLS = 3
_BURST_SECONDS = 1
"""Jobs that one event starts appear this close together."""
_OPENING_SECONDS = 10
"""From a push to the pull request that is opened for it."""
_LONG_AGO_SECONDS = 300
"""Enough also for a host whose clock is a few minutes behind ours."""


def record(shipment: Shipment, sight: Sight, now: float) -> None:
    """Note when the head's jobs last changed."""
    if not (sight.remote and sight.pull):
        return
    hosted = hosted_jobs(sight.jobs)
    names = sorted(job.name for job in hosted)
    if shipment.ci.head != (head := sight.remote.head.commit):
        updated, expected = sight.pull.updated, shipment.ci.names or shipment.ci.expected
        named_at = max(shipment.published_at, min(now, _long_after(hosted, updated) or now))
        shipment.ci = CiRecord(head, updated, names, named_at, progressed_at=now, expected=expected)
        shipment.decision = "pending"
    ci = shipment.ci
    if names != ci.names:
        ci.names, ci.named_at = names, now
    if (progress := " ".join(sorted(f"{job.id}={job.state}" for job in hosted))) != ci.progress:
        ci.progress, ci.progressed_at = progress, now


def has_ci(sight: Sight, ci: CiRecord) -> bool:
    """An outside service may report on pull requests alone, and so show only on earlier heads."""
    return bool(hosted_jobs(sight.jobs) or sight.base_jobs or sight.awaits_own_ci or ci.expected)


def all_registered_at(sight: Sight, ci: CiRecord, given_up_at: float) -> float:
    """Until then, that no job is left to end says nothing: more may appear."""
    hosted, rules = hosted_jobs(sight.jobs), sight.rules
    required = [check for check in rules.checks if not is_ours(check.name)]
    if not hosted:
        is_asked_for = required or rules.all_jobs_pass or rules.passing_builds
        return given_up_at if has_ci(sight, ci) or is_asked_for else 0.0
    all_required = all(any(map(check.matches, hosted)) for check in required)
    if not (all_required or any(job.outage for job in hosted)):
        return given_up_at
    return min(
        ci.named_at + _patience(sight, ci, by_rule=bool(required) and all_required), given_up_at
    )


def _patience(sight: Sight, ci: CiRecord, *, by_rule: bool) -> float:
    """Seconds after the last new job. `by_rule`: checks are required, and all have reported."""
    hosted, poll = hosted_jobs(sight.jobs), sight.poll_seconds
    settling = min(
        max(_SETTLING_POLLS * poll, _SHORTEST_SETTLING_SECONDS), LONGEST_SETTLING_SECONDS
    )
    stuck = any(job.outage for job in hosted)  # Then what depends on it never appears.
    if not set(ci.expected) <= set(ci.names):
        return settling if stuck else max(EXPECTING_POLLS * poll, LONGEST_SETTLING_SECONDS)
    if not set(map(without_event, sight.base_jobs)) <= set(map(without_event, ci.names)):
        return settling if stuck else LONGEST_SETTLING_SECONDS  # It may run only on the base.
    is_known = by_rule or ci.expected or sight.base_jobs
    if is_known and not sight.awaits_own_ci and _started_with_it(hosted, ci.updated):
        return _BURST_SECONDS
    return settling


def _started_with_it(hosted: list[Job], updated: float | None) -> bool:
    """Jobs of an earlier push say nothing of those that opening a pull request starts."""
    newest = max(job.created or 0 for job in hosted)
    return updated is not None and newest >= updated - _OPENING_SECONDS


def _long_after(hosted: list[Job], updated: float | None) -> float | None:
    """By then a pull request that nothing has touched has every job that it will get."""
    stamps = [updated, *(job.created for job in hosted)]
    return max(filter(None, stamps)) + _LONG_AGO_SECONDS if all(stamps) else None
