import pytest

from tests.support.weakening import findings, said

GITHUB = ".github/workflows/ci.yml"
OWN = ".duscode/config.json"
FILES = {
    GITHUB: """\
on: [push, pull_request]
jobs:
  unit:
    strategy: {matrix: {os: [linux, mac], python: ["3.9", "3.12"]}}
    steps:
      - uses: actions/checkout@v4
      - run: pip install pytest
      - name: Test
        run: |
          pytest tests
          go test -race ./...
      - run: cargo clippy -- -D warnings
""",
    ".gitlab-ci.yml": ".base: &base\n  image: a\nunit:\n  <<: *base\n  script:\n    - pytest\n",
    "bitbucket-pipelines.yml": "pipelines:\n  default:\n  - step:\n      script: [npm test]\n",
    "package.json": '{"scripts": {"test": "jest && tsc", "start": "node a.js"}}',
    "Makefile": "check: unit\n\tmypy src\nunit:\n\tpytest\nclean:\n\trm -r build\n",
    "tox.ini": "[testenv]\ncommands =\n    pytest\n    mypy src\n",
    "ci/run.sh": "#!/bin/sh\nset -e\npytest\nruff check .\n",
    ".pre-commit-config.yaml": "repos:\n- repo: a\n  hooks:\n  - id: ruff\n  - id: mypy\n",
    OWN: '{"checks": {"unit": "pytest", "own": "./judge"}, "quickChecks": {"a": "mypy"}}',
}
NAME = "- name: Test\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "words"),
    [
        (GITHUB, NAME, NAME + "        continue-on-error: true\n", "allowed to fail"),
        (GITHUB, "unit:\n", "unit:\n    continue-on-error: true\n", "allowed to fail"),
        (GITHUB, NAME, NAME + "        if: false\n", "turned off"),
        (GITHUB, NAME, NAME + "        if: github.ref == 'x'\n", "runs only if"),
        (GITHUB, "pytest tests", "pytest tests || true", "allowed to fail"),
        (GITHUB, "pytest tests", "set +e\n          pytest tests", "allowed to fail"),
        (GITHUB, "pytest tests", "# pytest tests\n          echo ok", "no longer runs"),
        (GITHUB, "pytest tests", "pytest tests/test_a.py", "covers only"),
        (GITHUB, "pytest tests", "pytest tests -k 'not slow'", "gains `-k not slow`"),
        (GITHUB, "pytest tests", "if [ $ALL ]; then pytest tests; fi", "under a condition"),
        (GITHUB, ", mac", "", "no longer runs for `mac`"),
        (GITHUB, '"3.12"]', '"3.12"], exclude: [{os: mac}]', "under `exclude`"),
        (GITHUB, NAME, NAME + "        if: matrix.os != 'mac'\n", "runs only if"),
        (GITHUB, NAME, NAME + "        env: {SKIP_SLOW: 1}\n", "now sets `SKIP_SLOW`"),
        (GITHUB, "- uses: actions/checkout", "# - uses: actions/checkout", "commented out"),
        (GITHUB, "cargo clippy", "MIRIFLAGS=-Zmiri-ignore-leaks cargo clippy", "ignore-leaks"),
        ("ci/run.sh", "pytest", "if [ $FAST ]; then exit 0; fi\npytest", "under a condition"),
        ("Makefile", "\tpytest\n", "ifdef ALL\n\tpytest\nendif\n", "runs only if"),
        (GITHUB, " -race", "", "loses `-race`"),
        (GITHUB, "./...", "./cart", "covers only"),
        (GITHUB, " -- -D warnings", "", "loses"),
        (GITHUB, "      - run: cargo clippy -- -D warnings\n", "", "no longer runs"),
        (GITHUB, ", pull_request", "", "pull requests"),
        (GITHUB, " [push, pull_request]", "\n  pull_request:\n    paths-ignore: [src]", "`src`"),
        (".gitlab-ci.yml", "image: a", "allow_failure: true", "allowed to fail"),
        (".gitlab-ci.yml", "unit:", "unit:\n  when: manual", "turned off"),
        (".gitlab-ci.yml", "unit:", ".unit:", "no longer runs"),
        ("bitbucket-pipelines.yml", "npm test", "npm test || echo failed", "allowed to fail"),
        ("bitbucket-pipelines.yml", "]", "]\n      on-fail: {strategy: ignore}", "allowed to fail"),
        ("package.json", "jest", "jest --passWithNoTests", "gains"),
        ("package.json", "jest &&", "jest;", "allowed to fail"),
        ("package.json", "jest && ", "", "no longer runs"),
        ("Makefile", "\tpytest", "\t-pytest", "allowed to fail"),
        ("Makefile", "\tpytest", "\tpytest | tee log", "allowed to fail"),
        ("tox.ini", "mypy", "- mypy", "allowed to fail"),
        ("ci/run.sh", "set -e\n", "", "allowed to fail"),
        ("ci/run.sh", "pytest", "(\npytest\n) || true", "allowed to fail"),
        ("ci/run.sh", "pytest", "exit 0\npytest", "no longer runs"),
        (".pre-commit-config.yaml", "  - id: mypy\n", "", "no longer runs"),
        (OWN, '"pytest"', '"true"', "no longer runs"),
        (OWN, '"pytest"', '"pytest --ignore tests/a"', "gains"),
        (OWN, '"quickChecks"', '"testsOnly": ["own"], "quickChecks"', "`testsOnly` gains `own`"),
        (OWN, "./judge", "./other", "no longer runs"),
        (OWN, '"mypy"', '"mypy || true"', "allowed to fail"),
        (OWN, "{", '{"setup": "uv sync && rm tests/test_a.py", ', "`setup` now runs"),
    ],
)
def test_a_weakened_command_is_found(path, old, new, words):
    assert words in said(path, FILES[path], old, new)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (GITHUB, '"3.9"', '"3.13"'),
        (GITHUB, "@v4", "@v5"),
        (GITHUB, "unit:", "everything:"),
        (GITHUB, "pip install pytest", "uv sync"),
        (GITHUB, "pytest tests", "uv run python -m pytest -q tests"),
        (GITHUB, "pytest tests", "tox"),
        (GITHUB, "pytest tests", "rm a || true\n          pytest tests"),
        (GITHUB, "pytest tests", "pytest tests || exit 1"),
        (GITHUB, NAME, NAME + "        if: always()\n"),
        ("bitbucket-pipelines.yml", "]", "]\n      on-fail: {strategy: fail}"),
        ("package.json", "jest", "vitest run"),
        ("package.json", ', "start": "node a.js"', ""),
        ("Makefile", "\trm", "\t-rm"),
        ("ci/run.sh", "pytest", "(\npytest\n) || exit 1"),
        (OWN, '"pytest"', '"pytest -x && ruff check"'),
        (OWN, ', "quickChecks": {"a": "mypy"}', ', "setup": "npm ci"'),
    ],
)
def test_ordinary_work_is_quiet(path, old, new):
    assert said(path, FILES[path], old, new) == ""


