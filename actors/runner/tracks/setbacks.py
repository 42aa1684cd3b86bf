"""What, in the facts of a round, sends a track back to its worker."""

from collections.abc import Sequence
from typing import Any

from duscode.protocol.checks import CheckOutcome
from duscode.protocol.runs import Problem, Setback, Track
from duscode.protocol.wording import (
    failure_detail,
    failure_summary,
    finding_lines,
    listed,
    one_line,
)

_FOUND_BY: dict[str, Any] = {
    "shortfall": "worker",
    "checks": "checks",
    "flaky": "checks",
    "review": "reviewer",
    "conflict": "merge",
}


def before_checks(track: Track) -> Setback | None:
    snapshot, current = track.snapshot, track.current
    assert snapshot
    if current.shortfall and "shortfall" not in current.overruled:
        return Setback("shortfall", one_line(current.shortfall, 400).rstrip("."), current.report)
    if snapshot.is_empty:
        ignored = snapshot.ignored + snapshot.not_kept
        only = f", but to files that git ignores: {listed(ignored)}" if ignored else ""
        return Setback("shortfall", f"it made no change at all{only}", current.report)
    if snapshot.outside and "scope" not in current.overruled:
        summary = f"it changed files outside its own: {listed(snapshot.outside)}"
        return Setback("scope", summary, "\n".join(snapshot.outside))
    if snapshot.rewritten and "shared" not in current.overruled:
        summary = f"it did more than add to the plan's shared files: {listed(snapshot.rewritten)}"
        return Setback("shared", summary, "\n".join(snapshot.rewritten))
    return None


def in_findings(track: Track) -> Setback | None:
    """Conflict markers, which no answer can allow."""
    markers = [f for f in track.current.findings or () if f.rule == "conflict_marker"]
    paths = listed(list(dict.fromkeys(finding.path for finding in markers)))
    summary = f"conflict markers are left in {paths}"
    return Setback("markers", summary, finding_lines(markers)) if markers else None


def of_failures(failures: Sequence[CheckOutcome]) -> Setback:
    return Setback("checks", failure_summary(failures), failure_detail(failures), tuple(failures))


def in_flaky_tests(track: Track) -> Setback | None:
    verdict = track.current.verdict
    assert verdict
    tests = [test for outcome in verdict.result.outcomes for test in outcome.flaky_and_new]
    if not tests or "flaky" in track.current.overruled:
        return None
    detail = "These failed and then passed on the same files:\n" + "\n".join(tests)
    return Setback("flaky", f"it added a flaky test: {listed(tests)}", detail)


def in_review(track: Track) -> Setback | None:
    review = track.current.review
    if not review or not review.objections or "review" in track.current.overruled:
        return None
    first, *others = review.objections
    more = f" (and {len(others)} more)" if others else ""
    summary = f"the review found a {first.severity}: {one_line(first.message).rstrip('.')}{more}"
    detail = "\n".join(f"- {finding.severity}: {finding.message}" for finding in review.findings)
    return Setback("review", summary, detail)


def as_problem(setback: Setback, round_: int) -> Problem:
    return Problem(_FOUND_BY.get(setback.kind, "guards"), round_, setback.summary)
