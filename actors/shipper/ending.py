"""The stages for a pull request that is merged or closed: confirm it, or begin the next."""

import shlex

from duscode.actors.guards.gate import judge
from duscode.actors.shipper.moves import Moves
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.checks import Evidence
from duscode.protocol.messages import Delivered
from duscode.protocol.runs import Delivery
from duscode.protocol.shipping import steps
from duscode.protocol.shipping.shipment import CiRecord
from duscode.protocol.shipping.verification import Subject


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
