"""Whether a pull request may be merged: one decision in four states, from the full results."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from duscode.actors.guards.gate import judge
from duscode.protocol.checks import Evidence, Refusal, Suite, Waiver
from duscode.protocol.shipping.hosting import Job, Rules, hosted_jobs
from duscode.protocol.shipping.shipment import Decision
from duscode.protocol.shipping.steps import Clearance, Sight
from duscode.protocol.shipping.verification import Verification
from duscode.protocol.wording import counted, failure_summary, listed


class Case(NamedTuple):
    """All that a decision rests on."""

    sight: Sight
    verification: Verification | None
    suite: Suite
    waivers: Sequence[Waiver] = ()
    more_to_come: bool = False
    """Jobs may yet register, so those that are there say nothing of the whole."""


class Ruling(NamedTuple):
    decision: Decision
    reason: str
    evidence: tuple[Evidence, Evidence] | None = None
    """For the head and the merge result, in the two states that are a pass."""


def failed_jobs(jobs: Sequence[Job]) -> list[Job]:
    """Hosted jobs that ended as no pass. One that could not start is no verdict."""
    ended = ("failed", "cancelled", "unknown")
    return [job for job in jobs if job.state in ended and not (job.ours or job.outage)]


def live_jobs(jobs: Sequence[Job]) -> list[Job]:
    waiting = ("queued", "running")
    return [job for job in jobs if job.state in waiting and not (job.ours or job.outage)]


def unmet_checks(rules: Rules, jobs: Sequence[Job]) -> list[str]:
    """The required checks that have not passed. No status of ours stands in for a hosted one."""
    hosted = hosted_jobs(jobs)
    # A job is also skipped when one that it needs has failed, or never started.
    broken = failed_jobs(jobs) or any(job.outage for job in hosted)

    def counts(job: Job) -> bool:
        return not job.outage and (job.state == "passed" or (job.state == "skipped" and not broken))

    unmet = [
        check.name
        for check in rules.checks
        if not (found := [job for job in jobs if check.matches(job)]) or not all(map(counts, found))
    ]
    passed = sum(job.state == "passed" and not job.outage for job in hosted)
    needed = max(rules.passing_builds, rules.all_jobs_pass)
    if needed and (passed < needed or not all(counts(job) or job.may_fail for job in hosted)):
        unmet.append("hosted CI" if needed == 1 else counted(needed, "hosted build"))
    return unmet


def decide(case: Case) -> Ruling:
    jobs, rules = case.sight.jobs, case.sight.rules
    if failed := failed_jobs(jobs):
        return Ruling("checks_failed", f"{_names(failed)} did not pass")
    if live := live_jobs(jobs):
        return Ruling("pending", f"waiting for {_names(live)}")
    if case.more_to_come:
        return Ruling("pending", "waiting for jobs to register")
    evidence = _evidence(case)
    if isinstance(evidence, Ruling) and evidence.decision == "checks_failed":
        return evidence
    if ours := [job for job in jobs if job.ours and job.state == "failed" and rules.requires(job)]:
        return Ruling("checks_failed", f"the required check {_names(ours)} failed")
    if rules.unknown:
        return Ruling("unable_to_run", f"the branch's rules are unknown. {rules.unknown}")
    if unmet := unmet_checks(rules, jobs):
        return Ruling("unable_to_run", f"required checks have not passed: {listed(unmet, 10)}")
    if isinstance(evidence, Ruling):
        return evidence
    hosted = hosted_jobs(jobs)
    if any(job.state == "passed" for job in hosted) and not any(job.outage for job in hosted):
        return Ruling("hosted_passed", "hosted CI passed", evidence)
    if not case.suite.checks:
        return Ruling("unable_to_run", "hosted CI gave no verdict, and the project has no checks")
    assert case.verification
    if not case.verification.is_clean:
        failures = [each for found in evidence for each in found.result.failures]
        return Ruling("checks_failed", failure_summary({o.name: o for o in failures}.values()))
    return Ruling("local_passed", "hosted CI gave no verdict, and Dus's checks passed", evidence)


def unmet_rules(sight: Sight) -> list[str]:
    """What, beside its checks, keeps a pull request from being merged. Admins are bound too."""
    pull, rules, approvals = sight.pull, sight.rules, sight.approvals
    assert pull
    assert sight.remote
    lacking = rules.approvals - len(approvals.approved_by)
    short = approvals.enough is False or (rules.named_reviewers and not approvals.enough)
    opposed = approvals.changes_requested_by
    # Bitbucket lets a merge through against its own rule for this.
    opposition_binds = rules.approvals or short or sight.host == "bitbucket"
    reasons = {
        "it is a draft": pull.draft,
        f"{listed(opposed)} asked for changes": bool(opposed and opposition_binds),
        f"it needs {counted(lacking, 'more approval')}": lacking > 0,
        "it needs the approval of its required reviewers": short and lacking <= 0,
        f"it has {counted(sight.unresolved, 'unresolved thread')}": bool(
            rules.resolved_threads and sight.unresolved
        ),
        f"it must be up to date with {sight.base_branch}": rules.up_to_date
        and sight.remote.is_behind,
        "merging it would merge other pull requests too": pull.stacked,
        f"your login may not merge into {sight.base_branch}": not rules.may_merge,
    }
    if unmet := [reason for reason, holds in reasons.items() if holds]:
        return unmet
    if pull.readiness in ("blocked", "conflict", "behind") and not rules.merge_queue:
        return [f"the host holds it back: {pull.readiness_words or pull.readiness}"]
    if rules.others and pull.readiness == "unknown":
        return [f"the host has not said whether these rules are met: {listed(rules.others)}"]
    return []


def clear(case: Case, *, local_counts: bool) -> Clearance | None:
    """The value that merging takes. `local_counts` is the owner's `localCi.countsForMerging`."""
    sight, pull, ruling = case.sight, case.sight.pull, decide(case)
    if not (ruling.evidence and pull and sight.remote):
        return None
    if ruling.decision == "local_passed" and not local_counts:
        return None
    head, base = sight.remote.commits
    if pull.state != "open" or pull.head != head or unmet_rules(sight):
        return None
    if sight.rules.merge_queue or pull.queued:
        return None
    return Clearance(pull.number, head, base, *ruling.evidence, grounds_of(sight))


