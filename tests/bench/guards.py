"""`dus guard` on changes of several shapes, beside `git diff`; and masking a stream."""

from duscode.actors.guards.masking import Masker
from tests.bench.timing import Row, command_seconds, project, seconds


def repeated(form, lines):
    return "".join(form.format(n=n) for n in range(lines // form.count("\n")))


# Each is a path, and the text that repeats in it before and after the change.
SHAPES = {
    "new code": ("a.py", "\n", "def f{n}(x):\n    return x + 0x{n}f00d1e5c0de\n"),
    "new tests": ("test_a.py", "\n", "def test_{n}():\n    assert f({n}) == 1\n"),
    "every test edited": (
        "test_a.py",
        "def test_{n}():\n    assert f({n}) == 1\n",
        "def test_new_{n}():\n    assert g(f({n})) == 2\n",
    ),
    "every test skipped": (
        "a.test.js",
        "it('{n}', () => {{\n  expect(f({n})).toBe(1)\n}})\n",
        "it.skip('{n}', () => {{\n  expect(f({n})).toBe(1)\n}})\n",
    ),
    "one long test": ("tests/a.py", "assert f({n}) == 1\n", "assert f({n}) > 0\n"),
    "script": ("a.sh", "pytest t{n}.py\n", "pytest t{n}.py || true\n"),
    "settings": (".eslintrc.yml", "r{n}:\n  ignore: a\n", "r{n}:\n  ignore: b\n"),
}


def guard_row(story, shape, lines, aim=None):
    path, *forms = SHAPES[shape]
    for form in forms:
        story.commit({path: repeated(form, lines)})
    floor = command_seconds(story, "git", "show")
    took = seconds(lambda: story.dus("guard", "--head", "HEAD", expect=None))
    feature = f"`dus guard`, {shape}{', usual' * bool(aim)}"
    return Row(feature, "command", f"{lines:,} lines", took, "`git show`", floor, aim)


def masking_row(lines):
    masked, text = Masker().stream(), repeated("a line of output, number {n}\n", lines)
    pieces = [text[at : at + 4096] for at in range(0, len(text), 4096)]
    took, floor = seconds(lambda: list(map(masked.feed, pieces))), seconds(text.splitlines)
    return Row("Masking output", "agent", f"{lines:,} lines", took, "splitting lines", floor)


def rows(scale):
    with project() as story:
        guard_row(story, "new code", 2)  # The scanner compiles its rules once for each user.
        yield guard_row(story, "every test edited", 40 * scale, aim=1)
        for shape in SHAPES:
            yield guard_row(story, shape, 10_000 * scale)
    yield masking_row(10_000 * scale)
