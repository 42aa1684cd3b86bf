import pytest

from duscode.actors.ci_watcher.triage import triage

TOTAL = "E   assert 4 == 5\nFAILED tests/test_sum.py::test_total - assert 4 == 5\n"
LINT = "src/a.py:{}:1: F401 `os` imported but unused\nFound 1 error.\n"


@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("code", TOTAL),
        ("code", LINT.format(3)),
        ("code", "src/a.ts(3,7): error TS2322: Type 'string' is not assignable"),
        ("code", "error[E0308]: mismatched types"),
        ("code", "--- FAIL: TestSum (0.00s)\n    sum_test.go:9: got 4"),
        ("code", "ERR_PNPM_OUTDATED_LOCKFILE Cannot install with frozen-lockfile"),
        ("code", f'    raise OSError("Connection reset by peer")\n{TOTAL}'),
        ("environment", "npm error code ECONNRESET\nnpm error network aborted"),
        ("environment", "fatal: unable to access 'x': Could not resolve host: git.example.com"),
        ("environment", "E   OSError: No space left on device\nFAILED tests/test_a.py::test_a"),
        ("environment", "ERROR: Job failed (system failure): prepare environment"),
        ("flaky", "E   OSError: Address already in use\nFAILED tests/test_a.py::test_serve"),
        ("flaky", '● api > lists\n  thrown: "Exceeded timeout of 5000 ms for a test.'),
        ("unclear", "./build.sh: something odd\nProcess completed with exit code 2."),
        ("unclear", ""),
    ],
)
def test_a_log_is_sorted_by_its_own_words(kind, log):
    assert triage(log, None).kind == kind


def test_the_same_failure_on_the_default_branch_is_not_the_changes():
    assert triage(TOTAL, TOTAL + "FAILED tests/test_b.py::test_b\n").kind == "preexisting"
    assert triage(LINT.format(3), LINT.format(17)).kind == "preexisting"


def test_an_old_failure_does_not_hide_a_new_one():
    assert triage(TOTAL + "FAILED tests/test_b.py::test_b\n", TOTAL).kind == "code"
    assert triage(LINT.format(3) + "src/b.py:1:1: E999 bad\n", LINT.format(3)).kind == "code"
    assert triage(TOTAL, LINT.format(3)).kind == "code"


def test_the_reason_quotes_the_log():
    assert "Could not resolve host: x" in triage("ok\nCould not resolve host: x\n", None).reason
