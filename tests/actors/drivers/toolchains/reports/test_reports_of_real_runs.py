"""Runs real test runners with the report's variables."""

import os
import shutil
import subprocess
import sys

import pytest

from duscode.actors.drivers.toolchains.reports import read_report, report_variables

TESTS = """\
import pytest
def test_good(): pass
@pytest.mark.parametrize("text", ["a - b"])
def test_bad(text): assert not text
@pytest.mark.skip
def test_later(): pass
"""
BAD = "tests/test_a.py::test_bad[a - b]"
OUTCOMES = {
    "tests/test_a.py::test_good": "passed",
    BAD: "failed",
    "tests/test_a.py::test_later": "skipped",
}


@pytest.fixture
def run(tmp_path):
    def report(command, files=None):
        copy, log = tmp_path / "the copy", tmp_path / "log"
        for path, text in {"tests/test_a.py": TESTS, "pytest.ini": "", **(files or {})}.items():
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            (copy / path).write_text(text)
        folder = copy / ".duscode/tmp/report"
        folder.mkdir(parents=True)
        environment = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
        environment["TMPDIR"] = str(tmp_path)  # Or pytest clears the folders of earlier test runs.
        environment |= report_variables(command, folder, environment)
        with log.open("w") as output:
            ran = subprocess.run(
                command, shell=True, cwd=copy, env=environment, stdout=output, stderr=output
            )
        return read_report(command, log, folder, ran.returncode)

    return report


def failed(report):
    return [test for test, outcome in report.outcomes.items() if outcome == "failed"]


@pytest.mark.parametrize("options", ["-qq --color=yes", "-n2", "-p no:terminal -p no:timeout"])
def test_pytest_names_every_outcome_whatever_it_prints(run, options):
    report = run(f"pytest {options}")
    assert (report.outcomes, report.ran, report.skipped) == (OUTCOMES, 2, 1)
    assert report.failures_complete


def test_a_command_that_replaces_the_path_is_read_from_its_log(run):
    report = run("PYTHONPATH=src python -m pytest -q --color=yes")
    assert report.outcomes == {BAD: "failed", "tests/test_a.py::test_good": "passed"}
    assert (report.ran, report.skipped, report.failures_complete) == (2, 1, True)


def test_runs_that_a_test_starts_are_not_counted(run):
    outer = (
        "import pytest, subprocess\n"
        "def test_outer():\n"
        "    assert subprocess.run(['pytest', 'tests']).returncode == 1\n"
        "    assert pytest.main(['tests']) == 1\n"
    )
    report = run("pytest -s outer.py", {"outer.py": outer})
    assert report.outcomes == {"outer.py::test_outer": "passed"}


def test_two_runs_in_one_command_are_both_read(run):
    report = run("pytest tests; pytest b.py", {"b.py": "def test_b(): assert 0"})
    assert (sorted(failed(report)), report.failures_complete) == (["b.py::test_b", BAD], True)


THRESHOLD = """\
import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    result = yield
    session.testsfailed += 1
    return result
"""


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("pytest -x", {}),
        ("PYTHONPATH=. pytest -x", {}),
        ("pytest --continue-on-collection-errors", {"tests/test_b.py": "import nothing"}),
        ("pytest", {"tests/test_b.py": "import os\ndef test_b(): os._exit(1)"}),
        ("pytest", {"conftest.py": THRESHOLD}),
    ],
)
def test_a_pytest_run_with_more_wrong_than_its_failures_is_incomplete(run, command, files):
    report = run(command, files)
    assert BAD in failed(report)
    assert not report.failures_complete


CASES = """\
import unittest
class A(unittest.TestCase):
    def test_good(self):
        "A docstring takes the verdict to a second line."
    def test_bad(self):
        with self.subTest(n=2): self.fail()
    @unittest.skip("soon")
    def test_later(self): pass
"""


def test_unittest_names_its_outcomes(run):
    report = run("python -m unittest -v cases", {"cases.py": CASES})
    assert report.outcomes == {
        "cases.A.test_good": "passed",
        "cases.A.test_bad (n=2)": "failed",
        "cases.A.test_later": "skipped",
    }
    # That one release leaves skipped tests out of its own total, and nothing in its output says so.
    ran = 1 if sys.version_info[:3] == (3, 12, 1) else 2
    assert (report.ran, report.skipped, report.failures_complete) == (ran, 1, True)


def test_a_test_file_that_runs_itself_can_be_compared(run):
    assert run("python test_b.py", {"test_b.py": CASES + "unittest.main()"}).failures_complete


@pytest.mark.parametrize(
    ("arguments", "more"),
    [("-f cases", ""), ("cases missing", ""), ("cases", "    setUpClass = lambda: 1 / 0")],
)
def test_unittest_is_incomplete_if_tests_were_kept_from_running(run, arguments, more):
    report = run(f"python -m unittest {arguments}", {"cases.py": CASES + more})
    assert failed(report)
    assert not report.failures_complete


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize("reporter", ["tap", "spec"])
@pytest.mark.parametrize(
    ("more", "complete"),
    [
        ("", True),
        ("it('dies', () => new Promise(() => setTimeout(process.exit, 200, 1)));", False),
        ("describe('hooked', () => { after(() => { throw 1 }); it('fine', () => {}) });", False),
    ],
)
def test_node_is_complete_only_if_each_file_ran_to_its_end(run, reporter, more, complete):
    source = (
        "const { after, describe, it } = require('node:test');"
        "describe('sums', () => { it('adds', () => {}); it('breaks', () => { throw 1 }) });"
    )
    report = run(f"node --test --test-reporter={reporter} a.js", {"a.js": source + more})
    assert report.outcomes["sums > adds"] == "passed"
    assert failed(report) == ["sums > breaks"]
    assert report.failures_complete == complete


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_what_a_node_test_starts_keeps_the_options_that_its_package_manager_added(run):
    same = "require('node:assert').equal(process.env.NODE_OPTIONS.trim(), '--no-warnings')"
    source = f"require('node:test')('inherits', () => {same})"
    report = run('NODE_OPTIONS="--no-warnings $NODE_OPTIONS" node --test a.js', {"a.js": source})
    assert report.outcomes == {"inherits": "passed"}
