import pytest

from duscode.actors.checker.flakiness import better_of, is_new
from duscode.actors.guards.gate import judge
from duscode.protocol.checks import CheckOutcome, CheckResult, Evidence, Suite, Verdict
from tests.support.trees import Trees

SUITE = Suite({"test": "pytest"}, None, "")


def run(failed):
    """One letter for each failed test. None is a run that broke off."""
    tests = tuple(failed or ())
    return CheckOutcome("test", "pytest", int(failed != ""), "t", 0, 9, 0, tests, bool(tests))


@pytest.mark.parametrize(
    ("first", "second", "lands", "flaky"),
    [
        ("a", "", True, ("a",)),
        (None, "", True, ("test",)),
        ("ka", "k", True, ("a",)),
        ("k", "ka", True, ("a",)),
        (None, "k", True, ("test",)),
        ("a", "a", False, ()),
        ("a", "b", False, ("a",)),
        ("ka", "kb", False, ("a",)),
        ("a", None, False, ()),
        ("s", "", False, ()),
    ],
)
def test_a_tree_lands_only_if_one_whole_run_had_no_new_failure(first, second, lands, flaky):
    outcome = better_of(run(first), run(second), {"s": "skipped"})
    known = CheckResult("base", SUITE, (run("k"),))
    judged = judge(Verdict(CheckResult("t", SUITE, (outcome,)), known), (), "track")
    assert (isinstance(judged, Evidence), outcome.flaky) == (lands, flaky)


def test_a_test_is_new_even_where_another_has_its_name(tmp_path):
    repo = Trees(tmp_path)
    case = "class {}:\n    def test_it(self): pass\n".format
    before = repo.commit(None, {"t/test_a.py": case("A"), "t/test_b.py": case("B")})
    added = {"t/test_b.py": case("B") + case("C"), "t/test_d.py": case("D"), "NEWS": "test_it"}
    after = repo.commit(before, added | {"a_test.go": "func TestSum()"})
    old = ["t/test_a.py::A::test_it", "t.test_a.A.test_it", "crate::test_it", "a\0b"]
    new = ["t/test_b.py::C::test_it", "test_d.D.test_it (n=1)", "example.com/m::TestSum/one"]
    assert [test for test in old + new if is_new(repo.git, test, before, after)] == new
