import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duscode.protocol.scope import Scope, may_overlap


@pytest.mark.parametrize(
    ("pattern", "path", "allowed"),
    [
        ("a.py", "a.py", True),
        ("a.py", "src/a.py", False),
        ("*.py", "src/a.py", False),
        ("src/*.py", "src/deep/a.py", False),
        ("src/**", "src/deep/.hidden", True),
        ("src", "src/deep/a.py", True),
        ("./src/", "src/a.py", True),
        ("src", "src2/a.py", False),
        ("**", "any/thing", True),
        ("#notes.md", "#notes.md", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("app/[id]/page.tsx", "app/i/page.tsx", False),
        ("pyproject.toml", "uv.lock", True),
        ("packages/web/package.json", "pnpm-lock.yaml", True),
        ("packages/web/package.json", "other/pnpm-lock.yaml", False),
        ("package.json", "uv.lock", False),
        ("src/*", "src/deep/a.py", False),
        ("src/**/a.py", "src/a.py", True),
        (".", "a.py", True),
        ("a?.py", "a/.py", False),
        ("a.py", "a.py\n", False),
        ("**/a.py", "new\nline/a.py", True),
        ("**", "\n", True),
        ("*.txt", "-\udcff 'x\".txt", True),
        ("a.py", "*.py", False),
        ("*a" * 30 + "b", "a" * 255, False),
        ("**/a/" * 20 + "b", "a/" * 2000 + "c", False),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_what_a_pattern_allows(pattern, path, allowed):
    assert Scope([pattern]).allows(path) == allowed


folders = st.lists(st.sampled_from(["a", "b", "*", "**", "a*"]), max_size=2)
names = st.sampled_from(["x.py", "y.py", "*.py", "x*", "*", "**", "?.md", "a"])
patterns = st.builds(lambda above, name: "/".join([*above, name]), folders, names)
PATHS = [f + n for f in ("", "a/", "b/", "a/a/", "a/b/", "ab/b/") for n in ("x.py", "y.py", "x.md")]


@given(patterns, patterns)
@settings(derandomize=True, max_examples=400, deadline=None)
def test_two_patterns_that_allow_one_file_are_found_to_overlap(first, second):
    one, other = Scope([first]), Scope([second])
    if any(one.allows(path) and other.allows(path) for path in PATHS):
        assert may_overlap(first, second)
