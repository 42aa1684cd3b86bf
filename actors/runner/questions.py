"""The wording of the runner's cards. The first choice of each is the recommended one."""

from collections.abc import Sequence

from duscode.protocol.checks import CheckOutcome
from duscode.protocol.findings import GuardFinding
from duscode.protocol.inbox.cards import Choice, Question
from duscode.protocol.runs import Setback, Track
from duscode.protocol.terms import Terms
from duscode.protocol.wording import (
    check_line,
    failure_detail,
    failure_summary,
    finding_lines,
    listed,
    secret_summary,
)

STOP = Choice("stop", "Stop the run and keep its work; `dus continue` asks again")
DROP = Choice("drop", "Drop it; its branch and files are kept")


def _key(track: Track) -> str:
    return f"{track.name}/{track.ticket}"


def track_failed(track: Track, setback: Setback, reason: str, terms: Terms) -> Question:
    snapshot = track.snapshot
    by_hand = f", after any edits of yours in {snapshot.copy.path}" if snapshot else ""
    fix = "Dus fixes it; add text to steer it" if terms.models else f"Run it again{by_hand}"
    choices = [Choice("fix", fix), DROP]
    if snapshot and not snapshot.is_empty and setback.kind not in ("conflict", "markers", "guard"):
        unverified = "; it is then not Verified" if setback.kind == "checks" else ""
        if whole := [failure.name for failure in setback.failures if not failure.by_test]:
            unverified += f", and later tracks land although {listed(whole)} still fails"
        choices.insert(1, Choice("merge", f"Merge it anyway{unverified}"))
    question = f"{track.name} needs you: {reason}"
    quoting = {"shortfall": "its work fell short", "review": "the review found a problem"}
    outline = f"{track.name} needs you: {quoting[setback.kind]}." if setback.kind in quoting else ""
    return Question(
        _key(track), "track_failed", question, tuple(choices), setback.detail, outline=outline
    )


def merge_worker(track: Track, branch: str) -> Question:
    assert track.snapshot
    verdict, review = track.current.verdict, track.current.review
    lines = [track.plan.builds, *map(check_line, verdict.result.outcomes if verdict else ())]
    lines += [f"{f.severity}: {f.message}" for f in review.findings] if review else ["not reviewed"]
    return Question(
        _key(track),
        "merge",
        f"Merge {track.name} ({track.snapshot.change.commit[:8]}), a worker outside any plan, into "
        f"{branch}? `dus diff {track.name}` shows its change.",
        (Choice("merge", "Merge it"), Choice("not_now", "Not now; its branch and files are kept")),
        "\n".join(lines),
    )


def guard_summary(findings: Sequence[GuardFinding]) -> str:
    what = secret_summary(findings) if findings[0].rule == "secret" else "weakens a check"
    return f"the change {what}, in {listed(list(dict.fromkeys(f.path for f in findings)))}"


def guard(track: Track, findings: Sequence[GuardFinding]) -> Question:
    kind = findings[0].rule
    allow = "It is no real secret; let it land" if kind == "secret" else "Allow it, not Verified"
    choices = (Choice("send_back", "Send it back to its worker"), Choice("allow", allow))
    question = f"{track.name}: {guard_summary(findings)}."
    return Question(_key(track), kind, question, choices, finding_lines(findings))


def base_failing(failures: Sequence[CheckOutcome], epoch: int, terms: Terms) -> Question:
    fix = "Dus fixes that first" if terms.models else "I have fixed it; check again"
    named = listed([f"`{outcome.name}`" for outcome in failures if outcome.failed_tests])
    advice = (
        f" If {named} runs all its tests and nothing else, add it to the setting `testsOnly` and "
        "run `dus continue`, and failures are compared by test."
    )
    return Question(
        f"base/{epoch}/{[outcome.name for outcome in failures]}",
        "base_failing",
        f"Before any change, {failure_summary(failures)}. Its output names no complete list of "
        f"failed tests, so a new failure cannot be told from the old one.{advice if named else ''}",
        (Choice("fix", fix), Choice("proceed", "Land despite it, not Verified"), STOP),
        failure_detail(failures),
    )


def no_sandbox(terms: Terms) -> Question:
    return Question(
        "no-sandbox",
        "no_sandbox",
        "There is no working sandbox, so code that a model writes would run with all your "
        f"rights. {terms.sandbox_problem}",
        (STOP, Choice("always", "Run without a sandbox, always in this project")),
        rule="run without a sandbox",
    )


def setup_failed(problem: str, detail: str, epoch: int) -> Question:
    question = f"No worker can start: {problem}"
    retry = Choice("retry", "I have fixed it; try again")
    return Question(f"setup/{epoch}", "setup_failed", question, (retry, STOP), detail)


def hitch(track: Track, kind: str, problem: str) -> Question:
    skip = (Choice("skip", "Go on with no review"),) if track.phase == "reviewing" else ()
    choices = (Choice("retry", "Try again"), *skip, DROP, STOP)
    stuck = f"{track.name} cannot go on"
    return Question(_key(track), kind, f"{stuck}: {problem}", choices, outline=f"{stuck}.")


def train_failed(error: str, at: float) -> Question:
    question = f"Nothing can land, because the merge train keeps failing: {error}"
    choices = (Choice("retry", "Try again"), STOP)
    return Question(f"train/{at}", "crashed", question, choices, outline="Merging keeps failing.")