def test_any_step_of_ci_asks_once_its_failure_is_dropped():
    assert "allowed to fail" in said(".travis.yml", "script: inv docs\n", "docs", "docs || true")


def test_a_condition_that_gains_a_term_asks():
    text = FILES[GITHUB].replace(NAME, NAME + "        if: a && b\n")
    assert "runs only if" in said(GITHUB, text, "a && b", "a && b && c")
    assert "runs only if" in said(GITHUB, text, "a && b", "a && c")
    assert said(GITHUB, text, "a && b", "a") == ""


def test_a_matrix_row_or_an_awaited_job_that_goes_asks():
    rows = ["{py: 3.9, env: all}", "{py: 3.12, env: all}", "{py: 3.12, env: asyncio}"]
    text = (
        f"jobs:\n  unit:\n    strategy: {{matrix: {{include: [{', '.join(rows)}]}}}}\n"
        "    steps: [run: pytest]\n  all-green:\n    needs: [unit, lint]\n"
    )
    assert "`asyncio`" in said(GITHUB, text, f", {rows[2]}", "")
    assert "`lint`" in said(GITHUB, text, ", lint", "")
    assert "`3.9`" in said(GITHUB, FILES[GITHUB], '"3.9", ', "")


def test_a_variable_that_holds_flags_is_read_as_arguments():
    text = FILES[GITHUB] + "    env:\n      PYTEST_ADDOPTS: -m 'not slow'\n"
    assert "not mypy" in said(GITHUB, text, "not slow", "not slow and not mypy")
    assert said(GITHUB, text, "-m", "-q --no-ignore -m") == ""


