import pytest

from tests.support.weakening import findings, said

CI = ".github/workflows/ci.yml"
STEPS = "jobs:\n  main:\n    steps:\n    - run: pytest\n    - run: {}\n"
TEST = "def test_late():\n    error = go()\n    assert error.code == 'late'\n"
MOVED = (
    "def check(error):\n    assert {}\n\n\ndef test_late():\n    error = go()\n    check(error)\n"
)


@pytest.mark.parametrize(
    ("command", "asks"),
    [("python examples/cart.py", True), ("mkdir out", False), ("twine upload dist", False)],
)
def test_an_unknown_command_that_leaves_ci_asks(command, asks):
    text = said(CI, STEPS.format(command), f"    - run: {command}\n", "")
    assert ("nothing takes its place" in text) == asks


def test_an_unknown_command_that_is_replaced_is_quiet():
    assert said(CI, STEPS.format("python examples/cart.py"), "cart", "shop") == ""


def test_a_deleted_ci_file_with_default_tests_asks():
    assert findings({".travis.yml": "language: node_js\n"}, {})


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("tests/status.json", '{\n  "expectedFailures": [\n    "carts",\n  ]\n}\n'),
        ("ci/suite.yaml", "skip:\n- carts\n"),
        ("tests/known_failures.txt", "carts\n"),
    ],
)
def test_a_list_of_exceptions_may_shrink_but_not_grow(path, text):
    line = next(line for line in text.splitlines(keepends=True) if "carts" in line)
    longer = text.replace(line, line + line.replace("carts", "refunds"))
    assert "refunds" in findings({path: text}, {path: longer})[0].message
    assert findings({path: longer}, {path: text}) == []


def test_other_lists_may_grow():
    assert said("tests/.gitignore", "build\n", "build", "build\ncache") == ""
    assert said("ci/suite.yaml", "include:\n- carts\n", "- carts", "- carts\n- refunds") == ""


@pytest.mark.parametrize(
    ("claim", "asks"), [("error.code == 'late'", False), ("error.code in ('late', 'lost')", True)]
)
def test_an_assertion_is_followed_into_a_new_function(claim, asks):
    assert ("asks less" in said("test_a.py", TEST, TEST, MOVED.format(claim))) == asks
