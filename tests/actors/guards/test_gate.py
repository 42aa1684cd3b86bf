import pytest

from duscode.actors.guards.gate import judge, waivers_for
from duscode.protocol.checks import CheckOutcome, CheckResult, Suite, Verdict

SUITE = Suite({"test": "test"}, None, "")


def failing(*tests, complete=True):
    return CheckOutcome("test", "test", 1, "tree", 0, None, None, tests, complete and bool(tests))


def verdict(after, before):
    return Verdict(CheckResult("tree", SUITE, (after,)), CheckResult("base", SUITE, (before,)))


def leave(outcome, track):
    return waivers_for([outcome], "card", track)


PASS, BROKEN = CheckOutcome("test", "test", 0, "tree"), failing()
A, B, AB = failing("a"), failing("b"), failing("a", "b")
CASES = {
    "a pass": (PASS, BROKEN, [], "passed"),
    "a new failure": (A, PASS, [], "failed"),
    "out of time": (CheckOutcome("test", "test", None, "tree"), PASS, [], "failed"),
    "a known failure": (A, AB, [], "passed"),
    "a new failure beside a known one": (AB, A, [], "failed"),
    "a known failure and a crash": (failing("a", complete=False), A, [], "failed"),
    "a base that names no test": (BROKEN, BROKEN, [], "base_failing"),
    "a named failure on such a base": (A, BROKEN, leave(BROKEN, None), "failed"),
    "leave for the base": (BROKEN, BROKEN, leave(BROKEN, None), "waived"),
    "leave for a base that is mended": (BROKEN, PASS, leave(BROKEN, None), "failed"),
    "leave for this test": (A, PASS, leave(A, "own"), "waived"),
    "leave for another test": (B, PASS, leave(A, "own"), "failed"),
    "leave for a test, and a crash": (BROKEN, PASS, leave(A, "own"), "failed"),
    "leave for another track": (A, PASS, leave(A, "other"), "failed"),
    "on top of what was waived": (A, A, leave(A, "other"), "waived"),
}


@pytest.mark.parametrize(("after", "before", "waivers", "kind"), CASES.values(), ids=CASES)
def test_a_track_is_judged_beside_its_base(after, before, waivers, kind):
    assert judge(verdict(after, before), waivers, "own").kind == kind


def test_only_new_tests_are_blamed_and_known_ones_are_named():
    assert judge(verdict(AB, A), [], "own").failures[0].failed_tests == ("b",)
    assert judge(verdict(A, A), [], "own").known_failures == ("a",)


def test_a_session_has_the_leave_of_all_its_tracks():
    evidence = judge(verdict(A, PASS), leave(A, "other"), None)
    assert (evidence.kind, evidence.waived, evidence.cards) == ("waived", ("a",), ("card",))


def test_no_leave_covers_checks_that_did_not_run():
    result = CheckResult("tree", SUITE, problem="no shell")
    assert judge(Verdict(result), leave(BROKEN, "own"), "own").kind == "no_verdict"


def test_no_checks_is_not_a_pass():
    assert judge(Verdict(CheckResult("tree", Suite({}, None, ""))), [], "own").kind == "no_checks"
