import pytest

from duscode.actors.runner.queue.request_words import LONGEST_REQUEST, RequestReader
from duscode.protocol.errors import UsageError

READER = RequestReader(["src/app.py", "lib/app.py", "Makefile", "web/[id]/page.vue", "docs/a.md"])


@pytest.mark.parametrize(
    ("text", "touches"),
    [
        ("Fix src/app.py.", ("src/app.py",)),
        ("Fix `app.py:12`, and the Makefile!", ("lib/app.py", "src/app.py", "Makefile")),
        ("Create ./notes.txt (and tests/test_a.py::test_b)", ("notes.txt", "tests/test_a.py")),
        ("Tidy docs/ and web/[id]/page.vue", ("docs", "web/[id]/page.vue")),
        ("Add src/export and src/**/*.py", ("src/export", "src/**/*.py")),
        ("\ufeffWrite new.vue\r\n\r\n", ("new.vue",)),
        ("Update the docs for Node.js 22.1, e.g. os.path and/or task.done", None),
        ("See https://example.com/a.py, /etc/a.txt, ../b.txt and .git/a.txt", None),
        (" ".join(f"{number}.txt" for number in range(51)), None),
    ],
)
def test_the_files_that_a_request_names(text, touches):
    assert READER.read(text).touches == touches


@pytest.mark.parametrize(
    ("text", "follows"),
    [
        ("then add tests", True),
        ("...and then, document it", True),
        ("After that, ship", True),
        ("Next, the docs", True),
        ("Once that\u2019s merged add a flag", True),
        ("Add a flag when the previous one has landed", True),
        ("Add a PDF export on top of that", True),
        ("When that is done, add a flag", True),
        ("Read the file, then print it", False),
        ("Next.js needs an upgrade", False),
        ("After login, show a banner", False),
        ("Show a spinner when it is loading", False),
        ("Strike out a task when it is done", False),
    ],
)
def test_whether_a_request_builds_on_the_one_before(text, follows):
    assert READER.read(text).follows is follows


@pytest.mark.parametrize("text", [" \n", "x" * (LONGEST_REQUEST + 1)], ids=["empty", "long"])
def test_an_empty_or_a_huge_request_is_refused(text):
    with pytest.raises(UsageError, match="A request is"):
        READER.read(text)
