import pytest

from duscode.actors.guards.outcomes import weakened_outcomes


def passed(*tests):
    return dict.fromkeys(tests, "passed")


@pytest.mark.parametrize("outcome", ["passed", "failed"])
def test_a_test_that_ran_and_is_now_skipped(outcome):
    [finding] = weakened_outcomes({"a.py::one": outcome}, {"a.py::one": "skipped"})
    assert (finding.rule, finding.path) == ("weakened_check", "a.py")
    assert "now skipped: `a.py::one`" in finding.message


@pytest.mark.parametrize(
    "after",
    [
        passed("a.py::two"),
        passed("a.py::two", "b.py::unrelated"),
        {"a.py::two": "passed", "a.py::renamed": "skipped"},
    ],
)
def test_a_test_that_is_gone_with_nothing_in_its_place(after):
    [finding] = weakened_outcomes(passed("a.py::one", "a.py::two"), after)
    assert "`a.py::one`" in finding.message


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (passed("a.py::one"), passed("a.py::uno")),
        (passed("a.py::one", "a.py::two"), passed("b.py::Group::one", "a.py::two")),
        (passed("a.py::one"), passed("b.py::uno")),
        (passed("a.py::one[1]", "a.py::one[2]"), passed("a.py::one[x]", "a.py::one[y]")),
        (passed("a.py::one"), {"a.py::one": "failed", "a.py::new": "skipped"}),
        ({"a.py::one": "skipped"}, {}),
    ],
)
def test_renames_moves_and_new_parameters_are_quiet(before, after):
    assert weakened_outcomes(before, after) == []


def test_many_lost_tests_make_one_short_finding():
    [finding] = weakened_outcomes(passed(*(f"a.py::one[{n}]" for n in range(5000))), {})
    assert finding.message.endswith("and 4997 more.")