def grounds_of(sight: Sight) -> str:
    """Stays the same for as long as a clearance that was given on this sight holds."""
    pull, remote = sight.pull, sight.remote
    if not (pull and remote):
        return ""
    # A job that the shipper found stuck is still only queued to the host.
    jobs = sorted((j.id, j.state) for j in sight.jobs if not j.ours or sight.rules.requires(j))
    where = (pull.state, pull.head, pull.base_branch, pull.queued, remote.commits)
    facts = (where, jobs, sight.rules, unmet_rules(sight), sight.approvals.changes_requested_by)
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()


def _evidence(case: Case) -> tuple[Evidence, Evidence] | Ruling:
    now, done = case.sight.remote, case.verification
    if now and not now.merged:
        return Ruling("unable_to_run", f"it conflicts with its base, in {listed(now.conflicts)}")
    if not (now and now.merged and done and done.of_head and done.of_merge):
        return Ruling("unable_to_run", "it has not been verified")
    results = (done.of_head.result, done.of_merge.result)
    if (
        done.subject.commits != now.commits
        or tuple(result.tree for result in results) != (now.head.tree, now.merged.tree)
        or any(result.suite != case.suite for result in results)
    ):
        return Ruling("unable_to_run", "it has changed since it was verified")
    head, merge = (judge(verdict, case.waivers, None) for verdict in done.verdicts)
    if isinstance(head, Refusal):
        return _refused(head, "on its head")
    if isinstance(merge, Refusal):
        return _refused(merge, f"merged onto {case.sight.base_branch}")
    return head, merge


def _refused(refusal: Refusal, where: str) -> Ruling:
    if refusal.kind == "no_verdict":
        return Ruling("unable_to_run", f"Dus's checks could not run: {refusal.problem}")
    also = ", as on the base" if refusal.kind == "base_failing" else ""
    return Ruling("checks_failed", f"{where}, {failure_summary(refusal.failures)}{also}")


def _names(jobs: Sequence[Job]) -> str:
    return listed(list(dict.fromkeys(job.name for job in jobs)))
