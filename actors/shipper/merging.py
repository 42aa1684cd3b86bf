"""The stages that prove a pull request, ask, merge it, and confirm what the merge gave."""

import shlex

from duscode.actors.guards.gate import judge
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
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.checks import Evidence
from duscode.protocol.messages import Delivered
from duscode.protocol.runs import Delivery
from duscode.protocol.shipping import steps
from duscode.protocol.shipping.hosting import MergeMethod, is_ours
from duscode.protocol.shipping.shipment import Attempt, CiRecord
from duscode.protocol.shipping.verification import Subject
from duscode.protocol.wording import failure_detail, listed


def confirm_own(moves: Moves) -> bool:
    """After Dus's own merge, whatever the pull request still says."""
    attempt = moves.shipment.attempt
    return bool(attempt and attempt.accepted) and _confirm(moves)


def notice_end(moves: Moves) -> bool:
    shipment, sight, pull = moves.shipment, moves.sight, moves.sight.pull
    if moves.run.branch == sight.base_branch:
        how = f"{sight.base_branch} is the default branch, which Dus never pushes."
        return moves.end(f"{how} Make a branch with `git switch -c NAME`.", reached=False)
    if not pull or pull.state == "open":
        return False
    more = pull.state == "closed" or _has_later_commits(moves)
    if shipment.state != "open" and shipment.to_push and more:
        return _ship_afresh(moves)
    if pull.state == "merged":
        return _confirm(moves)
    shipment.state = "closed"
    how = f"Pull request {pull.number} was closed on the host. `dus ship` opens another."
    return moves.end(how, reached=False)


def _has_later_commits(moves: Moves) -> bool:
    sight = moves.sight
    held = (sight.pull and sight.local.head.commit == sight.pull.head) or sight.local.adds_nothing
    return not (held or sight.standing == "behind")


def _ship_afresh(moves: Moves) -> bool:
    shipment = moves.shipment
    if shipment.state != "closed":
        shipment.allowed = []
    shipment.number = shipment.confirmation = shipment.attempt = shipment.offered = None
    shipment.state, shipment.described, shipment.ci = "open", "", CiRecord()
    shipment.settled, shipment.replies, shipment.fix_rounds = [], [], 0
    return moves.look()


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


def _confirm(moves: Moves) -> bool:
    shipment, found, attempt = moves.shipment, moves.shipment.confirmation, moves.shipment.attempt
    assert shipment.number
    if not found:
        made = (attempt.method, attempt.commit) if attempt and attempt.accepted else (None, None)
        step = steps.Confirm(shipment.number, _proven(moves), *made)
        return moves.do(step, "confirming the merge")
    target, later = moves.sight.base_branch, _has_later_commits(moves)
    if shipment.state == "open":
        _deliver(moves, Delivery(target, found.commit, shipment.number))
    shipment.state = "merged_unverified" if found.doubt else "merged"
    merged = f"Pull request {shipment.number} is merged into {target}"
    merged += f" as {found.commit[:8]}" if found.commit else ""
    how = f"{merged}, but unverified: {found.doubt}." if found.doubt else f"{merged}, as verified."
    unshipped = later and shipment.to_push
    # The owner has just asked to ship more. A fix that came too late opens nothing by itself.
    if unshipped and shipment.order.checkout and not (shipment.wanted or found.doubt):
        moves.emit("ship.merged", how)
        return _ship_afresh(moves)
    shipment.to_push = shipment.to_verify = False
    if later:
        how += f" It lacks the latest commits of {moves.run.branch}; `dus ship` opens another."
    base = shlex.quote(target)
    how += f" To have it here, run `git switch {base} && git pull --ff-only origin {base}`."
    return moves.end(how, reached=not (found.doubt or unshipped), topic=f"ship.{shipment.state}")


def _deliver(moves: Moves, delivery: Delivery) -> None:
    """Unless the branch was rewritten since Dus pushed it: then Dus cannot tell what was merged."""
    if (push := moves.shipment.last_push) and moves.sight.holds_push:
        runs = tuple(run.id for run in moves.runs)
        delivered = Delivered(moves.run.id, runs, push.landed_by, push.edited_by, delivery)
        moves.turn.tell(RUNNER, delivered)


def _proven(moves: Moves) -> Subject | None:
    done = moves.shipment.verification
    if not done or len(done.verdicts) < 2:
        return None
    judged = (judge(verdict, moves.run.waivers, None) for verdict in done.verdicts)
    return done.subject if all(isinstance(each, Evidence) for each in judged) else None
