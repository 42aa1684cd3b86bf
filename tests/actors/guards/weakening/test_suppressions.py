import pytest

from tests.support.weakening import said

PYTHON = "import os\n\n\ndef run():\n    eval(text)  # noqa: S307\n    return 1\n"
RUST = "#[allow(dead_code)] // Kept on purpose.\nfn old() {}\n\nfn other() {}\n"


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("a.py", PYTHON, "import os\n", "import os  # noqa: F401\nimport sys\n"),
        ("a.py", PYTHON, "S307", "S307, E501"),
        ("a.rs", RUST, "dead_code", "dead_code, unused"),
        ("a.rs", RUST, "fn other", "#[allow(unused)]\nfn other"),
    ],
)
def test_a_new_or_wider_mark_on_code_that_was_there_asks(path, text, old, new):
    assert "silences a check" in said(path, text, old, new)


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("a.py", PYTHON, "import os\n", "import os\nimport sys  # noqa: F401\n"),
        ("a.py", PYTHON, "S307", "PGH001"),
        ("a.py", PYTHON, "  # noqa: S307", ""),
        ("a.rs", RUST, "on purpose", "for the next release, on purpose"),
    ],
)
def test_a_mark_on_new_code_or_one_that_stops_no_more_does_not(path, text, old, new):
    assert said(path, text, old, new) == ""
