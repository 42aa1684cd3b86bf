"""What the end of a step or an errand adds to a shipment's facts."""

from msgspec.structs import replace

from duscode.actors.shipper import publishing, registering, troubles
from duscode.actors.shipper.moves import Moves
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.shipping import shipment as s
from duscode.protocol.shipping import steps
from duscode.protocol.shipping.hosting import MergeOutcome
from duscode.protocol.shipping.orders import Errand
from duscode.protocol.wording import counted, one_line

_MOST_TRIES = 6
_NOT_READY_SECONDS = 1.0


def of_step(moves: Moves, step: steps.Step, outcome: steps.Outcome) -> None:
    shipment = moves.shipment
    if isinstance(outcome, steps.Trouble):
        troubles.note(moves, outcome)
        return
    shipment.trouble = None
    if not isinstance(step, steps.Look):
        shipment.failures = 0
    match outcome:
        case steps.Sight():
            _seen(moves, outcome)
        case steps.Gathered():
            shipment.gathered = outcome
            if not outcome.mixed:
                shipment.gathered_at = moves.turn.now
        case steps.Flagged():
            shipment.flagged = outcome.findings
        case steps.Vetted():
            shipment.vetted = outcome
            if outcome.recommitted:
                shipment.stale = True
                moves.turn.tell(RUNNER, s.Recommitted(moves.run.id, outcome.recommitted))
        case steps.Rewritten():
            shipment.rewritten = outcome.change
            moves.emit("ship.hooks", f"Your hooks changed files: {one_line(outcome.output, 400)}")
        case steps.Opened():
            assert isinstance(step, steps.Describe)
            _described(moves, step, outcome)
        case steps.Diagnosed():
            shipment.ci.diagnoses = list(outcome.diagnoses)
            for found in outcome.diagnoses:
                moves.emit("ci.failed", f"{found.job.name} failed: {found.reason}")
        case steps.Drafted():
            shipment.drafted = outcome
        case steps.Tried():
            _tried(moves, outcome.outcome)
        case steps.Confirmation():
            shipment.confirmation = outcome
        case steps.Finished():
            _finished(moves, step, outcome.remark)


def of_errand(moves: Moves, errand: Errand, ended: s.ErrandEnded) -> None:
    shipment = moves.shipment
    shipment.stale = True
    shipment.to_push |= ended.landed
    shipment.landed = ended.landed
    match errand.kind:
        case "comment" if owed := shipment.answering:
            shipment.answering = None
            shipment.settled += owed.answers
            if not ended.problem:  # The owner dropped it, and so has taken it over.
                shipment.replies.append(replace(owed, text=ended.report, changed=ended.landed))
        case "fix" if not ended.landed:
            shipment.ci.declined = not ended.problem
            shipment.ci.remark = (
                f"The fix did not land: {ended.problem}"
                if ended.problem
                else f"Dus found no fault in the code. {ended.report}"
            )
            shipment.ci.gave_up = bool(ended.problem)
        case "merge":
            shipment.setback = ended.problem
        case "edit" if not ended.landed:
            problem = f"{ended.track} did not land: {ended.problem}"
            troubles.note(moves, steps.Trouble("git", problem))


def _seen(moves: Moves, sight: steps.Sight) -> None:
    shipment = moves.shipment
    if shipment.landed and shipment.wanted == sight.before:  # The errand's commit alone is new.
        shipment.wanted = sight.local.head.tree
    shipment.sight, shipment.landed = sight, False
    if sight.local.fork != sight.local.head:
        shipment.fork = sight.local.fork.commit
    if sight.pull:
        _numbered(moves, sight.pull.number, sight.pull.url)
        if sight.pull.state == "open":
            shipment.state = "open"
            registering.record(shipment, sight, moves.turn.now)


def _described(moves: Moves, step: steps.Describe, opened: steps.Opened) -> None:
    shipment = moves.shipment
    shipment.described = step.digest
    _numbered(moves, opened.number, opened.url)
    if step.number is None:
        shipment.stale, shipment.published_at = True, moves.turn.now
        if not shipment.to_verify:
            publishing.stop_at_pull_request(moves)  # With no need to read it back.


def _numbered(moves: Moves, number: int, url: str) -> None:
    if moves.shipment.number != number:
        moves.emit("ship.opened", f"Pull request {number}: {url}")
    moves.shipment.number, moves.shipment.url = number, url


def _finished(moves: Moves, step: steps.Step, remark: str) -> None:
    shipment = moves.shipment
    match step:
        case steps.RunHooks():
            shipment.hooked = step.subject.head.commit
            return
        case steps.Commit():
            shipment.to_commit = False
            moves.emit("ship.committed", f"Committed: {one_line(step.message.splitlines()[0])}")
        case steps.Push():
            shipment.to_push, shipment.has_pushed = False, True
            shipment.published_at = moves.turn.now
            shipment.last_push = s.LastPush(step.head, shipment.looked_at, shipment.gathered_at)
            moves.turn.tell(RUNNER, s.Pushed(moves.run.id, moves.sight.local.head))
            moves.emit("ship.pushed", f"Pushed {moves.run.branch} at {step.head[:8]}")
        case steps.Respond():
            del shipment.replies[0]
            moves.emit("ship.replied", f"Answered {step.to.author.login}'s comment")
        case steps.Rerun():
            shipment.ci.rerun, shipment.ci.remark = [job.id for job in step.jobs], remark
            shipment.ci.rerun_at = 0.0 if remark else moves.turn.now
            shipment.ci.progressed_at, shipment.ci.cannot_rerun = moves.turn.now, bool(remark)
            shipment.ci.owed_rerun &= bool(remark)
            moves.emit("ci.rerun", remark or f"Running {counted(len(step.jobs), 'job')} again")
        case steps.Nudge():
            shipment.to_push = True
            shipment.nudged = shipment.wanted = step.head.tree
            moves.emit("ci.rerun", "Running CI again, with an empty commit")
        case steps.PostStatuses():
            shipment.posted = step.verification.ticket
    shipment.stale = True


def _tried(moves: Moves, outcome: MergeOutcome) -> None:
    shipment, attempt = moves.shipment, moves.shipment.attempt
    assert attempt
    shipment.stale = True
    attempt.tries += 1
    match outcome.result:
        case "merged":
            attempt.accepted, attempt.commit = True, outcome.commit
        case "queued":
            shipment.consents.append("queue")
        case "not_ready" if attempt.tries < _MOST_TRIES:
            attempt.due = moves.turn.now + _NOT_READY_SECONDS * attempt.tries
        case "behind" if not shipment.must_be_current:
            shipment.must_be_current = True
            moves.emit("ship.moved", f"Not merged: {outcome.words}")
        case "head_moved" | "base_moved":
            moves.emit("ship.moved", f"Not merged, because it has changed: {outcome.words}")
        case _:
            problem = f"The host did not merge it: {outcome.words or outcome.result}"
            troubles.note(moves, steps.Trouble("refused", problem))
