import random
import textwrap

import pytest

from tests.support.weakening import findings, said

FILES = {
    "py": ("test_a.py", "def test_a(self):\n    setup()\n%s\n"),
    "js": ("a.test.js", 'it("a", (t) => {\n    setup()\n%s\n})\n'),
    "go": ("a_test.go", "func TestA(t *testing.T) {\n    setup()\n%s\n}\n"),
    "rs": ("tests/a.rs", "#[test]\nfn a() {\n    setup();\n%s\n}\n"),
}
CI = """\
on: [push]
jobs:
  test:
    steps:
      - uses: actions/cache@v4
      - run: pytest tests
      - run: go test -race ./...
        continue-on-error: ${{ matrix.nightly }}
  format:
    steps:
      - run: ruff format --check .
      - run: mypy src
"""


def asks(language, old, new):
    path, frame = FILES[language]
    return bool(findings(*({path: frame % textwrap.indent(one, "    ")} for one in (old, new))))


@pytest.mark.parametrize(
    ("language", "strict", "loose"),
    [
        ("py", "assert rows == [1, 2]", "assert len(rows) == 2"),
        ("py", "assert reply == {'id': 1, 'to': 2}", "assert reply['id'] == 1"),
        ("py", "assert count > 3", "assert count >= 3"),
        ("py", "assert out.startswith('usage')", "assert 'usage' in out"),
        ("py", "assert isinstance(e, KeyError)", "assert isinstance(e, (KeyError, OSError))"),
        ("py", "assert all(r.ok for r in rows)", "assert any(r.ok for r in rows)"),
        ("py", "self.assertRaises(FileNotFoundError, f)", "self.assertRaises(OSError, f)"),
        ("py", "send.assert_called_once_with(1)", "send.assert_called_with(1)"),
        ("py", "run.assert_outcomes(passed=1, warnings=0)", "run.assert_outcomes(passed=1)"),
        ("js", "expect(out).toBe('a')", "expect(out.includes('a')).toBe(true)"),
        ("js", "expect(code).to.equal(1)", "expect(code).to.be.oneOf([1, 2])"),
        ("js", "assert.equal(out, 'ab')", "assert.equal(out.slice(0, 1), 'a')"),
        ("js", "t.deepEqual(user, {a: 1})", "t.like(user, {a: 1})"),
        ("go", "require.ErrorIs(t, err, ErrGone)", "require.Error(t, err)"),
        ("go", "assert.Equal(t, want, got)", "assert.Equal(t, want.ID, got.ID)"),
        ("go", "Expect(out).To(Equal(want))", "Expect(out).To(ContainSubstring(want))"),
        ("rs", "assert!(matches!(e, E::A));", "assert!(matches!(e, E::A | E::B));"),
        ("rs", "assert_eq!(n, 8);", "debug_assert_eq!(n, 8);"),
    ],
)
def test_only_the_looser_direction_asks(language, strict, loose):
    assert asks(language, strict, loose)
    assert not asks(language, loose, strict)


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("py", "assert x != None", "assert x is not None"),
        ("py", "assert n in (1, 2)", "assert n == 1 or n == 2"),
        ("py", "assert s == {1, 2}", "assert s == set([1, 2])"),
        ("py", "self.assertIn('a', out, 'is missing')", "self.assertIn('a', out)"),
        ("py", "assert len(v) == 2\nassert v[0] == 1\nassert v[1] == 2", "assert v == [1, 2]"),
        ("js", "expect(rows.length).toBe(2)", "expect(rows).toHaveLength(2)"),
        ("js", "expect(f).toHaveBeenCalledTimes(0)", "expect(f).not.toHaveBeenCalled()"),
        ("go", "assert.True(t, errors.Is(err, E))", "assert.ErrorIs(t, err, E)"),
        ("rs", "assert_eq!(f(), None);", "assert!(f().is_none());"),
    ],
)
def test_the_same_claim_in_other_words_is_quiet(language, old, new):
    assert not asks(language, old, new)


def test_broken_assertions_are_read_without_an_error():
    pick = random.Random(1)
    pieces = ["(", ")", "[", "]", ",", '"', "x", ".", " or ", " == ", "not ", "true", "len(", "!"]
    starts = ["assert ", "assert(", "expect(", "x.should.", "assert.Equal(", "assert_eq!("]
    for language in list(FILES) * 100:
        asks(language, *(pick.choice(starts) + "".join(pick.choices(pieces, k=6)) for _ in "ab"))
    assert asks("py", "assert x == 1", "assert " + "(" * 1500 + "x" + ")" * 1500 + " or True")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pytest tests", "pytest tests\n        if: matrix.os == 'linux'", "runs only if"),
        ("${{ matrix.nightly }}", "true", "allowed to fail"),
        (" -race", "", "loses `-race`"),
        ("  format:\n", "  style:\n    if: github.event_name == 'schedule'\n", "runs only if"),
        ("      - run: mypy src", "  types:\n    steps:\n      - run: mypy src/a", "covers only"),
        ("      - run: ruff format --check .\n", "", "no longer runs"),
        ("cache@v4", "cache@v4\n        continue-on-error: true", None),
        ("      - run: mypy src", "  types:\n    steps:\n      - run: mypy src", None),
        (
            "run: pytest tests",
            "{run: pytest tests, if: a}\n      - {run: pytest tests, if: b}",
            None,
        ),
    ],
)
def test_ci_is_judged_by_what_runs_and_counts(old, new, message):
    found = said(".github/workflows/ci.yml", CI, old, new)
    assert message in found if message else not found


@pytest.mark.parametrize(
    ("language", "old", "new", "is_found"),
    [
        ("py", "assert any(ok(x) for x in lines[-4:])", "assert any(ok(x) for x in lines)", True),
        ("py", "assert total in lines[:2]", "assert total in lines", True),
        ("py", "assert all(ok(x) for x in lines[-4:])", "assert all(ok(x) for x in lines)", False),
        ("py", "assert total not in lines[:2]", "assert total not in lines", False),
        ("go", "send(r); assertNotNil(t, r.Raw)", "send(r)", True),
        ("go", "assert.True(t, ok)", "defer func() { recover() }(); assert.True(t, ok)", True),
        ("go", "assert.True(t, ok)", 'add(Case{recover: "x"}); assert.True(t, ok)', False),
        ("py", "assert out.fnmatch_lines(rows)", "out.fnmatch_lines(rows)", False),
        ("py", "assert out.has(rows)", "out.has(rows)", True),
    ],
)
def test_a_search_and_a_call_are_judged_by_what_can_still_fail(language, old, new, is_found):
    assert bool(asks(language, old, new)) == is_found
