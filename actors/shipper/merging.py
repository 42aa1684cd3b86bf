"""The stages that prove a pull request, ask, and merge it."""

from duscode.actors.guards.merge_decision import Case, Ruling, clear, decide, unmet_rules
from duscode.actors.shipper import (
    ci,
    mending,
    outage_card,
    posting,
    proof,
    questions,
    syncing,
    vetting,
)
from duscode.actors.shipper.merge_card import merge_card
from duscode.actors.shipper.moves import Moves
from duscode.protocol.shipping import steps
from duscode.protocol.shipping.hosting import MergeMethod, is_ours
from duscode.protocol.shipping.shipment import Attempt
from duscode.protocol.shipping.verification import Subject
from duscode.protocol.wording import failure_detail, listed


def prove(moves: Moves) -> bool:
    """Hosted jobs have ended, or cannot start. False once the decision is a pass that counts."""
    shipment, sight, subject = moves.shipment, moves.sight, moves.sight.remote
    assert subject
    if vetting.vet(moves, subject) or vetting.verify(moves, subject):
        return True
    case = ci.case_of(moves)
    ruling = decide(case)
    rests_on_ours = ruling.decision == "local_passed" and moves.local_counts
    required = any(is_ours(check.name) for check in sight.rules.checks)
    if (rests_on_ours or required) and posting.post_statuses(moves, counts=True):
        return True
    shipment.decision = ruling.decision
    if ruling.decision == "checks_failed":
        return _own_checks_failed(moves, subject, ruling)
    if ruling.decision != "hosted_passed" and not rests_on_ours:
        return outage_card.settle(moves, case, ruling)
    shipment.fix_rounds = 0
    how = f"Pull request {shipment.number} is green: {ruling.reason}."
    return shipment.order.until == "green" and moves.end(how, reached=True)


def merge(moves: Moves) -> bool:
    shipment, case = moves.shipment, ci.case_of(moves)
    if not (clearance := clear(case, local_counts=moves.local_counts)):
        return _held_back(moves)
    if not (method := _method(moves)):
        return True
    commits, before = (clearance.head, clearance.base), shipment.attempt
    if before and before.commits[0] == clearance.head and "queue" in shipment.consents:
        return moves.wait("waiting for it to be merged on the host")
    tried = before if before and before.commits == commits else None
    if tried and tried.due:
        if moves.turn.now < tried.due:
            return moves.wait("waiting for the host to be ready to merge", tried.due)
        tried.due = None
        return moves.do(steps.Merge(clearance, tried.method), "merging")
    if not tried and _has_leave(moves, clearance):
        shipment.attempt = Attempt(commits, method, None)
        return moves.do(steps.Merge(clearance, method), "merging")
    return _ask_and_merge(moves, case, clearance, method)


def _ask_and_merge(
    moves: Moves, case: Case, clearance: steps.Clearance, method: MergeMethod
) -> bool:
    shipment = moves.shipment
    answer = moves.ask(merge_card(moves, case, clearance, method))
    shipment.offered = (clearance.head, clearance.base)
    if not answer:
        return True
    command = moves.sight.merge_command if answer.choice == "command" else None
    attempt = Attempt(shipment.offered, None if command else method, answer.card)
    shipment.attempt = attempt
    if answer.choice == "always":
        attempt.due = moves.turn.now
        return moves.do(steps.SaveSetting("shipping.merge", "green"))
    return moves.do(steps.Merge(clearance, attempt.method, command, answer.card), "merging")


def _has_leave(moves: Moves, clearance: steps.Clearance) -> bool:
    """Saved leave covers only what is Verified, and never GitHub."""
    assert moves.sight.remote
    saved = moves.terms.settings.shipping.merge == "green"
    proven = clearance.of_head.kind == clearance.of_merge.kind == "passed"
    disputed = moves.sight.approvals.changes_requested_by or proof.allowed(moves)
    usual_way = moves.sight.host != "github" and not moves.sight.merge_command
    own_judge = moves.shipment.decision == "local_passed" and moves.sight.remote.altered
    return saved and not own_judge and proven and usual_way and not disputed


def _method(moves: Moves) -> MergeMethod | None:
    """With none, a card is open."""
    chosen, allowed = moves.terms.settings.shipping.method, moves.sight.methods
    fitting = [each for each in allowed if not chosen or each == chosen.replace("-", "_")]
    if not fitting:
        moves.ask(questions.no_method(chosen, allowed))
    return fitting[0] if fitting else None


def _held_back(moves: Moves) -> bool:
    shipment, sight, pull = moves.shipment, moves.sight, moves.sight.pull
    assert pull
    if shipment.attempt:
        shipment.attempt.due = None  # Its yes was for how things stood.
    unmet = unmet_rules(sight)
    if pull.queued:
        return moves.wait("waiting for the merge queue")
    if unmet and sight.rules.may_merge and not pull.stacked:
        how = "; mark it as ready on the host" if pull.draft else ""
        return moves.wait(f"green, but {listed(unmet)}{how}")
    if "queue" in shipment.consents:
        return moves.wait("waiting for it to be merged on the host")
    if moves.ask(questions.not_for_dus(moves, unmet)):
        shipment.consents.append("queue")
    return True


def _own_checks_failed(moves: Moves, subject: Subject, ruling: Ruling) -> bool:
    shipment, done = moves.shipment, moves.shipment.verification
    assert done
    failures = {o.name: o for verdict in done.verdicts for o in verdict.result.failures}
    detail = failure_detail(failures.values())
    if shipment.ci.insisted:
        if subject.is_behind and shipment.brought != subject.base.commit:
            syncing.line_up(moves) or syncing.bring_base(moves)
        else:
            mending.fix(moves, "The project's checks fail", detail)
        shipment.ci.insisted = not shipment.errand
    elif answer := moves.ask(questions.checks_failed(moves, done, ruling.reason, detail)):
        shipment.ci.insisted, shipment.guidance = answer.choice == "fix", answer.text
        if answer.choice == "retry":
            shipment.verification = None
    return True
