"""What the owner's answer does to a parked track."""

from msgspec.structs import replace

from duscode.actors.agent.rounds import install_card
from duscode.actors.guards.gate import waivers_for
from duscode.actors.runner import questions
from duscode.actors.runner.board import Board
from duscode.actors.runner.tracks.track_life import TrackLife
from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.inbox.cards import Answer
from duscode.protocol.messages import Remember
from duscode.protocol.plan import TrackPlan
from duscode.protocol.runs import FIX_ROUNDS, Hold, Setback, Track
from duscode.protocol.wording import failure_detail, failure_summary, finding_lines


def apply(board: Board, tracks: list[Track], answer: Answer) -> None:
    """`tracks` are all that are parked on that card."""
    hold = tracks[0].hold
    assert hold
    _to_the_run(board, hold, answer)
    for track in tracks:
        _to_a_track(TrackLife(board, track), answer)
    board.save_run()


def settle_service(board: Board, service: str, allowed: bool) -> None:
    board.run.consents.append(service)
    if allowed:
        board.set_terms(replace(board.terms, settings=board.terms.settings.with_service(service)))
        board.turn.tell(INBOX, Remember(service))


def _to_the_run(board: Board, hold: Hold, answer: Answer) -> None:
    run = board.run
    match hold.kind, answer.choice:
        case "base", "proceed":
            run.waivers += waivers_for(hold.failures, answer.card, None)
        case "base", "fix":
            run.epoch += 1
            run.consents.append("base")
            if board.terms.models:
                board.add(_track_that_fixes(board, hold, answer))
        case "service", "allow" | "deny":
            settle_service(board, hold.failures[0].blocked_service, answer.choice == "allow")
        case "sandbox", "always":
            run.consents.append("sandbox")
        case "setup", "retry":
            run.epoch += 1


def _to_a_track(life: TrackLife, answer: Answer) -> None:
    track, hold = life.track, life.track.hold
    assert hold
    match hold.kind, answer.choice:
        case _, "stop":
            track.hold = replace(hold, card=None)
        case _, "drop":
            life.drop(f"you dropped it. {hold.reason[:1].upper()}{hold.reason[1:]}")
        case "setback", "fix":
            assert track.setback
            if life.board.terms.models and track.engine == "command":
                track.engine = "agent"
            _send_back(life, track.setback, answer)
        case "setback", "merge":
            assert track.setback
            life.run.waivers += waivers_for(hold.failures, answer.card, track.name)
            track.current.overruled += [track.setback.kind, "merge"]
            life.carry_on()
        case "guard", "allow":
            track.current.allowed += life.unallowed_findings()
            life.carry_on()
        case "guard", "send_back":
            findings = life.unallowed_findings()
            summary, detail = questions.guard_summary(findings), finding_lines(findings)
            _send_back(life, Setback("guard", summary, detail), answer)
        case "install", "deny":
            _send_back(life, Setback("guard", install_card.REFUSED), answer)
        case "merge", "not_now":
            life.drop("you chose not to merge it now.")
        case "install", _:
            assert track.snapshot
            track.snapshot = replace(track.snapshot, manifests=())
            life.carry_on()
        case "merge", _:
            track.current.overruled.append(hold.kind)
            life.carry_on()
        case "hitch", "skip":
            track.current.overruled.append("review")
            life.carry_on()
        case _:
            life.carry_on()


def _send_back(life: TrackLife, setback: Setback, answer: Answer) -> None:
    """The owner's own request for a fix starts the count of rounds again."""
    track = life.track
    track.guidance = answer.text
    if setback.kind == "guard" and track.round < track.last_round:
        life.set_back(setback)
    else:
        track.owners_round, track.last_round = track.round + 1, track.round + FIX_ROUNDS
        life.next_round(setback)


def _track_that_fixes(board: Board, hold: Hold, answer: Answer) -> Track:
    name = f"dus-fix-base-{board.run.epoch}"
    builds = (
        f"Before any track changed the project, {failure_summary(hold.failures)}. Find the cause "
        f"and fix it, without weakening any check.\n\n{failure_detail(hold.failures)}"
    )
    plan = TrackPlan(name, builds, ("**",), "Fix the checks that fail on the base")
    first = min(track.place for track in board.tracks.values())
    return Track(plan, first - 1, "agent", guidance=answer.text, mends_base=True)
