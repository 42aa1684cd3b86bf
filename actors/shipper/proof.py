"""What a shipment says of itself: the commit's message, the title and the Proof of Work."""

from collections.abc import Iterator, Sequence

from duscode.actors.drivers.hosts.host_text import fenced, inert
from duscode.actors.guards.gate import judge
from duscode.actors.shipper.moves import Moves
from duscode.protocol.checks import CheckOutcome, Evidence, Refusal
from duscode.protocol.findings import GuardFinding
from duscode.protocol.report import docs_edited
from duscode.protocol.runs import Run, Track
from duscode.protocol.scorecard import Scorecard
from duscode.protocol.shipping.shipment import Shipment, shipment_key
from duscode.protocol.shipping.steps import Gathered
from duscode.protocol.shipping.verification import Verification
from duscode.protocol.wording import counted, failure_summary, listed, one_line

_LONGEST_REQUEST = 2000
_MOST_ROWS = 60


def title(moves: Moves) -> str:
    """Empty where the owner gave none, and no request led to the change."""
    first_line = moves.shipment.order.message.strip().partition("\n")[0]
    return one_line(first_line, 100) if first_line else _title_of(_at_work(moves))


def commit_message(moves: Moves, found: Gathered) -> str:
    """A request says nothing of a commit that holds only the owner's changes."""
    if message := moves.shipment.order.message.strip():
        return message
    paths = found.own if moves.shipment.left_out else (*found.own, *found.others)
    subject, why = found.subject, ""
    if found.own:
        runs = [run for run in moves.runs if run.id in found.runs] or _at_work(moves)
        subject, why = _title_of(runs), _why(moves, runs)
    return f"{subject or moves.run.title}\n\n{why or f'Changes {listed(paths, 10)}.'}\n"


def allowed(moves: Moves) -> list[GuardFinding]:
    """What the owner has let through on this branch, for a track or for shipping."""
    others = (run.id for run in moves.runs if run.id != moves.run.id)
    shipments = [moves.shipment, *(moves.turn.load(shipment_key(r), Shipment) for r in others)]
    found = [each for track in moves.tracks if track.landing for each in track.current.allowed]
    found += [each for shipment in shipments if shipment for each in shipment.allowed]
    return list(dict.fromkeys(found))


def doubts(moves: Moves, judged: Sequence[Evidence | Refusal]) -> list[str]:
    """Why the change is not Verified."""
    found = []
    for each in judged:
        if isinstance(each, Refusal):
            found.append(each.problem or failure_summary(each.failures))
        elif each.kind == "no_checks":
            found.append("the project has no checks")
        elif each.kind == "waived":
            found.append(f"the owner waived {listed(each.waived)}")
    if weakened := {each.path for each in allowed(moves) if each.rule == "weakened_check"}:
        found.append(f"the owner allowed a weakened check in {listed(sorted(weakened))}")
    return list(dict.fromkeys(found))


def proof_of_work(moves: Moves, done: Verification) -> str:
    sections = (_verdict(moves, done), _checks(moves, done), _tracks(moves), _again(moves, done))
    return "\n\n".join(["## Proof of Work", *(part for each in sections for part in each)])


def _at_work(moves: Moves) -> list[Run]:
    """Leaves out the requests that were only answered."""
    return [run for run in moves.runs if moves.tracks_of(run)]


def _title_of(runs: Sequence[Run]) -> str:
    return one_line(runs[0].title, 100) if runs else ""


def _why(moves: Moves, runs: Sequence[Run]) -> str:
    requests = "\n\n".join(run.request for run in runs if run.request)
    return (moves.shipment.order.message.partition("\n")[2] or requests).strip()[:_LONGEST_REQUEST]


