"""Tells the host what a verification showed, in two statuses that never pose as hosted CI."""

from collections.abc import Callable, Sequence

from duscode.actors.drivers.hosts.host import Host
from duscode.actors.drivers.hosts.host_text import inert, marker, markers_in
from duscode.actors.guards.gate import judge
from duscode.protocol.checks import Refusal, Verdict
from duscode.protocol.inbox.cards import Choice, Question
from duscode.protocol.shipping.hosting import HEAD_STATUS, MERGE_RESULT_STATUS, PullRequest
from duscode.protocol.shipping.verification import Status, Verification
from duscode.protocol.wording import listed

_REPORT = "checks"


def status_of(
    name: str, verdict: Verdict, base_branch: str, opening: str = "", altered: Sequence[str] = ()
) -> Status:
    """A failure that the base has too is still a failure, and says so."""
    result = verdict.result
    if result.problem or not result.suite.checks:
        why = result.problem or "the project has no checks"
        return Status(name, "error", f"{opening}could not run locally: {why}")
    node = next((outcome.node for outcome in result.outcomes), "")
    where = f"locally, on {node}" if node else "locally"
    if not result.failures:
        but = f", but it changes the checks ({listed(altered, 2)})" if altered else ""
        return Status(
            name, "passed", f"{opening}passed {where}{but}: {listed([*result.suite.checks])}"
        )
    judged, known = judge(verdict, (), None), f" (already fails on {base_branch})"
    if isinstance(judged, Refusal):
        uncompared = f" (already fails on {base_branch}; tests were not compared)"
        known = uncompared if judged.kind == "base_failing" else ""
    failed = listed([outcome.name for outcome in result.failures], 3)
    return Status(name, "failed", f"{opening}failed {where}{known}: {failed}")


def statuses_of(verification: Verification, base_branch: str) -> tuple[Status, Status]:
    """Of a complete verification: its head's, and its merge result's, which names the base."""
    assert verification.of_head
    subject, altered = verification.subject, verification.altered
    onto = f"Merged onto {base_branch} at {subject.base.commit[:12]}: "
    merged = (
        status_of(MERGE_RESULT_STATUS, verification.of_merge, base_branch, onto, altered)
        if verification.of_merge
        else Status(
            MERGE_RESULT_STATUS, "failed", f"{onto}conflicts in {listed(subject.conflicts)}"
        )
    )
    return status_of(
        HEAD_STATUS, verification.of_head, base_branch, "This commit ", altered
    ), merged


def changed_checks_card(
    number: int, head: str, altered: Sequence[str], url: str, refusal: Choice
) -> Question:
    """Comes before a pass that could unlock the merge of a head that changes the checks."""
    return Question(
        f"changed-checks/{head}",
        "changed_checks",
        f"Pull request {number} passes, but it changes what the checks run, and a pass could "
        f"unlock its merge. May it count for commit {head}?",
        (refusal, Choice("allow", "Count this commit, and no later one")),
        f"Changed: {listed(altered, 20)}\nRead it first: {url}",
    )


def post(
    host: Host,
    pull: PullRequest,
    verification: Verification,
    *,
    counts: bool,
    scrub: Callable[[str], str],
) -> None:
    """Where a status could unlock a merge and these checks only report, a comment is posted.

    It bears repeating: a status replaces the last, and the one comment is rewritten.
    """
    head = verification.subject.head.commit
    statuses = statuses_of(verification, pull.base_branch)
    if not counts and host.rules(pull.base_branch).unlocked_by_ours(host.kind):
        comment_on(host, pull, head, statuses, scrub)
    else:
        post_on(host, head, statuses, scrub)


def post_on(
    host: Host, commit: str, statuses: Sequence[Status], scrub: Callable[[str], str]
) -> None:
    for status in statuses:
        host.post_status(commit, status.name, status.state, scrub(status.description))


def comment_on(
    host: Host,
    pull: PullRequest,
    head: str,
    statuses: Sequence[Status],
    scrub: Callable[[str], str],
) -> None:
    lines = "\n".join(f"- `{status.name}`: {inert(status.description)}" for status in statuses)
    why = "This is a comment because a status could unlock a merge here."
    body = scrub(f"Duscode's own checks of {head}:\n\n{lines}\n\n{why}\n\n{marker(_REPORT)}")
    me = host.me().id
    ours = (c for c in host.comments(pull) if c.author.id == me and _REPORT in markers_in(c.body))
    if not (earlier := next(ours, None)) or earlier.body.strip() != body:
        host.comment(pull.number, body, replacing=earlier.id if earlier else None)
