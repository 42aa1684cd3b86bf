import pytest

from tests.support.weakening import said

SCRIPT = "# Looks at a.txt.\necho Checking\ngrep -q good a.txt\n"


@pytest.mark.parametrize("path", ["verify", "scripts/check.sh", "ci/all"])
@pytest.mark.parametrize("new", ["grep -q bad a.txt", "true"])
def test_a_check_script_whose_logic_is_rewritten_asks(path, new):
    assert "no longer" in said(path, SCRIPT, "grep -q good a.txt", new, {"test": f"sh {path}"})


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("verify", "echo Checking", "echo Looking\ntest -f b.txt || exit 1"),
        ("verify", "# Looks", "# It looks"),
        ("greet.sh", "good", "fine"),
    ],
)
def test_added_logic_changed_words_and_the_products_own_script_do_not(path, old, new):
    assert said(path, SCRIPT, old, new, {"test": f"sh {path}"}) == ""
