"""The one gate: judges a verdict, and gives the evidence that landing needs or a refusal."""

from collections.abc import Sequence

from msgspec.structs import replace

from duscode.protocol.checks import CheckOutcome, Evidence, Refusal, Verdict, Waiver


def judge(verdict: Verdict, waivers: Sequence[Waiver], track: str | None) -> Evidence | Refusal:
    """Judge a track's tree. With no track it is a whole session's, and every waiver is its own.

    A test that already failed before the change is not the track's fault. A check that names no
    tests cannot be compared, so it takes a waiver even if it already failed.
    """
    result = verdict.result
    if result.problem:
        return Refusal("no_verdict", problem=result.problem)
    if not result.suite.checks:
        return Evidence("no_checks", result)
    earlier = {o.name: o for o in verdict.baseline.failures} if verdict.baseline else {}
    blamed: list[CheckOutcome] = []
    inherited: list[CheckOutcome] = []
    known: list[str] = []
    waived: dict[str, str] = {}
    for outcome in result.failures:
        before = earlier.get(outcome.name)
        old = set(before.failed_tests if before else ())
        leave = [waiver for waiver in waivers if waiver.check == outcome.name]
        own = [waiver for waiver in leave if track is None or waiver.track == track]
        covered = old.union(*(waiver.tests for waiver in own))
        new = tuple(test for test in outcome.failed_tests if test not in covered)
        if new:
            blamed.append(replace(outcome, failed_tests=new))
        elif outcome.by_test:
            cards = {test: waiver.card for waiver in leave for test in waiver.tests}
            known += [test for test in outcome.failed_tests if test not in cards]
            waived |= {test: cards[test] for test in outcome.failed_tests if test in cards}
        elif covering := _whole_check_waivers(before, own, leave):
            waived[outcome.name] = covering[0].card
        elif before and not before.by_test:
            inherited.append(outcome)
        else:
            blamed.append(outcome)
    if blamed or inherited:
        return Refusal("failed" if blamed else "base_failing", tuple(blamed or inherited))
    cards_used = tuple(dict.fromkeys(waived.values()))
    return Evidence("waived" if waived else "passed", result, (*known,), (*waived,), cards_used)


def _whole_check_waivers(
    before: CheckOutcome | None, own: list[Waiver], leave: list[Waiver]
) -> list[Waiver]:
    """Leave for named tests does not cover a check that now fails in some other way."""
    carried_over = leave if before and not before.by_test else []
    return [waiver for waiver in (*own, *carried_over) if waiver.whole]


def waivers_for(failures: Sequence[CheckOutcome], card: str, track: str | None) -> list[Waiver]:
    """Leave for exactly the failures that the card named."""
    return [Waiver(card, o.name, o.failed_tests, not o.by_test, track) for o in failures]
