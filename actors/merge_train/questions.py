"""The wording of the train's cards."""

from duscode.actors.merge_train.candidate import Candidate
from duscode.protocol.checks import Evidence
from duscode.protocol.inbox.cards import Choice, Question
from duscode.protocol.messages import Lineup
from duscode.protocol.wording import check_line, listed

_NOT_NOW = Choice("not_now", "Not now; the session's branch stays")


def merge(
    lineup: Lineup, candidate: Candidate, evidence: Evidence, approved: str | None
) -> Question:
    """Bound to one commit: if either side moves, the answer no longer applies."""
    assert candidate.revision
    assert candidate.verdict
    proof = {
        "passed": "The merged result passed its checks.",
        "no_checks": "The project has no checks, so nothing is verified.",
        "waived": f"It is not verified: you waived {listed(evidence.waived)}.",
    }[evidence.kind]
    lines = [lineup.ask or "", candidate.extent, *map(check_line, evidence.result.outcomes)]
    lines += [f"The merge renumbers: {given}" for given in candidate.numbered[:20]]
    if evidence.known_failures:
        lines.append(f"Already failing: {listed(evidence.known_failures)}")
    allowed = {(found.rule, found.path) for found in candidate.entry.allowed}
    findings = (*candidate.findings, *candidate.verdict.weakened)
    lines += [f"{found.path}: {found.message}" for found in findings]
    choices = (Choice("merge", f"Merge it into {lineup.target}, with a merge commit"), _NOT_NOW)
    if unasked := {f.rule.replace("_", " ") for f in findings if (f.rule, f.path) not in allowed}:
        proof += f" But the guards found a {' and a '.join(sorted(unasked))}, which a yes allows."
        choices = (choices[1], choices[0])
    if approved:
        proof += " A branch has moved since your last yes, which does not cover this result."
    lines += [f"To undo it: git revert -m 1 {candidate.revision.commit[:10]}"]
    return Question(
        f"finish/{candidate.entry.ticket}/{candidate.revision.commit}",
        "merge",
        f"Merge this session ({candidate.entry.commit[:8]}) into {lineup.target} "
        f"({candidate.parent.commit[:8]})? {proof}",
        choices,
        "\n".join(filter(None, lines)),
    )


def in_the_way(lineup: Lineup, candidate: Candidate, reason: str, number: int) -> Question:
    stop = _NOT_NOW if lineup.ask is not None else Choice("stop", "Stop the run and keep its work")
    return Question(
        f"in-the-way/{lineup.scope}/{candidate.entry.ticket}/{number}",
        "in_the_way",
        f"{lineup.target} cannot move: {reason}.",
        (Choice("retry", "That is done; try again"), stop),
    )
