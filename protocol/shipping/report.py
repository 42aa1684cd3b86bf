"""A pull request as the report and the board show it."""

from collections.abc import Sequence

from msgspec import Struct

from duscode.protocol.checks import CheckOutcome
from duscode.protocol.shipping.hosting import JobState
from duscode.protocol.shipping.shipment import Decision, PullState, Shipment
from duscode.protocol.shipping.steps import Confirmation


class JobReport(Struct, frozen=True):
    name: str
    state: JobState
    url: str
    required: bool
    reason: str = ""
    """Why it failed, or could not start."""


class PullRequestReport(Struct, kw_only=True):
    number: int
    url: str
    state: PullState
    decision: Decision
    head: str | None = None
    base: str | None = None
    jobs: Sequence[JobReport] = ()
    """Hosted CI on the head."""
    head_checks: Sequence[CheckOutcome] = ()
    merge_checks: Sequence[CheckOutcome] = ()
    """Dus's own checks of the head, and of what merging it would give."""
    unheeded: Sequence[str] = ()
    """Comments that Dus leaves to the owner."""
    merge: Confirmation | None = None


class ShippingReport(Struct, frozen=True):
    doing: str
    over: bool
    reached: bool


def shipping_report(shipment: Shipment | None) -> ShippingReport | None:
    return ShippingReport(shipment.doing, shipment.over, shipment.reached) if shipment else None


def pull_request_report(shipment: Shipment | None) -> PullRequestReport | None:
    if not shipment or shipment.number is None:
        return None
    report = PullRequestReport(
        number=shipment.number,
        url=shipment.url,
        state=shipment.state,
        decision=shipment.decision,
        merge=shipment.confirmation,
    )
    if sight := shipment.sight:
        reasons = {found.job.id: found.reason for found in shipment.ci.diagnoses}
        report.unheeded = sight.unheeded
        report.jobs = [
            JobReport(
                job.name,
                job.state,
                job.url,
                sight.rules.requires(job),
                job.outage.words if job.outage else reasons.get(job.id, ""),
            )
            for job in sight.jobs
            if not job.ours
        ]
    if verified := shipment.verification:
        report.head, report.base = verified.subject.commits
        report.head_checks, report.merge_checks = (
            verdict.result.outcomes if verdict else ()
            for verdict in (verified.of_head, verified.of_merge)
        )
    return report
