"""One look at a pull request on its host: its CI, its review, or its way through a merge queue."""

from collections.abc import Callable

from duscode.actors.drivers.hosts.host import Host, HostDown, HostError, RateLimited
from duscode.actors.drivers.hosts.trimming import excerpt_of
from duscode.actors.guards.merge_decision import failed_jobs, live_jobs
from duscode.actors.poller.sight import Sight
from duscode.protocol.shipping.hosting import PullRequest
from duscode.protocol.waits import Parking
from duscode.protocol.wording import counted, listed

_IN_THE_QUEUE = "It is in the merge queue."


def look(host: Host, parking: Parking, mask: Callable[[str], str]) -> Sight:
    """A host that is down or limited is looked at again. Its other refusals end the wait."""
    assert parking.pull_request
    try:
        pull = host.pull_request(parking.pull_request)
        if pull.state == "closed":
            return Sight("failed", "the pull request was closed unmerged", pull.url)
        if parking.wait.what == "ci":
            return _ci(host, pull, parking.output, mask)
        if pull.state == "merged":
            return Sight("ended", "the pull request is merged", f"{pull.url} {pull.merge_commit}")
        return (
            _review(host, pull) if parking.wait.what == "review" else _queue(pull, parking.output)
        )
    except (HostDown, RateLimited) as error:
        until = error.until if isinstance(error, RateLimited) else 0
        return Sight("pending", error.problem.rstrip("."), parking.output, until)
    except HostError as error:
        return Sight("failed", str(error).rstrip("."))


def _ci(host: Host, pull: PullRequest, before: str, mask: Callable[[str], str]) -> Sight:
    jobs = [job for job in host.jobs(pull.head, pull) if not job.ours]
    rows = sorted(f"{job.name}: {job.state} {job.url}".strip() for job in jobs)
    output = "\n".join([f"CI of {pull.head}", *rows])
    if failed := failed_jobs(jobs):
        names = listed([job.name for job in failed])
        log = excerpt_of(host, failed[0], mask)
        return Sight("failed", f"{names} did not pass", f"{output}\n{log}")
    if outage := next((job.outage for job in jobs if job.outage), None):
        return Sight("failed", f"CI cannot start: {outage.words}", f"{outage.fix} {outage.link}")
    if not jobs and not host.has_ci_config(pull.head):
        return Sight("failed", "the pull request has no CI", output)
    # One quick job can pass before the others register, so two looks must agree.
    if not jobs or live_jobs(jobs) or output != before:
        return Sight("pending", "CI has not ended", output)
    if not any(job.state == "passed" for job in jobs):
        return Sight("failed", "CI ended, and no job ran", output)
    return Sight("ended", f"CI ended, and none of {counted(len(jobs), 'job')} failed", output)


def _review(host: Host, pull: PullRequest) -> Sight:
    """Only what people with write access wrote reaches the agent."""
    approvals = host.approvals(pull)
    if approvals.changes_requested_by:
        summary = f"{listed(approvals.changes_requested_by)} asked for changes"
    elif approvals.approved_by and approvals.enough is not False:
        summary = f"{listed(approvals.approved_by)} approved"
    else:
        return Sight("pending", "no review has settled it", pull.url)
    people = (each for each in host.comments(pull) if not (each.resolved or each.author.bot))
    said = [
        f"{each.author.login}{f' on {each.path}' if each.path else ''}: {each.body}"
        for each in people
        if host.can_write(each.author)
    ]
    return Sight("ended", summary, "\n\n".join([pull.url, *said]))


def _queue(pull: PullRequest, before: str) -> Sight:
    if pull.queued:
        return Sight("pending", "it is still in the merge queue", _IN_THE_QUEUE)
    if before == _IN_THE_QUEUE:
        where = f"{pull.url} {pull.readiness_words}".strip()
        return Sight("failed", "it left the merge queue unmerged", where)
    return Sight("pending", "no one has put it in the merge queue", "It is not in a merge queue.")