def _verdict(moves: Moves, done: Verification) -> Iterator[str]:
    judged = [judge(verdict, moves.run.waivers, None) for verdict in done.verdicts]
    reasons = doubts(moves, judged)
    if conflicts := done.subject.conflicts:
        reasons.append(f"it conflicts with its base, in {listed(conflicts)}")
    yield f"**Not verified:** {inert('; '.join(reasons))}." if reasons else "**Verified.**"
    if why := _why(moves, _at_work(moves)):
        yield "\n".join(f"> {line}" for line in inert(why).split("\n"))
    if done.altered:
        yield f"It changes what the checks run, in {inert(listed(done.altered, 20))}."
    known = [test for each in judged if isinstance(each, Evidence) for test in each.known_failures]
    if known:
        yield f"Already failing on the base: {inert(listed(sorted(set(known)), 20))}."
    if found := allowed(moves)[:_MOST_ROWS]:
        yield "\n".join(f"- Allowed by the owner: {_cell(f'{f.path}: {f.message}')}" for f in found)


def _checks(moves: Moves, done: Verification) -> Iterator[str]:
    if not done.suite.checks:
        return
    head, base = done.subject.commits
    how = "a sandbox" if moves.terms.confinement == "sandbox" else "no sandbox"
    yield (
        f"Duscode ran these in a clean copy, with {how}: on {head}, and on its merge onto "
        f"{inert(moves.sight.base_branch)} at {base}."
    )
    results = [
        {outcome.name: outcome for outcome in verdict.result.outcomes} if verdict else {}
        for verdict in (done.of_head, done.of_merge)
    ]
    names = dict.fromkeys([*results[0], *results[1], *done.suite.checks])
    rows = [[name, *(_ending(each.get(name)) for each in results)] for name in names]
    yield _table(["Check", "Head", "Merge result"], rows)


def _tracks(moves: Moves) -> Iterator[str]:
    if landed := [track for track in moves.tracks if track.landing]:
        heading = ["Track", "What", "Review", "Rework", "Problems found by", "Cost", "Time"]
        yield _table(heading, [_scorecard(track) for track in landed[-_MOST_ROWS:]])
    if docs := docs_edited(moves.tracks):
        yield f"Docs updated: {inert(listed(docs, 20))}."
    if dropped := [track.name for track in moves.tracks if track.phase == "dropped"]:
        yield f"Not included: {inert(listed(dropped, 20))}."


def _again(moves: Moves, done: Verification) -> Iterator[str]:
    if commands := list(done.suite.checks.values()):
        setup = [done.suite.setup] if done.suite.setup else []
        yield "To check it again, run `dus ship verify` on this branch, or:"
        yield fenced(
            "\n".join([f"git switch --detach {done.subject.head.commit}", *setup, *commands])
        )


def _scorecard(track: Track) -> list[str]:
    card, review = Scorecard.of(track, track.ended or 0), track.current.review
    first = {True: "passed first time", False: "passed after fixes", None: "none"}
    reviewed = first[card.passed_first_review if review else None]
    if review and review.objections:
        reviewed = "overruled by the owner"
    return [
        track.name,
        track.plan.title or track.plan.builds,
        f"{reviewed} ({review.model})" if review else reviewed,
        counted(card.rework_rounds, "round"),
        ", ".join(problem.found_by for problem in card.problems) or "-",
        f"${card.cost_usd:.2f}",
        f"{card.seconds:.0f} s",
    ]


def _ending(outcome: CheckOutcome | None) -> str:
    if not outcome:
        return "not run"
    parts = [f"{'passed' if outcome.passed else 'failed'} ({outcome.ending})"]
    if outcome.tests_run is not None:
        parts.append(f"{counted(outcome.tests_run, 'test')} run, {outcome.tests_skipped} skipped")
    if outcome.flaky:
        parts.append(f"flaky: {listed(outcome.flaky, 3)}")
    return ", ".join(parts)


def _table(heading: list[str], rows: list[list[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *([_cell(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(text: str) -> str:
    return inert(one_line(text)).replace("|", "\\|")
