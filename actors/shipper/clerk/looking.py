"""Reads the branch here and on the host, with its pull request and all that bears on a merge."""

from msgspec.structs import replace

from duscode.actors.drivers.ci_configs.triggers import none_can_start
from duscode.actors.drivers.git import GitError
from duscode.actors.drivers.git.remotes import ORIGIN
from duscode.actors.guards.merge_decision import live_jobs
from duscode.actors.shipper.clerk import conventions, threads
from duscode.actors.shipper.clerk.desk import Desk
from duscode.protocol.shipping.hosting import Job, PullRequest, Rules, hosted_jobs
from duscode.protocol.shipping.shipment import fingerprint
from duscode.protocol.shipping.steps import Look, Sight, Standing
from duscode.protocol.shipping.verification import Subject
from duscode.protocol.wording import one_line


def look(desk: Desk, step: Look) -> Sight:
    host = desk.host
    default = host.repository().default_branch
    found = None if step.number else host.find_pull_request(desk.branch, default)
    number = found.number if found else step.number
    pull = host.pull_request(number) if number else None
    base_branch = pull.base_branch if pull else default
    base, pushed = tips(desk, base_branch)
    here = desk.git.resolve(f"refs/heads/{desk.branch}")
    if not (head := here or pushed or (pull and base)):
        raise GitError(f"The branch {desk.branch} is gone. Make it again.")
    local = remote = desk.subject(head, base, "merged")
    if pushed and pushed != head:
        remote = desk.subject(pushed, base, "merged-on-host")
    sight = Sight(
        host=host.kind,
        guards_head=host.guards_head,
        poll_seconds=desk.terms.settings.shipping.poll_seconds or host.poll_seconds(1),
        base_branch=base_branch,
        local=local,
        remote=remote if pushed else None,
        standing="behind" if pushed and not here else _standing(desk, head, pushed),
        before=(head != pushed and desk.git.resolve(f"{head}~^{{tree}}")) or "",
        pull=_masked(desk, pull) if pull else None,
        holds_push=bool(step.pushed and _has(desk, pull, step.pushed)),
        release_checks=desk.release_checks(base),
    )
    if pull and pull.state == "open" and pushed:
        return _of_open(desk, sight, pull, remote, step.rules)
    if pull and pull.state == "merged" and not pushed and _has(desk, pull, head):
        return replace(sight, standing="behind")  # Of the branch that the host has deleted.
    return sight


def tips(desk: Desk, base_branch: str) -> tuple[str, str | None]:
    """The base's and the branch's on the host, both fetched."""
    remote, branch = desk.remote, desk.branch
    target = remote.target
    theirs = remote.tips(target, {base_branch, branch})
    ours = theirs if target == ORIGIN else remote.tips(ORIGIN, [branch])
    if base_branch not in theirs:
        raise GitError(f"The host has no branch {base_branch} to merge into. Push it yourself.")
    base = desk.bring(target, base_branch, theirs[base_branch], "base")
    pushed = ours.get(branch)
    return base, pushed and desk.bring(ORIGIN, branch, pushed, "head")


def _has(desk: Desk, pull: PullRequest | None, commit: str) -> bool:
    """As far as the commits that are here tell."""
    if not pull or pull.head == commit:
        return bool(pull)
    known = all(desk.git.resolve(f"{each}^{{commit}}") for each in (commit, pull.head))
    return known and desk.git.is_ancestor(commit, pull.head)


def _standing(desk: Desk, head: str, pushed: str | None) -> Standing:
    if not pushed or pushed == head:
        return "same" if pushed else "unpushed"
    if desk.git.is_ancestor(pushed, head):
        return "ahead"
    return "behind" if desk.git.is_ancestor(head, pushed) else "diverged"


def _of_open(
    desk: Desk, sight: Sight, pull: PullRequest, subject: Subject, known: Rules | None
) -> Sight:
    """While the host runs a job nothing is decided, so what only a decision needs is not read.

    An outside status is no such job: the owner may go on without it.
    """
    host, (head, base) = desk.host, subject.commits
    jobs, comments = host.jobs(head, pull), host.comments(pull)
    live = live_jobs(jobs)
    running = any(job.state == "running" and job.run for job in live)
    queued = next((job for job in live if job.state == "queued"), None)
    approvals = host.approvals(pull) if comments or not running else sight.approvals
    heeded, unheeded = threads.sort(desk, comments, approvals)
    base_jobs, awaits_own_ci = ((), False) if running else _to_expect(desk, subject, jobs)
    return replace(
        sight,
        jobs=tuple(_masked_job(desk, job) for job in jobs),
        base_jobs=base_jobs,
        awaits_own_ci=awaits_own_ci,
        if_stuck=host.no_runner(queued) if queued else None,
        rules=known if known and running else host.rules(pull.base_branch),
        approvals=approvals,
        threads=heeded,
        unheeded=unheeded,
        unresolved=len({each.thread for each in comments if each.resolved is False}),
        methods=() if running else host.merge_methods(pull.base_branch),
        merge_command=None if running else conventions.merge_command(desk, base, pull.number),
        fingerprint=fingerprint(pull, base, jobs, comments),
    )


def _to_expect(desk: Desk, subject: Subject, jobs: list[Job]) -> tuple[tuple[str, ...], bool]:
    """The base's jobs, and whether the host's own CI has yet to show its first one."""
    host, commits = desk.host, subject.commits
    on_base = hosted_jobs(host.jobs(subject.base.commit))
    if any(job.run for job in jobs):
        return tuple(job.name for job in on_base), False
    if none_can_start(desk.git, host.kind, commits, desk.branch):
        return tuple(job.name for job in on_base if not job.run), False
    return tuple(job.name for job in on_base), any(map(host.has_ci_config, commits))


def _masked(desk: Desk, pull: PullRequest) -> PullRequest:
    """Its address for git could hold a login."""
    words = desk.mask(pull.readiness_words)
    return replace(pull, title=desk.mask(pull.title), body="", fetch_url="", readiness_words=words)


def _masked_job(desk: Desk, job: Job) -> Job:
    outage = replace(job.outage, words=desk.mask(job.outage.words)) if job.outage else None
    return replace(job, words=desk.mask(one_line(job.words)), url=desk.mask(job.url), outage=outage)