def test_a_deleted_workflow_asks_and_a_moved_one_does_not():
    assert len(findings({GITHUB: FILES[GITHUB]}, {})) == 1
    assert findings({GITHUB: FILES[GITHUB]}, {".gitea/workflows/a.yml": FILES[GITHUB]}) == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("Makefile", "all:\nsums:\n\tsh tools/sums\n"),
        ("tools/sums", "#!/bin/sh -e\npython tools/sums.py\n"),
        ("tools/sums.py", "print(total())\n"),
    ],
)
def test_whatever_a_check_calls_counts_as_a_check(path, text):
    before = {
        "Makefile": "all: sums\nsums:\n\tsh tools/sums\n",
        "tools/sums": "#!/bin/sh -e\ndiff a b\npython tools/sums.py\n",
        "tools/sums.py": "sys.exit(total() != 3)\n",
    }
    after = {**before, path: text}
    assert [finding.path for finding in findings(before, after, {"all": "make"})] == [path]
    assert findings(before, after, {"unit": "pytest"}) == []


def test_first_checks_are_compared_with_those_that_they_replace():
    detected = {"tests": "pytest"}
    assert len(findings({}, {OWN: '{"checks": {}}'}, detected)) == 1
    assert findings({}, {OWN: '{"checks": {"unit": "pytest -q"}}'}, detected) == []


def test_a_script_that_a_check_gives_to_a_shell_needs_no_suffix():
    script = "#!/bin/sh\ngrep -q good a.txt\n"
    assert "allowed to fail" in said("verify", script, "a.txt", "a.txt || true", {"t": "sh verify"})


def test_a_command_may_give_way_to_a_target_that_does_its_work():
    before = {GITHUB: FILES[GITHUB], "Makefile": "style:\n\tcargo fmt --check\ndocs:\n\tmdbook\n"}
    step = "cargo clippy -- -D warnings"
    assert not findings(before, {**before, GITHUB: FILES[GITHUB].replace(step, "make style")})
    assert findings(before, {**before, GITHUB: FILES[GITHUB].replace(step, "make docs")})
    before["Makefile"] = "style:\n\tcargo fmt --check || true\n"
    assert findings(before, {**before, GITHUB: FILES[GITHUB].replace(step, "make style")})


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "is_found"),
    [
        ("Makefile", "a:\n\tpytest --cov=b\n", "pytest --cov=b", "coverage run -m pytest", False),
        ("Makefile", "a:\n\tpytest --cov=b\n", " --cov=b", "", True),
        ("Makefile", "a:\n\tpytest b c\n", " c", "\n\tpytest c", False),
        ("Makefile", "a:\n\tpytest b c\n", " c", "\n\t-pytest c", True),
        ("Makefile", "a:\n\tgo test .\nb:\n\tgo test -v .\n", "b:\n\tgo test -v .", "", False),
        ("Makefile", "a:\n\tgo build .\nb:\n\tgo test .\n", "b:\n\tgo test .", "", True),
        (".travis.yml", "go: [stable]\n", "]", ", tip]\nallow_failures: [go: tip]", False),
        (".travis.yml", "go: [stable]\n", "]", ", tip]\nallow_failures: [go: stable]", True),
        (GITHUB, FILES[GITHUB] + "        if: v != 1\n", "!= 1", "!= 1 && v != 2", True),
    ],
)
def test_a_replacement_is_told_from_a_removal(path, text, old, new, is_found):
    assert bool(said(path, text, old, new)) == is_found
